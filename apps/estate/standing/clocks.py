"""A table whose times are in another zone than the mapping says."""

import re
from collections import Counter
from datetime import datetime, time, timedelta
from statistics import median
from typing import Any, NamedTuple

from django.conf import settings
from django.db import connections
from django.db.models import CharField
from django.db.models.functions import Cast

from apps.core import clock, wording
from apps.estate import models as tables
from apps.estate.dialect.compiler import AsStored
from apps.estate.dialect.fields import Moment
from apps.estate.dialect.memory import remembered
from apps.estate.names import own_name
from apps.estate.standing import devices
from apps.estate.standing.faults import Check, Fault
from apps.estate.standing.freshness import STREAMS, is_the_present, newest
from apps.estate.standing.rows import UNREADABLE_VALUE, has, sampled, whole
from apps.estate.standing.ties import FURTHEST_ZONE, LAST_WORDS, TIES, Tie

MINUTE = timedelta(minutes=1)
MOST_PAIRS = 0.8
SUMMER_SHARE = 0.1  # of pairs, for a zone that is UTC for the rest of the year
ALIKE_WITHIN = 75  # minutes: a zone moves every row alike, give or take daylight saving
AHEAD = timedelta(minutes=20)
DUE = {"recon": time(6, 15), "mis_generated": time(7, 15), "mis_approved": time(8, 15)}
SQLITE_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d(\.\d+)?)?(Z|\+00:?00)?")

# When each row was written, by a server. A device's own clock may be wrong without the table's being so.
WRITTEN_AT = {
    tables.Terminal: "heart",
    tables.StatusLog: "logged_at",
    tables.Push: "inserted_at",
    tables.DeviceUpgrade: "finish_time",
    tables.ObanJob: "inserted_at",
    tables.ApprovedPayment: "created_at",
    tables.FailedPayment: "created_at",
    tables.QrPayment: "inserted_at",
    tables.CoreTransaction: "transaction_at",
    tables.RiskHit: "hit_at",
    tables.RiskAuditLog: "inserted_at",
}
BY_TIME = {*STREAMS, tables.Push}  # an index gives their newest rows


class Offset(NamedTuple):
    minutes: int | None  # that the times run ahead, if it can be told
    is_sure: bool  # that it is this table, and not the one it was compared with
    beside: str = ""  # that one, by Tillwatch's name


def wrong_clock(model: Any) -> Fault | None:
    for tie in _ties_of(model):
        if gap := _gap(tie):
            other, minutes = tie.beside(model), gap if model is tie.one else -gap
            if _credit(model) > _credit(other) or (tie.is_one_way and wrong_clock(other)):
                continue
            length, way = wording.duration(abs(minutes) * MINUTE), "ahead of" if minutes > 0 else "behind"
            text = f"Times in {{}} run about {length} {way} those in {other._meta.db_table}: one is in another zone."
            is_sure = tie.is_one_way or _credit(model) < _credit(other)
            offset = Offset(minutes if tie.is_close or (tie.is_prompt and gap > 0) else None, is_sure, own_name(other))
            return Fault.of(Check.CLOCK, model, text, finding=offset)
    if minutes := _with_the_heartbeats(model):
        text = (
            f"{{}} seems to be in another zone: the newest heartbeat is {wording.duration(abs(minutes) * MINUTE)} "
            f"{'ahead of' if minutes > 0 else 'behind'} the clock and the payments."
        )
        is_shown = model is tables.Terminal or minutes < 0 or _gap(LAST_WORDS) == 0 or _is_ahead(model)
        return Fault.of(Check.CLOCK, model, text, finding=Offset(minutes if is_shown else None, is_sure=False))
    east = _east_of_utc(clock.now())
    if (fitting := devices.zones_that_fit(model, east)) and not wrong_clock(tables.StatusLog):
        text = "{} has rows from times when their terminals were offline, so it seems to be in another zone."
        return Fault.of(Check.CLOCK, model, text, finding=Offset(east if east in fitting else None, is_sure=False))
    if _is_ahead(model):
        text = "{} has rows from the future, so its times seem to be in a zone east of UTC."
        return Fault.of(Check.CLOCK, model, text, finding=Offset(None, is_sure=True))
    if not _zone_of(model) and (shared := _shared_offset(model)):
        text = (
            f"The settlement day falls {wording.duration(abs(shared) * MINUTE)} off the business day, so either "
            "{} and its neighbours are not in UTC, or TIME_ZONE is not the business's zone."
        )
        return Fault.of(Check.CLOCK, model, text, finding=Offset(shared, is_sure=False))
    return None


def unreadable_times(model: Any) -> Fault | None:
    """Seconds since 1970, or on SQLite another form of text, which would be compared wrongly."""
    name = WRITTEN_AT.get(model) or next(f.attname for f in model._meta.concrete_fields if isinstance(f, Moment))
    if not has(model, "id", name):
        return None
    rows = model.unscoped.order_by("-id").values_list(Cast(AsStored(name), CharField()), flat=True)
    stored = [text for text in rows[:5] if text]
    is_sqlite = connections[model.source].vendor == "sqlite"
    if not stored or any(SQLITE_TIME.fullmatch(text) if is_sqlite else text[4:5] == "-" for text in stored):
        return None
    text = "{} does not hold its times as YYYY-MM-DD HH:MM:SS. A view can turn them into that."
    return Fault.of(Check.CLOCK, model, text)


def _ties_of(model: Any) -> list[Tie]:
    return [tie for tie in TIES if model is tie.one or (model is tie.other and not tie.is_one_way)]


