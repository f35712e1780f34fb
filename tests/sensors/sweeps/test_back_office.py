import json
from datetime import time

import pytest

from apps.agents.incidents.triage import triage
from apps.agents.models import Incident
from apps.agents.turns.context import TurnContext
from apps.core import clock
from apps.domains.risk.sweeps import FLOODS, HOLDS
from apps.domains.settlement.agent.acting import plan_settlement
from apps.domains.settlement.sweeps.exceptions import EXCEPTIONS
from apps.domains.settlement.sweeps.jobs import JOBS
from apps.domains.settlement.sweeps.runs import CHECKPOINT_SWEEP, DUMPS
from apps.estate import models as tables
from tests.support.estates import NOW
from tests.support.sweeping import DAY, HOUR, MINUTE, change, latest, swept

RUN = NOW.date() - DAY


def at(hour, minute=0, run=RUN):
    return clock.at(run + DAY, time(hour, minute))


def dump(estate, received_at, run=RUN, status="parsed"):
    row = {"settlement_date": run, "dump_source": "switch", "status": status, "received_at": received_at}
    estate.add(tables.DumpFile, **row, parsed_at=received_at + 5 * MINUTE if status == "parsed" else None)


@pytest.fixture
def recon(any_estate):
    """Today's checkpoint, after ten mornings with a dump at 03:00 and reconciliation done at 03:45."""
    for run in (RUN - days * DAY for days in range(10, -1, -1)):
        if run != RUN:
            dump(any_estate, at(3, 0, run), run)
        times = {"due_at": at(6, 15, run), "completed_at": at(3, 45, run) if run != RUN else None}
        row = any_estate.add(tables.Checkpoint, settlement_date=run, checkpoint="recon", **times)
    return row


def test_a_dump_is_late_then_malformed_then_in(any_estate, recon):
    assert swept(DUMPS, at(3, 10)) == []
    assert swept(DUMPS, at(3, 16)) == [f"+dump.late {RUN} switch"]
    dump(any_estate, at(3, 30), status="failed")
    assert swept(DUMPS, at(3, 31)) == [f"+dump.malformed {RUN} switch", f"-dump.late {RUN} switch"]
    dump(any_estate, at(4))
    assert swept(DUMPS, at(4, 1)) == []
    assert swept(DUMPS, at(4, 6)) == [f"-dump.malformed {RUN} switch"]


def test_a_checkpoint_is_at_risk_then_missed_then_reached(any_estate, recon):
    assert swept(CHECKPOINT_SWEEP, at(5)) == []
    assert swept(CHECKPOINT_SWEEP, at(5, 30)) == [f"+checkpoint.at_risk {RUN} recon"]
    assert (latest().data["cause"], latest().data["expected_at"]) == ("sla.dump_late", f"{at(6, 15):%FT%T}Z")
    assert swept(CHECKPOINT_SWEEP, at(6, 16)) == [f"+checkpoint.missed {RUN} recon", f"-checkpoint.at_risk {RUN} recon"]
    change(any_estate, tables.Checkpoint, recon, completed_at=at(7))
    assert swept(CHECKPOINT_SWEEP, at(7, 1)) == [f"-checkpoint.missed {RUN} recon"]


def test_a_miss_while_nothing_swept_is_still_told(any_estate, recon):
    swept(CHECKPOINT_SWEEP, at(2))
    change(any_estate, tables.Checkpoint, recon, completed_at=at(6, 30))
    assert swept(CHECKPOINT_SWEEP, at(9)) == [f"+checkpoint.missed {RUN} recon"]
    assert swept(CHECKPOINT_SWEEP, at(9, 1)) == [f"-checkpoint.missed {RUN} recon"]


def test_exceptions_cluster_age_and_clear(any_estate, recon):
    row = {"exception_type": "duplicate", "status": "open", "inserted_at": at(4), "sla_due_at": at(4) + 2 * DAY}
    any_estate.add_all(tables.ReconException, [row | {"settlement_date": RUN}] * 40)
    assert swept(EXCEPTIONS) == [f"+exceptions.cluster {RUN} duplicate"]
    assert latest().data["count"] == 40
    assert swept(EXCEPTIONS, at(4) + 37 * HOUR) == [f"+exceptions.ageing {RUN}"]
    assert swept(EXCEPTIONS, NOW + 60 * DAY) == []
    any_estate.execute(tables.ReconException, "UPDATE reconciliation_exceptions SET status = 'resolved' WHERE id > 1")
    assert swept(EXCEPTIONS, NOW + 61 * DAY) == [f"-exceptions.cluster {RUN} duplicate"]


