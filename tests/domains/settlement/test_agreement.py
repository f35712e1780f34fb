"""Sweeps, the investigator, pages, metrics and verifiers tell one story about the same estate."""

import random
from collections import Counter
from datetime import time

import pytest

from apps.agents.models.decisions import Action
from apps.agents.outcomes.verifying import Check
from apps.console.monitoring import metrics
from apps.core import clock
from apps.domains import profiles
from apps.domains.settlement.sweeps.exceptions import EXCEPTIONS
from apps.domains.settlement.sweeps.runs import CHECKPOINT_SWEEP
from apps.domains.settlement.tools import get_merchant_settlement_summary
from apps.domains.settlement.verifiers import verify_rerun
from apps.estate import models as tables
from apps.estate.facts.settlement.explanations import explain
from apps.estate.facts.tracing.keys import Key
from apps.estate.facts.tracing.tracer import Tracer
from apps.sensors.conditions import Kind
from apps.sensors.models import Observation
from tests.support import traced_payments
from tests.support.estates import NOW
from tests.support.inquiries import call, investigate
from tests.support.sweeping import DAY, HOUR, swept

DAYS = [NOW.date() - back * DAY for back in range(2, 7)]
LATER = NOW + HOUR  # a row from after the clock, as when a past moment is asked about


@pytest.fixture(autouse=True)
def stopped_clock():
    with clock.stopped_at(NOW):
        yield


@pytest.fixture
def user(django_user_model):
    return django_user_model.objects.create_superuser("reader")


def verified(day, acted_at):
    action = Action(params={"settlement_date": str(day)}, executed_at=acted_at)
    return verify_rerun.read(Check(action, NOW)).detail


@pytest.mark.parametrize("seed", range(3))
def test_all_agree_on_which_exceptions_are_open_and_overdue(estate, user, seed):
    draw, still_open, overdue, closed = random.Random(seed), Counter(), Counter(), Counter()
    fates = [("open", None), ("hold", None), ("resolved", NOW - HOUR), ("resolved", LATER)]
    for _ in range(40):
        day, (status, resolved_at) = draw.choice(DAYS), draw.choice(fates)
        raised_at, due_at = draw.choice([NOW - DAY, NOW - DAY, LATER]), draw.choice([NOW - HOUR, NOW + DAY])
        times = {"inserted_at": raised_at, "sla_due_at": due_at, "resolved_at": resolved_at}
        estate.add(tables.ReconException, settlement_date=day, exception_type="others", status=status, **times)
        if raised_at < NOW:
            is_open = resolved_at != NOW - HOUR
            still_open[day] += is_open
            overdue[day] += is_open and due_at < NOW
            closed[day] += not is_open

    swept(EXCEPTIONS)
    ageing = {row.subject_ref: row.data["count"] for row in Observation.objects.filter(kind=Kind.EXCEPTIONS_AGEING)}
    assert ageing == {str(day): count for day, count in overdue.items() if count}
    assert sum(sample.value for sample in next(metrics._exceptions()).samples) == still_open.total()
    for day in still_open:
        page = profiles.settlement_day(day, user).clusters
        assert (page.unresolved, page.overdue) == (still_open[day], overdue[day])
        headline = investigate(kind="lookup.exceptions", settlement_date=day).headline
        assert headline.endswith(f": {still_open[day]} unresolved, {overdue[day]} overdue.")
        assert len(explain(day, set())) == still_open[day]
        detail = verified(day, NOW - 2 * HOUR)
        assert detail.startswith(f"Of {still_open[day] + closed[day]} ")
        assert detail.endswith(f", {closed[day]} closed since.")


@pytest.mark.parametrize("seed", range(3))
def test_all_agree_on_which_checkpoints_were_missed(estate, user, seed):
    draw, missed, undone = random.Random(seed), set(), set()
    for day in DAYS:
        due_at = clock.at(day + DAY, time(6, 15))
        done_at = draw.choice([due_at - HOUR, due_at, due_at + HOUR, LATER, None])
        estate.add(tables.Checkpoint, settlement_date=day, checkpoint="recon", due_at=due_at, completed_at=done_at)
        missed |= {day} if done_at not in (due_at - HOUR, due_at) else set()
        undone |= {day} if done_at in (LATER, None) else set()

    assert swept(CHECKPOINT_SWEEP, clock.at(DAYS[-1])) == []
    assert sorted(swept(CHECKPOINT_SWEEP)) == [f"+checkpoint.missed {day} recon" for day in sorted(missed)]
    assert profiles.recent_days(user).history.mornings_missed == len(missed)
    for day in DAYS:
        assert (profiles.settlement_day(day, user).timeline.checkpoints[0].state == "missed") == (day in missed)
        assert ("on time" not in investigate(kind="sla", settlement_date=day).headline) == (day in missed)
        assert ("has completed" not in verified(day, clock.at(day))) == (day in undone)


@pytest.mark.parametrize(("obstacle", "reason"), [("hit", "risk_hold"), ("exception", "exception")])
def test_a_summary_and_a_trace_name_the_same_obstacle(estate, obstacle, reason):
    """The core's own flag is not set, and the exception has no link to the core."""
    rows, day = traced_payments.pay(estate, upto="mis"), traced_payments.DAY
    if obstacle == "hit":
        estate.add(tables.RiskHit, core_transaction_id=rows["core"]["id"], status="Hold")
    else:
        estate.add(tables.ReconException, rrn=rows["core"]["rrn"], settlement_date=day, status="open")
    (trace,) = Tracer().trace([Key(core_id=rows["core"]["id"])])
    (left_out,) = call(get_merchant_settlement_summary, mid="M1", first_date=day, last_date=day).left_out
    assert left_out.reason == reason
    assert trace.verdict.cause.endswith(reason)


def test_an_exception_is_explained_by_its_own_payment_when_its_rrn_recurs(estate):
    day = traced_payments.DAY
    traced_payments.pay(estate, day=day - 30 * DAY, n=2)
    core = traced_payments.pay(estate, upto="dump", dump={"amount": 90, "core_transaction_id": None})["core"]
    estate.add(tables.ReconException, core_transaction_id=core["id"], settlement_date=day, status="open")
    (found,) = explain(day, set())
    assert (found.exception_type, found.note) == ("amount_mismatch", "The dump has 90.00, and the core has 100.00.")
    assert not explain(day, {"switch"})[0].exception_type
