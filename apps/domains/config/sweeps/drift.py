"""Terminals that report another version than their target."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache, reduce
from operator import or_
from typing import Any

from django.db.models import Count, Max, Q, Sum

from apps.estate.facts.config.pushes import VERSION_COLUMNS
from apps.estate.facts.config.templates import TemplateRow
from apps.estate.facts.reading import fetch, present
from apps.estate.models import Push, Template, Terminal
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep


def version_columns() -> dict[str, str]:
    found = present(Terminal, *VERSION_COLUMNS.values())
    return {config_type: column for config_type, column in VERSION_COLUMNS.items() if column in found}


def _profiles() -> list[tuple[Any, ...]]:
    """Each mix of vendor, model and versions in the fleet, and a trace of which terminals have it."""
    columns = "vendor", "model", *version_columns().values()
    return sorted(Terminal.objects.values_list(*columns).annotate(Count("id"), Sum("id")), key=ascii)


def _change_marker(now: datetime) -> object:
    active = Template.objects.filter(is_active=True).order_by("id")
    return list(active.values_list("id", "version", "vendor", "model")), _profiles()


class Targets:
    """As get_config_drift: the most specific active template, and among equals the one last pushed or added."""

    def __init__(self) -> None:
        self._active = fetch(Template.objects.filter(is_active=True), TemplateRow)
        self.equals = cache(self._equals)
        self._last_pushed = cache(_last_pushed)

    def of(self, serial: str, vendor: str | None, model: str | None, config_type: str) -> TemplateRow | None:
        if len(equals := self.equals(vendor, model, config_type)) < 2:
            return equals[0] if equals else None
        return max(
            equals, key=lambda row: (self._last_pushed(row.template_id).get(serial, row.inserted_at), row.template_id)
        )

    def _equals(self, vendor: str | None, model: str | None, config_type: str) -> list[TemplateRow]:
        ranks = defaultdict(list)
        for row in self._active:
            if row.config_type == config_type and row.vendor in (None, vendor) and row.model in (None, model):
                ranks[bool(row.model), bool(row.vendor)].append(row)
        return ranks[max(ranks)] if ranks else []


def _last_pushed(template_id: int) -> dict[str, datetime]:
    return dict(Push.objects.filter(template_id=template_id).values_list("serial_number").annotate(Max("inserted_at")))


def _suspects(targets: Targets, columns: dict[str, str]) -> Iterator[Q]:
    """Conditions that every terminal off its target meets, and few others."""
    profiles = _profiles()
    for place, (config_type, column) in enumerate(columns.items(), start=2):
        behind = {
            (profile[1], profile[place])
            for profile in profiles
            if any(row.version != profile[place] for row in targets.equals(profile[0], profile[1], config_type))
        }
        models, versions = ({pair[side] for pair in behind} for side in (0, 1))
        if behind:
            yield _among("model", models) & _among(column, versions)


def _among(column: str, values: set[str | None]) -> Q:
    named = Q(**{f"{column}__in": sorted(value for value in values if value is not None)})
    return named | Q(**{f"{column}__isnull": True}) if None in values else named


def _look(look: Look) -> None:
    targets, columns = Targets(), version_columns()
    look.keep(key for key in look.standing if key.qualifier not in columns)
    suspects = Terminal.objects.filter(reduce(or_, _suspects(targets, columns), Q(pk__in=[])))
    for serial, vendor, model, *versions in suspects.values_list("serial_number", "vendor", "model", *columns.values()):
        for config_type, reported in zip(columns, versions, strict=True):
            target = targets.of(serial, vendor, model, config_type)
            if target and target.version != reported:
                look.find(_condition(look, serial, target, reported))


def _condition(look: Look, serial: str, target: TemplateRow, reported: str | None) -> Condition:
    data = {
        "config_type": target.config_type,
        "template_id": target.template_id,
        "version": target.version,
        "reported_version": reported,
    }
    # Nothing records when a template was made active, or when a terminal fell back.
    since = target.inserted_at if look.last_at is None or target.inserted_at > look.last_at else look.now
    key = Key(Kind.DRIFT, serial, target.config_type)
    return Condition(key, SubjectType.TERMINAL, since, data, episode=str(target.template_id))


DRIFT = Sweep("drift", timedelta(minutes=1), _change_marker, _look)
