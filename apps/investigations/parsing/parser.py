"""From a person's words to one typed request, or to a question back."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from apps.core import clock, wording
from apps.investigations.parsing.diagnosis.request import OF_A_STATUS, WHAT_TO_SAY, diagnosis_of
from apps.investigations.parsing.earlier import Earlier
from apps.investigations.parsing.forms import Form, Phrasing, could_be_a_diagnosis, form_of
from apps.investigations.parsing.messages import request_in
from apps.investigations.parsing.query.request import query_of
from apps.investigations.parsing.reading import read
from apps.investigations.parsing.two_questions import premise_in, two_questions_in
from apps.investigations.report import Report
from apps.investigations.scope.directory import Directory
from apps.investigations.scope.spelling import fold
from apps.investigations.scope.subject import NOT_UNDERSTOOD, NeedsInput, Scope

LONGEST_QUESTION = 2000
LONGEST_ELLIPSIS = 8  # words; a longer question may itself name what it points to
POINTS_BACK = re.compile(
    r"\b(?:those|these|them|they|its|ones|(?<=is )(?:that|it)(?=(?: (?:on|in|at|running))?\W*$))\b", re.IGNORECASE
)
WHAT_BECAME_OF_IT = re.compile(r"\bit\b.*\b(?:settle|paid)|\b(?:trace|happened to) it\b", re.IGNORECASE)
THAT_DAY = re.compile(
    r"\b(?:on |for )?(?:that|the same) (?:same )?(?:day|date)\b(?! (?:last|of|in|the|a)\b)", re.IGNORECASE
)
THAT_PERIOD = re.compile(r" (?:in|for|during|over) (?:that|the same) (?:week|month|period)(?=\W*$)", re.IGNORECASE)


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
    if as_kind:
        return Request(_scope_of(question, earlier, directory, as_kind))
    is_unanswered = thread and thread[-1].scope == Scope() and len(question.split()) <= LONGEST_ELLIPSIS
    if is_unanswered and (pointer := POINTS_BACK.search(question)):
        raise NeedsInput(f'The question before this one had no answer, so it is not clear what "{pointer[0]}" means.')
    if extract := request_in(read(question, directory, None, is_query=True)[0]):
        with suppress(*[NeedsInput] * (not extract.is_certain)):
            request = _request_of(extract.question, earlier, directory)
            if request.scope.query or extract.is_certain:
                request.scope.assumptions.append(extract.used)
                return request
    return _request_of(question, earlier, directory)


def _request_of(question: str, earlier: Earlier | None, directory: Directory) -> Request:
    if premise := premise_in(question):
        with suppress(NeedsInput):
            return Request(_scope_of(premise[0], None, directory), premise[1], is_a_premise=True, first=premise[0])
    if pair := two_questions_in(question, directory):
        with suppress(NeedsInput):
            return Request(_scope_of(pair[0], earlier, directory), pair[1], first=pair[0])
    return Request(_scope_of(question, earlier, directory))


def _scope_of(question: str, earlier: Earlier | None, directory: Directory, as_kind: str | None = None) -> Scope:
    began = earlier and (earlier.scope.start or (earlier.query and earlier.query.window and earlier.query.window.start))
    usual_day = clock.local(began).date() if began else None
    if began:
        question = THAT_PERIOD.sub("", question) if POINTS_BACK.search(question) or " that " in question else question
    if earlier and earlier.day:
        question = THAT_DAY.sub(f"on {wording.day(earlier.day)}", question)
    if earlier and not as_kind and WHAT_BECAME_OF_IT.search(question) and (payment := earlier.payment):
        question = re.sub(r"\bit\b", payment, question, count=1, flags=re.IGNORECASE)
    if not as_kind:
        draft, window = read(question, directory, usual_day, is_query=True)
        phrasing = Phrasing(draft, window, earlier)
        if (form := form_of(phrasing)) is not Form.DIAGNOSIS:
            may_fall_back = form is Form.EITHER and could_be_a_diagnosis(phrasing)
            try:
                return query_of(draft, window, earlier)
            except NeedsInput:
                if not may_fall_back:
                    raise
                scope = diagnosis_of(*read(question, directory, usual_day, is_query=False), earlier, None)
                if scope.kind in OF_A_STATUS and phrasing.asks_more_than_a_status():
                    raise
                return scope
    return diagnosis_of(*read(question, directory, usual_day, is_query=False), earlier, as_kind)
