"""Whether the record is as it was written."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery

from apps.accounts.models import User
from apps.agents.audit import head
from apps.agents.audit.chain import TAMPERED, kind_of
from apps.agents.audit.head import Head
from apps.agents.audit.reading import require_auditor, streamed
from apps.agents.audit.seals import digest_of, mac_of
from apps.agents.models.chain import AuditEntry
from apps.agents.models.decisions import Action, Decision

MOST_PROBLEMS = 100


@dataclass(frozen=True)
class Verification:
    head: Head | None
    compared_with: list[Head]  # with none, a chain cut short would go unnoticed
    problems: list[str]  # the first hundred

    @property
    def is_intact(self) -> bool:
        return not self.problems


def verify(user: User | None, earlier_head: Head | None = None) -> Verification:
    """Safe beside running workers. `earlier_head` is one that somebody kept."""
    require_auditor(user)
    heads, problems = [earlier_head] if earlier_head else [], []
    try:
        heads += filter(None, [head.exported()])
    except (ValueError, OSError):
        problems.append(f"The exported head in {head.path().name} cannot be read.")
    problems += [f"The chain no longer holds the head {kept}." for kept in heads if not kept.is_in_chain()]
    found = chain(problems, _broken_links(), _unlike_their_entries(Decision), _unlike_their_entries(Action))
    return Verification(head.current(), heads, list(islice(found, MOST_PROBLEMS)))


def _broken_links() -> Iterator[str]:
    before = Head(0, "")
    for entry in streamed(AuditEntry.objects.all()):
        if entry.number != before.number + 1:
            yield f"The chain goes from entry {before.number} to entry {entry.number}."
        elif entry.mac != mac_of(entry, before.mac):
            yield f"Entry {entry.number} was changed or moved, or was made with another key."
        elif entry.event == TAMPERED:
            yield f"Entry {entry.number} records that {entry.kind} {entry.subject_id} had been changed."
        before = Head(entry.number, entry.mac)


def _unlike_their_entries(model: type[Decision] | type[Action]) -> Iterator[str]:
    entries = AuditEntry.objects.filter(kind=kind_of(model))
    last = entries.filter(subject_id=OuterRef("pk")).order_by("-number").values("row_digest")[:1]
    rows: QuerySet[Any] = model._default_manager.annotate(sealed=Subquery(last))  # one statement, so one moment
    for row in streamed(rows):
        if row.sealed != digest_of(row):
            yield f"{row.ref} {'differs from its last entry' if row.sealed else 'has no entry'} in the chain."
    gone = entries.exclude(subject_id__in=model._default_manager.values("pk")).values_list("subject_id", flat=True)
    for number in gone.order_by("subject_id").distinct()[:MOST_PROBLEMS]:
        yield f"{model(pk=number).ref} was deleted."
