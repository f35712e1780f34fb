"""From a person's words to one typed request, or to a question back."""

from collections.abc import Sequence
from dataclasses import dataclass

from apps.core import clock
from apps.investigations.parsing.diagnosis.request import WHAT_TO_SAY, diagnosis_of
from apps.investigations.parsing.earlier import Earlier
from apps.investigations.parsing.forms import Form, could_be_a_diagnosis, form_of
from apps.investigations.parsing.query.request import query_of
from apps.investigations.parsing.reading import read
from apps.investigations.parsing.two_questions import premise_in, two_questions_in
from apps.investigations.report import Report
from apps.investigations.scope.directory import Directory
from apps.investigations.scope.spelling import fold
from apps.investigations.scope.subject import NOT_UNDERSTOOD, NeedsInput, Scope

LONGEST_QUESTION = 2000


@dataclass
class Request:
    """`scope` is a query, a trace or a "why". `then` is a second question, to be asked as a follow-up of the first."""

    scope: Scope
    then: str = ""
    is_a_premise: bool = False  # the first only finds what the second is about, as in "who was hit by the outage?"
    first: str = ""  # the first question's own words


def parse(question: str, thread: Sequence[Report] = (), as_kind: str | None = None) -> Request:
    """`thread` has the reports that this follows up, oldest first. `as_kind` overrules the words. Raises NeedsInput."""
    if len(question) > LONGEST_QUESTION or len(fold(question)) > 2 * LONGEST_QUESTION:
        raise NeedsInput(f"That is too long: a question has {LONGEST_QUESTION:,} characters at most. {WHAT_TO_SAY}")
    if not any(map(str.isalnum, question)):
        raise NeedsInput(f"{NOT_UNDERSTOOD}? {WHAT_TO_SAY}")
    earlier, directory = Earlier.of(thread), Directory()
    if not as_kind:
        if premise := premise_in(question, directory):
            try:
                return Request(_scope_of(premise[0], None, directory), premise[1], is_a_premise=True, first=premise[0])
            except NeedsInput:
                pass
        if pair := two_questions_in(question, directory):
            try:
                return Request(_scope_of(pair[0], earlier, directory), pair[1], first=pair[0])
            except NeedsInput:
                pass
    return Request(_scope_of(question, earlier, directory, as_kind))


def _scope_of(question: str, earlier: Earlier | None, directory: Directory, as_kind: str | None = None) -> Scope:
    began = earlier and (earlier.scope.start or (earlier.query and earlier.query.window and earlier.query.window.start))
    usual_day = clock.local(began).date() if began else None
    failure = None
    if not as_kind:
        draft, window = read(question, directory, usual_day, is_query=True)
        if (form := form_of(draft, window, earlier)) is not Form.DIAGNOSIS:
            try:
                return query_of(draft, window, earlier)
            except NeedsInput as unclear:
                if form is Form.QUERY:
                    raise
                failure = unclear
    draft, window = read(question, directory, usual_day, is_query=False)
    if failure and not could_be_a_diagnosis(draft, earlier):
        raise failure
    return diagnosis_of(draft, window, earlier, as_kind)
