"""The settlement run: its dumps, exceptions, checkpoints and jobs."""

from apps.estate.facts.extracts import jobs, settlement
from apps.estate.facts.jobs import STATES
from apps.queries import fields
from apps.queries.datasets import ADJECTIVE, Aggregate, Dataset, Field, Measure, Type, where

_SOURCE = fields.word_field("source", "Which dump.", "dump source", switch=("card",), qr=("qr scheme",))

EXCEPTIONS = Dataset(
    name="exceptions",
    noun=("exception", "exceptions"),
    meaning="Each reconciliation exception.",
    words=(
        "recon exception",
        "reconciliation exception",
        "recon break",
        "break",
        "discrepancy",
        "(reconciliation|settlement) (break|exception|discrepancy)",
        "recon (issue|item|error|discrepancy)",
    ),
    loose_words=("item", "recon", "reconciliation"),
    rows=settlement.exceptions,
    conditions={f"from the {name} dump": where(source=name)[0] for name in ("switch", "qr")},
    time="raised_at",
    length="age",
    shown=("rrn", "raised_at", "exception_type", "status", "due_at", "mid", "amount"),
    fields=(
        fields.key_field("exception_id", "The exception's id."),
        fields.RRN,
        fields.time_field("When it was raised.", "raised_at"),
        fields.flag_field(
            "overdue",
            "Unresolved, and past its due time.",
            "past sla",
            "past due",
            "breached",
            "(past|over|beyond|outside|out of|breached|breaching|missed) (their|its|the|) (sla|deadline)",
            "(past|beyond|missed) (their|its|the|) due (date|time)",
        ),
        fields.flag_field("unresolved", "Open or on hold.", "outstanding", "open, unsolved, backlog, still carrying"),
        Field(
            "status",
            Type.TEXT,
            "How it stands.",
            values={"open": (), "hold": ("on hold", "held"), "resolved": ("closed", "cleared", "fixed")},
            is_dimension=True,
        ),
        Field(
            "exception_type",
            Type.TEXT,
            "What is wrong.",
            ("type", "kind", "reason", "category, cause"),
            values={
                "late_presentment": (),
                "amount_mismatch": ("mismatch, mismatched (amount|), wrong amount",),
                "missing_in_dump": ("(missing|absent) (in|from) (the|) (switch|) dump, not in (the|) dump",),
                "missing_in_core": ("(missing|absent) (in|from) (the|) core, not in (the|) core",),
                "duplicate": (),
            },
            is_open=True,
            is_dimension=True,
            label="type",
        ),
        _SOURCE,
        fields.SETTLEMENT_DATE,
        Field("due_at", Type.TIME, "By when it must be resolved.", ("due, due date",), label="due time"),
        Field(
            "resolved_at",
            Type.TIME,
            "When it was resolved.",
            ("resolved", "closed", "cleared"),
            label="time of resolution",
        ),
        Field(
            "age",
            Type.NUMBER,
            "How long it has been open, or was.",
            ("old, aged, how (long|old), time to (resolve|close|clear), resolution time, to resolve",),
            unit="days",
        ),
        Field("amount", Type.MONEY, "Its core transaction's amount, if it has one.", ("value", "worth")),
        fields.CURRENCY,
        fields.MID,
        fields.TID,
        fields.SERIAL_OF_TID,
    ),
    measures=(fields.total("total", "amount", "Their amount.", "money", label="total amount"), fields.MERCHANT_COUNT),
)

