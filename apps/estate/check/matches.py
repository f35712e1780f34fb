"""How often each hop from a serial number to an MMS merchant finds exactly one row, over the whole estate."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import BaseModel

from apps.core.redaction import redact
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.identity import TO_ACQUIRER, known_identifiers
from apps.estate.models import AcquirerMerchant, AcquirerTerminal, MerchantMetadata, PosTerminal, Terminal

EXAMPLES = 3

# The keys that a hop starts from, and its (key, target) pairs.
Rows = tuple[Iterable[Any], Iterable[tuple[Any, Any]]]


class Hop(BaseModel):
    hop: str
    total: int = 0
    matched: int = 0
    none: int = 0
    several: int = 0
    spelt_differently: int = 0
    match_rate: float | None = None
    examples: dict[str, list[str]] = {}
    error: str | None = None


def _serials() -> Rows:
    serials = Terminal.unscoped.values_list("serial_number", flat=True)
    return serials, PosTerminal.unscoped.values_list("serial_number", "id")


def _tids() -> Rows:
    links = list(PosTerminal.unscoped.values_list("id", f"{TO_ACQUIRER}__tid"))
    return {device for device, _ in links}, links


def _mids() -> Rows:
    holders = list(AcquirerTerminal.unscoped.values_list("tid", "acquirer_merchant_id"))
    mids = dict(AcquirerMerchant.unscoped.values_list("id", "mid"))
    return {tid for tid, _ in holders}, [(tid, mids.get(merchant)) for tid, merchant in holders]


def _merchants() -> Rows:
    mids = set(AcquirerMerchant.unscoped.values_list("mid", flat=True))
    return mids, MerchantMetadata.unscoped.values_list("merchant_refrence_number", "user_id")


def _typed_mids() -> Rows:
    typed = [(text or "").strip() for text in Terminal.unscoped.values_list("merchant_id", flat=True)]
    return typed, [(mid, mid) for mid in AcquirerMerchant.unscoped.values_list("mid", flat=True)]


HOPS = {
    "serial number to pos_terminal": _serials,
    "pos_terminal to TID": _tids,
    "TID to MID": _mids,
    "MID to MMS merchant": _merchants,
    "TMS merchant_id to MID": _typed_mids,
}


def measure(name: str, read: Callable[[], Rows]) -> Hop:
    try:
        with explaining_failures():
            keys_by_outcome = _sorted_by_outcome(*read())
    except SourceUnavailable as error:
        return Hop(hop=name, error=str(error))
    counts = {outcome: len(keys) for outcome, keys in keys_by_outcome.items()}
    total, matched = sum(counts.values()), len(keys_by_outcome.pop("matched", []))
    examples = {outcome: sorted(set(keys))[:EXAMPLES] for outcome, keys in keys_by_outcome.items()}
    rate = matched / total if total else None
    return Hop(hop=name, total=total, match_rate=rate, examples=redact(examples, known_identifiers), **counts)


def _sorted_by_outcome(keys: Iterable[Any], pairs: Iterable[tuple[Any, Any]]) -> dict[str, list[str]]:
    """Compared here and not in SQL: the two sides may be on two servers, and a collation may ignore case."""
    targets = defaultdict(set)
    for key, target in pairs:
        if key is not None and target is not None:
            targets[key].add(target)
    spellings = {_loosely(key) for key in targets} - {""}
    outcomes = defaultdict(list)
    for key in keys:
        if key in targets:
            outcomes["matched" if len(targets[key]) == 1 else "several"].append(str(key))
        else:
            outcomes["spelt_differently" if _loosely(key) in spellings else "none"].append(str(key))
    return outcomes


def _loosely(key: Any) -> str:
    return re.sub(r"[\W_]", "", str(key)).casefold().lstrip("0")
