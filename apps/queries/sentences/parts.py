"""The parts of a query in words: values, filters, windows, and the rows that they leave."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from apps.core import wording
from apps.queries.datasets import ADJECTIVE, KEYS, MERCHANTS, Dataset, Field, Type, dataset_named
from apps.queries.query import Filter, Op, Period, Query, Related
from apps.queries.sql.columns import WEEKDAYS
from apps.queries.sql.filters import typed

MOST_VALUES_TOLD = 5
NONE = "none"
OPS = {op: op.replace("_", " ") for op in Op} | {Op.CONTAINS: "containing", Op.LACKS: "not containing"}
OPS_OF_TIME = OPS | {Op.OVER: "after", Op.AT_LEAST: "from", Op.UNDER: "before", Op.AT_MOST: "up to"}

Names = Mapping[str, str]  # merchants' names, by MID


def value_told(value: Any, kind: Type, unit: str = "", currency: str | None = None) -> str:
    """Of a cell, or of a filter's value."""
    if value is None:
        return NONE
    match kind:
        case Type.TIME:
            return wording.moment(datetime.fromisoformat(str(value)))
        case Type.DAY:
            return wording.day(date.fromisoformat(str(value)))
        case Type.FLAG:
            return "yes" if value else "no"
        case Type.MONEY:
            return f"{currency or ''} {Decimal(value):,}".strip()
        case Type.RATE:
            return f"{value:.2f}%" if 0 < abs(value) < 1 or 99 < value < 100 else f"{value:.1f}%"
        case Type.WHOLE | Type.NUMBER:
            number = f"{value:,.2f}".rstrip("0").rstrip(".")
            return f"{number}{unit}" if unit == "%" else f"{number} {unit}".strip()
    return wording.printable(str(value))


def period_told(window: Period) -> str:
    if window.start and window.end:
        parts = [wording.period(window.start, window.end)]
    elif window.start:
        parts = [f"since {_edge(window.start)}"]
    else:
        parts = [f"before {_edge(window.end)}" if window.end else "at any time"]
    if window.weekdays:
        parts.append(f"on {wording.listed(f'{WEEKDAYS[day - 1]}s' for day in sorted(set(window.weekdays)))}")
    if window.from_time or window.to_time:
        first, last = (f"{at:%H:%M}" if at else "midnight" for at in (window.from_time, window.to_time))
        parts.append(f"between {first} and {last}")
    return ", ".join(parts)


def _edge(moment: datetime) -> str:
    return wording.moment(moment).removesuffix(" 00:00")


def window_told(dataset: Dataset, window: Period | None) -> str:
    """It names its time unless that is when the row happened."""
    if not window:
        return ""
    by = dataset.field_named(window.field or dataset.time)
    is_plain = by.name == dataset.time and by.type is Type.TIME
    return period_told(window) if is_plain else f"with {by.said} {period_told(window)}"


def filter_told(dataset: Dataset, wanted: Filter, names: Names | None = None) -> str:
    """As it follows a noun: "in Area 3", "with amount over 800"."""
    field, op = dataset.field_named(wanted.field), wanted.op
    if op in (Op.EMPTY, Op.NOT_EMPTY):
        return f"with no {field.said}" if op is Op.EMPTY else f"with any {field.said}"
    if op in (Op.CONTAINS, Op.LACKS):
        return f"with {field.said} {OPS[op]} “{wording.printable(str(wanted.values[0]))}”"
    if field.type is Type.FLAG:
        held = {typed(field, value) == (op is Op.IS) for value in wanted.values}
        return f"{field.said} or not" if len(held) > 1 else f"{'' if True in held else 'not '}{field.said}"
    values = _values(field, wanted, names or {})
    if op not in (Op.IS, Op.IS_NOT):
        sign = (OPS_OF_TIME if field.type in (Type.TIME, Type.DAY) else OPS)[op]
        return f"with {field.said} {sign} {' and '.join(values)}"
    if len(values) > MOST_VALUES_TOLD:
        values = [*values[: MOST_VALUES_TOLD - 1], f"{len(values) - MOST_VALUES_TOLD + 1:,} others"]
    if field.told:
        return f"{'not ' * (op is Op.IS_NOT)}{field.told.format(wording.listed(values, 'or'))}"
    return f"with {field.said} {'other than ' * (op is Op.IS_NOT)}{wording.listed(values, 'or')}"


def _values(field: Field, wanted: Filter, names: Names) -> list[str]:
    if field.name == KEYS[MERCHANTS]:
        return [merchant_told(str(mid), names.get(str(mid))) for mid in wanted.values]
    if field.type is Type.TEXT:
        return [word_told(field, typed(field, value) if field.values else value) for value in wanted.values]
    if field.type is Type.MONEY or field.is_key:
        return [format(typed(field, value).normalize(), "f" if field.is_key else ",f") for value in wanted.values]
    return [value_told(typed(field, value), field.type, field.unit) for value in wanted.values]


def word_told(field: Field, value: Any) -> str:
    text = wording.printable(str(value))
    return {"qr": "QR"}.get(text, text.replace("_", " ")) if field.values else text


def merchant_told(mid: str, name: str | None) -> str:
    return f"{wording.printable(name)} (MID {mid})" if name else f"MID {mid}"


def rows_told(query: Query, names: Names | None = None, *, plural: bool = True, with_window: bool = True) -> str:
    """As in "declined card payments in Area 3 on 14 Dec 2026"."""
    dataset = dataset_named(query.dataset)
    either = [filters_told(dataset, each, names) for each in query.any_of]
    after = [f"either {' or '.join(either)}"] if len(either) > 1 else either
    after += [related_told(each, names) for each in query.related]
    window = window_told(dataset, query.window) if with_window else ""
    if window and after and after[-1].endswith(window):
        after[-1], window = f"{after[-1].removesuffix(window).rstrip()},", f"both {window}"
    return _phrase(dataset, query.filters, names, after, window, plural=plural)


def filters_told(dataset: Dataset, filters: Sequence[Filter], names: Names | None = None) -> str:
    return " and ".join(filter_told(dataset, each, names) for each in filters) or "any"


def related_told(related: Related, names: Names | None = None) -> str:
    dataset = dataset_named(related.dataset)
    rows = _phrase(dataset, related.filters, names, [], window_told(dataset, related.window))
    return f"with {'' if related.has else 'no '}{rows}"


def _phrase(
    dataset: Dataset, filters: Sequence[Filter], names: Names | None, more: list[str], window: str, plural: bool = True
) -> str:
    before, after = [], []
    for each in filters:
        field, told = dataset.field_named(each.field), filter_told(dataset, each, names)
        is_bare = field.told == ADJECTIVE or field.type is Type.FLAG
        if field.told == ADJECTIVE and field.name in dataset.own and not told.startswith(("not ", "with ")):
            before.append((dataset.fields.index(field), told))
        elif is_bare and not told.startswith("with "):
            is_own = field.name in dataset.own
            whose = f"whose {dataset.reach[field.name][0].noun[0]} is"
            after.append(f"{('that are' if plural else 'that is') if is_own else whose} {told}")
        else:
            after.append(told)
    adjectives = [told for _, told in sorted(before)]
    return " ".join(filter(None, [*adjectives, dataset.noun[plural], wording.listed([*after, *more]), window]))
