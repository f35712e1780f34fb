"""The child process of one run. It reads a Run as JSON, and prints its Result."""

import gc
import sys

import django
from django.conf import settings
from pydantic import TypeAdapter

django.setup()

from apps.accounts.commands import migrate_own_database  # noqa: E402
from apps.simulator.drill.arms import play  # noqa: E402
from apps.simulator.drill.terms import Run  # noqa: E402
from apps.simulator.isolation import estate_urls  # noqa: E402

urls = estate_urls(settings.TILLWATCH_HOME)
is_own = not settings.DATABASE_URL and urls == (settings.TMS_DATABASE_URL, settings.MMS_DATABASE_URL)
if not is_own or any(settings.TILLWATCH_HOME.glob("*.sqlite3")):
    sys.exit("A drill promotes every agent, so it runs only on new databases of its own. Use `manage.py drill`.")
migrate_own_database()
gc.freeze()  # what is loaded by now lasts, so no collection need walk it again
gc.set_threshold(50_000)
sys.stdout.write(play(TypeAdapter(Run).validate_json(sys.argv[1]), *urls).model_dump_json())
