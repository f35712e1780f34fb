"""Pairs of tables that record the same moment, or one moment and a later one, and so show each other's clocks."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from math import inf
from typing import Any

from django.db.models import OuterRef, Subquery

from apps.estate import models as tables
from apps.estate.standing.rows import beside_the_core, found, has, ids_of, sampled, whole

Pairs = Iterable[tuple[datetime, datetime]]

ROWS_COMPARED = 40
FURTHEST_ZONE = timedelta(hours=15)


@dataclass(frozen=True)
class Tie:
    """`one`'s time is usually from `least` to `most` minutes after `other`'s."""

    one: Any
    other: Any
    pairs: Callable[[], Pairs]
    least: float = -25
    most: float = 25
    fewest: int = 2
    is_prompt: bool = False  # it may follow at any time, but hardly by the business zone's offset every time
    is_one_way: bool = False  # `other` has better witnesses, so only `one` is judged

    @property
    def is_close(self) -> bool:
        """Close enough that a tie which holds vouches for both clocks."""
        return self.most - self.least <= 180

    def beside(self, model: Any) -> Any:
        return self.other if model is self.one else self.one


def _joined(ours: Iterable[tuple[Any, ...]], theirs: Iterable[tuple[Any, ...]]) -> Pairs:
    """Both are (key, time). Of several times for one of their keys, the nearest."""
    times = defaultdict(list)
    for key, at in theirs:
        times[key].append(at)
    return [(at, min(times[key], key=lambda other: abs(other - at))) for key, at in ours if key in times]


def _by_reference(model: Any, reference: str, time: str, other: Any, other_time: str = "inserted_at") -> Pairs:
    """Each of the other's rows with the first that refers to it."""
    first = dict(sorted(sampled(model, reference, time), key=lambda row: row[1], reverse=True))
    return _joined(first.items(), found(other, "id", first, other_time))


def _by_day(model: Any, time: str, checkpoint: str, **where: Any) -> Pairs:
    rows = whole(model, "settlement_date", time, **where) if where else sampled(model, "settlement_date", time, most=60)
    return _joined(dict(rows).items(), _completions(checkpoint))


def _completions(checkpoint: str) -> list[tuple[Any, ...]]:
    return whole(tables.Checkpoint, "settlement_date", "completed_at", checkpoint=checkpoint)


def _last_words() -> Pairs:
    """A terminal is logged offline soon after its last heartbeat."""
    if not (has(tables.Terminal, "status", "heart") and has(tables.StatusLog, "status", "logged_at")):
        return []
    own = tables.StatusLog.unscoped.filter(serial_number=OuterRef("serial_number")).order_by("-logged_at")
    offline = tables.Terminal.unscoped.filter(status="offline", heart__isnull=False)[:ROWS_COMPARED]
    rows = offline.values_list(Subquery(own.values("status")[:1]), Subquery(own.values("logged_at")[:1]), "heart")
    return [(logged_at, heart) for status, logged_at, heart in rows if status != "online" and logged_at and heart]


def _declines() -> Pairs:
    """Where RRNs are given out in order, a decline lies between the approvals on either side of it."""
    columns = ("reference_no", "created_at")
    if not has(tables.ApprovedPayment, *columns):
        return
    approved = tables.ApprovedPayment.unscoped.values_list("created_at", flat=True)
    # One at a time, since MariaDB would go through the whole index for each row of a subquery.
    for _, rrn, at in found(tables.FailedPayment, "id", ids_of(tables.FailedPayment)[:ROWS_COMPARED:2], *columns):
        first = approved.filter(reference_no__lte=rrn).order_by("-reference_no").first()
        last = approved.filter(reference_no__gte=rrn).order_by("reference_no").first()
        if first and last and first <= last:
            yield at, min(max(at, first), last)


def _hits() -> Pairs:
    hits = whole(tables.RiskHit, "core_transaction_id", "hit_at", most=ROWS_COMPARED, core_transaction_id__gt=0)
    return _joined(hits, found(tables.CoreTransaction, "id", dict(hits), "transaction_at"))


def _decisions() -> Pairs:
    entries = whole(tables.RiskAuditLog, "hit_id", "inserted_at", most=ROWS_COMPARED, hit_id__gt=0)
    return _joined(entries, found(tables.RiskHit, "id", dict(entries), "decided_at"))


