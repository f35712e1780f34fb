"""Every change to playbooks, and the look-ups that agents, the admin and the API share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import unified_diff
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from apps.accounts.models import User
from apps.core.auditing import acting_as
from apps.core.redaction import redact_text
from apps.playbooks import terms
from apps.playbooks.catalogue import PastIncident, catalogue
from apps.playbooks.models import CONTENT, Playbook

INCIDENTS_SEARCHED = 1000

Status = Playbook.Status


def may_edit(user: object) -> bool:
    return isinstance(user, User) and user.is_supervisor and user.mids is None


def next_version(name: str, **content: Any) -> Playbook:
    """Checked, redacted and unsaved. What is not given is carried over. Raises ValidationError."""
    if unknown := sorted(content.keys() - set(CONTENT)):
        raise ValidationError(f"A playbook has no {unknown[0]!r:.40}.")
    latest = Playbook.objects.filter(name=name).first()
    carried, version = (latest.content(), latest.version + 1) if latest else ({}, 1)
    playbook = Playbook(name=name, version=version, **carried | content)
    playbook.full_clean(exclude=["source"], validate_constraints=False)
    playbook.title, playbook.body = redact_text(playbook.title), redact_text(playbook.body.replace("\r\n", "\n"))
    return playbook


def proposed(name: str, after: int | None = None, **content: Any) -> Playbook:
    """As `next_version`, for a person, who saw version `after` as the latest; 0 if they mean a new playbook."""
    playbook, latest = next_version(name, **content), Playbook.objects.filter(name=name).first()
    if latest and after == 0:
        raise ValidationError({"name": f"{name} is in use. Choose another name, or draft a version from its page."})
    if latest and latest.status == Status.DRAFT and latest.content() == playbook.content():
        raise ValidationError(f"{latest} says just this, and awaits review.")
    if latest and after not in (None, latest.version):
        raise ValidationError(f"Someone drafted {latest} after you began. Read it, and draft from its page.")
    for field in ("pattern", "preconditions"):
        try:
            terms.validate_reach(getattr(playbook, field), catalogue().values_of)
        except ValidationError as error:
            raise ValidationError({field: error}) from None
    return playbook


def draft(user: User, name: str, after: int | None = None, **content: Any) -> Playbook:
    """The next version of `name`, awaiting review. Raises ValidationError."""
    with _edited_by(user):
        return _add_version(proposed(name, after, **content), Playbook.Source.PERSON, user)


def standing_of(name: str) -> str:
    """Of all its versions, as a page that offers to change it saw them."""
    return " ".join(Playbook.objects.filter(name=name).select_for_update().values_list("status", flat=True))


@transaction.atomic
def draft_from_learning(name: str, **content: Any) -> Playbook | None:
    """None if people have yet to review the last such draft, or have already seen this advice."""
    earlier = Playbook.objects.filter(name=name)
    advice = {field: value for field, value in content.items() if field not in ("title", "body")}
    if earlier.awaiting_review().exists() or any(each.content() | advice == each.content() for each in earlier):
        return None
    return _add_version(next_version(name, **content), Playbook.Source.LEARNING)


def activate(user: User, playbook: Playbook) -> None:
    """In place of whichever version was active. Activating an old version is how one goes back."""
    with _edited_by(user):
        for version in Playbook.objects.select_for_update().filter(name=playbook.name).order_by("pk"):
            if version.status == Status.ACTIVE and version != playbook:
                _review(user, version, Status.RETIRED)
        playbook.refresh_from_db()
        if playbook.status != Status.ACTIVE:
            _review(user, playbook, Status.ACTIVE)


def withdraw(user: User, playbook: Playbook) -> None:
    """Retire an active version, or dismiss a draft."""
    with _edited_by(user):
        playbook.refresh_from_db(from_queryset=Playbook.objects.select_for_update())
        if playbook.status in (Status.ACTIVE, Status.DRAFT):
            _review(user, playbook, Status.RETIRED if playbook.status == Status.ACTIVE else Status.DISMISSED)


def record_results(playbook_id: int, successes: int, samples: int) -> None:
    """Totals, so that learning may be run again."""
    if not 0 <= successes <= samples:
        raise ValueError("Successes are from none to all of the samples.")
    Playbook.objects.filter(pk=playbook_id).update(successes=successes, samples=samples)


def matching(domain: str, fingerprint: terms.Facts) -> list[Playbook]:
    """The active playbooks whose pattern fits: the most particular first, and then the most successful."""
    fitting = [
        each for each in Playbook.objects.active().filter(domain=domain) if terms.holds(each.pattern, fingerprint)
    ]
    return sorted(fitting, key=lambda each: (-len(each.pattern) - len(each.preconditions), -(each.success_rate or 0)))


def incidents_matched(playbook: Playbook) -> tuple[list[PastIncident], int]:
    """Those that its pattern fits, newest first, and how many of its domain's latest were searched."""
    searched = list(catalogue().incidents_of(playbook.domain, INCIDENTS_SEARCHED))
    return [each for each in searched if terms.holds(playbook.pattern, each.fingerprint)], len(searched)


def difference(before: Playbook, after: Playbook) -> list[str]:
    """The lines of a unified diff, without its heading."""
    return list(unified_diff(_lines(before), _lines(after), lineterm=""))[2:]


def _lines(playbook: Playbook) -> list[str]:
    content = playbook.content()
    body = content.pop("body")
    settings = [f"{name}: {json.dumps(value, ensure_ascii=False, sort_keys=True)}" for name, value in content.items()]
    return [*settings, "", *body.splitlines()]


@contextmanager
def _edited_by(user: User) -> Iterator[None]:
    if not may_edit(user):
        raise PermissionDenied("Only a supervisor of the whole estate can change playbooks.")
    with transaction.atomic(), acting_as(user):
        yield


def _add_version(playbook: Playbook, source: str, author: User | None = None) -> Playbook:
    playbook.source, playbook.author = source, author
    try:
        with transaction.atomic():
            playbook.save()
    except IntegrityError:
        raise ValidationError(f"Someone else has just drafted {playbook}. Read it, and try again.") from None
    return playbook


def _review(user: User, playbook: Playbook, status: str) -> None:
    playbook.status, playbook.active_name = status, playbook.name if status == Status.ACTIVE else None
    playbook.reviewed_by, playbook.reviewed_at = user, timezone.now()
    playbook.save(update_fields=["status", "active_name", "reviewed_by", "reviewed_at"])
