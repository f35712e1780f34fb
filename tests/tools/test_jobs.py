from datetime import timedelta

from apps.domains.settlement.tools import get_job_queue_stats, get_oban_failures
from apps.estate.models import ObanJob
from tests.support.estates import NOW
from tests.support.inquiries import call

HOUR = timedelta(hours=1)
WINDOW = {"start": NOW - 5 * HOUR, "end": NOW}


def test_failures_durations_and_backlog_by_queue(any_estate):
    began = NOW - 3 * HOUR
    done = {"queue": "payouts", "state": "completed", "scheduled_at": began, "attempted_at": began}
    error = {"attempt": 1, "at": "2031-03-20T05:00:00Z", "error": "boom\n  stack trace"}
    any_estate.add(ObanJob, **done, completed_at=began + HOUR, errors=[])
    any_estate.add(ObanJob, **done, completed_at=began + 2 * HOUR, errors=[error], args={"key": "x", "template_id": 4})
    any_estate.add(ObanJob, queue="a_new_queue", state="available", scheduled_at=NOW - 30 * HOUR)

    (job,) = call(get_oban_failures, **WINDOW).jobs
    assert (job.errors[0].error, job.args) == ("boom", {"template_id": 4})
    stuck, payouts = call(get_job_queue_stats, **WINDOW).queues
    assert (stuck.jobs, stuck.waiting, stuck.waiting_since) == (0, 1, NOW - 30 * HOUR)
    assert (payouts.jobs, payouts.failed, payouts.mean_seconds, payouts.longest_seconds) == (2, 1, 5400, 7200)
