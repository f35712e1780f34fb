"""The TMS's jobs, which Oban retries with a growing pause and then discards."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from apps.estate import models as tables
from apps.simulator.live.run import Run, TmsRefused
from apps.simulator.traffic.jobs import MAX_ATTEMPTS, WORKERS, error_entries

FAILS_AFTER = 20  # seconds


@dataclass(eq=False)
class Job:
    queue: str
    args: dict[str, Any]
    seconds: int
    on_end: Callable[[], object]
    on_start: Callable[[], object] = lambda: None
    obstacle: Callable[[], str | None] = lambda: None  # the error with which an attempt would fail now
    on_retry: Callable[[str], object] = lambda by: None
    id: int = 0
    state: str = "available"
    max_attempts: int = MAX_ATTEMPTS
    failures: list[tuple[int, str]] = field(default_factory=list)


class Jobs:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.by_id: dict[int, Job] = {}
        self.stuck: dict[str, list[Job]] = {}  # what waits in each queue that has stopped

    def add(self, job: Job) -> Job:
        now = self.run.now
        job.id = self.run.out.add(
            tables.ObanJob,
            state=job.state,
            queue=job.queue,
            worker=WORKERS[job.queue],
            args=job.args,
            errors=[],
            attempt=0,
            max_attempts=job.max_attempts,
            inserted_at=now,
            scheduled_at=now,
        )
        return self.adopt(job)

    def adopt(self, job: Job) -> Job:
        self.by_id[job.id] = job
        self.run.after(1, self._attempt, job, 0)
        return job

    def retry(self, job_id: int, by: str) -> None:
        job = self.by_id.get(job_id)
        if job is None or job.state not in ("retryable", "discarded"):
            raise TmsRefused(f"Job {job_id} is not waiting to be retried.")
        job.on_retry(by)
        job.max_attempts = max(job.max_attempts, len(job.failures) + 1)
        self._set(job, "available", max_attempts=job.max_attempts, scheduled_at=self.run.now, discarded_at=None)
        self.run.after(1, self._attempt, job, len(job.failures))

    def restart(self, queue: str) -> None:
        for place, job in enumerate(self.stuck.pop(queue, ())):
            self.run.after(1 + place // 5, self._attempt, job, len(job.failures))

    def _attempt(self, job: Job, earlier: int) -> None:
        if earlier != len(job.failures) or job.state not in ("available", "retryable"):
            return  # a retry by hand came first
        if job.queue in self.stuck:
            self.stuck[job.queue].append(job)
            return
        self._set(job, "executing", attempt=earlier + 1, attempted_at=self.run.now)
        if error := job.obstacle():
            self.run.after(FAILS_AFTER, self._fail, job, error)
        else:
            job.on_start()
            self.run.after(job.seconds, self._complete, job)

    def _fail(self, job: Job, error: str) -> None:
        now = self.run.now
        job.failures.append((now, error))
        attempts, errors = len(job.failures), error_entries(job.failures)
        if attempts >= job.max_attempts:
            self._set(job, "discarded", errors=errors, discarded_at=now)
        else:
            again = now + 15 + 2**attempts
            self._set(job, "retryable", errors=errors, scheduled_at=again)
            self.run.at(again, self._attempt, job, attempts)

    def _complete(self, job: Job) -> None:
        self._set(job, "completed", completed_at=self.run.now)
        job.on_end()

    def _set(self, job: Job, state: str, **values: Any) -> None:
        job.state = state
        self.run.out.change(tables.ObanJob, job.id, state=state, **values)
