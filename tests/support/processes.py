import os
import sys
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import connection

MANAGE = [sys.executable, str(settings.BASE_DIR / "manage.py")]


def environment_of(estate, **more):
    """For a process of its own that shares this test's portal database, and reads `estate`."""
    portal = connection.settings_dict["NAME"]
    url = os.environ["DATABASE_URL"].rpartition("/")[0] if connection.vendor == "mysql" else "sqlite://"
    urls = {f"{alias.upper()}_DATABASE_URL": url for alias, url in estate.urls.items()}
    return os.environ | urls | {"DATABASE_URL": f"{url}/{portal}", "DJANGO_SETTINGS_MODULE": "config.settings"} | more


def living_processes():
    """Each one's parent, by pid."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                parents[int(stat.parent.name)] = int(parent)
    return parents


def descendants(pid):
    children = {child for child, parent in living_processes().items() if parent == pid}
    return children.union(*map(descendants, children))


def is_daphne(pid):
    return Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")[1:3] == [b"-m", b"daphne"]
