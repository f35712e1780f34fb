"""How far back the estate's records go. Finding no row for a time before that shows nothing."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Min

from apps.core import wording
from apps.estate import models as tables
from apps.estate import standing, visibility
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.standing import Check, Fault
from apps.estate.standing.rows import UNREADABLE_VALUE

SLACK = timedelta(days=1)  # between a window's start and the first row, as over a quiet night

Dated = tuple[type[tables.EstateModel], str]


class Records(NamedTuple):
    noun: str
    times: tuple[Dated, ...]  # they go back as far as the oldest of these

    def shortfall(self, start: datetime, end: datetime) -> Fault | None:
        """If they begin only after a window, or well into it."""
        begin = self.begin(enough=start)
        if begin is None or (begin < end and begin - start <= SLACK):
            return None
        reach = "do not go back that far" if visibility.is_limited() else f"go back only to {wording.day(begin)}"
        check = Check.PARTLY_RECORDED if begin < end else Check.UNRECORDED
        return Fault.of(check, self.times[0][0], f"The records of {self.noun} {reach}.")

    def lack(self, start: datetime, end: datetime) -> bool:
        """Whether the whole window lies before them. If so, whoever is watching is told."""
        fault = self.shortfall(start, end)
        if fault is None or fault.check is not Check.UNRECORDED:
            return False
        standing.meet(fault)
        return True

    def begin(self, enough: datetime | None = None) -> datetime | None:
        """Their first time, or any that is no later than `enough`. None if they are empty or cannot be read."""
        firsts = []
        for model, column in self.times:
            if first := _first(model, column, enough):
                if enough and first <= enough:
                    return first
                firsts.append(first)
        return min(firsts, default=None)


def _first(model: type[tables.EstateModel], column: str, enough: datetime | None) -> datetime | None:
    """The time may have no index, so the row with the lowest id is tried before the table is searched."""
    try:
        with standing.unchecked(), explaining_failures():
            first = model.unscoped.order_by("id").values_list(column, flat=True).first()
            if not (first and enough and first <= enough):
                first = model.unscoped.aggregate(first=Min(column))["first"]
    except (SourceUnavailable, *UNREADABLE_VALUE):  # the read that needs the table will say so
        return None
    return first if isinstance(first, datetime) else None


OF_STATUSES = Records("terminals' statuses", ((tables.StatusLog, "logged_at"),))
OF_PUSHES = Records("pushes", ((tables.Push, "inserted_at"),))
OF_UPGRADES = Records("upgrades", ((tables.Rollout, "inserted_at"), (tables.DeviceUpgrade, "pushed_time")))
OF_CHANGES = Records("pushes and upgrades", (*OF_PUSHES.times, *OF_UPGRADES.times))
OF_RISK_HITS = Records("risk hits", ((tables.RiskHit, "hit_at"),))
OF_CHECKPOINTS = Records("settlement runs", ((tables.Checkpoint, "due_at"),))
OF_PAYMENTS = Records(
    "payments",
    (
        (tables.CoreTransaction, "transaction_at"),
        (tables.ApprovedPayment, "created_at"),
        (tables.FailedPayment, "created_at"),
        (tables.QrPayment, "inserted_at"),
    ),
)
OF_THE_ESTATE = Records("the estate", (*OF_STATUSES.times, *OF_PAYMENTS.times))
OF_SETTLEMENT = Records("payments", (*OF_PAYMENTS.times, (tables.Mis, "generated_at")))
