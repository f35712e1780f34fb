from datetime import timedelta

from apps.domains.fleet.learning import silence_key
from apps.estate import models as tables
from apps.policy.fingerprints import in_words
from tests.support.fleets import MINUTE, NOON, Fleet
from tests.support.inquiries import investigate

PORT = {"area": "Old Port"}
DAY = {"start": NOON - 720 * MINUTE, "end": NOON + 720 * MINUTE}


def test_what_changed_in_an_area(any_estate):
    fleet = Fleet(any_estate)
    fleet.push([], at=NOON - timedelta(days=9), version="1", content={"limit": 5})
    fleet.push(fleet.terminals[110:140], content={"limit": 9})
    fleet.install(fleet.where(area="Hillside"))
    any_estate.execute(tables.Terminal, "UPDATE tms_terminals SET group_name = area")
    for group in ("Old Port", "Hillside"):
        any_estate.add(tables.GroupRuleChange, group_name=group, description="Moved to wave 2", changed_at=NOON)

    report = investigate(kind="changes", segment=PORT, **DAY)

    assert report.headline == "2 changes reached area Old Port on 18 Mar 2031."
    assert [claim.text for claim in report.finding] == [
        "From 18 Mar 2031 11:45, template 2 (Host 2) went to 10 terminals, and 10 took it.",
        "Version 2 of Host differs from 1: limit from 5 to 9.",
        "At 18 Mar 2031 12:00 the rule of group Old Port changed: “Moved to wave 2”",
    ]
    assert report.cause is None


def test_nothing_changed(fleet):
    assert (
        investigate(kind="changes", segment=PORT, **DAY).headline == "No change reached area Old Port on 18 Mar 2031."
    )


def test_how_many_are_online(fleet):
    fleet.estate.execute(tables.Terminal, "UPDATE tms_terminals SET status = 'offline' WHERE id IN (1, 2, 200)")
    assert investigate(kind="lookup.fleet", segment=PORT).headline == "Online in area Old Port: 118 of 120. Offline: 2."


def test_one_terminal_by_its_tid(fleet):
    fleet.estate.register("SN00003", "20000001", {"id": 1})
    report = investigate(kind="lookup.terminal", tid="20000001")
    assert report.headline == "Terminal SN00003 is online; last heard at 20 Mar 2031 14:30."


def test_the_key_of_a_learned_silence_is_shown_as_its_model_and_connectivity(fleet):
    one = fleet.terminals[0]
    assert in_words(silence_key(one)) == f"{one['model']} on {one['connectivity']}"
