"""A database or a table that has stopped, by the business clock."""

import time
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime, timedelta
from math import ceil
from typing import Any

from django.db.models import Max
from django.utils import timezone

from apps.core import clock, wording
from apps.estate import models as tables
from apps.estate.dialect.memory import address_of, remembered
from apps.estate.errors import SOURCE_NAMES
from apps.estate.standing.faults import Check, Fault
from apps.estate.standing.rows import has, is_established
from apps.estate.standing.stragglers import fallen_behind

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
KEPT_SECONDS, KEPT_BY_THE_CLOCK = 10, timedelta(seconds=15)
BEATS_WITHIN = timedelta(minutes=5)  # a terminal that is silent for longer counts as offline
SHORTEST_LAG = timedelta(seconds=90)
FEWEST_BEATING = 20
SHORTEST_LULL = timedelta(minutes=10)
LATENESS_OF_STATUSES = timedelta(minutes=20)  # they come in clumps as shops open, which may be late on one day
USUAL_ROWS = 12  # on each of the days compared; chance then hardly ever gives none
DAYS_COMPARED, FEWEST_DAYS = 7, 3

# Written all day, and indexed by time.
STREAMS: dict[Any, str] = {
    tables.StatusLog: "logged_at",
    tables.CoreTransaction: "transaction_at",
    tables.QrPayment: "inserted_at",
    tables.ApprovedPayment: "created_at",
    tables.FailedPayment: "created_at",
}
# What these say of who and what there is holds for days, so a copy that lags may still be asked.
REGISTERS = (
    *(tables.PosTerminal, tables.TerminalLink, tables.AcquirerTerminal, tables.AcquirerMerchant),
    *(tables.Template, tables.TemplateContent, tables.ConfigFile, tables.Package, tables.RiskRule),
)
STATE_OF_A_TERMINAL = {"status", "heart", "app_version", "parameter_config_version", "emv_config_version"}


def stoppage(model: Any, names: Collection[str]) -> Fault | None:
    if (
        model.source == "mms"
        or model in REGISTERS
        or (model is tables.Terminal and STATE_OF_A_TERMINAL.isdisjoint(names))
    ):
        return None
    if is_with_the_tms(model) and (fault := _lately(_of_the_database)):
        return fault
    if model.source == "jpos" and (fault := _lately(_of_the_switch)):
        return fault
    if model in STREAMS and model.source != "jpos":
        return _lately(_of_stream, model)
    behind = fallen_behind(model)
    return _stopped(model, behind[0], behind[1]) if behind and behind[0] < clock.now() and is_established() else None


def is_the_present() -> bool:
    """If the clock has been set to another time, later rows are to be expected."""
    return abs(clock.now() - timezone.now()) < 5 * MINUTE


def newest(model: Any, column: str, ahead: timedelta = 60 * MINUTE) -> datetime | None:
    """A stray row from far in the future says nothing of when the table was last written."""
    if not has(model, column):
        return None
    possible = {f"{column}__lte": clock.now() + ahead} if is_the_present() else {}
    last: datetime | None = model.unscoped.filter(**possible).aggregate(last=Max(column))["last"]
    return last


@remembered
def _verdicts() -> dict[Any, tuple[float, datetime, Fault | None]]:
    return {}


def _lately(check: Callable[..., Fault | None], *arguments: Any) -> Fault | None:
    verdicts, now = _verdicts(), clock.now()
    expires, judged_at, fault = verdicts.get((check, arguments), (0, now, None))
    if fault and fault.since and now <= fault.since:
        return None
    if expires < time.monotonic() or abs(now - judged_at) > KEPT_BY_THE_CLOCK:
        fault = check(*arguments)
        fault = fault if fault and is_established() else None
        verdicts[check, arguments] = time.monotonic() + KEPT_SECONDS, now, fault
    return fault


def is_with_the_tms(model: Any) -> bool:
    return address_of(model.source) == address_of("tms")


