"""What a sensor can report. A condition is raised for a subject, and later cleared; an event just happens."""

from collections.abc import Sequence
from typing import Any

from django.db.models import TextChoices


class Source(TextChoices):
    SWEEP = "sweep"
    MQTT = "mqtt", "MQTT"
    ALERTMANAGER = "alertmanager"
    PROMETHEUS = "prometheus"


class SubjectType(TextChoices):
    TERMINAL = "terminal"  # a serial number
    SETTLEMENT_DAY = "settlement_day"  # an ISO date
    RISK_RULE = "risk_rule"  # its id
    JOB = "job"  # an Oban job's id
    QUEUE = "queue"  # an Oban queue's name
    ALERT = "alert"  # a fingerprint of its labels
    QUERY = "query"  # a watched query's id
    METRIC = "metric"  # a gauge's name and instance
    SOURCE = "source"  # an estate database's alias


class Kind(TextChoices):
    """The comments give the subject, the qualifier that tells two cases on one subject apart, and keys of `data`."""

    # A terminal, with no qualifier
    OFFLINE = "terminal.offline", "Terminal offline"  # habitual: it goes offline at this time on other days too
    FLAPPING = "terminal.flapping", "Terminal flapping"  # drops
    CLOCK_SKEW = "terminal.clock_skew", "Terminal's clock is wrong"  # offset_s

    # A terminal and a config type: config_type, template_id, version, and push_id where there is a push
    DRIFT = "config.drift", "Not on the target version"  # reported_version
    PUSH_STUCK = "push.stuck", "Push unanswered"  # status
    PUSH_FAILED = "push.failed", "Push refused"  # checksum_mismatch
    PUSH_LOOP = "push.loop", "Pushed again and again"  # pushes

    # A terminal and a package id: package_id, rollout_id, wave, step
    UPGRADE_FAILED = "upgrade.failed", "Upgrade failed"
    UPGRADE_STALLED = "upgrade.stalled", "Upgrade stalled"

    # A settlement day
    DUMP_LATE = "dump.late", "Dump late"  # by dump source
    DUMP_MALFORMED = "dump.malformed", "Dump malformed"  # by dump source
    CHECKPOINT_AT_RISK = "checkpoint.at_risk", "Checkpoint at risk"  # by checkpoint: due_at, expected_at
    CHECKPOINT_MISSED = "checkpoint.missed", "Checkpoint missed"  # by checkpoint: due_at
    EXCEPTION_CLUSTER = "exceptions.cluster", "Cluster of exceptions"  # by exception type: count, usual
    EXCEPTIONS_AGEING = "exceptions.ageing", "Exceptions falling due"  # count, first_due_at, amount, currency

    # A settlement day, with no qualifier: amount, currency, merchants, and mid where there is only one
    PAYOUT_FAILED = "payout.failed", "Payout failed"
    PAYOUT_MISSING = "payout.missing", "Payout missing"
    PAYOUT_UNCONFIRMED = "payout.unconfirmed", "Payout unconfirmed"
    PAYOUT_WRONG = "payout.wrong_amount", "Payout for the wrong amount"

    # A risk rule
    HIT_FLOOD = "risk.flood", "Flood of risk hits"  # hits, usual
    HOLDS_AGEING = "risk.holds_ageing", "Risk holds ageing"  # count, oldest_at

    JOB_FAILED = "job.failed", "Job failed"  # a job: queue, worker, state, and settlement_date where it has one
    QUEUE_BACKLOG = "queue.backlog", "Queue not moving"  # a queue: waiting, oldest_at

    ALERT = "alert", "Alert"  # an alert, by the start of its episode: name, severity, labels, annotations
    TREND = "infra.trend", "Trending to failure"  # a metric: signal, instance, exhausted_at

    # A source, by table, column and check: check, table, text
    SOURCE_STALE = "source.stale", "Source has stopped"
    SOURCE_UNSOUND = "source.unsound", "Source fails a check"

    THRESHOLD = "query.threshold", "Past its threshold"  # a watched query: name, condition, severity, domain, headline

    # Events about a terminal, which nothing clears
    PUSH_ANSWER = "mqtt.push_answer", "Answer to a push"
    DOWNLOAD_RESULT = "mqtt.download_result", "Result of a download"
    LOG_UPLOAD = "mqtt.log", "Log upload"


EVENTS = frozenset({Kind.PUSH_ANSWER, Kind.DOWNLOAD_RESULT, Kind.LOG_UPLOAD})


# As functions, so that a new kind or subject needs no migration.
def kinds() -> Sequence[tuple[str, Any]]:
    return Kind.choices


def subject_types() -> Sequence[tuple[str, Any]]:
    return SubjectType.choices
