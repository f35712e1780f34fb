from django.apps import AppConfig


class QueriesConfig(AppConfig):
    name = "apps.queries"

    def ready(self) -> None:
        from apps.estate.facts import reading

        reading.caches.append("apps.queries.cache.frames")  # by name, since Arrow takes longer to load than a trace
