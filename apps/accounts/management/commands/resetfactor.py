from typing import Any

from django.core.management import CommandError, CommandParser

from apps.accounts.commands import PortalCommand, user_named
from apps.accounts.signing_in import factors


class Command(PortalCommand):
    help = "Removes a user's authenticator app and recovery codes, and ends their sessions."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, name: str, **options: Any) -> None:
        if not factors.reset(user_named(name)):
            raise CommandError(f"{name} has no second factor.")
        self.stdout.write(f"Removed the second factor of {name}, who can add another after logging in.")
