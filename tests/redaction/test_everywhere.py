"""A card number is sent in every disguise through each way in, and must be found nowhere afterwards."""
# ruff: noqa: F811

import csv
import io
import logging
import zlib
from datetime import timedelta
from itertools import cycle

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection

from apps.accounts.models import User
from apps.core import jobs
from apps.core.logs import RedactingFormatter
from apps.estate import models as tables
from apps.investigations import service
from apps.investigations.models import DisputeFile
from apps.investigations.scope.subject import Scope
from apps.sensors.models import Observation
from tests.sensors.mqtt.conftest import hear
from tests.support.actions import gateway  # noqa: F401
from tests.support.cards import CARD, MASKED
from tests.support.disguises import disguises, traces_of
from tests.support.estates import NOW
from tests.support.providers import providers  # noqa: F401
from tests.support.providers_scripts import answer, calls
from tests.support.routes import API, PAGES, Route, send
from tests.support.users import logged_in, with_token
from tests.support.world import TEXT, world  # noqa: F401

DISGUISES = list(disguises(CARD).values())
EXPORTS = (".csv", ".md", "export")


@pytest.fixture
def log(caplog):
    caplog.set_level(logging.INFO)
    caplog.handler.setFormatter(RedactingFormatter())
    return caplog


def stored():
    """Each table's cells, as text."""

    def text(cell):
        return zlib.decompress(cell).decode() if isinstance(cell, bytes | memoryview) else str(cell)

    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            yield table, " | ".join(text(cell) for row in cursor.fetchall() for cell in row)


def type_into_every_form(client, world):
    """Each free-text field of each route gets the next disguise."""
    texts = cycle(DISGUISES)
    for route in PAGES + API:
        fields = [name for name, value in route.body.items() if value == TEXT or name in ("question", "q")]
        if fields:
            typed = {name: next(texts).replace("{", "{{").replace("}", "}}") for name in fields}
            yield route.call, send(client, Route(route.call, None, route.body | typed), world)


def upload_and_trace(client, world, folder):
    csv.writer(table := io.StringIO()).writerows([["RRN", "Note"], *([world.rrn, text] for text in DISGUISES)])
    client.post("/api/v1/disputes", {"file": SimpleUploadedFile("a.csv", table.getvalue().encode())})
    (path := folder / "a.csv").write_text(table.getvalue())
    call_command("trace", "--file", path, "--csv", stdout=(printed := io.StringIO()), stderr=io.StringIO())
    return printed.getvalue()


def test_no_disguise_gets_a_number_stored_logged_exported_or_sent_to_a_model(world, estate, providers, log, tmp_path):
    client = logged_in(root := User.objects.create_superuser("root"))
    alerts = [{"labels": {"alertname": f"A{n}"}, "annotations": {"summary": text}} for n, text in enumerate(DISGUISES)]
    with_token(root).post("/api/v1/webhooks/alertmanager", {"alerts": alerts}, content_type="application/json")
    assert Observation.objects.filter(data__name__in=[f"A{n}" for n in range(len(alerts))]).count() == len(alerts)
    hear(*((f"ota/pos/{world.serial_number}/logpush", text.encode()) for text in DISGUISES))
    line = {"serial_number": world.serial_number, "logged_at": NOW - timedelta(hours=1)}
    for number, text in enumerate(DISGUISES, 1000):
        estate.add(tables.RemoteLog, id=number, message=text, **line)
        logging.getLogger("device").info("It said: %s", text)
    places = {"trace --csv": upload_and_trace(client, world, tmp_path)}

    window = {"start": NOW - timedelta(hours=2), "end": NOW}
    read_logs = calls("search_logs", serial_number=world.serial_number, **{k: str(v) for k, v in window.items()})
    providers.plays(read_logs, answer(cause="undetermined"))
    question = f"Why the outage? {DISGUISES[0]}"
    asked = service.open_investigation(
        question, root, scope=Scope(kind="offline", **window), provider="openai", model="m"
    )
    service.run_now(asked)
    places |= {call: response.text for call, response in type_into_every_form(client, world)}
    jobs.drain()

    world.report, world.disputes = asked.ref, DisputeFile.objects.latest("pk").pk
    for route in PAGES + API:
        if route.call.startswith("GET") and any(word in route.call for word in (*EXPORTS, "observations")):
            places[route.call] = send(client, route, world).text
    places |= dict(stored()) | {"log": log.text, "model": " ".join(seen.raw for seen in providers.requests)}

    echoes = {call for call in places if call.startswith(("POST /agents", "POST /search", "POST /admin"))}
    assert {place: found for place in places.keys() - echoes if (found := traces_of(CARD, places[place]))} == {}
    for place in ("trace --csv", Observation._meta.db_table, DisputeFile._meta.db_table, "log", "model"):
        assert places[place].count(MASKED) > 10, place
    assert MASKED in places["GET /api/v1/disputes/DIS-{disputes}/answers.csv"]
