"""Terminals: what they are, whose they are, how they stand now, and what they have reported."""

# ruff: noqa: S608

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from apps.core import clock
from apps.estate import identity
from apps.estate.facts.cohorts import attribute_value
from apps.estate.facts.extracts.shapes import Builder, Computed, Converted, Copied, Span, Watch, read, same
from apps.estate.facts.fleet import readings
from apps.estate.facts.fleet.offline import current_drops, is_offline
from apps.estate.models import AcquirerMerchant, AcquirerTerminal, PosTerminal, StatusItem, Terminal, TerminalLink

_MEGABYTES = re.compile(r"\s*(\d{1,9}(?:\.\d{1,9})?)\s*(?:mb)?\s*", re.IGNORECASE)

TERMINALS = Copied(
    "terminals",
    Terminal,
    same("serial_number"),
    same("vendor", "model", "area", "group_name", "tier", "connectivity", "carrier", "app_version")
    | {
        "firmware": "firmware_version",
        "firmware_band": Converted("firmware_version", partial(attribute_value, "firmware_band")),
        "parameter_version": "parameter_config_version",
        "emv_version": "emv_config_version",
        "keys_version": "keys_config_version",
        "remark": "remark",
        "installed_at": "inserted_at",
    },
)
_AT_SWITCH = (
    Watch(PosTerminal, ("id", "serial_number")),
    Watch(TerminalLink, ("pos_terminal_id", "acquirer_terminal_id")),
    Watch(AcquirerTerminal, ("id", "tid", "acquirer_merchant_id")),
    Watch(AcquirerMerchant, ("id", "mid")),
)


def _serials() -> Iterator[list[str]]:
    """A few thousand at a time, since a whole fleet's chains would fill the memory."""
    serials = list(Terminal.objects.values_list("serial_number", flat=True))
    return (serials[at : at + identity.KEYS_PER_QUERY] for at in range(0, len(serials), identity.KEYS_PER_QUERY))


class Identity(NamedTuple):
    serial_number: str
    tid: str | None
    mid: str | None


def identities_of(serials: Collection[str]) -> list[Identity]:
    chains = identity.switch_chains(serials)
    owners = identity.owners(serials, chains)
    return [Identity(serial, chains[serial].tid, owners.get(serial)) for serial in serials]


def _identities(_: Span) -> Iterator[Identity]:
    return (each for serials in _serials() for each in identities_of(serials))


IDENTITIES = Computed(
    "identities", Identity, _identities, (Watch(Terminal, ("serial_number", "merchant_id")), *_AT_SWITCH)
)


class Device(NamedTuple):
    tid: str
    serial_number: str


def _sole(links: Iterable[tuple[str, str | None]]) -> Iterator[Device]:
    """A TID that the switch links to several terminals is none's."""
    linked = defaultdict(set)
    for tid, serial in links:
        linked[tid].add(serial)
    return (Device(tid, serial) for tid, own in linked.items() for serial in own if tid and serial and len(own) == 1)


def devices_of(tids: Collection[str]) -> Iterator[Device]:
    return _sole(identity.tid_links(tids))


def _devices(_: Span) -> Iterator[Device]:
    return _sole(PosTerminal.objects.values_list(f"{identity.TO_ACQUIRER}__tid", "serial_number"))


DEVICES = Computed("devices", Device, _devices, _AT_SWITCH[:3])


class Holder(NamedTuple):
    tid: str
    mid: str


def _holders(_: Span) -> Iterable[tuple[str, str]]:
    return AcquirerTerminal.objects.values_list("tid", "acquirer_merchant__mid")


_HOLDERS = Computed("tids", Holder, _holders, _AT_SWITCH[2:])


def merchant_areas(sql: Builder, _: Span) -> str:
    """Of the merchants whose terminals all stand in one area."""
    return f"""
        SELECT mid, min(area) AS area FROM {sql.table(IDENTITIES)} JOIN {sql.table(TERMINALS)} USING (serial_number)
        GROUP BY mid HAVING min(area) = max(area)"""


def tid_areas(sql: Builder, _: Span) -> str:
    """Its terminal's, or its merchant's where the switch links it to no terminal."""
    return f"""
        SELECT tid, coalesce(own.area, shared.area) AS area
        FROM (SELECT tid, if(min(mid) = max(mid), min(mid), NULL) AS mid FROM {sql.table(_HOLDERS)} GROUP BY tid)
        LEFT JOIN {sql.table(DEVICES)} USING (tid) LEFT JOIN {sql.table(TERMINALS)} own USING (serial_number)
        LEFT JOIN {sql.table(merchant_areas)} shared USING (mid)"""


class Dark(NamedTuple):
    serial_number: str
    offline_since: datetime | None


def _dark(_: Span) -> Iterator[Dark]:
    offline = read(Terminal.objects.filter(is_offline()), ["serial_number"], ["heart"])
    hearts = {row["serial_number"]: row["heart"] for row in offline}
    since = {drop.serial_number: drop.at for drop in current_drops(hearts)}
    return (Dark(serial, since.get(serial)) for serial in hearts)


_DARK = Computed("offline_terminals", Dark, _dark)


def presence(sql: Builder, _: Span) -> str:
    return f"""
        SELECT serial_number, dark.serial_number IS NOT NULL AS offline, if(offline, 'offline', 'online') AS status,
            offline_since, coalesce(epoch({sql.bind(clock.now())} - offline_since) / 3600, 0) AS hours_offline
        FROM {sql.table(TERMINALS)} LEFT JOIN {sql.table(_DARK)} dark USING (serial_number)"""


class Heartbeat(NamedTuple):
    serial_number: str
    last_heartbeat: datetime | None


HEARTBEATS = Computed("heartbeats", Heartbeat, lambda _: Terminal.objects.values_list("serial_number", "heart"))


def _megabytes(written: str | None) -> float | None:
    return float(number[1]) if (number := _MEGABYTES.fullmatch(written or "")) else None


# By item, its column and what its text means. No text is kept, since a device may write anything there.
_GAUGES: dict[str, tuple[str, Callable[[Any], float | None]]] = {
    "battery_pct": ("battery", partial(readings.level, "battery_pct")),
    "signal_dbm": ("signal", partial(readings.level, "signal_dbm")),
    "free_storage_mb": ("free_storage", _megabytes),
    "clock_offset_s": ("clock_offset", readings.seconds_off),
}
_ITEMS = Copied(
    "readings",
    StatusItem,
    same("id", "serial_number", "item_key", "reported_at")
    | {column: Converted("item_value", meaning, float) for column, meaning in _GAUGES.values()},
    {},
    time="reported_at",
)


def reported(sql: Builder, span: Span) -> str:
    gauges = ", ".join(f"if(item_key = '{item}', {name}, NULL) AS {name}" for item, (name, _) in _GAUGES.items())
    return f"SELECT id, serial_number, item_key AS item, reported_at, {gauges} FROM {sql.table(_ITEMS, span)}"


def latest_readings(sql: Builder, _: Span) -> str:
    """Of each kind, the last that was a number."""
    latest = ", ".join(f"arg_max({name}, (reported_at, id)) AS {name}" for name, _ in _GAUGES.values())
    return f"""
        SELECT serial_number, max(reported_at) AS last_reading_at, {latest}
        FROM {sql.table(reported)} WHERE reported_at <= {sql.bind(clock.now())} GROUP BY serial_number"""
