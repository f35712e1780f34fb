import random

import pytest

from apps.agents.models import Finding, Incident, Turn
from apps.estate import models as tables
from apps.sensors.conditions import Kind


def shapes(incidents):
    return [(incident.subject_type, incident.severity, incident.size) for incident in incidents]


def test_a_brief_drop_leaves_nothing_behind(feed, fleet):
    feed.report(Kind.OFFLINE, fleet.terminals[:1])
    assert feed.after(4, 10, 30) == []
    feed.clear(Kind.OFFLINE, fleet.terminals[:1])
    assert feed.after(60) == []
    assert not Finding.objects.exists()


def test_a_terminal_that_stays_down_is_low_until_it_returns(feed, fleet):
    terminal = fleet.terminals[0]
    feed.report(Kind.OFFLINE, [terminal])
    [incident] = feed.after(4, 10, 50)
    assert (incident.severity, incident.agent, incident.mid) == ("low", "A1", terminal["merchant_id"])
    assert incident.summary == "Terminal SN00000 is offline."
    assert incident.fingerprint == {"failure_mode": "terminal.offline", "model": terminal["model"]}
    assert (incident.serial_numbers(), incident.question_scope().serial_number) == (["SN00000"], "SN00000")
    feed.clear(Kind.OFFLINE, [terminal])
    assert feed.after() == []
    assert Incident.objects.get().resolution == "The condition cleared."


def test_closing_time_is_no_incident_but_failing_to_open_is(feed, fleet):
    shops = fleet.where(area="Hillside")
    feed.report(Kind.OFFLINE, shops, habitual=True)
    feed.push(Kind.PUSH_STUCK, shops)
    assert feed.after(5, 15, 60, 600) == []
    feed.report(Kind.OFFLINE, shops, habitual=False)
    [incident] = feed.after(4)
    assert (incident.segment, incident.finding_count) == ({"area": "Hillside"}, 240)


def test_a_flapping_terminal_is_one_low_incident(feed, fleet):
    flapper = fleet.terminals[:1]
    feed.report(Kind.FLAPPING, flapper, drops=4)
    for _ in range(12):
        feed.report(Kind.OFFLINE, flapper)
        feed.after(4)
        feed.clear(Kind.OFFLINE, flapper)
        feed.after(4)
    assert shapes(Incident.objects.all()) == [("terminal", "low", 1)]
    assert Turn.objects.count() == 1


def test_one_merchant_is_medium_however_large(feed, fleet, estate):
    chain = fleet.terminals[0]["merchant_id"]
    estate.execute(
        tables.Terminal, f"UPDATE {tables.Terminal._meta.db_table} SET merchant_id = '{chain}' WHERE id <= 40"
    )
    feed.report(Kind.OFFLINE, fleet.terminals[:40])
    assert feed.after(4) == []
    [incident] = feed.after(7)
    assert (shapes([incident]), incident.mid) == ([("merchant", "medium", 40)], chain)


def test_it_is_promoted_from_terminal_to_fleet(feed, fleet):
    everyone = fleet.terminals
    feed.report(Kind.OFFLINE, everyone[:1], ago=61)
    assert shapes(feed.after()) == [("terminal", "low", 1)]
    feed.report(Kind.OFFLINE, everyone[1:5], ago=45)
    assert shapes(feed.after()) == [("merchant", "medium", 5)]
    feed.report(Kind.OFFLINE, everyone[5:120], ago=40)
    assert shapes(feed.after()) == [("cohort", "high", 120)]
    feed.report(Kind.OFFLINE, everyone[120:], ago=35)
    [whole] = feed.after()
    assert shapes([whole]) == [("fleet", "critical", 360)]
    assert [incident.merged_into for incident in Incident.objects.exclude(pk=whole.pk)] == [whole] * 3


def test_what_fits_joins_quietly_until_it_has_doubled(feed, fleet):
    area = fleet.where(area="Hillside")
    feed.report(Kind.OFFLINE, area[:45], ago=5)
    [incident] = feed.after()
    Turn.objects.all().delete()
    feed.report(Kind.OFFLINE, area[45:60])
    assert shapes(feed.after(4)) == [("cohort", "high", 60)]
    assert (Turn.objects.count(), incident.investigations.count()) == (0, 1)
    feed.report(Kind.OFFLINE, area[60:])
    assert feed.after(4, 10, 60) == [incident]
    assert (Turn.objects.get().reason, incident.investigations.count()) == ("growth", 2)


def test_a_straggler_goes_on_as_its_own_incident(feed, fleet, outage):
    straggler, *rest = fleet.where(area="Hillside")
    feed.clear(Kind.OFFLINE, rest[:90])
    assert feed.after(60) == [outage]
    feed.clear(Kind.OFFLINE, rest[90:])
    assert feed.after(5) == [outage]
    [own] = feed.after(6)
    assert (own.subject_ref, own.parent, own.severity) == (straggler["serial_number"], outage, "low")


def test_a_resolved_outage_absorbs_nothing(feed, fleet, outage):
    feed.clear(Kind.OFFLINE, fleet.where(area="Hillside"))
    assert feed.after(1) == []
    feed.report(Kind.OFFLINE, fleet.where(area="Hillside"))
    [again] = feed.after(4)
    assert (again.finding_count, outage.findings.count()) == (120, 120)


def test_drops_with_nothing_in_common_are_one_incident_when_far_above_the_usual(feed, fleet):
    feed.report(Kind.OFFLINE, fleet.where(0.12), ago=5)
    [incident] = feed.after()
    assert (incident.subject_type, incident.segment, incident.size) == ("cohort", {}, 43)


def test_clocks_that_go_wrong_together_are_one_incident(feed, fleet):
    feed.report(Kind.CLOCK_SKEW, fleet.where(model="K2"), offset_s=3600)
    [incident] = feed.after(4, 10)
    assert incident.title == "Terminals with model K2 are on the wrong time"


@pytest.mark.parametrize(("size", "areas", "strays"), [(300, 10, 3), (20_000, 200, 60)])
def test_a_small_cohort_stands_out_from_strays_at_any_size(feed, estate, size, areas, strays):
    draw = random.Random(size)
    terminals = estate.add_all(
        tables.Terminal,
        [
            {"serial_number": f"T{n}", "area": f"Area {n // 2 % areas}", "merchant_id": f"M{n // 2}"}
            | {"carrier": draw.choice("ABC"), "model": draw.choice("KLMN")}
            for n in range(size)
        ],
    )
    for _ in range(3):
        dropped = draw.sample(terminals, strays)
        feed.report(Kind.OFFLINE, dropped)
        assert feed.after(4) == []
        feed.clear(Kind.OFFLINE, dropped)
    area = [terminal for terminal in terminals if terminal["area"] == "Area 7"]
    feed.report(Kind.OFFLINE, draw.sample(area, 24) + draw.sample(terminals, strays))
    assert [incident.segment for incident in feed.after(4)] == [{"area": "Area 7"}]
