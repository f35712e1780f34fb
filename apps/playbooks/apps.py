from django.apps import AppConfig
from django.db.models.signals import post_migrate


class PlaybooksConfig(AppConfig):
    name = "apps.playbooks"

    def ready(self) -> None:
        from apps.playbooks.installing import install_starters

        post_migrate.connect(install_starters, sender=self)
