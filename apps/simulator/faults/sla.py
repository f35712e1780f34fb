"""Settlement runs that run late."""

from collections.abc import Iterator
from functools import partial

from apps.simulator.faults.incident import NOTHING_UNUSUAL, UNDETERMINED, Incident
from apps.simulator.faults.stage import Fault, Stage
from apps.simulator.script import Trouble
from apps.simulator.traffic.timetable import DUE_HOURS
from apps.simulator.world.calendar import HOUR, MINUTE

SETTLED_AFTER_DAYS = 8  # later days are kept for payouts that are still on their way


def _troubled_run(stage: Stage, variety: str, cause: str, trouble: Trouble, checkpoint: str = "recon") -> Incident:
    day = stage.day("settlement runs", SETTLED_AFTER_DAYS)
    stage.script.troubles[day] = trouble
    if checkpoint == "recon" and trouble.overrun > 2 * HOUR:  # so late that every checkpoint is missed
        checkpoint = stage.random.choice(list(DUE_HOURS))
    return Incident(f"sla/{variety}", "sla", (cause,), day=day + 1, checkpoint=checkpoint)


def _overrun(stage: Stage) -> int:
    return stage.random.randint(*stage.random.choice(((6, 20), (20, 60), (125, 180)))) * MINUTE


def _source(stage: Stage) -> str:
    return stage.random.choice(("switch", "switch", "qr"))


def dump_late(stage: Stage, knock_on: bool) -> Iterator[Incident]:
    trouble = Trouble(late_dump=_source(stage), overrun=_overrun(stage), recon_retries_meanwhile=knock_on)
    yield _troubled_run(stage, f"dump_late{'+knock_on' * knock_on}", "sla.dump_late", trouble)


def dump_malformed(stage: Stage) -> Iterator[Incident]:
    knock_on = stage.random.random() < 0.5
    trouble = Trouble(malformed_dump=_source(stage), overrun=_overrun(stage), recon_retries_meanwhile=knock_on)
    yield _troubled_run(stage, f"dump_malformed{'+knock_on' * knock_on}", "sla.dump_malformed", trouble)


def job_failed(stage: Stage, queue: str, checkpoint: str) -> Iterator[Incident]:
    trouble = Trouble(failing_queue=queue, overrun=_overrun(stage))
    yield _troubled_run(stage, f"{queue}_job", "sla.job_failed", trouble, checkpoint)


def exception_spike(stage: Stage) -> Iterator[Incident]:
    trouble = Trouble(exception_share=stage.random.uniform(0.08, 0.4), overrun=_overrun(stage))
    yield _troubled_run(stage, "exception_spike", "sla.exception_spike", trouble)


def approval_late(stage: Stage) -> Iterator[Incident]:
    yield _troubled_run(
        stage, "approval_late", "sla.approval_late", Trouble(approval_overrun=_overrun(stage)), "mis_approved"
    )
    trouble = Trouble(approval_overrun=_overrun(stage), has_harmless_retry=True, has_harmless_delay=True)
    yield _troubled_run(stage, "approval_late+coincidence", "sla.approval_late", trouble, "mis_approved")


def slow_for_no_reason(stage: Stage) -> Iterator[Incident]:
    yield _troubled_run(stage, "unexplained", UNDETERMINED, Trouble(overrun=stage.random.randint(10, 40) * MINUTE))


def on_time(stage: Stage) -> Iterator[Incident]:
    trouble = Trouble(has_harmless_retry=stage.random.random() < 0.5)
    yield _troubled_run(stage, "false_premise", NOTHING_UNUSUAL, trouble, stage.random.choice(list(DUE_HOURS)))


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
