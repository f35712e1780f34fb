import pytest

from tests.support.actions import gateway  # noqa: F401
from tests.support.users import logged_in
from tests.support.world import MARK, world  # noqa: F401


@pytest.fixture
def client(world):  # noqa: F811
    return logged_in(world.chief)


def test_entries_are_filtered_by_person_event_and_day_and_show_the_action_and_its_note(client):
    def entries(**filters):
        return client.get("/agents/audit", filters).context["entries"]

    approvals = entries(actor="Chief", event="approved", day="2031-03-20")
    assert {(entry.actor, entry.event) for entry, _, _ in approvals} == {("chief", "approved")}
    assert any("uarantine" in about and MARK in note for _, about, note in approvals)
    assert not entries(day="2031-03-19")
    assert not entries(actor="nobody")


def test_an_export_is_named_for_its_days(client):
    def name(**days):
        return client.get("/agents/audit/export", {"format": "csv"} | days)["Content-Disposition"]

    assert "tillwatch-audit-2031-03-01-to-2031-03-07.csv" in name(first="2031-03-01", last="2031-03-07")
    assert "tillwatch-audit-2031-03-01.csv" in name(first="2031-03-01", last="2031-03-01")


def test_an_agent_is_shown_and_found_by_its_name(client):
    page = client.get("/agents/audit", {"actor": "config compliance"})
    assert {entry.actor for entry, _, _ in page.context["entries"]} == {"A2"}
    assert "<td>Config compliance (A2)</td>" in page.text
