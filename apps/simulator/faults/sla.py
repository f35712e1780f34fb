"""Settlement runs that run late."""

from collections.abc import Iterator
from functools import partial

from apps.simulator.faults.incident import NOTHING_UNUSUAL, UNDETERMINED, Incident
from apps.simulator.faults.stage import Fault, Stage
from apps.simulator.script import Disruption
from apps.simulator.traffic.timetable import DUE_HOURS
from apps.simulator.world.calendar import HOUR, MINUTE

SETTLED_AFTER_DAYS = 8  # later days are kept for payouts that are still on their way


def _disrupted(stage: Stage, variety: str, cause: str, disruption: Disruption, checkpoint: str = "recon") -> Incident:
    day = stage.day("settlement runs", SETTLED_AFTER_DAYS)
    stage.script.disruptions[day] = disruption
    if checkpoint == "recon" and disruption.overrun > 2 * HOUR:  # so late that every checkpoint is missed
        checkpoint = stage.random.choice(list(DUE_HOURS))
    return Incident(f"sla/{variety}", "sla", (cause,), day=day + 1, checkpoint=checkpoint)


def _overrun(stage: Stage) -> int:
    return stage.random.randint(*stage.random.choice(((6, 20), (20, 60), (125, 180)))) * MINUTE


def _source(stage: Stage) -> str:
    return stage.random.choice(("switch", "switch", "qr"))


def dump_late(stage: Stage, knock_on: bool) -> Iterator[Incident]:
    disruption = Disruption(late_dump=_source(stage), overrun=_overrun(stage), recon_retries_meanwhile=knock_on)
    yield _disrupted(stage, f"dump_late{'+knock_on' * knock_on}", "sla.dump_late", disruption)


def dump_malformed(stage: Stage) -> Iterator[Incident]:
    knock_on = stage.random.random() < 0.5
    disruption = Disruption(malformed_dump=_source(stage), overrun=_overrun(stage), recon_retries_meanwhile=knock_on)
    yield _disrupted(stage, f"dump_malformed{'+knock_on' * knock_on}", "sla.dump_malformed", disruption)


def job_failed(stage: Stage, queue: str, checkpoint: str) -> Iterator[Incident]:
    disruption = Disruption(failing_queue=queue, overrun=_overrun(stage))
    yield _disrupted(stage, f"{queue}_job", "sla.job_failed", disruption, checkpoint)


def exception_spike(stage: Stage) -> Iterator[Incident]:
    disruption = Disruption(exception_share=stage.random.uniform(0.08, 0.4), overrun=_overrun(stage))
    yield _disrupted(stage, "exception_spike", "sla.exception_spike", disruption)


def approval_late(stage: Stage) -> Iterator[Incident]:
    yield _disrupted(
        stage, "approval_late", "sla.approval_late", Disruption(approval_overrun=_overrun(stage)), "mis_approved"
    )
    disruption = Disruption(approval_overrun=_overrun(stage), has_harmless_retry=True, has_harmless_delay=True)
    yield _disrupted(stage, "approval_late+coincidence", "sla.approval_late", disruption, "mis_approved")


def slow_for_no_reason(stage: Stage) -> Iterator[Incident]:
    yield _disrupted(stage, "unexplained", UNDETERMINED, Disruption(overrun=stage.random.randint(10, 40) * MINUTE))


def on_time(stage: Stage) -> Iterator[Incident]:
    disruption = Disruption(has_harmless_retry=stage.random.random() < 0.5)
    yield _disrupted(stage, "false_premise", NOTHING_UNUSUAL, disruption, stage.random.choice(list(DUE_HOURS)))


FAULTS: tuple[Fault, ...] = (
    partial(dump_late, knock_on=True),
    dump_malformed,
    exception_spike,
    approval_late,
    on_time,
    partial(job_failed, queue="reconciliation", checkpoint="recon"),
    partial(job_failed, queue="settlements", checkpoint="mis_generated"),
    partial(dump_late, knock_on=False),
    slow_for_no_reason,
)
