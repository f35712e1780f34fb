from typing import Any

from django.core.management import BaseCommand

from apps.tools.gateway import openapi


class Command(BaseCommand):
    help = "Print the OpenAPI contract of the action gateway, which the TMS implements."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(openapi.as_json())
