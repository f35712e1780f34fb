from typing import Any

from django.core.management import CommandError, CommandParser

from apps.accounts.commands import PortalCommand
from apps.console.monitoring import keys


class Command(PortalCommand):
    help = "Checks that this host has the same SECRET_KEY and AUDIT_KEY as the others on its database."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--accept", choices=keys.NAMES, help="make this host's key the one that all must have")

    def handle(self, accept: str | None, **options: Any) -> None:
        if accept:
            keys.accept(accept)
        if wrong := keys.differing():
            raise CommandError(keys.explained(wrong))
        self.stdout.write("This host has the portal's keys.")
