"""Applies today's redaction to what release 1 stored. Decisions, actions and the audit chain are sealed, and stay.

It concerns every app, and lives here only because a migration needs one. It can be stopped and run again.
"""

import csv
import io
import json
import re
import zlib

from django.db import migrations
from django.utils.module_loading import import_string

from apps.core.redaction import redact
from apps.core.redaction.numbers import is_card

COLUMNS = {
    "sensors.Observation": ["data"],
    "agents.Finding": ["data"],
    "agents.Incident": ["title", "summary", "resolution"],
    "agents.IncidentEvent": ["text"],
    "agents.Turn": ["note"],
    "agents.Notice": ["title", "body"],
    "agents.Lesson": ["text"],
    "agents.Review": ["reason"],
    "agents.Feedback": ["note"],
    "agents.Outcome": ["detail"],
    "agents.Recommendation": ["reason", "note"],
    "investigations.Investigation": ["question", "given_scope", "body"],
    "investigations.StoredEvidence": ["entry"],
    "investigations.DisputeFile": ["name", "error", "content", "first_rows", "notes"],
    "playbooks.Playbook": ["title", "body"],
    "tools.ToolCall": ["params", "error"],
    "auditlog.LogEntry": ["object_repr", "changes", "changes_text"],
}
# Redacted as a whole when they were stored, so the names of their fields count. Elsewhere the names are ours.
FOREIGN = ("data", "result")
BATCH = 500


def redact_stored_text(apps, schema_editor):
    for label, columns in COLUMNS.items():
        rows = apps.get_model(label).objects.using(schema_editor.connection.alias)
        batch, last = 1 if "content" in columns else BATCH, 0
        while found := list(rows.filter(pk__gt=last).order_by("pk").values("pk", *columns)[:batch]):
            for row in found:
                last = row.pop("pk")
                clean = {name: _fitted(rows.model, name, _column(name, value)) for name, value in row.items() if value}
                if changes := {name: value for name, value in clean.items() if value != row[name]}:
                    rows.filter(pk=last).update(**changes)


def _fitted(model, name, value):
    longest = model._meta.get_field(name).max_length
    return value[:longest] if longest else value


def _column(name, value):
    if name != "content":
        return _redacted({name: value})[name]
    text = zlib.decompress(value).decode()
    mark = "\ufeff" * text.startswith("\ufeff")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    table = list(csv.reader(io.StringIO(text.removeprefix(mark), newline="")))
    if (clean := _redacted(table)) == table:
        return value
    csv.writer(written := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(clean)
    return zlib.compress((mark + written.getvalue()).encode())


def _redacted(value):
    """Release 1 left a plain number that passes for a card only if it was an identifier.

    So such a number stays whole even if its terminal has since left the estate, or the estate cannot be reached now.
    """
    plain = set(filter(is_card, re.findall(r"(?<![0-9])[0-9]{13,19}(?![0-9])", json.dumps(value, ensure_ascii=False))))

    def vouched(candidates):
        return plain.intersection(candidates)

    def known(candidates):
        return vouched(candidates) | import_string("apps.estate.identity.known_identifiers")(candidates)

    parts = list(_parts(value))
    return value if redact(parts, vouched) == parts else _rebuilt(value, iter(redact(parts, known)))


def _parts(value, name=""):
    if isinstance(value, str) or name in FOREIGN:
        yield value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _parts(item, key)


def _rebuilt(value, parts, name=""):
    if isinstance(value, str) or name in FOREIGN:
        return next(parts)
    if isinstance(value, dict):
        return {key: _rebuilt(item, parts, key) for key, item in value.items()}
    return [_rebuilt(item, parts) for item in value] if isinstance(value, list) else value


class Migration(migrations.Migration):
    atomic = False  # a month of observations is too much for one transaction

    dependencies = [
        *((app, "0001_initial") for app in ("accounts", "agents", "investigations", "playbooks", "sensors", "tools")),
        ("auditlog", "0017_add_actor_email"),
    ]

    operations = [migrations.RunPython(redact_stored_text, migrations.RunPython.noop, elidable=True)]