def _of_the_database() -> Fault | None:
    """If anything goes on after the heartbeats stop, the copy is alive, and it is the terminals that are down."""
    now, heart = clock.now(), newest(tables.Terminal, "heart")
    if heart and now - heart <= SHORTEST_LAG:
        return None
    streams = [
        model for model in STREAMS if is_with_the_tms(model) or not newest(tables.CoreTransaction, "transaction_at")
    ]
    last = max(filter(None, [heart, *(newest(model, STREAMS[model]) for model in streams)]), default=None)
    if last is None or last >= now:
        return None
    beats = last_beats(heart) if heart else []
    if heart and len(beats) >= FEWEST_BEATING and last <= heart + MINUTE:
        # It must be known before the terminals that were heard first begin to look silent.
        has_stopped = now - beats[len(beats) // 50] > BEATS_WITHIN - KEPT_BY_THE_CLOCK
    else:
        has_stopped = (len(beats) >= FEWEST_BEATING or not heart or now - last > DAY) and any(
            _is_usually_busy(model, last) for model in streams
        )
    if not has_stopped:
        return None
    text = (
        f"Nothing has been written to the {SOURCE_NAMES['tms']} database since {wording.moment(last)}: no heartbeat, "
        "status or payment. Either this copy of it is behind, or the whole platform has stopped."
    )
    return Fault.of(Check.FRESHNESS, tables.Terminal, text, since=last, is_database=True)


def last_beats(heart: datetime) -> list[datetime]:
    """Of those that were at work when the heartbeats ended. Had the TMS lived on, it would have marked them offline."""
    rows = tables.Terminal.unscoped.filter(heart__range=(heart - BEATS_WITHIN, heart))
    rows = rows.exclude(status="offline") if has(tables.Terminal, "status") else rows
    return sorted(filter(None, rows.values_list("heart", flat=True)[:2000]))


def _of_the_switch() -> Fault | None:
    """Declines alone show that it is alive. The core, which is copied from it, cannot be ahead of it."""
    approved = tables.ApprovedPayment
    last = max(filter(None, (newest(model, "created_at") for model in (approved, tables.FailedPayment))), default=None)
    if last is None or clock.now() - last < 2 * MINUTE:
        return None
    if has(tables.CoreTransaction, "source_type", "transaction_at"):
        later = tables.CoreTransaction.unscoped.filter(source_type="pos", transaction_at__gt=last + MINUTE)
        if later.filter(transaction_at__lte=clock.now())[:3].count() == 3:
            fault = _stopped(approved, last, "the core has later card payments")
            return replace(fault, is_database=not is_with_the_tms(approved))
    return _lull(approved, last)


def _of_stream(model: Any) -> Fault | None:
    last = newest(model, STREAMS[model])
    return _lull(model, last) if last else None


def _lull(model: Any, last: datetime) -> Fault | None:
    if not _is_usually_busy(model, last) or (_is_fleet_down(last) and not _is_left_out(model, last)):
        return None
    return _stopped(model, last, "it usually has many at these hours")


def _is_left_out(model: Any, last: datetime) -> bool:
    """No outage of terminals explains a core that lacks what the switch has approved."""
    if model is not tables.CoreTransaction:
        return False
    return (newest(tables.ApprovedPayment, "created_at") or last) > last + 3 * SHORTEST_LULL


def _is_fleet_down(since: datetime) -> bool:
    """Terminals that are down neither sell nor change their status, so a quiet table is then telling the truth."""
    if not has(tables.Terminal, "heart"):
        return False
    heard = tables.Terminal.unscoped.filter(heart__gte=since - 180 * MINUTE)
    return heard.filter(heart__gte=clock.now() - BEATS_WITHIN).count() < heard.count() / 2


def _is_usually_busy(model: Any, last: datetime) -> bool:
    """Whether the same stretch had rows on each earlier day. A week of them takes in the same weekday."""
    now, column = clock.now(), STREAMS[model]
    now -= LATENESS_OF_STATUSES if model is tables.StatusLog else timedelta()
    if now - last < SHORTEST_LULL or not has(model, column):
        return False
    now = min(now, last + 3 * DAY)  # of a long silence, the beginning is enough
    step, rows = ceil((now - last) / DAY) * DAY, model.unscoped
    for earlier in range(1, DAYS_COMPARED + 1):
        start, end = last - earlier * step, now - earlier * step
        if rows.filter(**{f"{column}__gt": start, f"{column}__lte": end})[:USUAL_ROWS].count() < USUAL_ROWS:
            is_before_the_records = not rows.filter(**{f"{column}__lte": start}).exists()
            return is_before_the_records and earlier > (FEWEST_DAYS if step == DAY else 1)
    return True


def _stopped(model: Any, last: datetime, sign: str) -> Fault:
    text = (
        f"{{}} has had no new row since {wording.moment(last)}, though {sign}. It has stopped, or this copy is behind."
    )
    return Fault.of(Check.FRESHNESS, model, text, since=last)
