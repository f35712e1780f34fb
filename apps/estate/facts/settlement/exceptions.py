"""Reconciliation exceptions: which are open, how they cluster, and whether a day had too many."""

from collections import defaultdict
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Count, F, Min, Q, QuerySet
from pydantic import Field

from apps.analysis.bursts import usual_rate
from apps.core import clock, wording
from apps.estate import identity, visibility
from apps.estate.facts.reading import fetch, present, sample
from apps.estate.facts.settlement.days import Days, OneDay, days_around
from apps.estate.facts.shapes import Result, Row
from apps.estate.models import Checkpoint, CoreTransaction, QrDumpRecord, ReconException, SwitchDumpRecord

SPIKE_CHANCE = 1e-4
SMALLEST_CLUSTER = 5
CLUSTERS_FORM_WITHIN = timedelta(days=3)
FALLING_DUE_WITHIN = timedelta(hours=12)
LONGEST_LAG = timedelta(days=31)  # from a settlement date to its exceptions; it keeps a query on that index
AMOUNTS_IN: dict[str, Any] = {
    "core_transaction_id": CoreTransaction,
    "switch_dump_record_id": SwitchDumpRecord,
    "qr_dump_record_id": QrDumpRecord,
}


def is_open(status: str, resolved_at: datetime | None) -> bool:
    """Open, on hold, or anything else short of resolved by now. `_open` asks the database the same."""
    return status != "resolved" or (resolved_at is not None and resolved_at > clock.now())


def _open() -> Q:
    resolved_later = Q(resolved_at__gt=clock.now()) if present(ReconException, "resolved_at") else Q()
    return ~Q(status="resolved") | resolved_later


def _due_before(moment: datetime) -> Q:
    return _open() & Q(sla_due_at__lt=moment)


def _raised() -> QuerySet[ReconException]:
    rows = ReconException.objects.all()
    return rows.filter(inserted_at__lte=clock.now()) if present(ReconException, "inserted_at") else rows


class ExceptionFilter(Days):
    mid: str | None = None
    exception_type: str | None = Field(default=None, description="such as late_presentment or amount_mismatch")
    unresolved_only: bool = Field(default=False, description="only those that are open or on hold")

    def rows(self) -> QuerySet[ReconException]:
        wanted = {"merchant_mid": self.mid, "exception_type": self.exception_type}
        rows = _raised().filter(settlement_date__range=self.dates, **{k: v for k, v in wanted.items() if v})
        return rows.filter(_open()) if self.unresolved_only else rows


def _tallies() -> dict[str, Any]:
    return {
        "total": Count("id"),
        "unresolved": Count("id", filter=_open()),
        "overdue": Count("id", filter=_due_before(clock.now())),
    }


class Tally(Row):
    total: int
    unresolved: int
    overdue: int

    def told(self) -> str:
        return f"{wording.count(self.total, 'exception')}: {self.unresolved:,} unresolved, {self.overdue:,} overdue."


class ExceptionRow(Row):
    id: int
    settlement_date: date
    exception_type: str
    status: str
    sla_due_at: datetime
    dump_source: str | None = None
    merchant_mid: str | None = None
    tid: str | None = None
    rrn: str | None = None
    core_transaction_id: int | None = None
    resolved_at: datetime | None = None

    @property
    def is_open(self) -> bool:
        return is_open(self.status, self.resolved_at)

    @property
    def is_overdue(self) -> bool:
        return self.is_open and self.sla_due_at < clock.now()


class Exceptions(Tally, Result):
    exceptions: list[ExceptionRow]

    def summary(self) -> str:
        return self.told()


def get_recon_exceptions(args: ExceptionFilter) -> Exceptions:
    """Reconciliation exceptions of some settlement dates, the earliest due first, with how many are overdue."""
    rows = args.rows()
    return Exceptions(
        **rows.aggregate(**_tallies()), exceptions=sample(rows.order_by("sla_due_at", "id"), ExceptionRow)
    )


class TypeTally(Tally):
    exception_type: str


class Cluster(TypeTally):
    settlement_date: date
    dump_source: str
    merchants: int


class MerchantTally(Tally):
    merchant_mid: str | None


class ExceptionClusters(Tally, Result):
    types: list[TypeTally]
    clusters: list[Cluster]
    merchants: list[MerchantTally]

    def summary(self) -> str:
        return self.told()


def get_exception_clusters(args: ExceptionFilter) -> ExceptionClusters:
    """Reconciliation exceptions counted by type, by merchant, and by date, dump and type together; largest first."""

    def by(*columns: str, **more: Any) -> Any:
        return args.rows().values(*columns).annotate(**_tallies(), **more).order_by("-total", *columns)

    clusters = by("settlement_date", "dump_source", "exception_type", merchants=Count("merchant_mid", distinct=True))
    return ExceptionClusters(
        **args.rows().aggregate(**_tallies()),
        types=[TypeTally.model_validate(row) for row in by("exception_type")],
        clusters=[Cluster.model_validate(row) for row in clusters],
        merchants=[MerchantTally.model_validate(row) for row in by("merchant_mid")],
    )


