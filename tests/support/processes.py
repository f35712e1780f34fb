import os
import sys

from django.conf import settings
from django.db import connection

MANAGE = [sys.executable, str(settings.BASE_DIR / "manage.py")]


def environment_of(estate, **more):
    """For a process of its own that shares this test's portal database, and reads `estate`."""
    portal = connection.settings_dict["NAME"]
    url = os.environ["DATABASE_URL"].rpartition("/")[0] if connection.vendor == "mysql" else "sqlite://"
    urls = {f"{alias.upper()}_DATABASE_URL": url for alias, url in estate.urls.items()}
    return os.environ | urls | {"DATABASE_URL": f"{url}/{portal}", "DJANGO_SETTINGS_MODULE": "config.settings"} | more
