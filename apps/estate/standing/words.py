"""A status that is neither ours nor mapped, and one of ours that is never written."""

import json
from collections import Counter
from typing import Any

from apps.core import wording
from apps.core.redaction import redact_text
from apps.estate import models as tables
from apps.estate.dialect.fields import Flag, Word, folded
from apps.estate.dialect.samples import ROWS_READ_FOR_WORDS, stored_words
from apps.estate.standing.faults import Check, Fault
from apps.estate.standing.rows import is_established

STRAY_SHARE = 0.005
MOST_NAMED = 4
# Others are expected in these, but Tillwatch acts on its own, so an estate that has few of them must have other names.
ACTED_ON = {"config_type": 2, "item_key": 2, "queue": 2, "action": 1, "exception_type": 1}
# No estate has so many rows without one that says these. Where none does, another word must be doing their work.
INEVITABLE: dict[tuple[Any, str], tuple[int, tuple[str, ...]]] = {
    (tables.StatusLog, "status"): (500, ("online", "offline")),
    (tables.Push, "status"): (500, ("acknowledged",)),
    (tables.DeviceUpgrade, "update_result"): (2000, ("success", "failed")),
    (tables.QrPayment, "status"): (500, ("success",)),
    (tables.DumpFile, "status"): (30, ("parsed",)),
    (tables.Mis, "status"): (30, ("approved",)),
    (tables.PayoutBatch, "status"): (30, ("confirmed",)),
    (tables.PayoutItem, "status"): (500, ("paid",)),
}


def unknown_words(field: Any, most_rows: int = ROWS_READ_FOR_WORDS, *, strays_too: bool = False) -> Fault | None:
    """A stray row fails no source, unless its word could stand for one of ours that never appears."""
    if not isinstance(field, Word | Flag) or (field.is_open and field.attname not in ACTED_ON):
        return None
    counts = stored_words(field, most_rows)
    unknown: Counter[str] = Counter()
    for word, count in counts.items():
        if not field.is_known(word):
            unknown[folded(word)] += count
    if not unknown:
        return None
    unseen = [word for word in field.words if word not in map(field.meaning, counts)]
    is_common = unknown.total() >= STRAY_SHARE * counts.total()
    if field.is_open:
        is_fault = len(field.words) - len(unseen) < ACTED_ON[field.attname] and is_established()
    else:
        is_fault = strays_too or is_common or (unknown.total() > 1 and bool(unseen))
    return fault_for(field, tuple(word for word, _ in unknown.most_common()), tuple(unseen)) if is_fault else None


def unwritten_words(field: Any) -> Fault | None:
    fewest, expected = INEVITABLE.get((field.model, field.attname), (0, ()))
    if not expected or (counts := stored_words(field, ROWS_READ_FOR_WORDS)).total() < fewest:
        return None
    if not (unseen := tuple(word for word in expected if word not in map(field.meaning, counts))):
        return None
    text = f"{{}} never says {wording.listed(unseen, 'or')}, so this estate seems to record that in another way."
    return Fault.of(Check.WORDS, field, text, finding=((), unseen))


def fault_for(field: Any, unknown: tuple[str, ...], unseen: tuple[str, ...] = ()) -> Fault:
    named = [shown(word) for word in unknown[:MOST_NAMED]] + ["more"] * (len(unknown) > MOST_NAMED)
    text = f"{{}} holds {wording.listed(named)}, which Tillwatch does not know and the mapping does not explain."
    return Fault.of(Check.WORDS, field, text, finding=(unknown, unseen))


def shown(word: str) -> str:
    return json.dumps(wording.printable(redact_text(word))[:64], ensure_ascii=False)
