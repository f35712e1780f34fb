"""Serial number to TID to MID to MMS merchant. A hop that finds no row, or several, is never guessed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field

from django.db.models import QuerySet

from apps.core.redaction import redact
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.lookups import KEYS_PER_QUERY as KEYS_PER_QUERY
from apps.estate.lookups import having as having
from apps.estate.models import AcquirerMerchant, AcquirerTerminal, MerchantMetadata, PosTerminal, Terminal, TerminalLink
from apps.estate.standing.watch import unchecked
from apps.estate.visibility import current_view

TO_ACQUIRER = "terminallink__acquirer_terminal"
TO_MID = f"{TO_ACQUIRER}__acquirer_merchant__mid"

# Whether the estate knows each string, by the merchant scope under which it was asked.
_vouched: ContextVar[dict[tuple[frozenset[str] | None, str], bool] | None] = ContextVar("vouched", default=None)


@dataclass
class SwitchChain:
    """Everything that the switch holds for one serial number."""

    pos_terminal_ids: set[int] = field(default_factory=set)
    tids: set[str] = field(default_factory=set)
    mids: set[str] = field(default_factory=set)

    @property
    def tid(self) -> str | None:
        return min(self.tids) if len(self.pos_terminal_ids) == len(self.tids) == 1 else None

    @property
    def mid(self) -> str | None:
        return min(self.mids) if self.tid and len(self.mids) == 1 else None


def switch_chains(serials: Iterable[str]) -> dict[str, SwitchChain]:
    chains: dict[str, SwitchChain] = defaultdict(SwitchChain)
    rows = PosTerminal.unscoped.values_list("serial_number", "id", f"{TO_ACQUIRER}__tid", TO_MID)
    for serial, pos_terminal_id, tid, mid in having(rows, "serial_number", serials):
        chains[serial].pos_terminal_ids.add(pos_terminal_id)
        chains[serial].tids.update([tid] if tid else [])
        chains[serial].mids.update([mid] if mid else [])
    return chains


def owners(serials: Iterable[str], chains: dict[str, SwitchChain] | None = None) -> dict[str, str]:
    """The MID of each terminal that has one beyond doubt: the switch's, or else the one typed into the TMS."""
    rows = having(Terminal.unscoped.values_list("serial_number", "merchant_id"), "serial_number", serials)
    typed = {serial: (merchant_id or "").strip() for serial, merchant_id in rows}
    chains, real_mids = chains or switch_chains(typed), existing_mids(typed.values())
    found = {}
    for serial, merchant_id in typed.items():
        chain = chains.get(serial) or SwitchChain()
        if merchant_id not in real_mids:
            found[serial] = chain.mid
        elif merchant_id in chain.mids or not chain.mids:
            found[serial] = merchant_id
    return {serial: mid for serial, mid in found.items() if mid}


def serials_of(mids: Collection[str]) -> set[str]:
    by_switch = [serial for _, serial in _links(PosTerminal.unscoped.all(), "acquirer_merchant__mid", mids)]
    by_tms = having(Terminal.unscoped.values_list("serial_number", flat=True), "merchant_id", mids)
    return {serial for serial, mid in owners(filter(None, by_switch + by_tms)).items() if mid in mids}


def tid_links(tids: Iterable[str]) -> set[tuple[str, str | None]]:
    """Each TID with each serial number that the switch links it to."""
    return _links(PosTerminal.objects.all(), "tid", tids)


def serials_with_tid(tid: str) -> list[str]:
    return sorted({serial for _, serial in tid_links([tid]) if serial})


def _links(terminals: QuerySet[PosTerminal], column: str, keys: Iterable[str]) -> set[tuple[str, str | None]]:
    # No index leads from a TID's end of the link. Step by step it is scanned alone; a join looks up each of its rows.
    tids = dict(having(AcquirerTerminal.unscoped.values_list("id", "tid"), column, keys))
    pairs = having(TerminalLink.unscoped.values_list("acquirer_terminal", "pos_terminal"), "acquirer_terminal", tids)
    serials = dict(having(terminals.values_list("id", "serial_number"), "id", (pos_id for _, pos_id in pairs)))
    return {(tids[acquirer_id], serials[pos_id]) for acquirer_id, pos_id in pairs if pos_id in serials}


def tids_of(mids: Collection[str]) -> set[str]:
    """Without any TID that another merchant has too."""
    tids = set(having(AcquirerTerminal.unscoped.values_list("tid", flat=True), "acquirer_merchant__mid", mids))
    holders = having(AcquirerTerminal.unscoped.values_list("tid", "acquirer_merchant__mid"), "tid", tids)
    return tids - {tid for tid, mid in holders if mid not in mids}


def mms_users_of(mids: Collection[str]) -> set[int]:
    return set(having(MerchantMetadata.unscoped.values_list("user_id", flat=True), "merchant_refrence_number", mids))


def existing_mids(candidates: Iterable[str]) -> set[str]:
    return set(having(AcquirerMerchant.unscoped.values_list("mid", flat=True), "mid", candidates))


def known_identifiers(candidates: Collection[str]) -> set[str]:
    """Those that are serial numbers or MIDs here. A source that is down vouches for none, so they are masked.

    Under a merchant scope only its own count: a number left whole would say that another merchant has it.
    """
    answers, mids = _vouched.get(), current_view().mids
    if answers is None:
        return _looked_up(candidates)
    if new := {each for each in candidates if (mids, each) not in answers}:
        known = _looked_up(new)
        answers |= {(mids, each): each in known for each in new}
    return {each for each in candidates if answers[mids, each]}


@contextmanager
def vouched_beforehand(data: object) -> Iterator[None]:
    """Ask now about the doubtful numbers in `data`, so that redacting them within the block reads no estate.

    For a block that holds the portal's write lock, which a slow source would keep from everyone else.
    """
    token = _vouched.set({})
    try:
        redact(data, known_identifiers)
        yield
    finally:
        _vouched.reset(token)


def _looked_up(candidates: Collection[str]) -> set[str]:
    known = set(candidates) & (current_view().mids or set())
    for model, column in (
        (Terminal, "serial_number"),
        (AcquirerMerchant, "mid"),
        (PosTerminal, "serial_number"),
        (MerchantMetadata, "merchant_refrence_number"),
    ):
        with suppress(SourceUnavailable), explaining_failures(), unchecked():
            known.update(having(model.objects.values_list(column, flat=True), column, set(candidates) - known))
    return known
