"""Reconciliation exceptions that come in a cluster, or are falling due unresolved."""

from collections import defaultdict
from datetime import date, timedelta
from decimal import Decimal

from apps.core import clock
from apps.estate.facts.money.currency import settlement_currency
from apps.estate.facts.settlement.days import OneDay
from apps.estate.facts.settlement.exceptions import (
    CLUSTERS_FORM_WITHIN,
    FALLING_DUE_WITHIN,
    SMALLEST_CLUSTER,
    get_exception_volume,
    money_falling_due,
    open_groups,
)
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep


def _look(look: Look) -> None:
    ageing, crowded = defaultdict(list), defaultdict(set)
    for group in open_groups():
        if group.falling_due and group.first_due_at:
            ageing[group.settlement_date].append((group.falling_due, group.first_due_at))
        if group.unresolved >= SMALLEST_CLUSTER:
            crowded[group.settlement_date].add(group.exception_type)
    at_stake = money_falling_due() if ageing else {}
    for day, groups in ageing.items():
        count, first_due_at = sum(soon for soon, _ in groups), min(due_at for _, due_at in groups)
        key, data = Key(Kind.EXCEPTIONS_AGEING, day.isoformat()), {"count": count, "first_due_at": first_due_at}
        amount, merchants = at_stake.get(day, (Decimal(), 0))
        is_overdue, stage = look.has_passed(first_due_at), ""
        if amount:  # money is told again when it falls overdue, and when some of it is cleared
            data |= {"amount": str(amount), "currency": settlement_currency() or "", "merchants": merchants}
            stage = f"{amount} {'overdue' if is_overdue else 'due'}"
        since = first_due_at - FALLING_DUE_WITHIN
        look.find(Condition(key, SubjectType.SETTLEMENT_DAY, since, data | {"is_overdue": is_overdue}, stage=stage))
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


EXCEPTIONS = Sweep("exceptions", timedelta(minutes=2), lambda now: open_groups(), _look)
