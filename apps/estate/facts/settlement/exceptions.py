"""Reconciliation exceptions: which are open, how they cluster, and whether a day had too many."""

from datetime import date, datetime
from typing import Any

from django.db.models import Count, Min, Q, QuerySet
from pydantic import Field

from apps.analysis.bursts import usual_rate
from apps.core import clock, wording
from apps.estate import visibility
from apps.estate.facts.reading import sample
from apps.estate.facts.settlement.days import Days, OneDay, days_around
from apps.estate.facts.shapes import Result, Row
from apps.estate.models import Checkpoint, ReconException

UNRESOLVED = ~Q(status="resolved")
SPIKE_CHANCE = 1e-4


class ExceptionFilter(Days):
    mid: str | None = None
    exception_type: str | None = Field(default=None, description="such as late_presentment or amount_mismatch")
    unresolved_only: bool = Field(default=False, description="only those that are open or on hold")

    def rows(self) -> QuerySet[ReconException]:
        wanted = {"merchant_mid": self.mid, "exception_type": self.exception_type}
        rows = ReconException.objects.filter(
            settlement_date__range=self.dates, **{k: v for k, v in wanted.items() if v}
        )
        return rows.filter(UNRESOLVED) if self.unresolved_only else rows


def _tallies() -> dict[str, Any]:
    return {
        "total": Count("id"),
        "unresolved": Count("id", filter=UNRESOLVED),
        "overdue": Count("id", filter=UNRESOLVED & Q(sla_due_at__lt=clock.now())),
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
    rows = ReconException.objects.filter(settlement_date__range=dates)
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
