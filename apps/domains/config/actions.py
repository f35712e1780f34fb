"""Actions on templates and their pushes. None of them reaches keys."""

from collections.abc import Sequence
from typing import Literal, get_args

from pydantic import Field

from apps.core import wording
from apps.domains.fleet.actions import OneTerminal, on_terminals, some_of
from apps.estate.facts.config.drift import unfit_for
from apps.estate.facts.config.templates import TemplateRow, find_template, templates_of_version
from apps.estate.facts.fleet.changes import group_members
from apps.estate.facts.knock_ons import sent_by_rule
from apps.estate.facts.receipts import Change
from apps.estate.facts.shapes import Arguments, RowId
from apps.tools.action_contract import (
    ActionRefused,
    Inverse,
    Radius,
    RateLimit,
    Serials,
    Targets,
    action_tool,
    subject,
)

# The types that may be touched are listed, so that no spelling of keys_config can be missed.
ConfigType = Literal["parameter", "emv_config", "application"]
PUSHES = RateLimit(5, pool="push")


class OneTemplate(Arguments):
    template_id: RowId


class ConfigPush(OneTemplate, OneTerminal):
    pass


class CohortPush(OneTemplate):
    serial_numbers: Serials


class Cooldown(Arguments):
    minutes: float = Field(ge=1, le=1440)


class GroupRule(Arguments):
    group_name: str = Field(min_length=1, max_length=64)
    config_type: ConfigType
    version: str = Field(max_length=32, description="Empty, for the group to follow the active template.")


def is_touchable(config_type: object) -> bool:
    return config_type in get_args(ConfigType)


def touchable_template(template_id: int) -> TemplateRow:
    template = find_template(template_id)
    if template is None:
        raise ActionRefused(f"The TMS has no template {template_id}.")
    if not is_touchable(template.config_type):
        allowed = wording.listed(get_args(ConfigType))
        raise ActionRefused(
            f"Template {template_id} is of type {template.config_type}. Tools touch only {allowed}, never keys."
        )
    return template


def _named(template: TemplateRow) -> str:
    return f"{template.config_type} template {template.template_id} ({template.name} {template.version})"


def _on_template(verb: str, template_id: int) -> Targets:
    summary = f"{verb} {_named(touchable_template(template_id))}."
    return Targets(summary=summary, subjects=[subject("template", template_id)])


def _push(template_id: int, serials: Sequence[str]) -> Targets:
    template = touchable_template(template_id)
    if not template.is_active:
        raise ActionRefused(f"Template {template_id} is not active, so it is no terminal's target.")
    targets = on_terminals(serials, f"Push {_named(template)} to {some_of(serials)}.")
    if others := unfit_for(template, serials):
        raise ActionRefused(f"Template {template_id} is not for the vendor and model of {some_of(sorted(others))}.")
    targets.subjects.append(subject("template", template_id))
    return targets


def _template_of(args: OneTemplate) -> Change:
    return Change("template", args.template_id)


@action_tool("tms", "T1", "A2", radius=Radius.DEVICE, rate_limit=PUSHES, needs_broker=True, delivers=_template_of)
def trigger_config_push(args: ConfigPush) -> Targets:
    """Push an active template to one terminal that it is made for."""
    return _push(args.template_id, [args.serial_number])


@action_tool(
    "tms", "T2", "A2", radius=Radius.NAMED_DEVICES, rate_limit=PUSHES, needs_broker=True, delivers=_template_of
)
def push_config_to_cohort(args: CohortPush) -> Targets:
    """Push an active template to exactly these terminals. Tillwatch sends a long list in steps, a call for each."""
    return _push(args.template_id, args.serial_numbers)


@action_tool("tms", "T1", "A2", radius=Radius.RECORD, rate_limit=RateLimit(2))
def regenerate_config_artifact(args: OneTemplate) -> Targets:
    """Build a template's file again, when terminals receive one whose checksum is wrong. Nothing is pushed."""
    return _on_template("Rebuild the file of", args.template_id)


@action_tool(
    "tms",
    "T3",
    "A2",
    radius=Radius.RECORD,
    rate_limit=RateLimit(2),
    inverse=Inverse("release_template"),
    stops=("trigger_config_push", "push_config_to_cohort"),
)
def quarantine_template(args: OneTemplate) -> Targets:
    """Stop the TMS from pushing a template. Terminals that have it keep it."""
    return _on_template("Quarantine", args.template_id)


@action_tool("tms", "T3", "A2", radius=Radius.RECORD, rate_limit=RateLimit(2), inverse=Inverse("quarantine_template"))
def release_template(args: OneTemplate) -> Targets:
    """Let the TMS push a quarantined template again."""
    return _on_template("Release", args.template_id)


@action_tool(
    "tms",
    "T2",
    "A2",
    radius=Radius.PORTAL,
    rate_limit=RateLimit(4),
    needs_incident=True,
    inverse=Inverse("adjust_cooldown", "minutes"),
)
def adjust_cooldown(args: Cooldown) -> Targets:
    """Set how long the agent waits before it pushes again, in incidents that have this one's fingerprint."""
    return Targets(summary=f"Wait {args.minutes:g} minutes between pushes in incidents like this one.", subjects=[])


@action_tool(
    "tms",
    "T3",
    "A2",
    radius=Radius.FOUND_DEVICES,
    rate_limit=RateLimit(2),
    inverse=Inverse("change_group_rule", "version"),
    sets_off=lambda args: sent_by_rule(group_members(args.group_name), args.config_type, args.version),
)
def change_group_rule(args: GroupRule) -> Targets:
    """Set the version of one type of configuration that a group of terminals is to run."""
    serials = group_members(args.group_name)
    if not serials:
        raise ActionRefused(f"No terminal is in a group called {args.group_name}.")
    if args.version and not templates_of_version(args.config_type, args.version):
        raise ActionRefused(f"No {args.config_type} template has version {args.version}.")
    target = f"version {args.version}" if args.version else "the active template"
    terminals = wording.count(len(serials), "terminal")
    return Targets(
        summary=f"Set {args.config_type} to {target} for {terminals} in {args.group_name}.",
        subjects=[subject("group", args.group_name)],
        serial_numbers=serials,
    )
