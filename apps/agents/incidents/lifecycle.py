"""Each change that a person or an agent can make to an incident. With no user, an agent is acting."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from django.core.exceptions import PermissionDenied

from apps.accounts.models import User
from apps.agents.incidents import filing, review
from apps.agents.incidents.bulk import update_all
from apps.agents.incidents.finders import finders, grouped
from apps.agents.incidents.locking import one_at_a_time
from apps.agents.incidents.timeline import add_event, save
from apps.agents.incidents.unfolding import if_free, unfold
from apps.agents.models.incidents import EventKind, Finding, Incident, IncidentStatus, Severity
from apps.core import clock, wording
from apps.core.redaction import redact_text
from apps.estate.identity import known_identifiers
from apps.investigations.service import NOT_TEXT

__all__ = [
    "ChangeRefused",
    "acknowledge",
    "add_event",
    "assign",
    "comment",
    "escalate",
    "merge",
    "resolve",
    "split",
    "unmerge",
]

LONGEST_TEXT = 4000
RESURFACING = timedelta(hours=24)


class ChangeRefused(Exception):
    """The change makes no sense as things stand. Its message is fit to show."""


def acknowledge(incident: Incident, user: User) -> None:
    with _changing(user, incident):
        if incident.status == IncidentStatus.OPEN:
            save(incident, status=IncidentStatus.ACKNOWLEDGED, acknowledged_at=clock.now())
            add_event(incident, EventKind.ACKNOWLEDGED, "Acknowledged.", user, for_merchant=True)


def assign(incident: Incident, user: User, assignee: User | None) -> None:
    with _changing(user, incident):
        if assignee and not (assignee.may_ask and Incident.objects.visible_to(assignee).contains(incident)):
            raise ChangeRefused(f"{incident.ref} cannot go to that user, who may not work on it.")
        if incident.assignee != assignee or incident.borrows_assignee:
            save(incident, assignee=assignee, borrows_assignee=False)
            add_event(incident, EventKind.ASSIGNED, f"Assigned to {assignee or 'nobody'}.", user)


def comment(incident: Incident, user: User, text: str) -> None:
    """Also on one that has ended."""
    _admit(user, incident)
    add_event(incident, EventKind.COMMENT, _checked(text), user, for_merchant=_is_limited(user))


def escalate(incident: Incident, reason: str, user: User | None = None) -> None:
    """Call for a person, with a notice whatever the severity. An agent that repeats its reason adds nothing."""
    _admit(user, incident)
    text = redact_text(_checked(reason) if user else reason, known_identifiers)
    with _changing(user, incident):
        if user or not incident.events.filter(kind=EventKind.ESCALATED, text=text).exists():
            add_event(incident, EventKind.ESCALATED, text, user, for_merchant=_is_limited(user), is_redacted=True)
            save(incident, escalated_at=clock.now(), wants_notice=True)


def resolve(incident: Incident, resolution: str, user: User | None = None) -> None:
    """Whatever is still wrong a day later surfaces again, as a new incident."""
    _admit(user, incident)
    text = redact_text(_checked(resolution) if user else resolution, known_identifiers)
    with _changing(user, incident):
        review.close(incident, text, user, resurfacing=RESURFACING, for_merchant=_is_limited(user))


def merge(incident: Incident, into: Incident, user: User) -> None:
    with _rearranging(user, incident, into):
        if incident == into:
            raise ChangeRefused("An incident cannot be merged into itself.")
        filing.fold(incident, into, "A person judged them to have one cause.", user)
        review.recount(into)


def unmerge(incident: Incident, user: User) -> None:
    """Both become what they were, but for what has happened since. Triage will not repeat a merge of its own."""
    with _rearranging(user):
        incident.refresh_from_db()
        whole = incident.merged_into
        if not (whole and whole.is_active):
            raise ChangeRefused(f"{incident.ref} is not part of an open incident.")
        unfold(incident, whole)
        add_event(whole, EventKind.SPLIT, f"The merge of {incident.ref} was undone.", user)
        add_event(incident, EventKind.SPLIT, f"Its merge into {whole.ref} was undone.", user)
        _recount(whole, incident)


def split(incident: Incident, finding_ids: Collection[int], user: User) -> Incident:
    """Move these findings to an incident of their own, which triage will not merge again."""
    with _rearranging(user, incident):
        wanted = set(finding_ids)
        findings = [finding for finding in incident.findings.order_by("pk") if finding.pk in wanted]
        if len(findings) < len(wanted):
            raise ChangeRefused(f"Some of those findings are not in {incident.ref}.")
        _require_a_part(incident, findings)
        most = max(grouped(findings, lambda finding: finders()[finding.condition]), key=len)
        case = finders()[most[0].condition].describe(most)
        incident.merged.filter(open_key=case.open_key).update(open_key=None)
        part = filing.open_incident(case, open_key=if_free(case.open_key))
        _set_apart(incident, part, findings, user)
        return part


def _set_apart(whole: Incident, part: Incident, findings: Sequence[Finding], user: User) -> None:
    ids = [finding.pk for finding in findings]
    update_all(
        Finding.objects.all(),
        "pk",
        ids,
        incident=part,
        home=part,
        brought_by=None,
        is_pinned=True,
        is_consequence=False,
    )
    save(part, parent=whole, kept_apart=True)
    others = whole.merged.values_list("severity", flat=True)
    save(whole, severity=max([whole.own_severity, *others], key=Severity.rank))
    moved = wording.count(len(findings), "finding")
    add_event(whole, EventKind.SPLIT, f"Split off {part.ref}, with {moved}.", user)
    add_event(part, EventKind.SPLIT, f"Split from {whole.ref}, with {moved}.", user)
    _recount(whole, part)


def _recount(*incidents: Incident) -> None:
    for incident in incidents:
        review.recount(incident)
        save(incident, review_at=clock.now(), size_at_turn=min(incident.size_at_turn, incident.size))


def _require_a_part(whole: Incident, findings: Sequence[Finding]) -> None:
    if not 0 < len(findings) < whole.findings.count():
        raise ChangeRefused(f"A split takes some of the findings of {whole.ref}, and leaves some.")


@contextmanager
def _changing(user: User | None, *incidents: Incident) -> Iterator[None]:
    with one_at_a_time():
        _admit(user, *incidents)
        for incident in incidents:
            if not incident.is_active:
                raise ChangeRefused(f"{incident.ref} is already {incident.status}.")
        yield


@contextmanager
def _rearranging(user: User, *incidents: Incident) -> Iterator[None]:
    if _is_limited(user):
        raise PermissionDenied("Merging and splitting need a view of the whole estate.")
    with _changing(user, *incidents):
        yield


def _admit(user: User | None, *incidents: Incident) -> None:
    """Raises PermissionDenied, or DoesNotExist for an incident that the user may not see."""
    if user and not user.may_ask:
        raise PermissionDenied("Your role may read incidents, but not change them.")
    for incident in incidents:
        incident.refresh_from_db(from_queryset=Incident.objects.visible_to(user))


def _is_limited(user: User | None) -> bool:
    return user is not None and user.mids is not None


def _checked(text: str) -> str:
    if not text.strip():
        raise ChangeRefused("The text is empty. Write a few words.")
    if len(text) > LONGEST_TEXT:
        raise ChangeRefused(f"The text may have {LONGEST_TEXT:,} characters, and this has {len(text):,}. Shorten it.")
    if NOT_TEXT.search(text):
        raise ChangeRefused("The text holds a NUL, or bytes that are not UTF-8. Type it again as plain text.")
    return text.strip()
