"""Messages to the mailboxes and chat rooms in NOTICE_URLS: which incidents get one, and how each is delivered."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.db import transaction

from apps.agents.incidents.locking import one_at_a_time
from apps.agents.incidents.timeline import add_event
from apps.agents.models.incidents import EventKind, Incident, digest
from apps.agents.models.notices import Notice
from apps.core import clock, wording
from apps.core.jobs import JobKind, Lease
from apps.core.redaction import redact_text
from apps.estate.identity import known_identifiers
from apps.policy.maintenance import windows_at
from apps.policy.models import Agent, MaintenanceWindow

LONGEST_TITLE, LONGEST_BODY = 150, 1500
# What mail and chat clients read as markup, a mention or a link, and its look-alike that they do not.
MARKUP = "<>@*~`[]|&#\\"
LOOK_ALIKES = str.maketrans({mark: chr(ord(mark) + 0xFEE0) for mark in MARKUP + "_:."})
LIVE = re.compile(rf"[{re.escape(MARKUP)}]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=\w)\.(?=[^\W\d]{{2}})")


def send_notice(key: str, title: str, body: str, *, path: str = "", incident: Incident | None = None) -> bool:
    """Queue it in the caller's transaction, at most once for a key. `path` is the portal's page to link to.

    Returns whether anything was queued.
    """
    if not settings.NOTICE_URLS:
        return False
    message = {
        "title": " ".join(inert(title).split())[:LONGEST_TITLE],
        "body": inert(body)[:LONGEST_BODY],
        "path": path,
        "incident": incident,
    }
    queued = False
    for channel in channels():
        with transaction.atomic():
            notice, is_new = Notice.objects.get_or_create(
                key=digest(key, channel), defaults={"channel": channel, **message}
            )
            if is_new:
                DELIVER.enqueue(notice.pk)
        queued |= is_new
    return queued


def inert(text: str) -> str:
    """Redacted, and safe to show in any client."""
    lines = ("".join(c for c in line if unicodedata.category(c)[0] != "C") for line in text.expandtabs(1).splitlines())
    return LIVE.sub(lambda live: live[0].translate(LOOK_ALIKES), redact_text("\n".join(lines), known_identifiers))


log = logging.getLogger(__name__)

MOST_ATTEMPTS = 8
FIRST_PAUSE = timedelta(seconds=30)  # it doubles each time


def channels() -> dict[str, str]:
    return {digest(url): url for url in settings.NOTICE_URLS}


def _deliver(notice_id: int, lease: Lease) -> None:
    notice = Notice.objects.filter(pk=notice_id, sent_at=None, retry_at=None).first()
    if notice is None or notice.channel not in channels():
        return
    failure = _send(notice, channels()[notice.channel])
    with lease.fenced():
        if failure:
            _failed(notice_id, failure)
        else:
            Notice.objects.filter(pk=notice_id).update(sent_at=clock.now(), attempts=notice.attempts + 1)


def _send(notice: Notice, url: str) -> str | None:
    """Returns what went wrong, in words that give away nothing of the URL."""
    import apprise

    entry = f"Entry {settings.NOTICE_URLS.index(url) + 1} of NOTICE_URLS"
    sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Tillwatch", app_desc="Tillwatch", async_mode=False))
    if not sender.add(url):
        return f"{entry} is not a URL that Apprise can use."
    link = f"\n\n{settings.PORTAL_URL}{notice.path}" if settings.PORTAL_URL and notice.path else ""
    if not sender.notify(notice.body + link, notice.title, body_format=apprise.NotifyFormat.TEXT):
        return f"{entry} did not take it."
    return None


def _failed(notice_id: int, reason: str) -> None:
    if not (notice := Notice.objects.filter(pk=notice_id).first()):
        return
    notice.attempts += 1
    if notice.attempts < MOST_ATTEMPTS:
        notice.retry_at = clock.now() + FIRST_PAUSE * 2 ** (notice.attempts - 1)
    else:
        text = f"A notice was given up after {wording.count(notice.attempts, 'attempt')}. {reason}"
        log.error("%s", text)
        if notice.incident:
            add_event(notice.incident, EventKind.NOTICE, text, agent=Agent.ORCHESTRATOR)
    notice.save(update_fields=["attempts", "retry_at"])


DELIVER = JobKind("notice", _deliver, _failed)


HELD = "Its notice is held back while a maintenance window is open."


def announce_incidents() -> None:
    """One that a window covers goes on wanting its notice, and gets it afterwards if it is still open."""
    wanting = Incident.objects.filter(wants_notice__in=[True]).order_by("pk")
    if not wanting.exists():
        return
    windows = windows_at(clock.now())
    with one_at_a_time():
        for incident in wanting:
            if incident.is_active and settings.NOTICE_URLS:
                if windows and _is_covered(incident, windows):
                    if not incident.events.filter(text=HELD).exists():
                        add_event(incident, EventKind.NOTICE, HELD, agent=Agent.ORCHESTRATOR)
                    continue
                _announce(incident)
            wanting.filter(pk=incident.pk).update(wants_notice=False)


def _is_covered(incident: Incident, windows: Sequence[MaintenanceWindow]) -> bool:
    """Only if all of it is: what reaches beyond a window is not that window's doing."""
    lasting = incident.open_findings().filter(is_consequence=False).values_list("subject_ref", "mid", "attributes")
    subjects = ({**attributes, "serial_number": ref, "mid": mid} for ref, mid, attributes in lasting.iterator())
    return all(any(window.covers(subject, incident.agent) for window in windows) for subject in subjects)


def _announce(incident: Incident) -> None:
    lines = [incident.summary, f"It began at {wording.moment(incident.started_at)}."]
    lines.append(f"Owner: {incident.get_agent_display()}.")
    escalation = incident.events.filter(kind=EventKind.ESCALATED).order_by("pk").last()
    if escalation:
        lines.append(f"Escalated by {escalation.actor}: {escalation.text}")
    key = f"{incident.ref} {incident.severity} {escalation.pk if escalation else ''}"
    title = f"{incident.ref}, {incident.severity}: {incident.title or incident.summary}"
    if send_notice(key, title, "\n".join(lines), path=incident.path, incident=incident):
        add_event(incident, EventKind.NOTICE, "A notice was queued.", agent=Agent.ORCHESTRATOR)
