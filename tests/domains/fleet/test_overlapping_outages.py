"""Real faults overlap, spread slowly, and begin at closing time."""

from datetime import timedelta

import pytest

from apps.estate import models as tables
from tests.support.estates import NOW
from tests.support.fleets import MINUTE, NOON
from tests.support.inquiries import investigate

DAY = timedelta(days=1)
HOURS = {"kind": "offline", "start": NOON - 60 * MINUTE, "end": NOON + 300 * MINUTE}
PORT, AURORA, BOREALIS = {"area": "Old Port"}, {"carrier": "Aurora"}, {"carrier": "Borealis"}


def new_terminal(fleet):
    return fleet.estate.add(tables.Terminal, serial_number="SN99999", status="online", heart=NOW, **PORT)


def told(report):
    return " ".join(claim.text for claim in [*report.finding, *report.context])


@pytest.mark.parametrize("later", [0, 25, 70])
@pytest.mark.parametrize("where", [PORT, {}], ids=["one area", "everywhere"])
def test_a_templates_outage_during_a_carriers_is_told_from_it(fleet, later, where):
    cut_off, at = fleet.where(0.9, **AURORA), NOON + later * MINUTE
    exposed = fleet.where(0.5 if where else 0.2, **where)
    took_it = [each for each in exposed if later < 10 or each not in cut_off]
    victims = [each for each in took_it if each not in cut_off]
    template_id = fleet.push(took_it, at=at - 4 * MINUTE)
    fleet.drop(cut_off, over=5, back_after=180)
    fleet.drop(victims, at=at, over=6)

    victim = next(each for each in victims if each["carrier"] == "Borealis")
    for subject in ({"serial_number": victim["serial_number"]}, {"segment": BOREALIS}):
        report = investigate(**HOURS, **subject)
        assert (report.cause, report.culprit) == ("offline.bad_config", {"template_id": template_id})
    spared = next(each for each in cut_off if each not in took_it)
    report = investigate(**HOURS, serial_number=spared["serial_number"])
    assert (report.cause, report.culprit) == ("offline.network", AURORA)
    report = investigate(**HOURS, segment=where)
    assert report.cause in ("offline.network", "offline.bad_config")
    assert "A separate outage" in told(report) or ("Aurora" in told(report) and "template 1" in told(report))


@pytest.mark.parametrize("over", [45, 120, 280])
def test_an_outage_that_spreads_slowly_is_explained(fleet, over):
    fleet.drop(fleet.where(0.85, **PORT), over=over, back_after=400)
    report = investigate(**HOURS, segment=PORT)
    assert (report.cause, report.culprit) == ("offline.network", PORT)


@pytest.mark.parametrize("asked", [{}, {"start": NOW - 4 * DAY, "end": NOW}, {"start": NOW - DAY, "end": NOW}])
@pytest.mark.parametrize("back_after", [None, 3 * 24 * 60])
def test_a_terminal_that_closes_as_usual_and_stays_away_for_days_is_not_as_usual(fleet, asked, back_after):
    terminal, closing = new_terminal(fleet), NOW - 3 * DAY - 300 * MINUTE
    for days in range(1, 23):
        fleet.drop([terminal], at=closing - days * DAY, back_after=10 * 60)
    fleet.drop([terminal], at=closing, over=0, back_after=back_after)
    report = investigate(kind="offline", serial_number=terminal["serial_number"], **asked)
    assert report.cause == "undetermined"


def test_a_shop_that_is_shut_every_weekend_is_as_usual(fleet):
    terminal, closing = new_terminal(fleet), NOW - 2 * DAY
    for weeks in range(1, 4):
        fleet.drop([terminal], at=closing - 7 * weeks * DAY, back_after=60 * 60)
    fleet.drop([terminal], at=closing, back_after=None)
    report = investigate(kind="offline", serial_number=terminal["serial_number"], start=NOW - DAY, end=NOW)
    assert report.cause == "nothing_unusual"


@pytest.mark.parametrize("answering", [0, 8])
@pytest.mark.parametrize(
    ("falling", "cause"), [("those sent to", "offline.bad_config"), ("the area", "offline.network")]
)
def test_a_template_that_strikes_before_it_is_acknowledged_is_not_cleared(fleet, answering, falling, cause):
    exposed, sent_at = fleet.where(0.4, **PORT), NOON - MINUTE
    template_id = fleet.push(exposed[:answering], at=sent_at)
    row = {"template_id": template_id, "status": "sent", "inserted_at": sent_at, "sent_at": sent_at}
    fleet.estate.add_all(tables.Push, [row | {"serial_number": each["serial_number"]} for each in exposed[answering:]])
    fleet.drop(exposed[answering:] if falling == "those sent to" else fleet.where(0.9, **PORT), over=1)
    assert investigate(**HOURS, segment=PORT).cause == cause


@pytest.mark.parametrize("where", [PORT, {}], ids=["one area", "everywhere"])
@pytest.mark.parametrize("size", [12, 40])
def test_a_later_and_wider_outage_does_not_lend_its_cause_to_the_one_meant(fleet, where, size):
    exposed = fleet.where(0.4, **PORT)[:size]
    fleet.push(exposed, at=NOON - 4 * MINUTE)
    fleet.drop(exposed, over=6, back_after=300)
    fleet.drop([each for each in fleet.terminals if each not in exposed], at=NOON + 39 * MINUTE, over=3)

    report = investigate(kind="offline", segment=where, start=NOON - 60 * MINUTE, end=NOON + 50 * MINUTE, focus=NOON)
    assert report.cause == "offline.bad_config"
    assert "A separate outage" in told(report)
    assert investigate(**HOURS, serial_number=exposed[0]["serial_number"]).cause == "offline.bad_config"


def test_a_window_that_holds_two_outages_within_the_hour_names_both(fleet):
    exposed = fleet.where(0.4, **PORT)
    fleet.push(exposed, at=NOON - 4 * MINUTE)
    fleet.drop(exposed, over=6, back_after=300)
    fleet.drop([each for each in fleet.terminals if each not in exposed], at=NOON + 39 * MINUTE, over=3)

    only_the_first = investigate(kind="offline", start=NOON - 60 * MINUTE, end=NOON + 20 * MINUTE)
    assert only_the_first.cause == "offline.bad_config"
    both = investigate(**HOURS)
    assert both.cause == "offline.platform"
    assert f"A separate outage: {len(exposed)} of" in told(both)
