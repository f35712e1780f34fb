"""Run as a process of its own: restores what a release stored, upgrades it, uses it, and prints what it found.

format_1.json.gz holds every row of a portal that release 1 ran, and the small estate that it was last asked about.
"""

import gzip
import json
import sys
from datetime import datetime
from io import StringIO
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils.module_loading import import_string

STORED = json.loads(gzip.decompress(Path(__file__).with_name("format_1.json.gz").read_bytes()))
LIBRARIES = ("admin", "auditlog", "auth", "contenttypes", "django_q", "sessions")
OURS = ("accounts", "agents", "core", "investigations", "llm", "playbooks", "policy", "sensors", "tools")


def insert(database, table, columns, rows):
    names = ", ".join(map(database.ops.quote_name, columns))
    values = [[bytes.fromhex(cell["hex"]) if isinstance(cell, dict) else cell for cell in row] for row in rows]
    with database.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {table} ({names}) VALUES ({', '.join(['%s'] * len(columns))})", values)


def restore():
    from apps.estate.names import models_by_own_name
    from apps.simulator.storage import EstateWriter

    executor = MigrationExecutor(connection)
    libraries = [node for node in executor.loader.graph.leaf_nodes() if node[0] in LIBRARIES]
    executor.migrate([*libraries, *((app, "0001_initial") for app in OURS)])
    with connection.constraint_checks_disabled(), transaction.atomic():
        for table, content in STORED["portal"].items():
            insert(connection, table, **content)
    with EstateWriter(settings.TMS_DATABASE_URL, settings.MMS_DATABASE_URL) as writer:
        writer.create_tables()
        for table, content in STORED["estate"].items():
            insert(writer.connection_of(models_by_own_name()[table][0]), table, **content)


def all_rows(table):
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {table}")
        return cursor.fetchall()


def pages():
    from django.test import Client

    from apps.accounts.models import User
    from apps.agents.models import Action, Decision, Incident
    from apps.investigations.models import Investigation

    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.get(username="chief"))
    kinds = {"incidents": Incident, "actions": Action, "decisions": Decision, "investigations": Investigation}
    paths = [f"{kind}/{each.ref}" for kind, model in kinds.items() for each in model.objects.all()]
    urls = [f"{root}/{path}" for root in ("/agents", "/api/v1") for path in (*kinds.keys() - {"actions"}, *paths)]
    return {url: client.get(url, follow=True).status_code for url in urls}


def upgraded():
    from django_q.models import Schedule

    from apps.core import clock, jobs
    from apps.investigations.models import Investigation
    from apps.investigations.replay import replay

    call_command("migrate", verbosity=0)
    found = {"rows": {table: len(all_rows(table)) for table in STORED["portal"]}}
    found["text"] = " ".join(str(all_rows(table)) for table in STORED["portal"])
    found["holding_card"] = sorted(table for table in STORED["portal"] if "%205787%206362" in str(all_rows(table)))
    call_command("audit", "verify", stdout=(said := StringIO()))
    found["audit"] = said.getvalue()
    queued = Investigation.objects.latest("pk")
    asked = Investigation.objects.filter(user__username="chief").exclude(pk=queued.pk)
    found["replays"] = [entry.model_dump() for each in asked for entry in replay(each)]
    with clock.stopped_at(datetime.fromisoformat(STORED["as_of"])):
        found["pages"] = pages()
        jobs.drain()
        import_string(Schedule.objects.first().func)("tillwatch")
    queued.refresh_from_db()
    return found | {"queued": queued.report().status}


if __name__ == "__main__":
    django.setup()
    restore()
    json.dump(upgraded(), sys.stdout)
