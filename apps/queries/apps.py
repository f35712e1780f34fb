from typing import Any

from django.apps import AppConfig


class QueriesConfig(AppConfig):
    name = "apps.queries"

    def ready(self) -> None:
        from apps.estate.facts import reading

        reading.caches.append(_from_the_cache)


def _from_the_cache(*request: Any) -> Any:
    from apps.queries.cache import frames  # Arrow takes longer to load than a trace takes

    return frames.read(*request)
