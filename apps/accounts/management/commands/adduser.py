from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import CommandError, CommandParser

from apps.accounts.commands import PortalCommand
from apps.accounts.roles import Role
from apps.accounts.users import add_user, refuse_unknown
from apps.core import wording


class Command(PortalCommand):
    help = "Adds a user, and prints their generated password once."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", required=True, choices=Role.values)
        parser.add_argument(
            "--merchant", action="append", metavar="MID", help="limit the user to this merchant; may be repeated"
        )

    def handle(self, **options: Any) -> None:
        try:
            refuse_unknown(options["merchant"] or [])
            user, password = add_user(options["name"], Role(options["role"]), options["merchant"])
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        reach = "the whole estate" if user.mids is None else f"only {wording.listed(sorted(user.mids))}"
        self.stdout.write(f"Added {user.username} as {options['role']}, seeing {reach}. The password, shown only now:")
        self.stdout.write(password)