def test_a_flood_is_measured_against_its_own_rule_and_holds_age(any_estate):
    for name, gap in (("Quiet", 6 * HOUR), ("Busy", 20 * MINUTE)):
        hit = {"rule_id": any_estate.add(tables.RiskRule, name=name)["id"], "status": "Released"}
        any_estate.add_all(tables.RiskHit, [hit | {"hit_at": NOW - n * gap} for n in range(10 * DAY // gap)])
    assert swept(FLOODS) == []
    flood = [{"rule_id": 1, "status": "Hold", "hit_at": NOW + n * MINUTE} for n in range(30)]
    any_estate.add_all(tables.RiskHit, flood)
    assert swept(FLOODS, NOW + HOUR) == ["+risk.flood 1"]
    assert swept(FLOODS, NOW + 5 * HOUR) == ["-risk.flood 1"]
    assert swept(HOLDS, NOW + 23 * HOUR) == []
    assert swept(HOLDS, NOW + 25 * HOUR) == ["+risk.holds_ageing 1"]
    assert latest().data["count"] == 30
    assert swept(HOLDS, NOW + 90 * DAY) == []
    any_estate.execute(tables.RiskHit, "UPDATE risk_rule_hits SET status = 'Released'")
    assert swept(HOLDS, NOW + 91 * DAY) == ["-risk.holds_ageing 1"]


def test_a_job_stands_through_its_retries_and_its_secrets_are_not_stored(any_estate):
    args = {"settlement_date": str(RUN), "tmk": "0123456789ABCDEF"}
    row = {"queue": "settlements", "worker": "Mis", "args": args, "scheduled_at": NOW}
    errors = [{"attempt": 1, "at": NOW.isoformat(), "error": "bad card 4111111111111111"}]
    job = any_estate.add(tables.ObanJob, **row, state="retryable", errors=errors)
    assert swept(JOBS) == ["+job.failed 1"]
    assert latest().data["settlement_date"] == str(RUN)
    assert not any(secret in str(latest().data) for secret in ("4111111111111111", "0123456789ABCDEF"))
    change(any_estate, tables.ObanJob, job, state="executing")
    assert swept(JOBS) == []
    change(any_estate, tables.ObanJob, job, state="discarded")
    assert swept(JOBS) == ["+job.failed 1"]
    another = any_estate.add(tables.ObanJob, **row, state="available")
    assert swept(JOBS, NOW + 16 * MINUTE) == ["+queue.backlog settlements"]
    change(any_estate, tables.ObanJob, another, state="completed")
    assert swept(JOBS, NOW + 17 * MINUTE) == ["-job.failed 1", "-queue.backlog settlements"]


@pytest.mark.parametrize(
    "errors",
    [
        [json.dumps({"attempt": 1, "at": at(3).isoformat(), "error": "boom\n stack"})],  # as Oban has it on MySQL
        json.dumps([{"attempt": "first", "at": "last night", "error": "boom"}]),
        [None, 7, "boom"],
    ],
)
def test_a_jobs_errors_are_read_in_any_form_and_stop_no_sweep(any_estate, recon, errors):
    row = {"queue": "reconciliation", "args": {"settlement_date": str(RUN)}, "scheduled_at": at(3)}
    job = any_estate.add(tables.ObanJob, **row, state="retryable", errors=errors)
    assert swept(JOBS, at(5)) == ["+job.failed 1"]
    assert latest().data["error"] == "boom"
    assert swept(CHECKPOINT_SWEEP, at(5, 30)) == [f"+checkpoint.at_risk {RUN} recon"]
    change(any_estate, tables.ObanJob, job, state="suspended")
    assert swept(JOBS, at(6)) == []


def test_a_job_that_executes_far_longer_than_its_worker_ever_took_is_a_finding(any_estate):
    row = {"queue": "payouts", "scheduled_at": NOW - DAY}
    past = {"state": "completed", "attempted_at": NOW - DAY, "completed_at": NOW - DAY + 2 * HOUR}
    any_estate.add(tables.ObanJob, **row, **past, worker="Slow")
    quick, _ = (
        any_estate.add(tables.ObanJob, **row, state="executing", attempted_at=NOW, worker=name)
        for name in ("Quick", "Slow")
    )
    assert swept(JOBS, NOW + 59 * MINUTE) == []
    assert swept(JOBS, NOW + 61 * MINUTE) == ["+job.failed 2"]
    assert latest().data["state"] == "executing"
    change(any_estate, tables.ObanJob, quick, state="completed")
    assert swept(JOBS, NOW + 5 * HOUR) == ["+job.failed 3", "-job.failed 2"]


def test_a_stuck_job_calls_a_person_and_is_never_retried(estate):
    row = {"queue": "payouts", "worker": "Payout", "scheduled_at": NOW, "attempted_at": NOW}
    estate.add(tables.ObanJob, **row, state="executing")
    swept(JOBS, NOW + 2 * HOUR)
    for minutes in (0, 10):
        with clock.stopped_at(NOW + 2 * HOUR + minutes * MINUTE):
            triage()
    incident = Incident.objects.get()
    with clock.stopped_at(NOW + 3 * HOUR):
        plan = plan_settlement.plan(TurnContext(incident))
    assert incident.title == "Jobs are stuck in the payouts queue"
    assert "its node may have died" in plan.escalations[0]
    assert not plan.steps


def test_one_unreadable_row_stops_no_sweep(any_estate, recon):
    estate = any_estate
    bad = ["never" if estate.connection_of(tables.ObanJob).vendor == "sqlite" else "0000-00-00 00:00:00"]
    for _ in range(2):
        estate.add(tables.ObanJob, queue="payouts", state="retryable", scheduled_at=at(3))
    estate.execute(tables.ObanJob, "UPDATE oban_jobs SET inserted_at = %s WHERE id = 1", bad)
    estate.add(tables.Checkpoint, settlement_date=RUN, checkpoint="mis_generated")
    estate.execute(tables.Checkpoint, "UPDATE sla_checkpoints SET due_at = %s WHERE checkpoint != 'recon'", bad)
    assert swept(JOBS, at(7)) == ["+job.failed 2"]
    assert swept(CHECKPOINT_SWEEP, at(7)) == [f"+checkpoint.missed {RUN} recon"]
