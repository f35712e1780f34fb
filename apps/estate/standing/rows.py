"""The few rows that the checks look at, as clean values. A table or column that is missing has none."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django.db.models import Q

from apps.estate import models as tables
from apps.estate.columns import columns_of, missing_fields
from apps.estate.dialect.memory import remembered
from apps.estate.dialect.samples import NEWEST_ROWS, sample_of
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.lookups import having

BUSY_TABLES = (
    tables.Terminal,
    tables.StatusLog,
    tables.CoreTransaction,
    tables.ApprovedPayment,
    tables.Push,
    tables.MisItem,
    tables.SwitchDumpRecord,
    tables.PayoutItem,
    tables.DeviceUpgrade,
    tables.StatusItem,
    tables.RiskHit,
    tables.AcquirerTerminal,
)
BUSY_IN_AN_ESTABLISHED_ESTATE = 6
UNREADABLE_VALUE = (ValueError, TypeError, AttributeError, ArithmeticError)  # as Django's converters raise them

# Each table's names for what it shares with the core, whose names these are.
_AT_SWITCH = {"rrn": "reference_no", "tid": "s_tid", "amount": "total_amount", "auth_number": "approval_code"}
BESIDE_THE_CORE: dict[Any, dict[str, str]] = {
    tables.ApprovedPayment: _AT_SWITCH,
    tables.QrPayment: {},
    tables.SwitchDumpRecord: {},
    tables.QrDumpRecord: {},
    tables.MisItem: {"amount": "gross_amount"},
    tables.Reversal: _AT_SWITCH,
}


@remembered
def is_established() -> bool:
    """Whether there is enough to tell the odd from the usual. On its first day an estate is all gaps."""
    busy = 0
    for model in BUSY_TABLES:
        with suppress(SourceUnavailable), explaining_failures():
            busy += len(ids_of(model)) > NEWEST_ROWS
        if busy == BUSY_IN_AN_ESTABLISHED_ESTATE:
            return True
    return False


def has(model: Any, *names: str) -> bool:
    return bool(columns_of(model)) and not missing_fields(model, names)


def ids_of(model: Any) -> list[Any]:
    return list(sample_of(model).get("id", ()))


def sampled(model: Any, *names: str, where: Q | None = None, most: int | None = None) -> list[tuple[Any, ...]]:
    """Without rows that lack one of the values. With `most`, an even share of the sample."""
    ids = ids_of(model)
    if not (ids and has(model, *names)):
        return []
    rows = model.unscoped.filter(where or Q(), id__among=ids[:: len(ids) // most + 1] if most else ids)
    return _filled(rows.values_list(*names))


def found(model: Any, key: str, keys: Iterable[Any], *names: str) -> list[tuple[Any, ...]]:
    """The key and the values of the rows with these keys."""
    return _filled(having(model.unscoped.values_list(key, *names), key, keys)) if has(model, key, *names) else []


def whole(model: Any, *names: str, most: int = NEWEST_ROWS, **where: Any) -> list[tuple[Any, ...]]:
    """The newest rows of a small table."""
    if not has(model, "id", *names, *(name.partition("__")[0] for name in where)):
        return []
    return _filled(model.unscoped.filter(**where).order_by("-id").values_list(*names)[:most])


def beside_the_core(model: Any, name: str, in_core: str) -> list[tuple[Any, Any]]:
    """For payments that both have, this table's value and the core's."""
    own, core = _same_payments(model)
    return [(own[key][name], row[in_core]) for key, row in core.items() if own[key].get(name) and row.get(in_core)]


@remembered
def _same_payments(model: Any) -> tuple[dict[Any, dict[str, Any]], dict[Any, dict[str, Any]]]:
    rrn, tid = (BESIDE_THE_CORE[model].get(name, name) for name in ("rrn", "tid"))
    core, ids = tables.CoreTransaction, ids_of(model)
    if not (ids and has(model, rrn, tid) and has(core, "rrn", "tid")):
        return {}, {}
    own = {(row[rrn], row[tid]): row for row in _described(model).filter(id__among=ids[:: len(ids) // 60 + 1])}
    there = {(row["rrn"], row["tid"]): row for row in having(_described(core), "rrn", [r for r, _ in own if r])}
    return own, {key: row for key, row in there.items() if key in own}


def _described(model: Any) -> Any:
    names = [field.attname for field in model._meta.concrete_fields if getattr(field, "is_sampled", False)]
    missing = missing_fields(model, names)
    return model.unscoped.values(*(name for name in names if name not in missing))


def _filled(rows: Iterable[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    return [row for row in rows if None not in row and "" not in row]
