"""Actions on the settlement day. None of them changes an amount or a hold."""

from datetime import date
from typing import Literal

from pydantic import Field

from apps.core import wording
from apps.estate.models import DumpFile, Mis, ReconException
from apps.tools.action_contract import Radius, RateLimit, Refused, Targets, action_tool, subject
from apps.tools.contract import Arguments, RowId


class Classification(Arguments):
    exception_id: RowId
    exception_type: Literal[
        "late_presentment", "amount_mismatch", "missing_in_dump", "missing_in_core", "duplicate", "others"
    ]
    note: str = Field(default="", max_length=500)


class SettlementDay(Arguments):
    settlement_date: date


@action_tool("settlement", "T1", "A4", radius=Radius.RECORD, rate_limit=RateLimit(200))
def classify_exception(args: Classification) -> Targets:
    """Give an unresolved reconciliation exception its type and a note. Its amount, status and hold stay as they are."""
    found = ReconException.objects.filter(pk=args.exception_id).values_list("status", "settlement_date").first()
    if found is None:
        raise Refused(f"There is no exception {args.exception_id}.")
    status, day = found
    if status == "resolved":
        raise Refused(f"Exception {args.exception_id} is resolved already.")
    summary = f"Classify exception {args.exception_id} as {args.exception_type}."
    return Targets(summary=summary, subjects=[subject("settlement_day", day)])


@action_tool("settlement", "T2", "A4", radius=Radius.RECORD, rate_limit=RateLimit(2))
def rerun_reconciliation(args: SettlementDay) -> Targets:
    """Match a day's dumps with the core transactions again, before that day's settlement report is approved."""
    day = args.settlement_date
    if not DumpFile.objects.filter(settlement_date=day).exists():
        raise Refused(f"No dump has arrived for {wording.day(day)}, so there is nothing to reconcile.")
    if Mis.objects.filter(settlement_date=day, approved_at__isnull=False).exists():
        raise Refused(f"The settlement report for {wording.day(day)} is approved, so its amounts must stand.")
    return Targets(summary=f"Reconcile {wording.day(day)} again.", subjects=[subject("settlement_day", day)])
