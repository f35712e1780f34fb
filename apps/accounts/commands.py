"""What Tillwatch's management commands share."""

import fcntl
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
        if _lacks_tables():
            if settings.DATABASE_URL:
                raise CommandError("The portal's database lacks some of its tables. Run `manage.py migrate`.")
            migrate_own_database()
        return super().execute(*args, **options)


def migrate_own_database() -> None:
    with (settings.TILLWATCH_HOME / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # commands that start together take turns
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def _lacks_tables() -> bool:
    try:
        present = connection.introspection.table_names()
    except DatabaseError as error:
        raise CommandError(f"The portal's database cannot be opened; check DATABASE_URL. {error}") from None
    return not set(connection.introspection.django_table_names()) <= set(present)


def add_viewpoint(parser: CommandParser) -> None:
    parser.add_argument("--as-of", type=parse_moment, metavar="ISO8601", help="the time to reckon dates from")
    parser.add_argument("--user", metavar="NAME", help="apply this user's merchant scope and quota")


def parse_moment(text: str) -> datetime:
    try:
        moment = clock.as_utc(datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        raise ArgumentTypeError(f"{text!r} is not an ISO 8601 time, such as 2031-03-20T09:00:00Z") from None
    if not 1971 <= moment.year < 2200:
        raise ArgumentTypeError("the year must be from 1971 to 2199")
    return moment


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
