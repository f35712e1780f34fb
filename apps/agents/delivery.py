"""Delivering one notice to one channel."""

import logging
from datetime import timedelta

from django.conf import settings

from apps.agents.incidents.timeline import add_event
from apps.agents.models.incidents import EventKind, digest
from apps.agents.models.notices import Notice
from apps.core import clock, wording
from apps.core.jobs import JobKind, Lease
from apps.policy.models import Agent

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
