"""Each terminal's target template, and drift: reporting another version than the target's."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from functools import cache, reduce
from operator import or_
from typing import Any, NamedTuple

from django.db.models import Count, Max, Q, Sum

from apps.core import wording
from apps.estate.facts.config.templates import TemplateRow
from apps.estate.facts.fleet.terminals import OneTerminal, TerminalDetail
from apps.estate.facts.reading import fetch, present
from apps.estate.facts.rollouts.ownership import APPLICATION, Claim, rollout_claims, rollout_states
from apps.estate.facts.shapes import Result, Row
from apps.estate.identity import having
from apps.estate.models import Push, Template, Terminal

VERSION_COLUMNS = {
    "parameter": "parameter_config_version",
    "emv_config": "emv_config_version",
    "application": "app_version",
    "keys_config": "keys_config_version",
}


def version_columns() -> dict[str, str]:
    """For the types of configuration whose version this estate records."""
    found = present(Terminal, *VERSION_COLUMNS.values())
    return {config_type: column for config_type, column in VERSION_COLUMNS.items() if column in found}


def reported_versions(config_type: str, serials: Iterable[str]) -> dict[str, str | None]:
    rows = Terminal.objects.values_list("serial_number", VERSION_COLUMNS[config_type])
    return dict(having(rows, "serial_number", serials))


def reporting(version: str, config_type: str, serials: Iterable[str]) -> set[str]:
    return {serial for serial, reported in reported_versions(config_type, serials).items() if reported == version}


def unfit_for(template: TemplateRow, serials: Collection[str]) -> set[str]:
    rows = having(Terminal.objects.values_list("serial_number", "vendor", "model"), "serial_number", serials)
    return set(serials) - {serial for serial, vendor, model in rows if template.fits(vendor, model)}


class Targets:
    """The most specific active template that fits, and among equals the one last pushed to the terminal, or added."""

    def __init__(self, **only: str) -> None:
        self._active = fetch(Template.objects.filter(is_active=True), TemplateRow)
        self._pushes = Push.objects.filter(**only)
        self.equals, self.last_pushed = cache(self._equals), cache(self._last_pushed)

    def of(self, serial: str, vendor: str | None, model: str | None, config_type: str) -> TemplateRow | None:
        if len(equals := self.equals(vendor, model, config_type)) < 2:
            return equals[0] if equals else None
        return max(
            equals, key=lambda row: (self.last_pushed(row.template_id).get(serial, row.inserted_at), row.template_id)
        )

    def _equals(self, vendor: str | None, model: str | None, config_type: str) -> list[TemplateRow]:
        ranks = defaultdict(list)
        for row in self._active:
            if row.config_type == config_type and row.fits(vendor, model):
                ranks[bool(row.model), bool(row.vendor)].append(row)
        return ranks[max(ranks)] if ranks else []

    def _last_pushed(self, template_id: int) -> dict[str, datetime]:
        pushes = self._pushes.filter(template_id=template_id)
        return dict(pushes.values_list("serial_number").annotate(Max("inserted_at")))


class Drift(NamedTuple):
    serial_number: str
    target: TemplateRow
    reported_version: str | None


def drifts(serials: Iterable[str] | None = None) -> Iterator[Drift]:
    """Of these terminals, or of the whole fleet."""
    targets, columns = Targets(), version_columns()
    rows = Terminal.objects.values_list("serial_number", "vendor", "model", *columns.values())
    if serials is None:
        found = list(rows.filter(reduce(or_, _suspects(targets, columns), Q(pk__in=[]))))
    else:
        found = having(rows, "serial_number", serials)
    off = [
        Drift(serial, target, reported)
        for serial, vendor, model, *versions in found
        for config_type, reported in zip(columns, versions, strict=True)
        if (target := targets.of(serial, vendor, model, config_type)) and target.version != reported
    ]
    claims = rollout_claims(each.serial_number for each in off if each.target.config_type == APPLICATION)
    return (each for each in off if not _is_overruled(each.target, claims.get(each.serial_number)))


def _is_overruled(target: TemplateRow, claim: Claim | None) -> bool:
    """One terminal's version has one owner at a time, and a rollout may be that."""
    return bool(claim and target.config_type == APPLICATION and claim.outranks(target.inserted_at))


def drift_marker(now: datetime) -> object:
    """It changes when an active template, or a terminal's make or version, or a rollout's state, does."""
    active = Template.objects.filter(is_active=True).order_by("id")
    rollouts = active.filter(config_type=APPLICATION).exists() and rollout_states()
    return list(active.values_list("id", "version", "vendor", "model")), _mixes(), rollouts


def _mixes() -> list[tuple[Any, ...]]:
    """Each mix of vendor, model and versions in the fleet, and a trace of which terminals have it."""
    columns = "vendor", "model", *version_columns().values()
    return sorted(Terminal.objects.values_list(*columns).annotate(Count("id"), Sum("id")), key=ascii)


def _suspects(targets: Targets, columns: dict[str, str]) -> Iterator[Q]:
    """Conditions that every terminal off its target meets, and few others."""
    mixes = _mixes()
    for place, (config_type, column) in enumerate(columns.items(), start=2):
        behind = {
            (mix[1], mix[place])
            for mix in mixes
            if any(row.version != mix[place] for row in targets.equals(mix[0], mix[1], config_type))
        }
        models, versions = ({pair[side] for pair in behind} for side in (0, 1))
        if behind:
            yield _among("model", models) & _among(column, versions)


def _among(column: str, values: set[str | None]) -> Q:
    named = Q(**{f"{column}__in": sorted(value for value in values if value is not None)})
    return named | Q(**{f"{column}__isnull": True}) if None in values else named


class Target(Row):
    template: TemplateRow
    reported_version: str | None
    last_pushed_at: datetime | None

    @property
    def is_met(self) -> bool:
        return self.reported_version == self.template.version


class ConfigDrift(Result):
    targets: list[Target]

    def summary(self) -> str:
        behind = [target.template.config_type for target in self.targets if not target.is_met]
        return f"It is off its target for {wording.listed(behind)}." if behind else "It is on every target version."


def get_config_drift(args: OneTerminal) -> ConfigDrift:
    """For each type of configuration, the template that a terminal should have, and the version that it reports."""
    terminal = next(iter(fetch(Terminal.objects.filter(serial_number=args.serial_number), TerminalDetail)), None)
    if not terminal:
        return ConfigDrift(targets=[])
    serial, found = terminal.serial_number, []
    targets = Targets(serial_number=serial)
    for config_type, column in VERSION_COLUMNS.items():
        if row := targets.of(serial, terminal.vendor, terminal.model, config_type):
            if config_type == APPLICATION and _is_overruled(row, rollout_claims([serial]).get(serial)):
                continue
            pushed_at = targets.last_pushed(row.template_id).get(serial)
            found.append(Target(template=row, reported_version=getattr(terminal, column), last_pushed_at=pushed_at))
    return ConfigDrift(targets=found)
