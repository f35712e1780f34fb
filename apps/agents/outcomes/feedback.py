"""Operators' verdicts on decisions."""

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction

from apps.accounts.models import User
from apps.agents.models.decisions import Decision
from apps.agents.models.outcomes import Feedback
from apps.core import clock
from apps.core.auditing import acting_as
from apps.core.redaction import redact_text
from apps.estate.identity import known_identifiers

LONGEST_NOTE = 2000


def may_judge(user: User) -> bool:
    """A decision concerns the whole estate, so nobody with a merchant scope sees one."""
    return user.may_ask and user.mids is None


def judge(user: User, decision: Decision, verdict: str, note: str = "") -> Feedback:
    """`verdict` is `right` or `wrong`, and replaces this user's last. Raises PermissionDenied or ValidationError."""
    if not may_judge(user):
        raise PermissionDenied("Your account may not judge decisions.")
    if verdict not in Feedback.Verdict.values:
        raise ValidationError("A verdict is right or wrong.")
    if len(note) > LONGEST_NOTE:
        raise ValidationError(f"A note has at most {LONGEST_NOTE:,} characters.")
    fresh = {"verdict": verdict, "note": redact_text(note.strip(), known_identifiers), "at": clock.now()}
    with transaction.atomic(), acting_as(user):
        return Feedback.objects.update_or_create(fresh, decision=decision, user=user)[0]
