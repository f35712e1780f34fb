"""The chain from a serial number to its MMS merchant, entered at any link."""

from collections.abc import Collection
from typing import Literal, Self

from pydantic import Field, model_validator

from apps.estate import identity
from apps.estate.facts.merchants.profiles import metadata_of
from apps.estate.facts.shapes import Arguments, Result, Row
from apps.estate.models import AcquirerMerchant, AcquirerTerminal, Merchant, PosTerminal, Terminal

HopName = Literal["serial_number", "tid", "mid", "mms_merchant"]


class IdentityKey(Arguments):
    serial_number: str | None = None
    tid: str | None = None
    mid: str | None = None

    @model_validator(mode="after")
    def _one_key(self) -> Self:
        if sum(map(bool, (self.serial_number, self.tid, self.mid))) != 1:
            raise ValueError("give one of serial_number, tid and mid")
        return self


class Hop(Row):
    hop: HopName
    state: Literal["resolved", "unresolved"]
    matches: int = Field(description="A hop is resolved only where it finds exactly one.")


class Identity(Result):
    serial_number: str | None = None
    tid: str | None = None
    mid: str | None = None
    name: str | None = None
    owner_from_tms: bool = Field(default=False, description="The switch gave no MID; this is the one typed in the TMS.")
    owner_disputed: bool = Field(default=False, description="The TMS and the switch name different merchants.")
    hops: list[Hop] = []
    serial_numbers: list[str] = Field(default=[], description="all of the merchant's, when asked by MID")
    terminal_count: int | None = None

    def summary(self) -> str:
        return "; ".join(f"{hop.hop} {hop.state}" for hop in self.hops) + "."

    def take(self, hop: HopName, found: Collection[str]) -> str | None:
        self.hops.append(Hop(hop=hop, state="resolved" if len(found) == 1 else "unresolved", matches=len(found)))
        return min(found) if len(found) == 1 else None


def resolve_identity(args: IdentityKey) -> Identity:
    """From a serial number or a TID to the other, the MID and the MMS merchant; from a MID to its terminals.

    A hop that finds no row, or several, is `unresolved`: do not guess it.
    """
    found = Identity()
    if args.serial_number:
        _from_serial(found, args.serial_number)
    elif args.tid:
        _from_tid(found, args.tid)
    elif args.mid:
        _from_mid(found, args.mid)
    users = metadata_of(found.mid).values_list("user_id", flat=True) if found.mid else []
    if user_id := found.take("mms_merchant", [str(user_id) for user_id in users]):
        found.name = Merchant.objects.filter(id=int(user_id)).values_list("name", flat=True).first()
    return found


def _from_serial(found: Identity, serial: str) -> None:
    in_tms = Terminal.objects.filter(serial_number=serial).exists()
    known = in_tms or PosTerminal.objects.filter(serial_number=serial).exists()
    found.serial_number = found.take("serial_number", [serial] if known else [])
    chain = identity.switch_chains([serial] if known else [])[serial]
    found.tid = chain.tid
    matches = max(len(chain.tids), len(chain.pos_terminal_ids)) if chain.tids else 0
    found.hops.append(Hop(hop="tid", state="resolved" if chain.tid else "unresolved", matches=matches))
    owner = identity.owners([serial]).get(serial) if in_tms else chain.mid
    found.mid = found.take("mid", [owner] if owner else [])
    found.owner_from_tms, found.owner_disputed = bool(owner and not chain.mid), bool(chain.mid and not owner)


def _from_tid(found: Identity, tid: str) -> None:
    mids = set(AcquirerTerminal.objects.filter(tid=tid).values_list("acquirer_merchant__mid", flat=True))
    found.serial_number = found.take("serial_number", identity.serials_with_tid(tid) if mids else [])
    found.tid = found.take("tid", [tid] if mids else [])
    found.mid = found.take("mid", mids)


def _from_mid(found: Identity, mid: str) -> None:
    known = AcquirerMerchant.objects.filter(mid=mid).exists() or metadata_of(mid).exists()
    found.mid = found.take("mid", [mid] if known else [])
    if known:
        found.serial_numbers = sorted(identity.serials_of([mid]))
        found.terminal_count = len(found.serial_numbers)
