"""What Tillwatch's management commands share."""

from argparse import ArgumentTypeError
from datetime import datetime
from typing import Any, overload

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.db import DatabaseError, connection

from apps.accounts.models import User
from apps.core import clock


class PortalCommand(BaseCommand):
    """A command that uses the portal's own tables. With no DATABASE_URL, it creates them on first use."""

    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            has_tables = User._meta.db_table in connection.introspection.table_names()
        except DatabaseError as error:
            raise CommandError(f"The portal's database cannot be opened; check DATABASE_URL. {error}") from None
        if not has_tables:
            if settings.DATABASE_URL:
                raise CommandError("The portal's database has no tables yet. Run `manage.py migrate`.")
            call_command("migrate", interactive=False, verbosity=0)
        return super().execute(*args, **options)


def add_viewpoint(parser: CommandParser) -> None:
    parser.add_argument("--as-of", type=parse_moment, metavar="ISO8601", help="the time to reckon dates from")
    parser.add_argument("--user", metavar="NAME", help="apply this user's merchant scope and quota")


def parse_moment(text: str) -> datetime:
    try:
        return clock.as_utc(datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        raise ArgumentTypeError(f"{text!r} is not an ISO 8601 time, such as 2031-03-20T09:00:00Z") from None


@overload
def user_named(name: str) -> User: ...
@overload
def user_named(name: None) -> None: ...
def user_named(name: str | None) -> User | None:
    if name is None:
        return None
    if name.isprintable() and (user := User.objects.filter(username=name, is_active=True).first()):
        return user
    raise CommandError(f"There is no active user called {name!r}. Add one with `manage.py adduser`.")
