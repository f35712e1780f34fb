"""Reads the body that Alertmanager and Grafana post. An odd alert is set aside, and the rest are kept."""

import hashlib
import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from apps.core import clock

LARGEST_BODY = 16 * 2**20
MOST_ALERTS = 20_000
MOST_VALUES = 1_000_000  # bounds the parser's memory, which a body of empty lists would multiply
MOST_LABELS = 128  # and as many annotations
LONGEST_TEXT = 16_384
TOO_LONG = "[too long to keep]"  # cutting it could leave part of a card number, which redaction would not know

FNV_OFFSET, FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3
SEVERITY_LABELS = ("severity", "Severity", "priority", "level")
GRAFANAS_TEST = {"alertname": "TestAlert", "instance": "Grafana"}.items()
RESOLVED = {"firing": False, "resolved": True}


class BadBody(Exception):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class TooLarge(BadBody):
    def __init__(self, limit: str) -> None:
        super().__init__("oversized", f"A post may hold {limit} at most. Set max_alerts on the receiver.")


@dataclass(frozen=True)
class Alert:
    fingerprint: str
    episode: str  # empty if the sender gave no start
    resolved: bool
    starts_at: datetime | None
    ends_at: datetime | None
    labels: dict[str, str]
    annotations: dict[str, str]


@dataclass
class Batch:
    alerts: list[Alert] = field(default_factory=list)
    set_aside: Counter[str] = field(default_factory=Counter)
    truncated: int = 0  # left out by the sender


def read_batch(body: bytes) -> Batch:
    """Raises BadBody."""
    envelope, batch = _envelope(body), Batch()
    if len(cut := _text(envelope.get("truncatedAlerts"))) < 10 and cut.isdecimal():
        batch.truncated = int(cut)
    of_group = _pairs(envelope.get("groupLabels")) | _pairs(envelope.get("commonLabels"))
    shared = {name: of_group[name] for name in ("alertname", *SEVERITY_LABELS) if name in of_group}
    for given in envelope["alerts"]:
        try:
            batch.alerts.append(_alert(given, _text(envelope.get("status")).lower(), shared))
        except BadBody as odd:
            batch.set_aside[odd.reason] += 1
    return batch


def fingerprint_of(labels: dict[str, str]) -> str:
    """As Alertmanager computes it (FNV-1a), so that an alert is the same with its fingerprint or without."""
    state = FNV_OFFSET
    for byte in b"".join(text.encode() + b"\xff" for pair in sorted(labels.items()) for text in pair):
        state = (state ^ byte) * FNV_PRIME & 0xFFFFFFFFFFFFFFFF
    return f"{state:016x}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _envelope(body: bytes) -> dict[str, Any]:
    if len(body) > LARGEST_BODY:
        raise TooLarge(f"{LARGEST_BODY // 2**20} MiB")
    if sum(map(body.count, (b",", b"[", b"{"))) > MOST_VALUES:
        raise TooLarge(f"{MOST_VALUES:,} commas and opening brackets")
    try:
        # Numbers stay text, as labels are, so that none is too long or too large to read.
        envelope = json.loads(body.decode("utf-8-sig", "replace"), parse_int=str, parse_float=str, parse_constant=str)
    except RecursionError:
        raise BadBody("too_deep", "The body is nested too deeply.") from None
    except json.JSONDecodeError as error:
        raise BadBody("malformed", f"The body is not JSON (line {error.lineno}, column {error.colno}).") from None
    if not (isinstance(envelope, dict) and isinstance(envelope.get("alerts"), list)):
        raise BadBody("malformed", 'The body must be an object with a list of "alerts".')
    if len(envelope["alerts"]) > MOST_ALERTS:
        raise TooLarge(f"{MOST_ALERTS:,} alerts")
    return envelope


def _alert(given: object, group_status: str, shared: dict[str, str]) -> Alert:
    if not isinstance(given, dict):
        raise BadBody("malformed_alert", "An alert is an object.")
    labels, fingerprint = _pairs(given.get("labels")), _text(given.get("fingerprint"))
    if not (labels or fingerprint):
        raise BadBody("no_labels", "An alert needs labels or a fingerprint.")
    labels |= {name: value for name, value in shared.items() if name not in labels}
    start = _text(given.get("startsAt"))
    starts_at, ends_at = _moment(start), _moment(_text(given.get("endsAt")))
    status = _text(given.get("status")).lower() or group_status
    if status and status not in RESOLVED:
        raise BadBody("unknown_status", "An alert is firing or resolved.")
    if labels.items() >= GRAFANAS_TEST:  # its button never sends a resolution
        status, ends_at = "resolved", starts_at
    is_undated = not start or start.startswith("0001-")
    return Alert(
        fingerprint=fingerprint or fingerprint_of(labels),
        episode=starts_at.isoformat() if starts_at else "" if is_undated else digest(start),
        resolved=RESOLVED[status] if status else bool(ends_at and ends_at <= clock.now()),
        starts_at=starts_at,
        ends_at=ends_at,
        labels=labels,
        annotations=_pairs(given.get("annotations")),
    )


def _pairs(given: object) -> dict[str, str]:
    if not isinstance(given, dict):
        return {}
    names = sorted(given, key=lambda name: (name not in ("alertname", "severity"), name))[:MOST_LABELS]
    return {_text(name): text for name in names if (text := _text(given[name]))}


def _text(given: object) -> str:
    if not isinstance(given, str):
        return json.dumps(given) if isinstance(given, bool) else ""
    if len(given) > LONGEST_TEXT:
        return TOO_LONG
    return given if given.isascii() else given.encode(errors="replace").decode()  # no database takes a lone surrogate


def _moment(text: str) -> datetime | None:
    """None also for the year 1, by which Go says "no time"."""
    with suppress(ValueError):
        if 1970 < (moment := datetime.fromisoformat(text)).year < 9999:
            return clock.as_utc(moment)
    return None
