"""Runs each check when a read first needs it, and keeps its verdict for a while."""

import logging
from collections.abc import Callable, Collection, Iterator
from typing import Any

from apps.estate import mapping
from apps.estate.columns import is_absent
from apps.estate.dialect.fields import Amount, Moment
from apps.estate.dialect.memory import remembered
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.names import models_by_own_name
from apps.estate.standing import clocks, filling, freshness, keys, units, words
from apps.estate.standing.faults import Check, Fault
from apps.estate.standing.rows import UNREADABLE_VALUE, is_established
from apps.estate.standing.watch import unchecked

log = logging.getLogger(__name__)


def faults() -> list[Fault]:
    """All that fail now, in every database that can be read."""
    found = [
        fault
        for model, *_ in models_by_own_name().values()
        for fault in faults_in(model, [field.attname for field in model._meta.concrete_fields])
    ]
    astray = {fault.table for fault in found if fault.check is Check.CLOCK}  # and so only seem to have stopped
    return [f for f in dict.fromkeys(found) if not (f.is_accepted or (f.since and f.table in astray))]


def stoppages() -> list[Fault]:
    """Of the tables that are written all day."""
    found = (
        _tried(freshness.stoppage, model, ()) for model in freshness.STREAMS if not _trusts(model, Check.FRESHNESS)
    )
    return list(dict.fromkeys(filter(None, found)))


def faults_in(model: Any, names: Collection[str]) -> Iterator[Fault]:
    """Lasting ones first: a table in another zone also looks as if it had stopped."""
    fields = [field for field in model._meta.concrete_fields if field.attname in names and not is_absent(field)]
    if unwritten := _verdict(filling.unwritten, model):
        yield unwritten
        return
    for field in fields:
        if fault := _verdict(filling.empty, field) or _verdict(_of_column, field):
            yield fault
    if any(isinstance(field, Moment) for field in fields) and (fault := _verdict(_of_times, model)):
        yield fault
    if not _trusts(model, Check.FRESHNESS) and (fault := _tried(freshness.stoppage, model, names)):
        yield fault


def emptiness(model: Any, name: str) -> Fault | None:
    field = next((field for field in model._meta.concrete_fields if field.attname == name), None)
    return _verdict(filling.empty, field) if field else None


def _of_column(field: Any) -> Fault | None:
    if fault := words.unknown_words(field):
        return fault
    fault = units.wrong_units(field) if isinstance(field, Amount) else keys.strange_keys(field)
    fault = fault or words.unwritten_words(field)
    return fault if fault and not _trusts(field.model, fault.check) and is_established() else None


def _of_times(model: Any) -> Fault | None:
    if fault := clocks.unreadable_times(model):
        return fault
    fault = None if _trusts(model, Check.CLOCK) else clocks.wrong_clock(model)
    return fault if fault and is_established() else None


def _trusts(model: Any, check: Check) -> bool:
    return bool((given := mapping.of(model)) and check in given.trust)


@remembered
def _verdict(check: Callable[[Any], Fault | None], subject: Any) -> Fault | None:
    return _tried(check, subject)


def _tried(check: Callable[..., Fault | None], *arguments: Any) -> Fault | None:
    """A check that cannot be made accuses nobody. If the table cannot be read, the read itself will say so."""
    try:
        with unchecked(), explaining_failures():
            return check(*arguments)
    except SourceUnavailable as failure:
        log.info("A check of %s could not be made. %s", arguments[0], failure)
    except UNREADABLE_VALUE:
        log.warning("A check of %s met a value that cannot be read.", arguments[0], exc_info=True)
    return None
