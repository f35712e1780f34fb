"""The typed requests that a model fills: a query, a trace or a "why". Code answers them as it does anyone's."""

from datetime import date
from decimal import Decimal
from typing import Literal, Self

from pydantic import Field, model_validator

from apps.core import wording
from apps.estate.facts.cohorts import Cohort
from apps.estate.facts.shapes import Moment, RowId, Window
from apps.investigations import answering
from apps.investigations.consultation.coverage import IDENTIFYING, NAMED, PAYMENT_KEYS, SEGMENT, subjects_of
from apps.investigations.consultation.grounds import Grounds
from apps.investigations.consultation.trials import Trial
from apps.investigations.evidence import Inquiry
from apps.investigations.report import NOTHING_UNUSUAL, UNDETERMINED, Confidence, Report, Status
from apps.investigations.scope.kinds import all_kinds
from apps.investigations.scope.subject import Scope
from apps.tools.boundary import BadArguments

# Which arguments name each subject that a kind of question may take.
SUBJECTS = {
    "terminal": {"serial_number", "tid"},
    "merchant": {"mid"},
    "segment": SEGMENT,
    "template": {"template_id"},
    "package": {"package_id", "wave"},
    "rule": {"rule_id"},
}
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
    added = subjects_of(scope, IDENTIFYING | {"merchant"} if scope.query else NAMED) - subjects_of(inquiry.scope)
    guessed = sorted(value for value in added if not grounds.is_asked_about(value))
    with inquiry.aside(inquiry.report.question) as aside:
        report = aside.report
        report.scope = scope.model_copy(deep=True)
        report.status = answering.reason(aside)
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
    if answered.cause and not (subjects_of(answered.scope) or asked.scope.start):
        return "The question names neither a subject nor a time, so this would be a guess."
    if answered.cause in (UNDETERMINED, NOTHING_UNUSUAL) and not asked.scope.start and answered.scope.kind != TRACE:
        return "It found no cause, and the operator may have meant another time."
    return ""