class ExceptionVolume(Result):
    exceptions: int
    usual: float
    is_spike: bool
    commonest_type: str | None = None
    of_commonest_type: int = 0
    first_raised_at: datetime | None = None

    def summary(self) -> str:
        return f"{wording.count(self.exceptions, 'exception')}, against a usual {self.usual:g}."


def get_exception_volume(args: OneDay) -> ExceptionVolume:
    """Whether one settlement date raised far more reconciliation exceptions than the dates around it."""
    if visibility.is_limited():
        raise visibility.OutOfScope
    day, dates = args.settlement_date, days_around(args.settlement_date)
    rows = _raised().filter(settlement_date__range=dates)
    daily = dict(rows.values_list("settlement_date").annotate(Count("id")).order_by())
    reconciled = Checkpoint.objects.filter(settlement_date__range=dates, completed_at__lte=clock.now())
    others = sorted(set(reconciled.values_list("settlement_date", flat=True)) - {day})
    usual, seen = usual_rate([daily.get(other, 0) for other in others], [1] * len(others)), daily.get(day, 0)
    volume = ExceptionVolume(
        exceptions=seen,
        usual=round(usual.mean, 1),
        is_spike=seen >= 2 * usual.mean + 5 and usual.chance(seen) < SPIKE_CHANCE,
    )
    types = (
        rows.filter(settlement_date=day).values_list("exception_type").annotate(n=Count("id"), at=Min("inserted_at"))
    )
    if commonest := types.order_by("-n", "exception_type").first():
        volume.commonest_type, volume.of_commonest_type, volume.first_raised_at = commonest
    return volume


def exception_by_id(exception_id: int) -> ExceptionRow | None:
    return next(iter(fetch(_raised().filter(pk=exception_id), ExceptionRow)), None)


def open_exceptions(day: date, most: int) -> list[ExceptionRow]:
    """The earliest due first."""
    return fetch(_raised().filter(_open(), settlement_date=day).order_by("sla_due_at", "id")[:most], ExceptionRow)


def count_open_without_payment(mid: str, dates: tuple[date, date]) -> int:
    return _raised().filter(_open(), settlement_date__range=dates, merchant_mid=mid, core_transaction_id=None).count()


class OpenGroup(Row):
    settlement_date: date
    exception_type: str
    unresolved: int
    falling_due: int = Field(description="overdue, or soon to be")
    first_due_at: datetime | None


def open_groups() -> list[OpenGroup]:
    """However old."""
    rows = _raised().filter(_open())
    groups = rows.values("settlement_date", "exception_type").annotate(
        unresolved=Count("id"),
        falling_due=Count("id", filter=_due_before(clock.now() + FALLING_DUE_WITHIN)),
        first_due_at=Min("sla_due_at"),
    )
    ordered = groups.order_by("settlement_date", "exception_type")
    return [
        OpenGroup(**row | {"exception_type": row["exception_type"] or ""}) for row in ordered if row["settlement_date"]
    ]


def money_falling_due() -> dict[date, tuple[Decimal, int]]:
    """By day, the payments behind the exceptions that are overdue or soon to be, and how many merchants they are of.

    A payment with several exceptions counts once, at its amount in the core, or else in the dump.
    """
    links = present(ReconException, *AMOUNTS_IN)
    due = _raised().filter(_due_before(clock.now() + FALLING_DUE_WITHIN))
    rows = list(due.values_list("settlement_date", "merchant_mid", *links))
    amounts = [
        dict(
            identity.having(
                AMOUNTS_IN[link].unscoped.values_list("id", "amount"), "id", {row[place] for row in rows} - {None}
            )
        )
        for place, link in enumerate(links, 2)
    ]
    payments: dict[date, dict[tuple[int, int], Decimal]] = defaultdict(dict)
    mids = defaultdict(set)
    for day, mid, *ids in rows:
        mids[day].update([mid] if mid else [])
        known = [((table, key), amounts[table][key]) for table, key in enumerate(ids) if amounts[table].get(key)]
        payments[day].update(known[:1])
    return {day: (sum(payments[day].values(), Decimal()), len(mids[day])) for day in mids}


def closed_since(day: date, raised_by: datetime, since: datetime) -> tuple[int, int]:
    """How many of a day's exceptions have closed since a moment, and how many were open then."""
    rows = _raised().filter(_open() | Q(resolved_at__gte=since) | Q(resolved_at=None), settlement_date=day)
    counts = rows.filter(inserted_at__lte=raised_by).aggregate(were=Count("id"), left=Count("id", filter=_open()))
    return counts["were"] - counts["left"], counts["were"]


def closed_in_time(start: datetime, end: datetime) -> tuple[int, int]:
    """Of the exceptions raised in a window that are due by now: how many closed in time, and how many there are."""
    dates = (start - LONGEST_LAG).date(), (end + timedelta(days=1)).date()
    raised = _raised().filter(settlement_date__range=dates, inserted_at__gte=start, inserted_at__lt=end)
    due = raised.filter(sla_due_at__lte=clock.now())
    return due.filter(~_open(), resolved_at__lte=F("sla_due_at")).count(), due.count()
