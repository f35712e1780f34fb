from datetime import date, timedelta

import pytest

from apps.core import clock
from apps.domains.risk.tools import get_risk_hits
from apps.estate.models import RiskAuditLog, RiskHit, RiskRule
from tests.support.inquiries import call, investigate, verdicts

START, END = clock.day_bounds(date(2031, 3, 15))


def hits(estate, count, first_hour, last_hour, mid=None):
    moments = (START + timedelta(hours=first_hour + (last_hour - first_hour) * (n + 0.5) / count) for n in range(count))
    rows = [{"merchant_mid": mid or f"M{n}", "hit_at": at} for n, at in enumerate(moments)]
    estate.add_all(RiskHit, [{"rule_id": 1, "status": "Hold", "amount": "10.10"} | row for row in rows])


def change(estate, hour, **detail):
    at = START + timedelta(hours=hour)
    estate.add(RiskAuditLog, rule_id=1, action="rule_updated", inserted_at=at, detail=detail or {"limit": [9, 3]})


def with_history(estate, daily=(3, 5, 4, 6)):
    estate.add(RiskRule, name="Velocity")
    for day in range(-20, 3):
        hits(estate, daily[day % len(daily)], 24 * day + 7, 24 * day + 23)
    return estate


def ask(**scope):
    return investigate(**{"kind": "risk", "rule_id": 1, "start": START, "end": END} | scope)


def test_a_change_that_floods_many_merchants(any_estate):
    hits(with_history(any_estate), 40, 9, 21)
    change(any_estate, 9)
    change(any_estate, 21, limit=[3, 9])
    report = ask()
    assert (report.cause, report.culprit, report.confidence) == ("risk.rule_mistuned", {"rule_id": 1}, "high")
    assert "taken back" in report.finding[-1].text
    assert call(get_risk_hits, start=START, end=END, status="hold").total == 43


@pytest.mark.parametrize(
    ("hour", "detail", "cause"),
    [
        (-3, {}, "risk.rule_mistuned"),
        (15, {}, "undetermined"),
        (22, {}, "undetermined"),
        (-90, {}, "undetermined"),
        (8, {"description": ["a", "b"]}, "undetermined"),
    ],
)
def test_only_a_real_change_shortly_before_the_flood_is_its_cause(estate, hour, detail, cause):
    hits(with_history(estate), 40, 9, 21)
    change(estate, hour, **detail)
    assert ask().cause == cause


def test_a_flood_is_followed_back_to_its_change(estate):
    with_history(estate)
    for day in range(-3, 1):
        hits(estate, 40, 24 * day + 8, 24 * day + 22)
    change(estate, -65)
    assert ask().cause == "risk.rule_mistuned"


def test_one_merchants_burst_is_not_blamed_on_a_coinciding_change(estate):
    hits(with_history(estate), 25, 9, 21, mid="BUSY")
    change(estate, 8)
    report = ask(rule_id=None)
    assert (report.cause, report.culprit["merchant_id"], report.confidence) == ("risk.merchant_pattern", "BUSY", "high")


@pytest.mark.parametrize("days_apart", [1, 5])
def test_neighbouring_floods_stay_apart(estate, days_apart):
    hits(with_history(estate), 60, 9 - 24 * days_apart, 21 - 24 * days_apart, mid="BUSY")
    hits(estate, 50, 9, 21)
    change(estate, 9)
    shift = timedelta(days=days_apart)
    assert (ask().cause, ask(start=START - shift, end=END - shift).cause) == (
        "risk.rule_mistuned",
        "risk.merchant_pattern",
    )


def test_a_merchants_few_hits_are_its_share_of_the_flood(estate, make_user):
    hits(with_history(estate), 40, 9, 21)
    hits(estate, 12, 9, 21, mid="OWN")
    change(estate, 9)
    assert ask(mid="M20").cause == ask(mid="OWN").cause == "risk.rule_mistuned"
    limited = ask(user=make_user(merchants=["OWN"]))
    assert verdicts(limited)["risk.rule_mistuned"] == "untested"
    assert limited.confidence != "high"
    assert "M20" not in limited.model_dump_json()


def test_a_busy_day_of_a_rule_that_swings_is_no_flood(estate):
    hits(with_history(estate, daily=(30, 10, 45, 20, 60)), 35, 7, 23)
    change(estate, 6)
    assert ask().cause == "nothing_unusual"


def test_an_unknown_rule_gets_a_question_back(estate):
    assert ask().status == "needs_input"
