"""Every txn.* cause, judged from the trace."""

from functools import partial

from apps.domains.payments.causes.txn.explanations import EXPLANATIONS, WAITING_FOR_A_LATE_DUMP, Explanation
from apps.domains.payments.causes.txn.topic import TXN, Traced
from apps.estate.facts.tracing.findings import CAUSES_AT, NAMES, Cause, Hop, State
from apps.investigations.inquiry import Inquiry
from apps.investigations.report import Confidence
from apps.investigations.topics import Missing, Refuted, Supported, Verdict


def explanation_of(traced: Traced) -> Explanation | None:
    if traced.trace.cause is Cause.NOT_DUE and traced.deciding.overdue:
        return WAITING_FOR_A_LATE_DUMP
    return EXPLANATIONS.get(traced.trace.cause or Cause.UNDETERMINED)


def judge(cause: Cause, inquiry: Inquiry, traced: Traced) -> Verdict:
    trace, deciding = traced.trace, traced.deciding
    if cause is trace.cause and (explanation := explanation_of(traced)):
        return Supported(
            headline=explanation.headline.format(hop=NAMES[deciding.hop]),
            claims=[traced.claim(deciding.detail)],
            culprit={"hop": trace.first_break.value} if trace.first_break else {},
            # A run that is behind as a whole fits no cause of one payment exactly.
            confidence=Confidence.MEDIUM_HIGH if deciding.overdue else Confidence.HIGH,
            would_confirm=[explanation.would_confirm] if explanation.would_confirm else [],
            actions=list(explanation.actions),
        )
    if cause in trace.untested:
        return Missing("The estate lacks a table or a column that this needs, or it could not be read.")
    return Refuted(traced.claim(_refutation(cause, traced)))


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
