"""What a report may still claim when a source that it rests on has failed a check."""

from collections.abc import Sequence

from apps.estate.standing import Check, Fault
from apps.investigations.report import NOTHING_UNUSUAL, UNDETERMINED, Confidence, Report

# Without one of these a cause cannot be seen, though the rest of the evidence is as good as ever.
HIDE_A_CAUSE = {"area", "carrier", "connectivity", "vendor", "model", "firmware_version", "push_details"}
DESCRIBE_A_TERMINAL = {"group_name", "tier", "merchant_id"}
MOST_TOLD = 2


def qualify(report: Report, faults: Sequence[Fault]) -> None:
    """Lowers the confidence, says why in the headline, and leaves nothing to send to a merchant."""
    if any(fault.since for fault in faults):
        report.recovery = None  # it speaks of the present
    ceilings = {fault: ceiling for fault in faults if (ceiling := _ceiling(report, fault))}
    report.limitations = list(dict.fromkeys([*(fault.text for fault in faults), *report.limitations]))
    if not (ceilings and report.confidence):
        return
    ceiling = Confidence.HIGH.at_most(*ceilings.values())
    why = " ".join([fault.text for fault in ceilings if ceilings[fault] is ceiling][:MOST_TOLD])
    report.confidence, report.merchant_message = report.confidence.at_most(ceiling), None
    if report.cause == UNDETERMINED or (report.cause == NOTHING_UNUSUAL and ceiling is Confidence.LOW):
        _leave_untested(report, why)
    elif report.cause is None and any(fault.check is Check.UNRECORDED for fault in faults):
        report.headline = f"This cannot be told. {why}"
    elif ceiling is Confidence.LOW:
        report.headline, report.suggested_actions = f"{why} So this may be wrong: {report.headline}", []
    else:
        report.headline = f"{report.headline} {why}"


def _ceiling(report: Report, fault: Fault) -> Confidence | None:
    if fault.since:
        if report.scope.end:
            return None if report.scope.end <= fault.since else Confidence.LOW
        is_found = report.cause not in (None, NOTHING_UNUSUAL)
        return Confidence.MEDIUM if is_found else Confidence.LOW
    if fault.check is Check.PARTLY_RECORDED:  # what was found stands
        return Confidence.MEDIUM if report.cause in (None, NOTHING_UNUSUAL) else None
    if fault.check is Check.UNRECORDED and report.cause not in (None, NOTHING_UNUSUAL, UNDETERMINED):
        return Confidence.MEDIUM  # it was found at another time than the one asked about
    if fault.check is Check.EMPTY and fault.column in HIDE_A_CAUSE:
        return Confidence.MEDIUM if report.cause else None
    if fault.is_accepted:
        return None
    return Confidence.MEDIUM if fault.check is Check.EMPTY and fault.column in DESCRIBE_A_TERMINAL else Confidence.LOW


def _leave_untested(report: Report, why: str) -> None:
    if report.cause == NOTHING_UNUSUAL:  # which rests on absence alone
        for hypothesis in report.hypotheses:
            hypothesis.verdict, hypothesis.reason, hypothesis.evidence_ids = "untested", why, []
    report.cause, report.headline, report.suggested_actions = UNDETERMINED, f"This cannot be told. {why}", []
