"""The typed requests that a model fills: a query, a trace or a "why". Code answers them as it does anyone's."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from apps.core import clock, wording
from apps.estate.facts.cohorts import Cohort
from apps.estate.facts.shapes import Moment, RowId, Window
from apps.investigations import loop
from apps.investigations.consultation.grounds import Grounds
from apps.investigations.consultation.trials import Trial
from apps.investigations.inquiry import Inquiry
from apps.investigations.report import NOTHING_UNUSUAL, UNDETERMINED, Confidence, Report, Status
from apps.investigations.scope.directory import Directory
from apps.investigations.scope.kinds import all_kinds
from apps.investigations.scope.subject import Scope
from apps.queries.engine import filters_of
from apps.queries.query import Op
from apps.tools.boundary import BadArguments

SEGMENT = frozenset(Cohort.model_fields) - {"mid", "serial_number"}
PAYMENT_KEYS = ("rrn", "auth_number", "stan", "invoice_number", "reference", "last_four", "amount")
# Which arguments name each subject that a kind of question may take.
SUBJECTS = {
    "terminal": {"serial_number", "tid"},
    "merchant": {"mid"},
    "segment": SEGMENT,
    "template": {"template_id"},
    "package": {"package_id", "wave"},
    "rule": {"rule_id"},
}
IDENTIFYING = {"serial_number", "tid", "mid", "template_id", "package_id", "rule_id", "bank_reference", *PAYMENT_KEYS}
NAMED = IDENTIFYING | SEGMENT | {"merchant"}
TRACE = "txn"


class Investigation(Cohort):
    """Run the built-in tests of one kind of question on a subject: why it happened, a payment's trace, or a look-up."""

    kind: str
    start: Moment | None = None
    end: Moment | None = None
    settlement_date: date | None = Field(default=None, description="The run on the morning of the 12th is the 11th's.")
    tid: str | None = None
    rrn: str | None = None
    auth_number: str | None = None
    stan: str | None = None
    invoice_number: str | None = None
    reference: str | None = Field(default=None, description="The acquirer's or the scheme's.")
    bank_reference: str | None = Field(default=None, description="A payout's.")
    last_four: str | None = None
    amount: Decimal | None = Field(default=None, gt=0, max_digits=15)
    response_code: str | None = None
    channel: Literal["card", "qr"] | None = None
    config_type: Literal["parameter", "emv_config", "keys_config", "application"] | None = None
    template_id: RowId | None = None
    package_id: RowId | None = None
    wave: RowId | None = None
    rule_id: RowId | None = None

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        """A topic ignores a subject that it does not take, and would answer a wider question than the reading says."""
        if not (kind := all_kinds().get(self.kind)):
            raise ValueError(f"kind is one of {', '.join(all_kinds())}")
        given = self.model_dump(exclude_none=True).keys()
        named = {subject for subject, names in SUBJECTS.items() if given & names}
        if self.kind == TRACE and not given & set(PAYMENT_KEYS):
            raise ValueError(f"{TRACE} needs {wording.listed(PAYMENT_KEYS, 'or')}")
        if self.kind != TRACE and given & set(PAYMENT_KEYS):
            raise ValueError(f"only {TRACE} is about one payment")
        if unfit := named - set(kind.subjects):
            raise ValueError(f"{self.kind} is not about a {min(unfit)}")
        if kind.subjects and "fleet" not in kind.subjects and not (named or self.bank_reference or self.kind == TRACE):
            raise ValueError(f"{self.kind} needs a {wording.listed(kind.subjects, 'or')}")
        if (self.start is None) != (self.end is None):
            raise ValueError("give both start and end, or neither")
        if self.start and self.end:
            Window(start=self.start, end=self.end)
        return self

    def scope(self) -> Scope:
        given = self.model_dump(exclude_none=True)
        segment = {name: given.pop(name) for name in sorted(SEGMENT & given.keys())}
        return Scope(**given, segment=segment)


def answer_request(inquiry: Inquiry, grounds: Grounds, scope: Scope) -> Trial:
    """Raises BadArguments and BudgetReached."""
    # A query's attributes need not be the question's very words: its headline states them.
    added = _subjects(scope, IDENTIFYING | {"merchant"} if scope.query else NAMED) - _subjects(inquiry.scope)
    guessed = sorted(value for value in added if not grounds.is_asked_about(value))
    with inquiry.aside(inquiry.report.question) as aside:
        report = aside.report
        report.scope = scope.model_copy(deep=True)
        report.status = loop.reason(aside)
    if report.status in (Status.NEEDS_INPUT, Status.FAILED):
        raise BadArguments(report.clarification or report.error)
    # The tests may be sure of their answer, but nothing has shown that this is what was asked.
    is_inconclusive = report.cause in (UNDETERMINED, NOTHING_UNUSUAL)
    ceiling = Confidence.MEDIUM if is_inconclusive else Confidence.MEDIUM_HIGH
    report.confidence = (report.confidence or Confidence.LOW).at_most(ceiling)
    return Trial(report, _objection(inquiry.report, report, guessed))


def _objection(asked: Report, answered: Report, guessed: list[str]) -> str:
    if asked.confidence:
        return "The question was understood, so the answer to another one cannot replace its answer."
    if answered.status is not Status.COMPLETE:
        return "It was cut short by the budget."
    if guessed:
        return f"The question does not name {wording.listed(guessed)}, and no read found that alone."
    if answered.cause and not (_subjects(answered.scope) or asked.scope.start):
        return "The question names neither a subject nor a time, so this would be a guess."
    if answered.cause in (UNDETERMINED, NOTHING_UNUSUAL) and not asked.scope.start and answered.scope.kind != TRACE:
        return "It found no cause, and the operator may have meant another time."
    return ""


def left_out(read: Scope, answers: Sequence[Report]) -> str:
    """`read` is as much of the question as the parser made out. Together the requests must keep all of that."""
    kept = {value for report in answers for value in _subjects(report.scope)}
    if read.mid:
        kept |= {name.value.lower() for name in Directory().names("merchant") if name.spelling.lower() in kept}
    if read.serial_number and read.serial_number.lower() in kept:
        kept.add(str(read.tid).lower())  # the parser looks up the one from the other
    if read.tid and read.tid.lower() in kept:
        kept.add(str(read.serial_number).lower())
    if dropped := sorted(_subjects(read) - kept):
        return f"The question names {wording.listed(dropped)}, which these requests leave out."
    if read.start and read.end:
        windows = [window for report in answers for window in _windows(report.scope)]
        if not any((start or read.start) < read.end and read.start < (end or read.end) for start, end in windows):
            return "The question names a time, which these requests leave out."
    return ""


def _subjects(scope: Scope, fields: set[str] = NAMED) -> set[str]:
    values: list[Any] = [*scope.model_dump(include=IDENTIFYING).values(), *scope.segment.values()]
    for each in filters_of(scope.query) if scope.query else ():
        if each.op in (Op.IS, Op.IS_NOT) and each.field in fields:
            values += each.values
    return {str(value).lower() for value in values}


def _windows(scope: Scope) -> Iterable[tuple[datetime | None, datetime | None]]:
    if query := scope.query:
        periods = (query.window, query.compare, *(each.window for each in query.related))
        return [(period.start, period.end) for period in periods if period]
    if scope.settlement_date and not scope.start:
        return [(clock.at(scope.settlement_date), clock.at(scope.settlement_date + timedelta(days=2)))]
    return [(scope.start, scope.end)] if scope.start else []
