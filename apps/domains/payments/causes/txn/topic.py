"""One payment. A single trace settles every cause, since each is defined by where the trail first breaks."""

from dataclasses import dataclass
from typing import Any

from apps.core import clock, wording
from apps.domains.payments.tools import trace_transaction
from apps.estate.facts.payments.traces import PaymentKey
from apps.estate.facts.tracing.findings import Cause, Hop, State
from apps.estate.facts.tracing.keys import LABELS, WHAT_FINDS_A_PAYMENT
from apps.estate.facts.tracing.results import HopRow, PaymentRow, TraceResult
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.report import Claim, Confidence
from apps.investigations.scope.subject import Choice, NeedsInput, Scope
from apps.investigations.topics import NothingUnusual, Situation, Topic

MOST_CHOICES = 10


@dataclass(kw_only=True)
class Traced(Situation):
    evidence: Evidence[TraceResult]
    deciding: HopRow  # the first break, or else as far as the payment has come

    @property
    def trace(self) -> TraceResult:
        return self.evidence.data

    def claim(self, text: str) -> Claim:
        return cite(text, self.evidence)


def orient(inquiry: Inquiry) -> Traced | NothingUnusual:
    evidence = inquiry.read(trace_transaction, **_arguments(inquiry.scope))
    trace = evidence.data
    if trace.status == "ambiguous":
        choices = [_choice(one, trace.candidates) for one in trace.candidates[:MOST_CHOICES]]
        raise NeedsInput(" ".join([trace.message, *trace.doubts]), choices)
    for event in trace.events:
        inquiry.mark(event.at, cite(event.text, evidence))
    for remark in trace.remarks:
        inquiry.mention(cite(remark, evidence))
    deciding = _deciding(trace)
    way = [hop.detail for hop in trace.hops[: trace.hops.index(deciding) + (trace.cause is Cause.UNDETERMINED)]]
    opening = [_introduction(trace.payment), *trace.caveats] if trace.payment else trace.caveats
    is_no_sale = trace.cause is Cause.NOTHING_UNUSUAL
    sentences = [trace.message, *opening] if is_no_sale else [*opening, *way]
    claims = [cite(sentence, evidence) for sentence in (*sentences, *trace.doubts)]
    is_sure = trace.searched_everywhere and not (trace.caveats or trace.doubts)
    confidence = Confidence.HIGH if is_sure else Confidence.MEDIUM
    if is_no_sale:
        return NothingUnusual(headline=trace.message, claims=claims, confidence=confidence)
    return Traced(claims=claims, confidence=confidence, evidence=evidence, deciding=deciding)


def key_in(scope: Scope) -> dict[str, Any]:
    given = {name: getattr(scope, name) for name in PaymentKey.model_fields}
    if scope.start is None and scope.settlement_date:
        given["start"], given["end"] = clock.day_bounds(scope.settlement_date)
    return given


def _arguments(scope: Scope) -> dict[str, Any]:
    given = key_in(scope)
    if PaymentKey.model_construct(**given).key().lead is None:
        raise NeedsInput(f"Which payment? Give {WHAT_FINDS_A_PAYMENT}.")
    return given


def _deciding(trace: TraceResult) -> HopRow:
    if trace.first_break:
        return trace.at(trace.first_break)
    if trace.payment is None:
        return trace.at(Hop.SWITCH)
    waiting = (hop for hop in trace.hops if hop.state is State.PENDING and trace.cause != "txn.paid")
    return next(waiting, trace.at(Hop.BANK))


def _introduction(payment: PaymentRow) -> str:
    names = [f"{LABELS[name]} {value}" for name in ("rrn", "auth_number", "mid") if (value := getattr(payment, name))]
    known_by = f", with {wording.listed(names)}" if names else ""
    return f"This is the {'QR' if payment.channel == 'qr' else 'card'} payment of {payment.description}{known_by}."


def _choice(payment: PaymentRow, candidates: list[PaymentRow]) -> Choice:
    """A question that fits this candidate alone."""
    alike = [one for one in candidates if (one.tid, one.day) == (payment.tid, payment.day) and one is not payment]
    unique = [
        name
        for name in ("rrn", "auth_number", "stan", "invoice_number", "core_id")
        if getattr(payment, name) and all(getattr(one, name) != getattr(payment, name) for one in alike)
    ]
    named = f"{LABELS[unique[0]]} {getattr(payment, unique[0])}" if unique else f"the payment of {payment.amount}"
    place = (f" on TID {payment.tid}" if payment.tid else "") + (f" on {payment.day}" if payment.day else "")
    return Choice(label=payment.description, question=f"Trace {named}{place}")


TXN: Topic[Traced] = Topic(
    "txn",
    orient,
    "The trace shows what the estate's tables record, and judges what is overdue by the report's clock. "
    "It sees neither the issuer's side nor the merchant's bank account.",
)
