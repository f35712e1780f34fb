from datetime import timedelta
from decimal import Decimal

import pytest

from apps.estate import models as tables
from apps.investigations.evidence import Budget
from tests.support.estates import NOW
from tests.support.fleets import MINUTE, NOON, Fleet
from tests.support.inquiries import investigate, verdicts

HOURS = {"kind": "offline", "start": NOON - 60 * MINUTE, "end": NOON + 60 * MINUTE}
PORT = {"area": "Old Port"}


def outcome(**scope):
    report = investigate(**HOURS | scope)
    return report.cause, report.culprit, report.confidence


def test_a_template_is_blamed_when_only_those_that_took_it_drop(any_estate):
    fleet = Fleet(any_estate)
    exposed = fleet.where(0.4, **PORT)
    fleet.push([], at=NOON - timedelta(days=9), version="1", content={"port": 443, "footer": "Thanks"})
    template_id = fleet.push(exposed, content={"port": 8443, "footer": "Thanks"})
    fleet.drop(exposed[:44])

    report = investigate(**HOURS, segment=PORT)

    assert (report.cause, report.culprit, report.confidence) == (
        "offline.bad_config",
        {"template_id": template_id},
        "high",
    )
    text = " ".join(claim.text for claim in report.finding)
    assert "Of the 48 terminals that took template 2 (Host 2), 44 then dropped. Of the 72 " in text
    assert "port from 443 to 8443." in text
    assert report.affected.count == 44
    assert report.recovery.text.startswith("All 44 were back")
    assert sorted(verdicts(report).values()) == ["refuted"] * 6 + ["supported"]


def test_a_weak_effect_is_still_found(fleet):
    exposed = fleet.where(0.5, **PORT)
    package_id = fleet.install(exposed)
    fleet.drop(exposed[:18])
    assert outcome(segment=PORT)[:2] == ("offline.bad_release", {"package_id": package_id})


def test_a_push_that_coincides_with_a_carrier_outage_is_cleared(fleet):
    fleet.push(fleet.where(0.7, carrier="Aurora", **PORT) + fleet.where(0.1, carrier="Borealis", **PORT))
    fleet.drop(fleet.where(0.9, carrier="Aurora", **PORT))
    assert outcome(segment=PORT) == ("offline.network", PORT | {"carrier": "Aurora"}, "high")


def test_a_harmless_push_to_many_of_a_bad_releases_terminals_is_cleared(fleet):
    installed = fleet.where(0.5, **PORT)
    package_id = fleet.install(installed)
    fleet.push(installed[:40] + [terminal for terminal in fleet.where(**PORT) if terminal not in installed][:8])
    fleet.drop(installed)
    assert outcome(segment=PORT) == ("offline.bad_release", {"package_id": package_id}, "high")


def test_a_push_taken_only_after_the_drops_is_cleared(fleet):
    fallen = fleet.where(0.9, **PORT)
    fleet.drop(fallen, over=2, back_after=2)
    fleet.push(fallen, at=NOON + 5 * MINUTE)
    assert outcome(segment=PORT)[:2] == ("offline.network", PORT)


def test_with_nobody_left_unexposed_neither_cause_is_certain(fleet):
    fleet.push(fleet.where(**PORT))
    fleet.drop(fleet.where(0.9, **PORT))
    report = investigate(**HOURS, segment=PORT)
    assert report.confidence != "high"
    assert verdicts(report)["offline.bad_config"] == "untested"


@pytest.mark.parametrize(
    ("fallen", "wanted"),
    [
        ({}, ("offline.platform", {})),
        ({"carrier": "Aurora"}, ("offline.network", {"carrier": "Aurora"})),
        (PORT, ("offline.network", PORT)),
    ],
)
@pytest.mark.parametrize("subject", ["area", "merchant", "terminal"])
def test_the_answer_looks_beyond_the_subject(fleet, fallen, wanted, subject):
    asked = fleet.where(carrier="Aurora", **PORT)[0]
    fleet.drop([asked, *(terminal for terminal in fleet.where(0.9, **fallen) if terminal is not asked)])
    scope = {"area": {"segment": PORT}, "merchant": {"mid": asked["merchant_id"]}}
    assert outcome(**scope.get(subject, {"serial_number": asked["serial_number"]})) == (*wanted, "high")


@pytest.mark.parametrize("subject", ["area", "merchant", "terminal"])
def test_one_shop_dropping_is_a_site_outage(fleet, subject):
    mid = fleet.terminals[0]["merchant_id"]
    fleet.drop(fleet.where(merchant_id=mid), over=2)
    scope = {"area": {"segment": PORT}, "merchant": {"mid": mid}, "terminal": {"serial_number": "SN00001"}}[subject]
    assert outcome(**scope) == ("offline.site", {"merchant_id": mid}, "high")


@pytest.mark.parametrize("fallen", [{"share": 0.25, **PORT}, {"share": 0.9, "model": "K2"}])
def test_an_outage_that_fits_no_cause_is_undetermined(fleet, fallen):
    fleet.drop(fleet.where(**fallen), over=25)
    assert outcome(segment=PORT) == ("undetermined", {}, "low")


