import io
import os
import signal
import sys

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from apps.simulator.demo import home as demo

NEED_USERS = {"createsuperuser", "changepassword"}  # Django's own, which do not create the tables on first use


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # names and cells must come out whole, whatever the locale
    try:
        _load_settings()
        command = sys.argv[1] if sys.argv[1:] else "help"
        _join_a_running_demo(command)
        if command in NEED_USERS and not settings.DATABASE_URL:
            _create_tables()
        execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(f"The settings cannot be used. {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:  # as in `| head`
        os._exit(128 + signal.SIGPIPE)


def _load_settings() -> None:
    try:
        settings.INSTALLED_APPS  # noqa: B018
    except (ValueError, OSError) as error:
        raise ImproperlyConfigured(error) from error


def _join_a_running_demo(command: str) -> None:
    if environment := demo.environment_to_join(command):
        sys.stderr.write("This command works on the demo that is running.\n")
        demo.start_again_in(environment, *sys.argv[1:])


def _create_tables() -> None:
    django.setup()
    from apps.accounts.commands import migrate_own_database

    migrate_own_database()


if __name__ == "__main__":
    main()