CHECKPOINTS = Dataset(
    name="checkpoints",
    noun=("checkpoint", "checkpoints"),
    meaning="Each deadline of each morning's run.",
    words=(
        "sla",
        "deadline",
        "settlement deadline",
        "settlement checkpoint",
        "cut-off",
        "(settlement|sla) (sla|checkpoint|deadline), cutoff",
    ),
    loose_words=("settlement", "settlement run"),
    rows=settlement.CHECKPOINTS,
    time="due_at",
    length="minutes_late",
    looks_ahead=True,
    shown=("settlement_date", "checkpoint", "state", "due_at", "completed_at", "minutes_late"),
    fields=(
        fields.SETTLEMENT_DATE,
        fields.word_field(
            "state",
            "Whether it was in time.",
            "status",
            met=(
                "on time",
                "in time, meet, hit, made",
            ),
            missed=("miss", "late", "breached", "breach, delayed, blew, blown, overran, slipped, failed"),
            pending=(),
        ),
        fields.word_field(
            "checkpoint",
            "Which step.",
            "step",
            recon=("reconciliation",),
            mis_generated=(
                "mis generation",
                "mis, mis (report|generated), settlement report",
            ),
            mis_approved=("mis approval", "approval", "(mis|) sign off, (mis|mis report) (was|were|) approved"),
        ),
        Field("due_at", Type.TIME, "When it was due.", ("due",), label="due time"),
        Field(
            "completed_at",
            Type.TIME,
            "When it was reached.",
            (
                "finished",
                "completed, complete, finish, completion (time|)",
            ),
            label="time of completion",
        ),
        Field(
            "minutes_late",
            Type.WHOLE,
            "How late it was, or is so far.",
            (
                "delay",
                "late, delayed, how late, lateness, overrun, breach, miss",
            ),
            unit="minutes",
            label="lateness",
        ),
    ),
    measures=(
        Measure("misses", Aggregate.COUNT, "How many were missed.", where=where(state="missed")),
        Measure(
            "on_time_rate",
            Aggregate.RATE,
            "The share that was met, of those that are not pending.",
            ("sla compliance", "compliance", "sla (attainment|performance|adherence)"),
            where=where(state="met"),
            among=where(state=("met", "missed")),
            is_good=True,
        ),
        Measure("mornings", Aggregate.DISTINCT, "How many different runs.", (), "settlement_date"),
    ),
)

DUMPS = Dataset(
    name="dump_files",
    is_minor=True,
    noun=("dump file", "dump files"),
    meaning="Each dump file that was received, so that a re-sent dump has several.",
    words=("dump", "settlement file", "settlement dump, (clearing|) file"),
    rows=settlement.DUMPS,
    time="received_at",
    shown=("file_name", "settlement_date", "source", "status", "received_at", "row_count", "error"),
    fields=(
        Field("file_name", Type.TEXT, "Its name.", label="file", is_quoted=True),
        fields.SETTLEMENT_DATE,
        fields.word_field(
            "status",
            "How far it got.",
            needs_label=("received",),
            received=(),
            parsed=(),
            failed=("malformed", "corrupt", "failed to (parse|load), bad"),
        ),
        _SOURCE,
        fields.time_field("When it arrived.", "received_at"),
        Field("parsed_at", Type.TIME, "When it was parsed."),
        Field("row_count", Type.WHOLE, "How many rows it has.", ("rows, records, row count",)),
        Field("error", Type.TEXT, "Why it failed.", ("reason",), is_quoted=True),
    ),
)

JOBS = Dataset(
    name="jobs",
    is_minor=True,
    noun=("job", "jobs"),
    meaning="Each job that the TMS's queues still hold.",
    words=("oban job", "(background|batch) job", "task"),
    rows=jobs.JOBS,
    time="scheduled_at",
    length="duration",
    looks_ahead=True,
    shown=("job_id", "queue", "worker", "state", "scheduled_at", "attempts", "duration", "error"),
    fields=(
        fields.key_field("job_id", "The job's id."),
        fields.flag_field(
            "failed", "It failed at least once, and may have succeeded since.", "errored", "retry", "retried"
        ),
        fields.flag_field("failing", "Its last attempt failed."),
        fields.word_field(
            "state",
            "Oban's word for how it stands.",
            "status",
            **dict.fromkeys(STATES, ())
            | {
                "available": (
                    "waiting",
                    "queued",
                    "backlog",
                    "pending, stuck, backed up, queued up, (waiting|sitting|stuck) in (the|) queue",
                ),
                "executing": ("running",),
            },
        ),
        Field(
            "queue",
            Type.TEXT,
            "Its queue.",
            values={
                "parameter_push": ("push",),
                "app_package": (),
                "file_download": (),
                "reconciliation": ("recon",),
                "settlements": ("settlement",),
                "payouts": ("payout",),
            },
            is_open=True,
            is_dimension=True,
            told=ADJECTIVE,
        ),
        Field("worker", Type.TEXT, "Its worker.", is_dimension=True, is_quoted=True),
        fields.time_field("When it was last scheduled.", "scheduled_at"),
        Field("completed_at", Type.TIME, "When it succeeded.", ("finish",)),
        Field("attempts", Type.WHOLE, "How often it was tried.", ("tries",)),
        Field(
            "duration", Type.NUMBER, "How long its last attempt ran.", ("runtime, run time, how long",), unit="seconds"
        ),
        Field("error", Type.TEXT, "The first line of its last error.", is_quoted=True),
    ),
    measures=(
        Measure("failure_rate", Aggregate.RATE, "The share that failed at least once.", where=where(failed=True)),
    ),
)
