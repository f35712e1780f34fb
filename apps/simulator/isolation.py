"""Runs Tillwatch in a child process that can reach only the databases in one folder, whatever is configured here."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from django.conf import settings

ESTATE_FILES = ("transactions.sqlite3", "mms.sqlite3")
MANAGE = (sys.executable, "-m", "django")

# An allow-list, so that a setting added later cannot leak into a simulation.
SYSTEM_NAMES = {"PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "LD_LIBRARY_PATH", "SYSTEMROOT"}
NETWORK_NAMES = {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"}


class ChildFailed(Exception):
    pass


def estate_urls(folder: Path) -> tuple[str, str]:
    transactions, mms = (f"sqlite:///{folder.resolve() / name}" for name in ESTATE_FILES)
    return transactions, mms


def provider_variables(*providers: str) -> dict[str, str]:
    """What it takes to reach these providers of models."""
    prefixes = tuple(f"{provider.upper()}_" for provider in providers)
    return {
        name: value for name, value in os.environ.items() if name.startswith(prefixes) or name.upper() in NETWORK_NAMES
    }


def isolated_environment(folder: Path, time_zone: str = "UTC", provider: str = "") -> dict[str, str]:
    """The portal's tables and the estate both live in `folder`. Only the named provider's variables pass."""
    passed = {name: value for name, value in os.environ.items() if name in SYSTEM_NAMES}
    passed |= provider_variables(provider) if provider else {}
    transactions, mms = estate_urls(folder)
    return passed | {
        "DJANGO_SETTINGS_MODULE": "config.settings",
        "PYTHONPATH": str(settings.BASE_DIR),
        "PYTHONSAFEPATH": "1",
        "PYTHONUTF8": "1",
        "TILLWATCH_ENV_FILE": os.devnull,
        "TILLWATCH_HOME": str(folder.resolve()),
        "TIME_ZONE": time_zone,
        "TMS_DATABASE_URL": transactions,
        "MMS_DATABASE_URL": mms,
    }


def run_command(environment: Mapping[str, str], *arguments: str | Path, program: Sequence[str] = MANAGE) -> str:
    """The standard output of a management command."""
    child = subprocess.run([*program, *arguments], env=environment, capture_output=True, encoding="utf-8", check=False)
    if child.returncode:
        last_words = child.stderr.strip().rpartition("\n")[2]
        raise ChildFailed(f"`{arguments[0]}` ended with status {child.returncode}: {last_words}")
    return child.stdout
