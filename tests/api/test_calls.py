# ruff: noqa: F811
import csv
import io

import pytest
from auditlog.models import LogEntry
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.agents.models import Incident
from tests.support.actions import gateway  # noqa: F401
from tests.support.cards import CARD
from tests.support.routes import API, Route, filled, send
from tests.support.secret_estate import SECRETS
from tests.support.users import with_token
from tests.support.world import MARK, TEXT, world  # noqa: F401

JSON = "application/json"


@pytest.fixture
def chief(world):
    return with_token(world.chief)


def test_an_approval_is_bound_to_what_was_shown(chief, world):
    def approve(**body):
        return chief.post(f"/api/v1/actions/{world.waiting}/approve", body, JSON)

    [shown] = chief.get("/api/v1/approvals").json()["items"]
    assert [approve(**body).status_code for body in ({}, {"binding": ""}, {"binding": "0" * 64})] == [422, 422, 409]
    approved = approve(binding=shown["binding"]).json()
    assert (approved["state"], approved["decided_by"]) == ("approved", "chief")
    assert approve(binding=shown["binding"]).status_code == 409


def test_merged_incidents_are_listed_only_when_asked_for(chief, world):
    def refs(**filters):
        return {item["ref"] for item in chief.get("/api/v1/incidents", filters).json()["items"]}

    assert refs() == refs(status="open") == {world.incident, world.sibling}
    chief.post(f"/api/v1/incidents/{world.sibling}/acknowledge")
    assert [refs(status=name) for name in ("acknowledged", "merged")] == [{world.sibling}, {world.merged}]


def test_a_policy_is_tried_and_then_changed_in_the_token_users_name(chief):
    url = "/api/v1/policies/A2"
    effect = chief.post(f"{url}/effect", {"mode": "shadow"}, JSON).json()
    assert ("await_approval", "shadow") in [(each["before"], each["after"]) for each in effect["changed"]]
    for bad in ({"incident_cap": 10**30}, {"mode": None}, {"model": None}, {"mood": "auto"}, {"model": "a\0"}):
        assert chief.patch(url, bad, JSON).status_code == 422
    assert chief.get(url).json()["mode"] == "suggest"
    assert chief.patch(url, {"mode": "auto"}, JSON).json()["mode"] == "auto"
    edit = LogEntry.objects.latest("pk")
    assert (edit.actor.username, edit.changes_dict) == ("chief", {"mode": ["suggest", "auto"]})


def test_a_list_costs_as_many_queries_for_one_row_as_for_all(chief, world):
    def cost(url, limit):
        with CaptureQueriesContext(connection) as queries:
            assert len(chief.get(url, {"limit": limit}).json()["items"]) > (limit > 1)
        return len(queries)

    Incident.objects.update(assignee=world.chief)
    chief.get("/api/v1/overview")  # a token's first use is recorded
    for name in ("incidents", "actions", "outcomes", "playbooks", "audit", f"incidents/{world.incident}/events"):
        assert cost(f"/api/v1/{name}", 200) == cost(f"/api/v1/{name}", 1), name


def test_no_card_number_is_stored_or_said_back(chief, world):
    written = []

    def note(execute, sql, values, *more):
        written.append("" if sql.startswith("SELECT") else str(values))
        return execute(sql, values, *more)

    with connection.execute_wrapper(note):
        for route in API:
            for field in (name for name, value in route.body.items() if isinstance(value, str)):
                assert CARD not in send(chief, Route(route.call, None, route.body | {field: CARD}), world).text
    assert any(CARD[-4:] in values for values in written)
    assert not any(CARD in values for values in written)


def test_what_is_read_holds_no_secret_and_keeps_text_as_text(world):
    files, readers = 0, (with_token(world.chief), with_token(world.owner))
    for route in (route for route in API if route.call.startswith("GET")):
        response = send(readers["owner" in route.audience.served], route, world)
        assert not any(secret in response.text for secret in SECRETS), filled(route.call, world)
        if response["Content-Type"].startswith("text/csv"):
            files += 1
            assert not any(cell.startswith(TEXT[:4]) for row in csv.reader(io.StringIO(response.text)) for cell in row)
        if response["Content-Type"].startswith("text/markdown"):
            files += 1
            assert (MARK in response.text, "<b>" in response.text, "[a](" in response.text) == (True, False, False)
    assert files == 5
