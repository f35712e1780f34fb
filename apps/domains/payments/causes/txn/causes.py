"""Every txn.* cause, judged from the trace."""

from functools import partial

from apps.core import wording
from apps.domains.payments.causes.txn.explanations import (
    EXPLANATIONS,
    LEFT_BEHIND,
    UNANSWERED,
    WAITING_FOR_A_LATE_DUMP,
    Explanation,
)
from apps.domains.payments.causes.txn.topic import TXN, Traced
from apps.estate.facts.money.currency import priced
from apps.estate.facts.tracing.findings import CAUSES_AT, NAMES, Cause, Hop, State
from apps.estate.facts.tracing.kinds import Kind
from apps.estate.facts.tracing.results import TraceResult
from apps.investigations.evidence import Inquiry
from apps.investigations.report import Confidence
from apps.investigations.topics import Missing, Refuted, Supported, Untested, Verdict


def explanation_of(traced: Traced) -> Explanation | None:
    if traced.trace.cause is Cause.NOT_DUE and traced.deciding.overdue:
        return WAITING_FOR_A_LATE_DUMP
    if traced.trace.cause is Cause.NOT_IN_MIS and traced.trace.cleared:
        return LEFT_BEHIND
    if traced.trace.cause is Cause.UNDETERMINED and traced.trace.first_break is Hop.SWITCH:
        return UNANSWERED
    return EXPLANATIONS.get(traced.trace.cause or Cause.UNDETERMINED)


def judge(cause: Cause, inquiry: Inquiry, traced: Traced) -> Verdict:
    trace, deciding = traced.trace, traced.deciding
    if cause is trace.cause and (explanation := explanation_of(traced)):
        return Supported(
            headline=_headline(explanation, traced),
            claims=[traced.claim(deciding.detail)],
            culprit={"hop": trace.first_break.value} if trace.first_break else {},
            # A run that is behind as a whole fits no cause of one payment exactly.
            confidence=Confidence.MEDIUM_HIGH if deciding.overdue else Confidence.HIGH,
            would_confirm=[explanation.would_confirm] if explanation.would_confirm else [],
            actions=list(explanation.actions),
        )
    if cause in trace.untested and explanation_of(traced) is UNANSWERED:
        return Untested(deciding.detail)
    if cause in trace.untested:
        return Missing("The estate lacks a table or a column that this needs, or it could not be read.")
    return Refuted(traced.claim(_refutation(cause, traced)))


def _headline(explanation: Explanation, traced: Traced) -> str:
    trace, payment = traced.trace, traced.trace.payment
    headline = explanation.headline.format(hop=NAMES[traced.deciding.hop], cleared=trace.cleared)
    if payment and payment.kind is Kind.REFUND:
        is_done = trace.cause is Cause.PAID
        return "The refund was settled with the merchant." if is_done else headline.replace("payment", "refund", 1)
    if payment and trace.reversed:
        headline += f" A part of it, {priced(trace.reversed, payment.currency)}, was reversed."
    if trace.cause is Cause.PAID and (parts := deductions_told(trace)):
        headline += f" {parts}"
    return headline


def deductions_told(trace: TraceResult) -> str | None:
    line = trace.deductions
    if not line or line.gross is None or line.mdr is None or line.vat is None or line.net is None:
        return None
    parts = [f"{priced(line.mdr)} MDR", f"{priced(line.vat)} VAT"]
    if rest := line.gross - line.mdr - line.vat - line.net:
        parts.append(f"{priced(rest)} that the MIS does not explain")
    return f"{priced(line.gross)}, less {wording.listed(parts)}, is {priced(line.net)} net."


def _refutation(cause: Cause, traced: Traced) -> str:
    trace, deciding = traced.trace, traced.deciding
    if trace.payment is None:
        return "No such payment was found."
    if cause is Cause.NOT_FOUND:
        return f"It was found: {trace.payment.description}."
    if cause in (Cause.PAID, Cause.NOT_DUE):
        return f"Its trail breaks at the {NAMES[deciding.hop]}." if trace.first_break else deciding.detail
    own = trace.at(next(hop for hop, causes in CAUSES_AT.items() if cause in causes))
    if trace.first_break and trace.hops.index(own) > trace.hops.index(deciding):
        return f"Its trail breaks earlier, at the {NAMES[deciding.hop]}."
    if cause is Cause.AMOUNT_MISMATCH:
        return "No amount changes before its trail ends or breaks."
    if own.hop is Hop.SWITCH and own.state is not State.BLOCKED and trace.at(Hop.DUMP).amount is not None:
        return "It was approved and presented in a dump, and no reversal of it was completed."
    return own.detail


for rank, (name, explained) in enumerate(EXPLANATIONS.items()):
    TXN.cause(name.value, explained.statement, rank=rank)(partial(judge, name))