def _edits() -> Pairs:
    """A rule's last change, in the log and on the rule. If no zone lies so far off, something else has touched it."""
    last = dict(sorted(whole(tables.RiskAuditLog, "rule_id", "inserted_at", action="rule_updated")))
    pairs = _joined(last.items(), found(tables.RiskRule, "id", last, "updated_at"))
    return [(logged, updated) for logged, updated in pairs if abs(logged - updated) < FURTHEST_ZONE]


def _jobs(about: str, time: str, **where: Any) -> list[tuple[str, datetime]]:
    rows = whole(tables.ObanJob, "args", time, most=ROWS_COMPARED, **where)
    return [(str(args[about]).strip(), at) for args, at in rows if isinstance(args, dict) and about in args]


def _push_jobs() -> Pairs:
    jobs = _jobs("serial_number", "inserted_at", queue="parameter_push")
    return _joined(jobs, found(tables.Push, "serial_number", dict(jobs), "inserted_at"))


def _recon_jobs() -> Pairs:
    jobs = _jobs("settlement_date", "completed_at", state="completed", queue="reconciliation")
    return _joined(jobs, [(str(day), at) for day, at in _completions("recon")])


def _payouts() -> Pairs:
    sent = dict(sampled(tables.PayoutItem, "payout_batch_id", "settlement_mis_id", most=ROWS_COMPARED))
    batches = [(sent[batch], at) for batch, at in found(tables.PayoutBatch, "id", sent, "inserted_at")]
    return _joined(batches, found(tables.Mis, "id", sent.values(), "approved_at"))


def _with_the_core(model: Any, time: str, least: float = -25, most: float = 25) -> Tie:
    return Tie(model, tables.CoreTransaction, partial(beside_the_core, model, time, "transaction_at"), least, most)


def _follows(model: Any, reference: str, time: str, other: Any, most: float = inf, is_prompt: bool = False) -> Tie:
    return Tie(model, other, partial(_by_reference, model, reference, time, other), most=most, is_prompt=is_prompt)


def _at_checkpoint(model: Any, time: str, checkpoint: str, least: float, most: float, **where: Any) -> Tie:
    return Tie(model, tables.Checkpoint, partial(_by_day, model, time, checkpoint, **where), least, most)


LAST_WORDS = Tie(tables.StatusLog, tables.Terminal, _last_words, least=-10, most=150)
TIES = (
    _with_the_core(tables.ApprovedPayment, "created_at"),
    _with_the_core(tables.QrPayment, "inserted_at"),
    _with_the_core(tables.Reversal, "created_at", most=45),
    Tie(tables.FailedPayment, tables.ApprovedPayment, _declines, fewest=10),
    Tie(tables.RiskHit, tables.CoreTransaction, _hits, most=45),
    Tie(tables.RiskAuditLog, tables.RiskHit, _decisions, is_one_way=True),
    Tie(tables.RiskAuditLog, tables.RiskRule, _edits, is_one_way=True),
    LAST_WORDS,
    Tie(tables.ObanJob, tables.Push, _push_jobs),
    Tie(tables.ObanJob, tables.Checkpoint, _recon_jobs),
    _follows(tables.ConfigFile, "template_id", "inserted_at", tables.Template, most=45),
    _follows(tables.Push, "template_id", "inserted_at", tables.Template, is_prompt=True),
    _follows(tables.DeviceUpgrade, "config_id", "pushed_time", tables.Rollout, is_prompt=True),
    _follows(tables.Rollout, "package_id", "inserted_at", tables.Package),
    _at_checkpoint(tables.Mis, "generated_at", "mis_generated", -25, 25),
    _at_checkpoint(tables.SwitchDumpRecord, "matched_at", "recon", -120, 25),
    _at_checkpoint(tables.QrDumpRecord, "matched_at", "recon", -120, 25),
    _at_checkpoint(tables.ReconException, "inserted_at", "recon", -120, 25),
    _at_checkpoint(tables.DumpFile, "parsed_at", "recon", -240, 5, status="parsed"),
    Tie(tables.PayoutBatch, tables.Mis, _payouts, most=inf, is_prompt=True),
)
