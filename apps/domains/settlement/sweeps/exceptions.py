"""Reconciliation exceptions that come in a cluster, or are falling due unresolved."""

from collections import defaultdict
from datetime import date, datetime, timedelta

from apps.core import clock
from apps.estate.facts.settlement.days import OneDay
from apps.estate.facts.settlement.exceptions import (
    CLUSTERS_FORM_WITHIN,
    FALLING_DUE_WITHIN,
    SMALLEST_CLUSTER,
    OpenGroup,
    get_exception_volume,
    open_groups,
)
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep

LOOKBACK = timedelta(days=14)  # an older day is followed only if it stands already


def _unresolved(now: datetime, standing: frozenset[date] = frozenset()) -> list[OpenGroup]:
    return open_groups(clock.local(now).date() - LOOKBACK, standing)


def _look(look: Look) -> None:
    standing = frozenset(date.fromisoformat(key.subject_ref) for key in look.standing)
    ageing, crowded = defaultdict(list), defaultdict(set)
    for group in _unresolved(look.now, standing):
        if group.falling_due and group.first_due_at:
            ageing[group.settlement_date].append((group.falling_due, group.first_due_at))
        if group.unresolved >= SMALLEST_CLUSTER:
            crowded[group.settlement_date].add(group.exception_type)
    for day, groups in ageing.items():
        count, first_due_at = sum(soon for soon, _ in groups), min(due_at for _, due_at in groups)
        key, data = Key(Kind.EXCEPTIONS_AGEING, day.isoformat()), {"count": count, "first_due_at": first_due_at}
        look.find(Condition(key, SubjectType.SETTLEMENT_DAY, first_due_at - FALLING_DUE_WITHIN, data))
    for day, types in crowded.items():
        keys = {Key(Kind.EXCEPTION_CLUSTER, day.isoformat(), exception_type) for exception_type in types}
        look.keep(keys)
        if clock.local(look.now).date() - day <= CLUSTERS_FORM_WITHIN:
            _find_cluster(look, day, types)


def _find_cluster(look: Look, day: date, types: set[str]) -> None:
    volume = get_exception_volume(OneDay(settlement_date=day))
    if volume.is_spike and volume.commonest_type and volume.commonest_type in types:
        key = Key(Kind.EXCEPTION_CLUSTER, day.isoformat(), volume.commonest_type)
        data = {"count": volume.of_commonest_type, "usual": volume.usual}
        doublings = str(volume.of_commonest_type.bit_length())
        look.find(Condition(key, SubjectType.SETTLEMENT_DAY, volume.first_raised_at or look.now, data, stage=doublings))


EXCEPTIONS = Sweep("exceptions", timedelta(minutes=2), _unresolved, _look)
