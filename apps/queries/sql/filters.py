"""One filter as a condition."""

from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from typing import Any

from apps.core import clock, wording
from apps.queries.datasets import NUMERIC, Field, Type
from apps.queries.query import BadQuery, Filter, Op, Value
from apps.queries.sql.statement import Statement

COMPARISONS = {Op.OVER: ">", Op.AT_LEAST: ">=", Op.UNDER: "<", Op.AT_MOST: "<="}


def condition(statement: Statement, column: str, of: Field, wanted: Filter) -> str:
    if wanted.op in (Op.EMPTY, Op.NOT_EMPTY):
        return f"{column} IS {'' if wanted.op is Op.EMPTY else 'NOT '}NULL"
    if wanted.op in (Op.CONTAINS, Op.LACKS):
        found = f"contains(lower(CAST({column} AS TEXT)), {statement.bind(str(wanted.values[0]).lower())})"
        return f"({found}) IS {'' if wanted.op is Op.CONTAINS else 'NOT '}TRUE"
    if wanted.op not in (Op.IS, Op.IS_NOT) and of.type in (Type.TEXT, Type.FLAG):
        raise BadQuery(f"{of.name} has no order, so it cannot be {wanted.op.replace('_', ' ')} anything.")
    values = [statement.bind(typed(of, value)) for value in wanted.values]
    if wanted.op in COMPARISONS:
        return f"{column} {COMPARISONS[wanted.op]} {values[0]}"
    if wanted.op is Op.BETWEEN:
        return f"{column} BETWEEN {values[0]} AND {values[1]}"
    found = f"{f'lower({column})' if of.type is Type.TEXT and not _is_closed(of) else column} IN ({', '.join(values)})"
    return f"({found}) IS {'' if wanted.op is Op.IS else 'NOT '}TRUE"


def typed(of: Field, value: Value) -> Any:
    """A value that could match nothing is refused, since an empty answer would read as "there were none"."""
    text = str(value).strip()
    try:
        if of.type in NUMERIC and (number := Decimal(text)).is_finite() and abs(number) < 10**18:
            return round(number, 6)
        if of.type is Type.TIME:
            return clock.as_utc(datetime.fromisoformat(text))
        if of.type is Type.DAY:
            return date.fromisoformat(text)
    except (InvalidOperation, ValueError, OverflowError):
        pass
    if of.type is Type.FLAG and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if of.type is Type.TEXT and text.lower() not in ("", "null"):
        if not _is_closed(of):
            return text.lower()
        if ours := next((word for word in of.values if word.lower() == text.lower()), None):
            return ours
        raise BadQuery(f"{of.name} is never {text!r}. It is {wording.listed(of.values, 'or')}.")
    raise BadQuery(f"{text!r} is no value for {of.name}, which is of the type {of.type}.")


def _is_closed(of: Field) -> bool:
    return bool(of.values) and not of.is_open
