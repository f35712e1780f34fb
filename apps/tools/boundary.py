"""The one way to the estate's data: validate, scope, limit, run, cap, redact, record."""

import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Generic

from django.utils import timezone
from pydantic import ValidationError

from apps.accounts.models import User
from apps.core import clock
from apps.core.redaction import redact, redact_text
from apps.estate import standing
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.reading import Call, during
from apps.estate.facts.shapes import ROW_CAP
from apps.estate.identity import known_identifiers
from apps.estate.visibility import WHOLE_ESTATE, View, limited_to
from apps.tools.contract import A, R, ReadTool
from apps.tools.models import ToolCall

FLEET_SCANS_PER_MINUTE = 120

# Fields that hold one identifier from the estate's own column for it. One in ten passes for a card number.
IDENTIFIER_FIELDS = frozenset({"serial_number", "serial_numbers", "mid", "mids", "merchant_mid", "rrn", "tid"})


class BadArguments(Exception):
    pass


class TooManyScans(SourceUnavailable):
    def __init__(self) -> None:
        super().__init__(
            f"Your account has made {FLEET_SCANS_PER_MINUTE} fleet-wide reads in a minute. Try again soon."
        )


@dataclass(frozen=True)
class Caller:
    via: str  # for the record: a report's ref, "mcp:tms", "trace"
    user: User | None = None
    view: View = WHOLE_ESTATE
    rate_limited: bool = True

    @classmethod
    def of(cls, user: User | None, via: str, *, rate_limited: bool = True) -> "Caller":
        return cls(via, user, View(user.mids if user else None), rate_limited)


@dataclass(frozen=True)
class ToolAnswer(Generic[R]):
    params: dict[str, Any]
    result: R
    as_json: dict[str, Any]


def read(
    tool: ReadTool[A, R],
    given: Mapping[str, Any],
    caller: Caller,
    row_cap: int | None = ROW_CAP,
    shared: dict[Hashable, Any] | None = None,
) -> ToolAnswer[R]:
    """Raises BadArguments or SourceUnavailable, whose messages are fit to show. Only downloads lift the row cap.

    Reads that are given the same `shared` do their common work once.
    """
    record = ToolCall(user=caller.user, via=caller.via, tool=tool.name, params={}, scans_fleet=tool.scans_fleet)
    started = time.perf_counter()
    try:
        with limited_to(caller.view):
            record.params = checked_params(tool, given)
            if tool.scans_fleet and _has_scanned_too_often(caller):
                record.scans_fleet = False  # a refusal must not prolong itself
                raise TooManyScans
            reading = _run(tool, record.params, Call(row_cap, {} if shared is None else shared))
        record.row_count = reading.result.row_count()
        return reading
    except (BadArguments, SourceUnavailable) as error:
        record.error = redact_text(str(error))
        raise
    except Exception as error:
        record.error = f"The tool failed with {type(error).__name__}."
        raise
    finally:
        record.duration_ms = round(1000 * (time.perf_counter() - started))
        record.save()


def checked_params(tool: ReadTool[A, R], given: Mapping[str, Any]) -> dict[str, Any]:
    """In canonical form, and redacted, so that a tool cannot echo a card number that was given as a key."""
    params = _validated(tool, tool.arguments.as_meant(given)).model_dump(mode="json", exclude_defaults=True)
    return dict(redact(params, known_identifiers))


def _validated(tool: ReadTool[A, R], given: Mapping[str, Any]) -> A:
    try:
        return tool.arguments.model_validate(given)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc']))[:60]}: {problem['msg'].removeprefix('Value error, ')}".lstrip(": ")
            for problem in error.errors()[:5]
        ]
        raise BadArguments(redact_text(f"{tool.name} cannot take these arguments: {'; '.join(problems)}.")) from None


def _has_scanned_too_often(caller: Caller) -> bool:
    if not (caller.user and caller.rate_limited):
        return False
    recent = ToolCall.objects.filter(user=caller.user, at__gte=timezone.now() - timedelta(minutes=1), scans_fleet=True)
    return recent.count() >= FLEET_SCANS_PER_MINUTE


def _run(tool: ReadTool[A, R], params: dict[str, Any], call: Call) -> ToolAnswer[R]:
    arguments = _validated(tool, params)
    try:
        result = _as_far_as_known(tool, arguments, call)
        data = redact(_capped(result, call), known_identifiers, IDENTIFIER_FIELDS)
        return ToolAnswer(params, tool.result.model_validate(data), data)
    except ValidationError as error:  # the estate's data has another shape, or a number had to be masked
        problem = error.errors()[0]
        where = ".".join(map(str, (error.title, *problem["loc"])))
        raise SourceUnavailable(redact_text(f"{tool.name} cannot read a row ({where}: {problem['msg']}).")) from error


def _as_far_as_known(tool: ReadTool[A, R], arguments: A, call: Call) -> R:
    """A source that has stopped can still tell of the time before. The result then says when that ends."""
    asked_at = clock.now()

    def query() -> R:
        shared = call.shared if clock.now() >= asked_at else call.shared.setdefault(clock.now(), {})
        with during(attempt := Call(call.row_cap, shared)), explaining_failures():
            result = tool.query(arguments)
        call.notes = attempt.notes
        return result

    start = getattr(arguments, "start", None)
    result, stoppages = standing.as_far_as_known(query, start if isinstance(start, datetime) else None)
    for fault in stoppages:
        standing.meet(fault)
        call.notes.insert(0, fault.text)
    return result


def _capped(result: R, call: Call) -> R:
    cap = call.row_cap
    cut = {name: rows[:cap] for name, rows in result if cap and isinstance(rows, list) and len(rows) > cap}
    return result.model_copy(update=cut | {"capped": result.capped or bool(cut), "notes": result.notes + call.notes})
