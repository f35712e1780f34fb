from datetime import timedelta

import pytest

from apps.estate.models import Terminal
from apps.investigations import service
from apps.investigations.scope.subject import Scope
from tests.support.fleets import MINUTE, NOON
from tests.support.inquiries import investigate, verdicts

DAY = {"kind": "offline", "serial_number": "SN00000", "start": NOON - 720 * MINUTE, "end": NOON + 720 * MINUTE}


@pytest.mark.parametrize(
    ("battery", "signal", "cause", "confidence"),
    [
        ([30, 22, 14, 3], [-70, -72, -71], "offline.battery", "high"),
        (["30%", "n/a", "14 %", "3,5"], [-70, -72, -71], "offline.battery", "high"),
        ([60, 45, 30, 15], [-70], "offline.battery", "high"),
        ([30, 22, 14, 3], [], "offline.battery", "medium_high"),
        ([80, 85, 82], [-70, "-112 dBm", -109], "offline.weak_signal", "high"),
        ([80, 85, 82], [-70, -115, -71], "undetermined", "low"),
        ([0, 0, 0, 0], [-70, -72, -71], "undetermined", "low"),
        ([90, 88, -1], [-70, -999, -999], "undetermined", "low"),
        ([3, 20, 60], [-70], "undetermined", "low"),
        ([], [], "undetermined", "low"),
    ],
)
def test_its_own_readings(fleet, battery, signal, cause, confidence):
    fleet.report(fleet.terminals[0], "battery_pct", battery)
    fleet.report(fleet.terminals[0], "signal_dbm", signal)
    fleet.drop(fleet.terminals[:1], over=0)
    report = investigate(**DAY)
    assert (report.cause, report.confidence) == (cause, confidence)
    assert report.finding[-1].text.startswith("It dropped on its own")


def test_no_readings_leave_those_causes_untested(fleet):
    fleet.drop(fleet.terminals[:1])
    found = verdicts(investigate(**DAY))
    assert (found["offline.battery"], found["offline.weak_signal"], found["offline.site"]) == (
        "untested",
        "untested",
        "refuted",
    )


def test_of_two_drops_the_one_in_a_wider_outage_is_explained(fleet):
    fleet.drop(fleet.terminals[:1], at=NOON - 400 * MINUTE, back_after=200)
    fleet.drop(fleet.where(area="Old Port"))
    assert investigate(**DAY).cause == "offline.network"
    assert investigate(**DAY, focus=NOON - 390 * MINUTE).cause == "undetermined"


def test_an_outage_elsewhere_does_not_explain_it(fleet):
    fleet.drop([fleet.terminals[0], *fleet.where(area="Hillside")])
    assert investigate(**DAY).cause == "undetermined"


def test_a_terminal_that_stayed_up_through_an_outage(fleet):
    fleet.drop(fleet.terminals[1:120])
    assert investigate(**DAY).cause == "nothing_unusual"


def test_with_no_time_given_a_long_silence_is_traced_to_its_start(fleet):
    terminal = fleet.estate.add(Terminal, serial_number="OLD1")
    long_ago = NOON - timedelta(days=15)
    fleet.report(terminal, "battery_pct", [30, 20, 10, 2], until=long_ago)
    fleet.drop([terminal], at=long_ago, over=0, back_after=None)
    report = investigate(kind="offline", serial_number="OLD1")
    assert (report.cause, report.recovery.text) == ("offline.battery", "It is still offline.")


def test_an_unknown_terminal_gets_a_question_back(fleet):
    report = investigate(**DAY | {"serial_number": "NOPE"})
    assert (report.status, report.clarification) == (
        "needs_input",
        "There is no terminal with serial number NOPE. Could you check it?",
    )


def test_an_earlier_occasion_is_a_precedent_but_the_same_one_is_not(fleet):
    def ask(at):
        scope = Scope(**DAY | {"start": at - 60 * MINUTE, "end": at + 60 * MINUTE})
        return service.run_now(service.open_investigation("Why?", scope=scope))

    occasions = NOON - timedelta(hours=12), NOON
    for at in occasions:
        fleet.report(fleet.terminals[0], "battery_pct", [30, 20, 10, 2], until=at)
        fleet.drop(fleet.terminals[:1], at=at, over=0)
    first, again, later = ask(occasions[0]), ask(occasions[0]), ask(occasions[1])
    assert first.context == again.context == []
    assert [claim.text for claim in later.context] == [f"This has happened before: on 17 Mar 2031 ({again.ref})."]
