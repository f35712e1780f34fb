"""A figure in a model's sentence is a reference to the evidence, as in {E2.dropped}. Code prints it, with its label."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from apps.core import clock, wording
from apps.estate.facts.cohorts import ATTRIBUTES
from apps.investigations.consultation.exhibits import columns_of, readable
from apps.investigations.report import LedgerEntry
from apps.queries.datasets import CURRENCY, Type

REFERENCE = re.compile(r"\{([^{}]*)\}")
PATH = r"E\d{1,4}(?:\.\w{1,64})+"
SUM = re.compile(rf"{PATH}(?:[+-]{PATH}){{0,5}}", re.ASCII)
DECIMAL = re.compile(r"-?\d{1,18}\.\d{2,3}")  # money is text in a result, so that it stays exact
LONGEST_QUOTE = 120

# The fields that say whose a figure is.
NAMING = (
    *("merchant", "name", "mid", "merchant_mid", "serial_number", "tid", "rrn", "ref", *ATTRIBUTES, "value"),
    *("template", "template_id", "package", "package_id", "rule", "rule_id", "outcome", "outcomes", "response_code"),
    *("status", "channel", "config_type", "queue", "item_key", "settlement_date", "first_date", "last_date"),
)
# A sentence may call a figure by one of these only if the figure's own name has a word of the same line.
KINDS_OF_MONEY = (
    {"owe", "owes", "owed", "owing", "unpaid", "overdue", "outstanding"},
    {"paid", "payout", "payouts"},
    {"sale", "sales", "takings", "turnover", "revenue", "sold"},
    {"fee", "fees", "mdr", "commission"},
    {"refund", "refunds", "refunded"},
)


class Unfounded(Exception):
    """Its message tells the model what to mend, and quotes the model, so it is not for a report."""


@dataclass(frozen=True)
class Figure:
    value: Any  # a Decimal, if it is a quantity
    unit: str  # "%", a currency, MONEY if that is not known, or nothing
    label: str  # the field, and whose it is
    source: str  # what was read
    names: frozenset[str]  # the words of the field's and the source's own names, none of them the model's


MONEY = "money"
Finder = Callable[[str], LedgerEntry]


def cited_in(text: str) -> list[str]:
    return [found for reference in REFERENCE.findall(text) for found in re.findall(r"\bE\d+(?=[.\[])", reference)]


def printed(text: str, entry_of: Finder) -> str:
    """Raises Unfounded."""
    pieces, last_source = REFERENCE.split(text), ""
    for place in range(1, len(pieces), 2):
        terms = list(_terms(pieces[place], entry_of))
        _require_its_own_name(pieces[place - 1], pieces[place + 1], pieces[place], [figure for _, figure in terms])
        labels: list[str] = []
        for sign, figure in terms:
            source = "" if figure.source == last_source else f", in {figure.source}"
            labels.append(f"{('plus ' if sign > 0 else 'less ') if labels else ''}{figure.label}{source}")
            last_source = figure.source
        pieces[place] = f"{_shown(*_total(terms, pieces[place]))} [{'; '.join(labels)}]"
    return "".join(pieces)


def _terms(reference: str, entry_of: Finder) -> Iterator[tuple[int, Figure]]:
    compact = re.sub(r"\[(\d+)\]", r".\1", reference.replace(" ", ""))
    if not SUM.fullmatch(compact):
        raise Unfounded(f"{{{reference[:80]}}} is not a field such as {{E1.name}}, nor a sum or difference of fields")
    for sign, path in re.findall(rf"([+-]?)({PATH})", compact):
        evidence_id, *steps = path.split(".")
        yield -1 if sign == "-" else 1, _figure(entry_of(evidence_id), steps[steps[0] == "result" :], path)


def _total(terms: list[tuple[int, Figure]], reference: str) -> tuple[Any, str]:
    first = terms[0][1]
    if len(terms) == 1:
        return first.value, first.unit
    if not all(isinstance(figure.value, Decimal) and figure.unit == first.unit for _, figure in terms):
        raise Unfounded(f"{{{reference[:80]}}} adds things that are not quantities of one unit and currency")
    return sum(sign * figure.value for sign, figure in terms), first.unit


def _figure(entry: LedgerEntry, steps: list[str], path: str) -> Figure:
    value: Any = readable(entry)
    holders = []
    for step in steps:
        if isinstance(value, dict) and step in value:
            holders.append(value)
            value = value[step]
        elif isinstance(value, list) and step.isdigit() and int(step) < len(value):
            value = value[int(step)]
        else:
            raise Unfounded(f"there is no {path}")
    if not holders or value is None or isinstance(value, dict | list):
        raise Unfounded(f"{path} holds no single value")
    if len(steps) == 1 and entry.params.get(steps[0]) == value and steps[0] not in ("start", "end"):
        raise Unfounded(f"{path} only repeats an argument")
    fields = [step for step in steps if not step.isdigit()]
    columns = columns_of(entry)
    column = columns.get(fields[-1], {})
    label = column.get("label", "").lower() or " ".join(fields).replace("_", " ")
    keys = [name for name, each in columns.items() if not each["is_measure"] and name != CURRENCY]
    if not any(each["is_measure"] for each in columns.values()):
        keys = [name for name in NAMING if name in holders[-1]][:3]
    whose = _named(holders[-1], keys, but=fields[-1])
    value, unit = _quantity(value, fields[-1], column, holders)
    names = f"{label} {fields[-1]} {entry.params['dataset'] if columns else entry.tool}"
    return Figure(value, unit, f"{label} of {whose}" if whose else label, _source(entry), frozenset(_words(names)))


def _quantity(value: Any, field: str, column: Mapping[str, Any], holders: list[dict[str, Any]]) -> tuple[Any, str]:
    if isinstance(value, bool) or field in NAMING or field.rpartition("_")[2] in ("id", "version", "band"):
        return value, ""
    if isinstance(value, int | float):
        return Decimal(str(value)), "%" if column.get("type") == Type.RATE else column.get("unit", "")
    if column.get("type", Type.MONEY) == Type.MONEY and DECIMAL.fullmatch(value):
        return Decimal(value), next((each[CURRENCY] for each in reversed(holders) if each.get(CURRENCY)), MONEY)
    return value, ""


def _named(holder: Mapping[str, Any], names: list[str], but: str = "") -> str:
    given = ((name, holder[name]) for name in names if name != but and isinstance(holder.get(name), str | int))
    return ", ".join(f"{name.replace('_', ' ')} {str(value)[:LONGEST_QUOTE]}" for name, value in given)


def _source(entry: LedgerEntry) -> str:
    if columns_of(entry):
        return f"the query “{str(entry.result.get('reading', '')).rstrip('.')}”"
    source = entry.tool.removeprefix("get_").replace("_", " ")
    if whose := _named(entry.params, list(NAMING)):
        source += f" for {whose}"
    with suppress(KeyError, TypeError, ValueError):
        source += f" {wording.period(*(datetime.fromisoformat(entry.params[edge]) for edge in ('start', 'end')))}"
    return source


def _shown(value: Any, unit: str) -> str:
    if isinstance(value, Decimal):
        return f"{value:,f}{'' if unit == MONEY else unit if unit == '%' else f' {unit}'}".rstrip()
    if not isinstance(value, str):
        return {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value)
    if re.match(r"\d{4}-\d\d-\d\d", value):
        with suppress(ValueError, OverflowError):
            is_a_day = len(value) == len("2000-01-01")
            at = date.fromisoformat(value) if is_a_day else clock.as_utc(datetime.fromisoformat(value))
            return wording.moment(at) if isinstance(at, datetime) else wording.day(at)
    return f"“{value[:LONGEST_QUOTE]}{'…' * (len(value) > LONGEST_QUOTE)}”"


def _require_its_own_name(before: str, after: str, reference: str, figures: list[Figure]) -> None:
    """So that a risk hit's amount cannot be given as money owed. The word that stands nearest is what it is called."""
    leading, trailing = re.split(r"[.;!?]", before)[-1], re.split(r"[.,;:!?]| and | but ", after)[0]
    nearest_first = [*reversed(_words(leading)), *_words(trailing)]
    called = ((word, kind) for word in nearest_first for kind in KINDS_OF_MONEY if word in kind)
    word, kind = next(called, ("", set[str]()))
    for figure in figures:
        if word and isinstance(figure.value, Decimal) and not kind & figure.names:
            raise Unfounded(f'{{{reference[:80]}}} is {figure.label}, in {figure.source}, and is not called "{word}"')


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z]+", text.lower())
