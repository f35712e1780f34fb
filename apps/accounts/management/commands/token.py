from datetime import timedelta
from typing import Any

from django.core.management import CommandError, CommandParser

from apps.accounts import tokens
from apps.accounts.commands import PortalCommand, user_named
from apps.core import wording

MOST_DAYS = 730


class Command(PortalCommand):
    help = "Prints a new API token for a user, or revokes all of theirs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--days", type=int, default=tokens.DEFAULT_LIFETIME.days, help="until it expires")
        parser.add_argument("--label", default="", help="what it is for")
        parser.add_argument("--revoke", action="store_true", help="revoke all of the user's tokens, and issue none")

    def handle(self, name: str, days: int, label: str, revoke: bool, **options: Any) -> None:
        user = user_named(name)
        if revoke:
            self.stdout.write(f"Revoked {wording.count(tokens.revoke(user.tokens.all()), 'token')} of {name}.")
            return
        if not 1 <= days <= MOST_DAYS:
            raise CommandError(f"A token lasts from 1 to {MOST_DAYS} days.")
        if len(label) > 100 or not label.isprintable():
            raise CommandError("A label is up to 100 printable characters.")
        self.stderr.write(f"A token for {name}, valid for {wording.count(days, 'day')} and shown only now:", str)
        self.stdout.write(tokens.issue_token(user, label, timedelta(days=days)))
