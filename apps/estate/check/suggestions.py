"""The mapping that the data suggests, as TOML. What could not be told is left as a comment, so the file is usable."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings

from apps.core import clock, wording
from apps.estate import mapping
from apps.estate.check.schema import Gap
from apps.estate.check.synonyms import meaning_of
from apps.estate.names import models_by_own_name
from apps.estate.standing import Check, Fault
from apps.estate.standing.words import shown

MOST_WORDS = 12
UNSURE = "# COULD NOT TELL:"
# A table that seems this far off may only be compared with one that is, or be written a little later.
NEAR_ENOUGH = 45


class Draft:
    """Begins as the mapping in force."""

    def __init__(self) -> None:
        self._settings: dict[str, dict[tuple[str, ...], Any]] = defaultdict(dict)
        self._remarks: dict[tuple[str, tuple[str, ...]], str] = {}
        self._open: dict[str, list[str]] = defaultdict(list)
        for table, settings_ in mapping.in_force().items():
            self._settings[table] = dict(_flattened(settings_))

    def set(self, table: str, key: tuple[str, ...], value: Any, remark: str) -> None:
        self._settings[table][key], self._remarks[table, key] = value, remark

    def extend(self, table: str, key: tuple[str, ...], value: str, remark: str) -> None:
        self.set(table, key, [*self._settings[table].get(key, []), value], remark)

    def leave_open(self, table: str, question: str) -> None:
        self._open[table].append(question)

    def lines(self) -> Iterator[str]:
        for table in sorted(self._settings.keys() | self._open.keys()):
            yield f"\n[{table}]"
            for key, value in self._settings[table].items():
                remark = self._remarks.get((table, key))
                yield f"{'.'.join(map(_key, key))} = {_value(value)}" + (f"  # {remark}" if remark else "")
            yield from (f"{UNSURE} {question}" for question in self._open[table])


def suggested_mapping(gaps: Iterable[Gap], faults: Sequence[Fault]) -> str:
    """Empty if there is nothing to add to the mapping in force."""
    draft = Draft()
    before = list(draft.lines())
    for gap in gaps:
        _name(draft, gap)
    zoned = {fault.table for fault in faults if _fits_the_business(fault)}
    for fault in faults:
        is_explained = fault.check is Check.CLOCK and fault.finding and fault.finding.beside in zoned
        if (suggest := SUGGESTERS.get(fault.check)) and (fault.table in zoned or not is_explained):
            suggest(draft, fault)
    return "" if (lines := list(draft.lines())) == before else "\n".join(lines).lstrip() + "\n"


def _name(draft: Draft, gap: Gap) -> None:
    key = ("columns", gap.column) if gap.column else ("table",)
    if gap.similar:
        draft.set(gap.table, key, gap.similar[0], "a guess, from its name or its columns")
    elif gap.kind != "index":
        others = f" It also has {wording.listed(gap.others[:MOST_WORDS])}." if gap.others else ""
        draft.leave_open(gap.table, f'what {gap.looked_for} is called here.{others} Set {".".join(key)} = "..."')


def _words(draft: Draft, fault: Fault) -> None:
    field = models_by_own_name()[fault.table][0]._meta.get_field(fault.column)
    ours: tuple[str, ...] = getattr(field, "words", ())
    unknown, unseen = fault.finding
    if not unknown:
        question = f"how {fault.column} says {wording.listed(unseen, 'or')}"
        draft.leave_open(fault.table, f'{question}. Map a word or name a view, or else set trust = ["words"]')
    for word in unknown[:MOST_WORDS]:
        if shown(word) == _value(word) and (meaning := meaning_of(word, ours, unseen)):
            draft.extend(fault.table, ("values", fault.column, meaning), word, "a guess, from what the word means")
        else:
            hint = f" No row says {wording.listed(unseen, 'or')}." if 0 < len(unseen) < len(ours) else ""
            question = f"whether {shown(word)} means {wording.listed(ours, 'or')}.{hint}"
            draft.leave_open(fault.table, f"{question} Set values.{fault.column}.WORD = [{shown(word)}]")


def _units(draft: Draft, fault: Fault) -> None:
    if fault.finding:
        why = "as the core's amounts show" if fault.finding == "compared" else "a guess: no amount has a fraction"
        draft.extend(fault.table, ("minor_units",), fault.column, why)
    else:
        draft.leave_open(
            fault.table, f"the units of {fault.column}. Check minor_units here and in the core, and CURRENCY"
        )


def _fits_the_business(fault: Fault) -> bool:
    if fault.check is not Check.CLOCK or not (fault.finding and fault.finding.minutes):
        return False
    east = (clock.local(clock.now()).utcoffset() or timedelta()) // timedelta(minutes=1)
    has_zone = bool((given := mapping.of(models_by_own_name()[fault.table][0])) and given.time_zone != "UTC")
    return bool(east and abs(fault.finding.minutes - east) <= NEAR_ENOUGH and not has_zone)


def _clock(draft: Draft, fault: Fault) -> None:
    if not fault.finding:
        return
    minutes, is_sure, beside = fault.finding
    if _fits_the_business(fault):
        doubt = "" if is_sure else "a guess: "
        draft.set(fault.table, ("time_zone",), settings.TIME_ZONE, f"{doubt}its times fit the business's zone")
        return
    offset = (
        f" They run about {wording.duration(timedelta(minutes=abs(minutes)))} {'ahead' if minutes > 0 else 'behind'}."
        if minutes
        else ""
    )
    which = f"whether this table or {beside} is not in UTC" if beside and not is_sure else "the zone of its times"
    draft.leave_open(fault.table, f'{which}.{offset} Set time_zone = "Area/City"')


def _keys(draft: Draft, fault: Fault) -> None:
    question = f"how {fault.column} relates to its neighbours' keys. Name another column, or a view that joins them"
    draft.leave_open(fault.table, question)


def _empty(draft: Draft, fault: Fault) -> None:
    what, unused = (fault.column, _value([fault.column])) if fault.column else ("this table", "true")
    draft.leave_open(fault.table, f"whether {what} is kept elsewhere. Name that, or else set unused = {unused}")


SUGGESTERS = {Check.WORDS: _words, Check.UNITS: _units, Check.CLOCK: _clock, Check.KEYS: _keys, Check.EMPTY: _empty}


def _flattened(settings_: dict[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in settings_.items():
        if isinstance(value, dict):
            yield from _flattened(value, (*path, key))
        else:
            yield (*path, key), value


def _key(part: str) -> str:
    return part if re.fullmatch(r"[A-Za-z0-9_-]+", part) else _value(part)


def _value(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
