from datetime import date, time, timedelta

import pytest

from apps.core import clock
from apps.estate.models import Checkpoint, DumpFile, ObanJob, ReconException
from tests.support.inquiries import investigate, verdicts

DAY = date(2031, 3, 15)
DUE = {"recon": "06:15", "mis_generated": "07:15", "mis_approved": "08:15"}


def at(hour, day=DAY):
    return hour and clock.at(day + timedelta(days=1), time.fromisoformat(hour))


def lay_run(estate, day=DAY, files=(("03:00", "03:05"),), done=("03:45", "06:35", "07:20"), exceptions=1, job=None):
    for received, parsed in files:
        times = {"received_at": at(received, day), "parsed_at": at(parsed, day)}
        estate.add(
            DumpFile, settlement_date=day, dump_source="switch", status="parsed" if parsed else "failed", **times
        )
    estate.add_all(
        Checkpoint,
        [
            {"settlement_date": day, "checkpoint": name, "due_at": at(due, day), "completed_at": at(hour, day)}
            for (name, due), hour in zip(DUE.items(), done, strict=True)
        ],
    )
    raised = {"settlement_date": day, "exception_type": "duplicate", "inserted_at": at(done[0] or "04:00", day)}
    estate.add_all(ReconException, [raised] * exceptions)
    if job:
        add_job(estate, *job, done=done[0])


def add_job(estate, queued, errors, last_attempt, done, queue="reconciliation", day=DAY):
    estate.add(
        ObanJob,
        queue=queue,
        worker="Worker",
        state="completed",
        args={"settlement_date": day.isoformat()},
        errors=[{"attempt": 1, "at": at(hour).isoformat(), "error": "boom\nstack"} for hour in errors],
        inserted_at=at(queued),
        scheduled_at=at(last_attempt),
        attempted_at=at(last_attempt),
        completed_at=at(done),
    )


def with_history(estate):
    for back in range(1, 9):
        lay_run(estate, DAY - timedelta(days=back))
    lay_run(
        estate, DAY - timedelta(days=9), files=[("07:00", "07:05")], done=("07:45", "07:55", "08:40"), exceptions=90
    )
    return estate


def ask(**scope):
    return investigate(kind="sla", settlement_date=DAY, **scope)


LATE = ("07:00", "07:10", "07:55")


@pytest.mark.parametrize(
    ("planted", "cause"),
    [
        ({"files": [("06:15", "06:20")]}, "sla.dump_late"),
        ({"files": [("06:15", "06:20")], "job": ("03:00", ["03:01", "05:00"], "06:21")}, "sla.dump_late"),
        ({"files": [("06:15", "06:20")], "exceptions": 80}, "sla.dump_late"),
        ({"files": [("06:10", None), ("06:15", "06:20")]}, "sla.dump_late"),
        ({"files": [("03:00", None), ("06:15", "06:20")]}, "sla.dump_malformed"),
        ({"job": ("03:06", ["03:20", "05:00"], "06:20")}, "sla.job_failed"),
        ({"job": ("03:06", ["03:20", "05:00"], "06:20"), "exceptions": 80}, "sla.job_failed"),
        ({"files": [("03:40", "03:45")], "job": ("03:46", ["04:00"], "06:20")}, "sla.job_failed"),
        ({"job": ("03:06", [], "03:06"), "exceptions": 80}, "sla.exception_spike"),
        ({"job": ("03:06", ["03:08"], "03:10"), "exceptions": 80}, "sla.exception_spike"),
        (
            {"files": [("03:00", None), ("03:08", "03:12")], "job": ("03:13", [], "03:13"), "exceptions": 80},
            "sla.exception_spike",
        ),
        ({"job": ("03:06", ["03:08"], "03:10")}, "undetermined"),
        ({"files": [("03:40", "03:45")], "job": ("03:46", [], "03:46")}, "undetermined"),
        ({"job": ("03:06", [], "06:20"), "exceptions": 80}, "undetermined"),
    ],
)  # fmt: skip
def test_the_cause_is_the_first_departure_that_cost_the_deadline(estate, planted, cause):
    lay_run(with_history(estate), done=LATE, **planted)
    report = ask()
    assert (report.cause, report.confidence) == (cause, "low" if cause == "undetermined" else "high")


def test_failures_of_another_queue_or_date_are_no_cause(any_estate):
    lay_run(with_history(any_estate), done=LATE, job=("03:06", [], "03:06"))
    add_job(any_estate, "03:06", ["03:20"], "06:20", "06:30", queue="payouts")
    add_job(any_estate, "03:06", ["03:20"], "06:20", "06:30", day=DAY - timedelta(days=3))
    report = ask()
    assert (report.cause, verdicts(report)["sla.job_failed"]) == ("undetermined", "refuted")
    assert len(report.evidence[1].result["jobs"]) == 2


def test_a_failing_mis_job_is_found(estate):
    lay_run(with_history(estate), done=("03:45", "08:30", "09:15"))
    add_job(estate, "06:30", ["06:32", "07:30"], "08:25", "08:30", queue="settlements")
    assert ask(checkpoint="mis_approved").cause == "sla.job_failed"


def test_a_delay_that_was_absorbed_does_not_take_the_blame_for_approval(estate):
    lay_run(with_history(estate), files=[("05:00", "05:05")], done=("05:45", "06:35", "09:00"))
    report = ask()
    assert (report.cause, report.confidence) == ("sla.approval_late", "high")
    assert "would have left enough time" in report.context[0].text


def test_a_narrow_miss_is_explained_though_approval_times_swing(estate):
    for back, approved in enumerate(["07:00", "07:05", "07:15", "07:40", "07:45", "08:00", "08:10"], 1):
        lay_run(estate, DAY - timedelta(days=back), done=("03:45", "06:35", approved))
    lay_run(estate, done=("03:45", "06:35", "08:21"))
    assert ask().cause == "sla.approval_late"


def test_a_checkpoint_that_was_met_names_the_one_that_was_missed(estate):
    lay_run(with_history(estate), done=("03:45", "06:35", "09:00"))
    report = ask(checkpoint="recon")
    assert report.cause == "nothing_unusual"
    assert "45 minutes after its 08:15 deadline" in report.headline


def test_a_run_under_way_is_explained_once_the_time_to_miss_it_is_lost(estate):
    lay_run(with_history(estate), files=[], done=(None, None, None), exceptions=0)
    with clock.stopped_at(at("04:00")):
        assert ask().cause == "nothing_unusual"
    with clock.stopped_at(at("06:00")):
        early = ask()
    with clock.stopped_at(at("06:30")):
        late = ask()
    assert (early.cause, late.cause) == ("sla.dump_late", "sla.dump_late")
    assert early.confidence == "medium_high"
    assert early.headline.startswith("Reconciliation is set to miss its deadline because")
    assert late.recovery.text.startswith("Not recovered")


def test_a_window_is_answered_by_its_latest_miss(estate):
    lay_run(with_history(estate))
    assert ask().cause == "nothing_unusual"
    assert investigate(kind="sla", start=at("00:00") - timedelta(days=12), end=at("12:00")).cause == "sla.dump_late"


def test_hidden_or_missing_data_leaves_a_cause_untested(estate, make_user):
    lay_run(with_history(estate), done=LATE, exceptions=80)
    limited = verdicts(ask(user=make_user(merchants=["1"])))
    assert limited["sla.job_failed"] == limited["sla.exception_spike"] == "untested"
    estate.drop(ObanJob)
    report = ask()
    assert (report.cause, report.confidence) == ("sla.exception_spike", "medium")
