"""Asking as a person does: with pickers, and with the offer of a report that has just answered the same thing."""

from datetime import datetime, timedelta
from hashlib import sha256

from pydantic import BaseModel

from apps.accounts.models import User
from apps.core import clock, wording
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.shapes import Moment
from apps.estate.visibility import View, limited_to
from apps.investigations import service
from apps.investigations.models import Investigation, Rating, scope_key
from apps.investigations.parsing.parser import parse
from apps.investigations.report import Status
from apps.investigations.scope.kinds import all_kinds
from apps.investigations.scope.subject import NeedsInput, Scope

STILL_FRESH = timedelta(hours=1)


class Picks(BaseModel):
    kind: str = ""
    subject: str = ""  # in any words that a question could name it by
    start: Moment | None = None
    end: Moment | None = None  # the present, if only `start` is given


class AlreadyAsked(Exception):
    """Ask `question` and `scope` again with `afresh` to run it all the same."""

    def __init__(self, earlier: Investigation, question: str, scope: Scope | None) -> None:
        super().__init__(f"{earlier.ref} looked into the same thing less than an hour ago.")
        self.earlier, self.question, self.scope = earlier, question, scope


def ask(
    question: str, user: User, *, picks: Picks | None = None, scope: Scope | None = None, afresh: bool = False
) -> Investigation:
    """Raises AlreadyAsked, or what `start_investigation` does."""
    service.require_asker(user)
    with clock.stopped_at(None):
        if picks and picks != Picks():
            question = service.checked(_in_words(question.strip(), picks), user)
            scope = _picked_scope(question, picks.kind, user) if picks.kind else None
        else:
            question = service.checked(question, user)
        about = _digest(meant) if (meant := scope or scope_in(question, user)) else ""
        if about and not afresh and (earlier := _latest_about(about, user)):
            raise AlreadyAsked(earlier, question, scope)
        return service.start_investigation(question, user, scope=scope, about=about)


def scope_in(question: str, user: User) -> Scope | None:
    """None if the words leave any doubt."""
    try:
        return _parsed(question, None, user)
    except (NeedsInput, SourceUnavailable):
        return None


def _parsed(question: str, kind: str | None, user: User) -> Scope:
    with limited_to(View(user.mids)), explaining_failures():
        request = parse(question, as_kind=kind)
    if request.then:
        raise NeedsInput("Those are two questions.")
    return request.scope


def _picked_scope(question: str, kind: str, user: User) -> Scope:
    try:
        return _parsed(question, kind, user)
    except (NeedsInput, SourceUnavailable) as unclear:
        raise service.BadQuestion(str(unclear)) from None


def _in_words(question: str, picks: Picks) -> str:
    """The picks join the question, so that the report's title says all that was asked."""
    if picks.kind and picks.kind not in all_kinds():
        raise service.BadQuestion("There is no such kind of question.")
    if (picks.end and not picks.start) or (picks.start and picks.start >= (picks.end or clock.now())):
        raise service.BadQuestion("The window needs a start, before its end.")
    subject = picks.subject.strip()
    if not question:
        question = all_kinds()[picks.kind].example if picks.kind else "Is anything wrong with {subject}?"
        if "{subject}" in question:
            question, subject = question.format(subject=subject or "the fleet"), ""
    when = wording.period(picks.start, picks.end or clock.now()) if picks.start else ""
    words = [question.removesuffix("?"), subject and f"for {subject}", when]
    return " ".join(filter(None, words)) + "?" * question.endswith("?")


def _digest(scope: Scope) -> str:
    """Alike for "today" or "the last two hours", whenever it is asked."""

    def edge(moment: datetime | None) -> object:
        if moment is None:
            return None
        is_from_now = moment == clock.now() or moment.second or moment.microsecond
        return clock.now() - moment if is_from_now else moment.timestamp()

    rest = scope.model_dump(mode="json", exclude={"assumptions", "start", "end"})
    rest["segment"] = sorted(scope.segment.items())
    return sha256(repr((sorted(rest.items()), edge(scope.start), edge(scope.end))).encode()).hexdigest()


def _latest_about(about: str, user: User) -> Investigation | None:
    """Made under the very same merchant scope: one merchant's view does not answer for the estate."""
    fresh = Investigation.objects.visible_to(user).filter(
        about=about,
        merchant_scope=scope_key(user),
        as_of__gt=clock.now() - STILL_FRESH,
        as_of__lte=clock.now(),
        status__in=[Status.COMPLETE, Status.RUNNING],
    )
    return fresh.exclude(ratings__verdict=Rating.Verdict.WRONG).order_by("-pk").first()
