"""Rows of the TMS's job table."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from apps.estate import models as tables
from apps.simulator.recorder import Recorder
from apps.simulator.script import Span

WORKERS = {
    "parameter_push": "Tms.Workers.PushParameters",
    "reconciliation": "Tms.Workers.Reconcile",
    "settlements": "Tms.Workers.BuildMis",
    "payouts": "Tms.Workers.SendPayouts",
}
MAX_ATTEMPTS = 12


def error_entries(failures: Sequence[tuple[int, str]]) -> list[dict[str, Any]]:
    return [
        {"attempt": attempt, "at": f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}", "error": error}
        for attempt, (at, error) in enumerate(failures, start=1)
    ]


def record_job(
    out: Recorder,
    now: int,
    queue: str,
    args: dict[str, Any],
    inserted_at: int,
    run: Span | None,
    failures: Sequence[tuple[int, str]] = (),
) -> None:
    """The job as it stands now. `run` is the attempt that succeeds, if one ever starts."""
    if inserted_at > now:
        return
    failed = [(at, error) for at, error in failures if at <= now]
    attempts = [at for at, _ in failed]
    state = "retryable" if failed else "available"
    if run and run.start <= now:
        attempts.append(run.start)
        state = "completed" if run.end <= now else "executing"
    out.add(
        tables.ObanJob,
        state=state,
        queue=queue,
        worker=WORKERS[queue],
        args=args,
        errors=error_entries(failed),
        attempt=len(attempts),
        max_attempts=MAX_ATTEMPTS,
        inserted_at=inserted_at,
        scheduled_at=attempts[-1] if attempts else inserted_at,
        attempted_at=attempts[-1] if attempts else None,
        completed_at=run.end if run and state == "completed" else None,
    )
