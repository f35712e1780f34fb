"""Makes a report's reads again, as they were made then, to see whether the estate still says the same."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Any, Literal

from pydantic import BaseModel

from apps.accounts.models import User
from apps.core import clock
from apps.estate.errors import SourceUnavailable
from apps.estate.facts.money.currency import settlement_currency
from apps.estate.visibility import View
from apps.investigations.evidence import unavailable_result
from apps.investigations.models import Investigation
from apps.investigations.report import LedgerEntry
from apps.policy.switches import is_local_only
from apps.tools import boundary, outside
from apps.tools.contract import all_tools

DIFFERENCES_SHOWN = 10
LONGEST_VALUE = 160


class Replayed(BaseModel):
    id: str
    tool: str
    outcome: Literal["same", "changed", "unreadable"]
    differences: list[str] = []


def replay(investigation: Investigation, user: User | None = None) -> list[Replayed]:
    """Under the report's own merchant scope and clock, whoever asks. The calls are recorded as `user`'s."""
    caller = boundary.Caller(f"replay:{investigation.ref}", user, View(investigation.mids), rate_limited=False)
    with clock.stopped_at(investigation.as_of):
        return [_replayed(entry, caller) for entry in investigation.report().evidence]


def _replayed(entry: LedgerEntry, caller: boundary.Caller) -> Replayed:
    try:
        result = _read_again(entry, caller)
    except (SourceUnavailable, boundary.BadArguments) as reason:
        if unavailable_result(SourceUnavailable(reason)) != entry.result:
            return Replayed(id=entry.id, tool=entry.tool, outcome="unreadable", differences=[str(reason)])
        result = entry.result
    if "unavailable" in entry.result and result != entry.result:
        differences = [f"It can be read now. Then: {entry.summary}"]
    else:
        differences = list(islice(_differences(entry.result, result, ""), DIFFERENCES_SHOWN + 1))
    if differences[DIFFERENCES_SHOWN:]:
        differences[DIFFERENCES_SHOWN] = "and more"
    return Replayed(id=entry.id, tool=entry.tool, outcome="changed" if differences else "same", differences=differences)


def _read_again(entry: LedgerEntry, caller: boundary.Caller) -> dict[str, Any]:
    tools = all_tools()
    if entry.tool.startswith(outside.PREFIX):
        if is_local_only():
            raise SourceUnavailable('Outside servers are not contacted under "local only".')
        tools = {tool.name: tool for tool in outside.outside_tools(caller.user)}
    if entry.tool not in tools:
        raise SourceUnavailable(f"There is no longer a tool called {entry.tool}.")
    answer = boundary.read(tools[entry.tool], entry.params, caller)
    if "unavailable" in entry.result:
        return answer.as_json
    return dict(_without_later_fields(answer.as_json, answer.result, entry.result))


def _without_later_fields(now: Any, typed: object, then: Any) -> Any:
    """A field that a tool has gained since the report is no change in the estate. A new key of a mapping is one."""
    if isinstance(typed, BaseModel) and isinstance(then, dict):
        kept = [name for name in now if name in then or name not in type(typed).model_fields]
        return {name: _without_later_fields(now[name], getattr(typed, name, None), then.get(name)) for name in kept}
    if isinstance(typed, list) and isinstance(then, list) and then:
        earlier = chain(then, repeat(then[-1]))
        return list(map(_without_later_fields, now, typed, earlier))
    return now


def _differences(then: Any, now: Any, path: str) -> Iterator[str]:
    if then == now or (isinstance(now, str) and now.replace(f"{settlement_currency()} ", "") == then):
        return  # a sentence that has gained its amounts' currency tells of no change in the estate
    if isinstance(then, dict) and isinstance(now, dict):
        for key in dict.fromkeys([*now, *then]):
            step = key if key.isidentifier() else _shown(key)
            if key in then and key in now:
                yield from _differences(then[key], now[key], f"{path}.{step}".lstrip("."))
            else:
                yield f"{path}.{step} is {'new' if key in now else 'gone'}".lstrip(".")
    elif isinstance(then, list) and isinstance(now, list):
        yield from _list_differences(then, now, path)
    else:
        yield f"{path} was {_shown(then)}, is {_shown(now)}"


def _list_differences(then: list[Any], now: list[Any], path: str) -> Iterator[str]:
    """One row more or fewer would shift all the others, so then only the rows that came or went are named."""
    if len(then) == len(now):
        for place, (old, new) in enumerate(zip(then, now, strict=True)):
            yield from _differences(old, new, f"{path}[{place}]")
        return
    old_rows, new_rows = (Counter(json.dumps(row, sort_keys=True) for row in rows) for rows in (then, now))
    for verb, rows in (("lost", old_rows - new_rows), ("gained", new_rows - old_rows)):
        yield from (f"{path} {verb} {_shown(json.loads(row))}" for row in rows.elements())


def _shown(value: Any) -> str:
    """As ASCII JSON, in which a device's text cannot steer a terminal."""
    text = json.dumps(value)
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}..."
