import io
import os
import signal
import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # names and cells must come out whole, whatever the locale
    try:
        _load_settings()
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