def test_a_false_premise(fleet):
    fleet.drop(fleet.where(0.9, area="Hillside"))
    fleet.drop(fleet.where(0.9, **PORT), at=NOON - 300 * MINUTE)
    assert outcome(segment=PORT) == ("nothing_unusual", {}, "high")


def test_an_outage_that_began_earlier_and_lasts_is_explained(fleet):
    fleet.drop(fleet.where(0.9, **PORT), at=NOON - 300 * MINUTE, back_after=400)
    report = investigate(**HOURS, segment=PORT)
    assert report.cause == "offline.network"
    assert report.limitations[0] == "No outage began in that time, so this explains one that began before it."


def test_rows_that_repeat_offline_are_no_outage(fleet):
    fleet.drop(dead := fleet.where(0.5, **PORT), at=NOON - timedelta(days=40), back_after=None)
    serials = ", ".join(f"'{terminal['serial_number']}'" for terminal in dead)
    fleet.estate.execute(
        tables.StatusLog,
        f"DELETE FROM tms_terminal_status_logs WHERE status = 'online' AND serial_number IN ({serials})",
    )
    fleet.drop(dead, back_after=None)
    assert outcome(segment=PORT)[0] == "nothing_unusual"


@pytest.mark.parametrize("days", [range(-10, 2), (-21, -14, -7, 0)], ids=["daily", "weekly"])
def test_closing_time_is_nothing_unusual(fleet, days):
    mid = fleet.terminals[0]["merchant_id"]
    for day in days:
        fleet.drop(fleet.where(merchant_id=mid), at=NOON + timedelta(days=day), over=20, back_after=600)
    assert outcome(mid=mid) == outcome(serial_number="SN00002") == ("nothing_unusual", {}, "high")


def test_shops_that_are_closed_do_not_hide_an_outage(fleet):
    closed, open_late = fleet.terminals[:80], fleet.terminals[80:120]
    for day in range(-8, 1):
        fleet.drop(closed, at=NOON + timedelta(days=day, hours=-3), back_after=600)
    fleet.drop(open_late)
    assert outcome(segment=PORT) == ("offline.network", PORT, "high")


def test_a_limited_user_is_not_told_that_the_fleets_outage_was_their_own(fleet, make_user):
    mid = fleet.terminals[0]["merchant_id"]
    fleet.drop(fleet.terminals)
    report = investigate(**HOURS, mid=mid, user=make_user(merchants=[mid]))
    assert report.confidence == "low"
    assert verdicts(report)["offline.platform"] == verdicts(report)["offline.network"] == "untested"
    assert "SN00005" not in report.model_dump_json()
    assert report.affected.count == 5


def test_a_missing_table_leaves_its_cause_untested_and_the_rest_runs(fleet):
    fleet.drop(fleet.where(0.9, **PORT))
    fleet.estate.drop(tables.Push)
    fleet.estate.drop(tables.Terminal, "tier")
    report = investigate(**HOURS, segment=PORT)
    assert (report.cause, report.confidence) == ("offline.network", "medium")
    assert (verdicts(report)["offline.bad_config"], verdicts(report)["offline.bad_release"]) == ("untested", "refuted")


def test_without_the_status_log_nothing_is_claimed(fleet):
    fleet.estate.drop(tables.StatusLog)
    report = investigate(**HOURS, segment=PORT)
    assert (report.cause, set(verdicts(report).values())) == ("undetermined", {"untested"})


@pytest.mark.parametrize("budget", [Budget(tool_calls=0), Budget(tool_calls=2), Budget(rounds=1)])
def test_a_budget_gives_a_partial_report(fleet, budget):
    fleet.drop(fleet.where(0.9, **PORT))
    report = investigate(**HOURS, segment=PORT, budget=budget)
    assert (report.status, report.cause) == ("budget_truncated", "undetermined")
    assert report.tool_call_count <= budget.tool_calls
    assert "pending" not in verdicts(report).values()


def test_money_at_stake_is_what_those_terminals_take_in_those_hours(fleet):
    mid = fleet.terminals[0]["merchant_id"]
    fleet.estate.register("SN00000", "20000001", {"id": 1})
    fleet.drop(fleet.where(merchant_id=mid), over=1)
    for days, tid, minutes in [(1, "20000001", 30), (2, "20000001", 60), (2, "20000001", 200), (3, "29999999", 30)]:
        at = NOON - timedelta(days=days) + minutes * MINUTE
        fleet.estate.add(tables.CoreTransaction, tid=tid, amount=35, transaction_at=at)
    assert investigate(**HOURS, mid=mid).money_at_stake.amount == Decimal("10.00")


def test_with_no_time_given_an_outage_that_goes_on_comes_before_one_that_is_over(fleet):
    shop = fleet.terminals[:5]
    fleet.drop(fleet.where(**PORT), at=NOW - timedelta(hours=18))
    fleet.drop(shop, at=NOW - 30 * MINUTE, over=1, back_after=None)

    report = investigate(kind="offline", mid=shop[0]["merchant_id"])

    assert (report.cause, report.recovery.text) == ("offline.site", "5 of 5 are still offline.")
    assert "A separate outage" in report.context[0].text
