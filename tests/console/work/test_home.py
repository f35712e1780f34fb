from datetime import timedelta
from decimal import Decimal

import pytest

from apps.console import problems
from apps.console.monitoring import health
from apps.console.views.home import PANELS
from apps.domains.overview import estate as estate_overview
from apps.domains.overview import work as work_overview
from apps.estate import models as tables
from apps.llm.models import ModelCall
from apps.policy.switches import set_switch
from tests.support.estates import NOW
from tests.support.incidents import FindingFactory, IncidentFactory
from tests.support.users import logged_in

HOUR = timedelta(hours=1)
YESTERDAY = (NOW - 24 * HOUR).date()


def test_the_curve_follows_changes_and_ignores_repeats(any_estate, make_user):
    logs = {
        "long gone": [(-30, "offline"), (-5, "offline")],
        "came back": [(-30, "offline"), (-12, "online"), (-11, "online")],
        "dropped": [(-3, "offline"), (-3, "offline")],
        "drops later": [(2, "offline")],
        "steady": [],
    }
    for serial, rows in logs.items():
        any_estate.add(tables.Terminal, serial_number=serial, status=rows[-1][1] if rows else "online")
        for hours, status in rows:
            any_estate.add(tables.StatusLog, serial_number=serial, status=status, logged_at=NOW + hours * HOUR)
    fleet = estate_overview.fleet(make_user())
    online = dict(fleet.history)
    assert [online[NOW + hours * HOUR] for hours in (-24, -13, -12, -4, -3, 0)] == [3, 3, 4, 4, 3, 3]
    assert (fleet.terminals, fleet.online) == (5, 3)


def test_a_merchant_scope_holds_for_counts_and_their_cache(estate, make_user, django_assert_num_queries):
    package = estate.add(tables.Package, name="Till", version="9")["id"]
    estate.add(tables.Rollout, package_id=package, status="running")
    for mid, count in (("A1", 2), ("B2", 5)):
        estate.add_merchant(mid)
        IncidentFactory.create_batch(count, mid=mid)
        for serial in (f"{mid}-{number}" for number in range(count)):
            estate.add(tables.Terminal, serial_number=serial, merchant_id=mid, status="online")
            estate.add(tables.DeviceUpgrade, serial_number=serial, package_id=package, update_result="success")
    for number, (merchants, count) in enumerate([(None, 7), (["A1"], 2), (["B2"], 5), ([], 0)]):
        user = make_user(f"user{number}", merchants=merchants)
        seen = (
            estate_overview.fleet(user).online,
            estate_overview.rollouts(user).newest[0].succeeded,
            work_overview.workload(user).open,
        )
        assert seen == (count, count, count)
    with django_assert_num_queries(0):
        estate_overview.rollouts(user)
    assert logged_in(user).get("/agents/panels/agents").status_code == 403


def test_a_panel_fails_alone(estate, make_user):
    estate.drop(tables.StatusLog)
    browser = logged_in(make_user())
    failed = [name for name in PANELS if "differs from what" in browser.get(f"/agents/panels/{name}").text]
    assert failed == ["fleet"]
    assert "No incident is open" in browser.get("/agents/").text


@pytest.mark.parametrize(("due_in", "warned", "said"), [(-1, False, "Missed:"), (1, True, "At risk:"), (1, False, "")])
def test_a_settlement_warning_offers_an_investigation(estate, make_user, due_in, warned, said):
    estate.add(tables.Checkpoint, settlement_date=YESTERDAY, checkpoint="recon", due_at=NOW + due_in * HOUR)
    if warned:
        FindingFactory(condition="checkpoint.at_risk", subject_ref=YESTERDAY.isoformat(), qualifier="recon")
    panel = logged_in(make_user()).get("/agents/panels/morning").text
    assert (f"{said}</strong> Reconciliation" in panel, ">Investigate<" in panel) == (bool(said), bool(said))


def test_spend_and_switches_show_by_agent(make_user):
    supervisor = make_user(role="supervisor")
    set_switch(supervisor, "kill_A2", True)
    for cents in (150, None):
        ModelCall.objects.create(agent="A2", input_tokens=70, output_tokens=30, cost_cents=cents)
    first, second, *_ = work_overview.agents(supervisor)
    assert (first.restraint, first.tokens_today, second.restraint, second.tokens_today) == ("", 0, "Stopped", 200)
    assert (second.dollars_this_month, second.unpriced_calls) == (Decimal("1.5"), 1)
    assert "$1.50 this month, and 1 call with no price" in logged_in(supervisor).get("/agents/panels/agents").text


def test_problems_are_said_plainly_and_a_merchant_gets_no_detail(make_user, monkeypatch, settings):
    checks = {"broker": "down", "estate.mms": "down", "redis": "off", "sweeps": "late", "sweep.silence": "late"}
    monkeypatch.setattr(health, "check_everything", lambda: checks)
    staff = make_user()
    said = [problem.text for problem in problems.problems(staff)]
    starts = ["The MQTT broker is lost", "The MMS database cannot", "1 sweep is late: silence.", "No action gateway"]
    assert all(text.startswith(start) for text, start in zip(said, starts, strict=True))
    assert [problem.text for problem in problems.problems(make_user("mo", merchants=["A1"]))] == [problems.BLIND_SPOTS]
    checks.clear()
    settings.TMS_ACTIONS_URL = "http://127.0.0.1:1"
    assert problems.problems(staff) == []
