"""Queueing a message, and delivering it to each channel until that takes it."""

import logging
import re
import unicodedata
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import transaction

from apps.agents.incidents.timeline import add_event
from apps.agents.models.incidents import EventKind, Incident, digest
from apps.agents.models.notices import Notice, NoticeRoute
from apps.agents.notices.routes import Channel, Route, all_channels, audience_of
from apps.core import clock, wording
from apps.core.jobs import JobKind, Lease
from apps.core.redaction import redact_text
from apps.estate.identity import known_identifiers
from apps.policy.models import Agent

log = logging.getLogger(__name__)

MOST_ATTEMPTS = 8
FIRST_PAUSE = timedelta(seconds=30)  # it doubles each time
LONGEST_TITLE, LONGEST_BODY = 150, 1900  # with its link, it fits the chat services' shortest limit
# What mail and chat clients read as markup, a mention or a link, and its look-alike that they do not.
MARKUP = "<>@*~`[]|&#\\"
LOOK_ALIKES = str.maketrans({mark: chr(ord(mark) + 0xFEE0) for mark in MARKUP + "_:."})
LIVE = re.compile(rf"[{re.escape(MARKUP)}]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=\w)\.(?=[^\W\d]{{2}})")


class Message(NamedTuple):
    title: str
    body: str
    path: str  # the portal's page to link to

    @classmethod
    def of(cls, title: str, body: str, path: str = "") -> "Message":
        """Redacting may read the estate."""
        text = inert(body)
        text = text if len(text) <= LONGEST_BODY else f"{text[: LONGEST_BODY - 1]}…"
        return cls(" ".join(inert(title).split())[:LONGEST_TITLE], text, path)


def send_notice(key: str, title: str, body: str, *, path: str = "", incident: Incident | None = None) -> bool:
    """Queue it in the caller's transaction, at most once for a key and a channel. Returns whether anything was."""
    routes = audience_of(incident)
    return bool(routes) and queue(key, Message.of(title, body, path), routes, incident)


def queue(key: str, message: Message, routes: Iterable[Route], incident: Incident | None) -> bool:
    keys = {digest(key, channel.key): channel.key for route in routes for channel in route.channels}
    stored, queued = set(Notice.objects.filter(key__in=keys).values_list("key", flat=True)), False
    for notice_key, channel in keys.items():
        if notice_key in stored:
            continue
        with transaction.atomic():
            notice, is_new = Notice.objects.get_or_create(
                key=notice_key, defaults={"channel": channel, "incident": incident, **message._asdict()}
            )
            if is_new:
                DELIVER.enqueue(notice.pk)
        queued |= is_new
    return queued


def send_test(route: NoticeRoute, sender: str) -> list[str]:
    """At once, whatever the route's hours. Returns what went wrong."""
    message = Message.of(f"Test of the route “{route.name}”", f"{sender} sent this from the admin. Nothing is wrong.")
    missing = [f"NOTICE_CHANNEL_{name.upper()} is not set." for name in route.unknown_channels()]
    return missing + [failure for channel in Route.of(route).channels if (failure := _send(message, channel))]


def inert(text: str) -> str:
    """Redacted, and safe to show in any client."""
    lines = ("".join(c for c in line if unicodedata.category(c)[0] != "C") for line in text.expandtabs(1).splitlines())
    return LIVE.sub(lambda live: live[0].translate(LOOK_ALIKES), redact_text("\n".join(lines), known_identifiers))


def _deliver(notice_id: int, lease: Lease) -> None:
    notice = Notice.objects.filter(pk=notice_id, sent_at=None, retry_at=None).first()
    if notice is None or not (channel := all_channels().get(notice.channel)):
        return
    failure = _send(Message(notice.title, notice.body, notice.path), channel)
    with lease.fenced():
        if failure:
            _failed(notice_id, failure)
        else:
            Notice.objects.filter(pk=notice_id).update(sent_at=clock.now(), attempts=notice.attempts + 1)


def _send(message: Message, channel: Channel) -> str | None:
    """Returns what went wrong, in words that give away nothing of the URL."""
    import apprise

    sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Tillwatch", app_desc="Tillwatch", async_mode=False))
    if not sender.add(channel.url):
        return f"{channel.name} is not a URL that Apprise can use."
    link = f"\n\n{settings.PORTAL_URL}{message.path}" if settings.PORTAL_URL and message.path else ""
    if not sender.notify(message.body + link, message.title, body_format=apprise.NotifyFormat.TEXT):
        return f"{channel.name} did not take it."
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
