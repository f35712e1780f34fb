"""The chain, then the supervisors' edits, a line at a time."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any, Literal

from auditlog.models import LogEntry

from apps.accounts.models import User
from apps.agents.audit.reading import require_auditor, streamed
from apps.agents.audit.seals import canonical
from apps.agents.models.chain import AuditEntry
from apps.core import clock
from apps.core.redaction import redact, redact_text
from apps.core.spreadsheets import csv_cell

Format = Literal["csv", "jsonl"]
COLUMNS = ("source", "number", "at", "kind", "subject_id", "event", "actor", "changes", "row_digest", "mac")


def export(
    user: User | None, form: Format, since: datetime | None = None, until: datetime | None = None
) -> Iterator[str]:
    """From `since` up to, and without, `until`. The permission is checked before the first line is asked for."""
    require_auditor(user)
    bounds = {name: moment for name, moment in (("gte", since), ("lt", until)) if moment}
    entries = AuditEntry.objects.filter(**{f"at__{name}": moment for name, moment in bounds.items()})
    edits = LogEntry.objects.filter(**{f"timestamp__{name}": moment for name, moment in bounds.items()})
    records = chain(
        map(_of_entry, streamed(entries)), map(_of_edit, streamed(edits.select_related("actor", "content_type")))
    )
    if form == "jsonl":
        return (json.dumps(record) + "\n" for record in records)
    return map(_csv_line, chain([COLUMNS], (record.values() for record in records)))


def file_name(form: Format, since: datetime | None, until: datetime | None) -> str:
    last = clock.local(until - timedelta.resolution).date() if until else clock.today()
    first = clock.local(since).date() if since else "start"
    return f"tillwatch-audit-{last if first == last else f'{first}-to-{last}'}.{form}"


def _of_entry(entry: AuditEntry) -> dict[str, Any]:
    """`changes` stays the very text that the HMAC covers."""
    stored = {name: getattr(entry, name) for name in COLUMNS[1:]}
    return {"source": "chain"} | stored | {"at": entry.at.astimezone(UTC).isoformat()}


def _of_edit(edit: LogEntry) -> dict[str, Any]:
    return dict.fromkeys(COLUMNS, "") | {
        "source": "edit",
        "number": edit.pk,
        "at": edit.timestamp.astimezone(UTC).isoformat(),
        "kind": f"{edit.content_type.app_label}.{edit.content_type.model}",
        "subject_id": redact_text(edit.object_pk),
        "event": str(edit.get_action_display()),
        "actor": edit.actor.get_username() if edit.actor else "",
        "changes": canonical(redact(edit.changes or {})),
    }


def _csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(csv_cell, cells))
    return line.getvalue()
