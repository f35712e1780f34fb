"""Asking a question and running it, for every interface alike."""

import re
import string
from datetime import datetime

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q

from apps.accounts.models import User
from apps.core import clock, jobs
from apps.core.redaction import redact_text
from apps.estate.identity import known_identifiers
from apps.estate.visibility import View, limited_to
from apps.investigations.jobs import INVESTIGATE
from apps.investigations.models import Investigation, InvestigationQuerySet, Rating, scope_key
from apps.investigations.report import Report, Status
from apps.investigations.scope.subject import Scope

LONGEST_QUESTION = 2000
LONGEST_ECHO = 2 * LONGEST_QUESTION
OF_A_NUMBER = string.digits + string.punctuation + string.whitespace
MOST_RUNNING_FOR_A_USER = 20
NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")


class BadQuestion(Exception):
    pass


class TooManyRunning(Exception):
    def __init__(self) -> None:
        super().__init__(f"You have {MOST_RUNNING_FOR_A_USER} investigations under way. Ask again when one has ended.")


def fault_in(question: str) -> str | None:
    if len(question) > LONGEST_QUESTION:
        return f"A question has {LONGEST_QUESTION:,} characters at most, and this has {len(question):,}. Shorten it."
    if NOT_TEXT.search(question):
        return "The question holds a NUL, or bytes that are not UTF-8 text. Type it again as plain text."
    if not question.strip():
        return "The question is empty. Name a terminal, a payment, a merchant or an area, and a time."
    return None


def checked(question: str, user: User | None) -> str:
    """Redacted. Raises BadQuestion."""
    if fault := fault_in(question):
        raise BadQuestion(fault)
    return redacted(question.strip(), user)


def redacted(typed: str, user: User | None) -> str:
    """What a person typed, made fit for a page, an address or a record. Far too much is cut short first."""
    if len(typed) > LONGEST_ECHO:
        typed = typed[:LONGEST_ECHO].rstrip(OF_A_NUMBER)  # a card number that is cut would not be recognised
    with limited_to(View(user.mids if user else None)):
        return redact_text(NOT_TEXT.sub("", typed), known_identifiers)


def require_asker(user: User | None) -> None:
    if user and not user.may_ask:
        raise PermissionDenied("Your role may read reports, but not start them.")


def open_investigation(
    question: str,
    user: User | None = None,
    *,
    as_of: datetime | None = None,
    scope: Scope | None = None,
    parent: Investigation | None = None,
    provider: str = "",
    model: str = "",
) -> Investigation:
    """A `scope` with a kind is taken as given, and the question is then only its title.

    A question that cannot be taken is not kept: its investigation is born finished, with a question back.
    """
    investigation = _unsaved(question, user, as_of, scope, parent)
    investigation.provider, investigation.model = provider, model
    investigation.save()
    return investigation


def run_now(investigation: Investigation) -> Report:
    """In this process, as commands do."""
    INVESTIGATE.run_here(investigation.pk)
    investigation.refresh_from_db()
    return investigation.report()


def start_investigation(
    question: str,
    user: User | None = None,
    *,
    as_of: datetime | None = None,
    scope: Scope | None = None,
    parent: Investigation | None = None,
    about: str = "",
) -> Investigation:
    """Queue it for a worker. Raises PermissionDenied, BadQuestion or TooManyRunning."""
    require_asker(user)
    if fault := fault_in(question):
        raise BadQuestion(fault)
    jobs.recover()
    if user and user.investigations.filter(status=Status.RUNNING).count() >= MOST_RUNNING_FOR_A_USER:
        raise TooManyRunning
    investigation = _unsaved(question, user, as_of, scope, parent)  # reads the estate, so before any lock is taken
    investigation.about = about
    with transaction.atomic():
        investigation.save()
        INVESTIGATE.enqueue(investigation.pk)
    return investigation


def find(ref: str, user: User | None) -> Investigation:
    """As it stands now, so never left running by a worker that died. Raises DoesNotExist, also for another's."""
    jobs.recover()
    return Investigation.objects.visible_to(user).by_ref(ref)


def history(
    user: User | None, *, status: Status | None = None, containing: str = "", kind: str = "", own: bool = False
) -> InvestigationQuerySet:
    """Newest first. `containing` is sought in the question, the headline and the cause."""
    jobs.recover()
    found = Investigation.objects.visible_to(user).filter(is_listed=True).prefetch_related("user").order_by("-pk")
    if status:
        found = found.filter(status=status)
    if kind:
        found = found.filter(body__scope__kind=kind)
    if own:
        found = found.filter(user=user)
    if containing:
        words = Q(question__icontains=containing) | Q(body__headline__icontains=containing) | Q(cause=containing)
        found = found.none() if fault_in(containing) else found.filter(words)
    return found


def rate(investigation: Investigation, user: User, verdict: Rating.Verdict) -> None:
    """A user's later rating replaces their earlier one."""
    Rating.objects.update_or_create(investigation=investigation, user=user, defaults={"verdict": verdict})


def _unsaved(
    question: str, user: User | None, as_of: datetime | None, scope: Scope | None, parent: Investigation | None
) -> Investigation:
    if parent and not Investigation.objects.visible_to(user).filter(pk=parent.pk).exists():
        raise Investigation.DoesNotExist(parent.ref)
    fault = fault_in(question)
    return Investigation(
        user=user,
        merchant_scope=scope_key(user),
        question="" if fault else redacted(question.strip(), user),
        status=(Status.NEEDS_INPUT if fault else Status.RUNNING).value,
        body={"clarification": fault} if fault else {},
        as_of=as_of or clock.now(),
        given_scope=scope.model_dump(mode="json") if scope else {},
        parent=parent,
    )
