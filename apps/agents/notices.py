"""Messages to the mailboxes and chat rooms in NOTICE_URLS."""

import re
import unicodedata

from django.conf import settings
from django.db import transaction

from apps.agents.delivery import DELIVER, channels
from apps.agents.models.incidents import Incident, digest
from apps.agents.models.notices import Notice
from apps.core.redaction import redact_text
from apps.estate.identity import known_identifiers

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