def _credit(model: Any) -> int:
    """Of two tables that disagree, the one that more of its neighbours bear out is taken to be right."""
    gaps = [(tie, _gap(tie)) for tie in _ties_of(model)]
    borne_out, belied = sum(gap == 0 and tie.is_close for tie, gap in gaps), sum(bool(gap) for _, gap in gaps)
    return (1 if borne_out >= belied else -1 if not borne_out and belied > 1 else 0) - _is_ahead(model)


@remembered
def _gap(tie: Tie) -> int | None:
    """The minutes by which one runs ahead of the other: 0 if they agree, and None if too few rows show it."""
    try:
        lags = sorted((one - other) / MINUTE for one, other in tie.pairs())
    except UNREADABLE_VALUE:  # one of them has times that cannot be read, and is told so
        return None
    if len(lags) < tie.fewest:
        return None
    for beyond in ([lag for lag in lags if lag > tie.most], [lag for lag in lags if lag < tie.least]):
        if len(beyond) >= MOST_PAIRS * len(lags):
            middle = median(beyond)
            if not tie.is_close or sum(abs(lag - middle) <= ALIKE_WITHIN for lag in beyond) > 0.6 * len(lags):
                return round(middle / 15) * 15
    east = _east_of_utc(clock.now())
    if tie.is_prompt and east >= 2 * ALIKE_WITHIN and len(lags) >= 5:
        return east if sum(0 <= lag - east <= ALIKE_WITHIN for lag in lags) >= MOST_PAIRS * len(lags) else 0
    by_hours = Counter(round(lag) for lag in lags if round(lag) in (-60, 60) and not tie.least <= lag <= tie.most)
    return next((lag for lag, count in by_hours.items() if count >= max(4, SUMMER_SHARE * len(lags))), 0)


@remembered
def _heartbeats_offset() -> int:
    return devices.offset_of_the_heartbeats(_east_of_utc(clock.now()))


def _with_the_heartbeats(model: Any) -> int:
    """These two are compared only with each other, so they could share a wrong zone unnoticed."""
    is_with_them = model is tables.Terminal or (model is tables.StatusLog and not _gap(LAST_WORDS))
    return _heartbeats_offset() if is_with_them else 0


def _is_on_time() -> bool:
    """Whether the heartbeats end where the clock stands."""
    heart = newest(tables.Terminal, "heart")
    return heart is not None and abs(heart - clock.now()) < 5 * MINUTE


def _has_later_rows(model: Any) -> bool:
    if model in devices.SENT_AT:
        return devices.are_ahead(model, AHEAD)
    if model not in WRITTEN_AT:
        return False
    column = WRITTEN_AT[model]
    if model in BY_TIME and has(model, column):
        times = list(filter(None, model.unscoped.order_by(f"-{column}").values_list(column, flat=True)[:20]))
    else:
        times = [at for (at,) in whole(model, column)]
    return sum(AHEAD < at - clock.now() < FURTHEST_ZONE for at in times) >= 2


@remembered
def _is_ahead(model: Any) -> bool:
    """If the clock has been set back, later rows are to be expected, unless the estate is seen to end there."""
    return _has_later_rows(model) and (is_the_present() or _is_on_time() or _heartbeats_offset() > 0)


def _zone_of(model: Any) -> Any:
    return next(field.zone for field in model._meta.concrete_fields if isinstance(field, Moment))


def _shared_offset(model: Any) -> int:
    """Tables that are all in one wrong zone agree with each other. The business day gives them away."""
    for witness, minutes in _off_the_business_day():
        if not _is_on_time() or model in _agreeing_with(witness):  # if the heartbeats are right, not all are wrong
            return minutes
    return 0


@remembered
def _off_the_business_day() -> list[tuple[Any, int]]:
    if settings.TIME_ZONE == "UTC":
        return []
    offsets = (tables.CoreTransaction, _offset_of_the_day()), (tables.Checkpoint, _offset_of_the_deadlines())
    return [(model, minutes) for model, minutes in offsets if minutes and _credit(model) > 0]


def _agreeing_with(witness: Any) -> list[Any]:
    found = [witness]
    for model in found:
        found += {tie.beside(model) for tie in TIES if model in (tie.one, tie.other) and _gap(tie) == 0} - set(found)
    return found


def _east_of_utc(moment: datetime) -> int:
    return (clock.local(moment).utcoffset() or timedelta()) // MINUTE


def _offset_of_the_day() -> int:
    """A payment settles under the business date on which it was made. An early cut-off is no other zone."""
    rows = sampled(tables.CoreTransaction, "transaction_at", "switch_settled_date")

    def misfits(minutes: int) -> int:
        return sum(clock.local(at - minutes * MINUTE).date() != day for at, day in rows)

    if len(rows) < 100 or (as_read := misfits(0)) < 0.05 * len(rows):
        return 0
    best = min((_east_of_utc(rows[-1][0]), *range(-720, 841, 60)), key=misfits)
    is_a_zone = best == _east_of_utc(rows[-1][0]) or abs(best) >= 180
    return best if is_a_zone and misfits(best) <= as_read / 5 and len({at.hour for at, _ in rows}) > 6 else 0


def _offset_of_the_deadlines() -> int:
    """The usual deadlines, to the minute, but on the business's wall clock."""
    rows = whole(tables.Checkpoint, "checkpoint", "due_at", most=9)
    return _east_of_utc(rows[0][1]) if len(rows) == 9 and all(at.time() == DUE.get(name) for name, at in rows) else 0
