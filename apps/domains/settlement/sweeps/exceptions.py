"""Reconciliation exceptions that come in a cluster, or are falling due unresolved."""

from collections import defaultdict
from datetime import date, datetime, timedelta
from typing import Any

from django.db.models import Count, Min, Q

from apps.core import clock
from apps.estate.facts.settlement.days import OneDay
from apps.estate.facts.settlement.exceptions import UNRESOLVED, get_exception_volume
from apps.estate.models import ReconException
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep

LOOKBACK = timedelta(days=14)  # an older day is followed only if it stands already
CLUSTERS_FORM_WITHIN = timedelta(days=3)
SMALLEST_CLUSTER = 5
NOTICE = timedelta(hours=12)


def _unresolved(now: datetime, standing: frozenset[date] = frozenset()) -> list[tuple[Any, ...]]:
    """By day and type: how many, how many of them fall due soon, and the first deadline."""
    days = Q(settlement_date__gte=clock.local(now).date() - LOOKBACK) | Q(settlement_date__in=standing)
    rows = ReconException.objects.filter(days, UNRESOLVED, inserted_at__lte=now)
    soon = Count("id", filter=Q(sla_due_at__lt=now + NOTICE))
    groups = rows.values_list("settlement_date", "exception_type")
    return sorted(groups.annotate(rows=Count("id"), soon=soon, first=Min("sla_due_at")))


def _look(look: Look) -> None:
    standing = frozenset(date.fromisoformat(key.subject_ref) for key in look.standing)
    ageing, crowded = defaultdict(list), defaultdict(set)
    for day, exception_type, unresolved, soon, first_due_at in _unresolved(look.now, standing):
        if soon:
            ageing[day].append((soon, first_due_at))
        if unresolved >= SMALLEST_CLUSTER:
            crowded[day].add(exception_type)
    for day, groups in ageing.items():
        count, first_due_at = sum(soon for soon, _ in groups), min(due_at for _, due_at in groups)
        key, data = Key(Kind.EXCEPTIONS_AGEING, day.isoformat()), {"count": count, "first_due_at": first_due_at}
        look.find(Condition(key, SubjectType.SETTLEMENT_DAY, first_due_at - NOTICE, data))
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
