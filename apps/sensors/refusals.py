"""Counts of input that was refused or set aside, shared by every process."""

import logging
from collections.abc import Mapping

from django.db import Error, connection
from django.db.models import F

from apps.core import clock
from apps.sensors.conditions import Source
from apps.sensors.models import RefusalCount

log = logging.getLogger(__name__)


def count_refusals(source: Source, reasons: Mapping[str, int]) -> None:
    """One write for each reason, so pass a whole batch's Counter. A reason is a word of ours, never the input's.

    Outside a transaction a failure to count is only logged. Inside one it is raised, since the transaction is lost.
    """
    try:
        for reason, number in sorted(reasons.items()):  # one order, so that two transactions cannot deadlock
            if number:
                _add(source, reason, number)
    except Error as error:
        if connection.in_atomic_block:
            raise
        log.warning("Refused input from %s went uncounted (%s).", source, type(error).__name__)


def refusal_counts() -> dict[tuple[str, str], int]:
    """Totals by source and reason. They only grow."""
    rows = RefusalCount.objects.order_by("source", "reason").values_list("source", "reason", "total")
    return {(source, reason): total for source, reason, total in rows}


def _add(source: Source, reason: str, number: int) -> None:
    counter, now = RefusalCount.objects.filter(source=source, reason=reason), clock.now()
    if not counter.update(total=F("total") + number, last_at=now):
        RefusalCount.objects.bulk_create(
            [RefusalCount(source=source, reason=reason, last_at=now)], ignore_conflicts=True
        )
        counter.update(total=F("total") + number)
