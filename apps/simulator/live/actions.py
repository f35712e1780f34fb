"""What the TMS does for each action tool. A handler is named for its tool, and checks before it changes anything."""

from collections.abc import Callable
from typing import Any

from apps.domains.config import actions as configuration
from apps.domains.fleet import actions as fleet
from apps.domains.infra import actions as infra
from apps.domains.rollouts import actions as rollouts
from apps.domains.settlement import actions as settlement
from apps.estate import models as tables
from apps.simulator.live.parts import Parts
from apps.simulator.live.run import Forbidden, NotFound, TmsRefused
from apps.simulator.live.templates import Template
from apps.tools.action_contract import Scalar

CALLER = "tillwatch"

# Each returns the value that it replaced, where that is its inverse.
HANDLERS: dict[str, Callable[[Parts, Any], Scalar]] = {}


def handler(handle: Callable[[Parts, Any], Scalar]) -> None:
    HANDLERS[handle.__name__] = handle


@handler
def start_remote_log_session(parts: Parts, args: fleet.LogSession) -> None:
    parts.run.after(30, parts.devices.upload_log, parts.devices.named(args.serial_number))


@handler
def mark_terminal_offline(parts: Parts, args: fleet.OneTerminal) -> None:
    parts.devices.mark_offline(parts.devices.named(args.serial_number))


@handler
def send_device_command(parts: Parts, args: fleet.DeviceCommand) -> None:
    parts.devices.command(parts.devices.named(args.serial_number), args.command)


@handler
def escalate_to_field_ops(parts: Parts, args: fleet.FieldVisit) -> None:
    for device in [parts.devices.named(serial) for serial in args.serial_numbers]:
        parts.devices.send_engineer(device)


def _template(parts: Parts, template_id: int) -> Template:
    template = parts.templates.named(template_id)
    if template.config_type == "keys_config":
        raise Forbidden("Keys cannot be reached through the gateway.")
    return template


def _push(parts: Parts, template_id: int, serials: list[str]) -> None:
    template, devices = _template(parts, template_id), [parts.devices.named(serial) for serial in serials]
    for device in devices:
        if parts.templates.target(device.terminal, template.config_type) is not template:
            raise TmsRefused(f"Template {template_id} is not the target of {device.serial}.")
    for device in devices:
        parts.pushes.push(device, template, CALLER)


@handler
def trigger_config_push(parts: Parts, args: configuration.ConfigPush) -> None:
    _push(parts, args.template_id, [args.serial_number])


@handler
def push_config_to_cohort(parts: Parts, args: configuration.CohortPush) -> None:
    _push(parts, args.template_id, args.serial_numbers)


@handler
def regenerate_config_artifact(parts: Parts, args: configuration.OneTemplate) -> None:
    parts.templates.rebuild(_template(parts, args.template_id))


@handler
def quarantine_template(parts: Parts, args: configuration.OneTemplate) -> None:
    parts.templates.set_quarantine(_template(parts, args.template_id), True)
    parts.pushes.compare_all()


@handler
def release_template(parts: Parts, args: configuration.OneTemplate) -> None:
    parts.templates.set_quarantine(_template(parts, args.template_id), False)
    parts.pushes.compare_all()


@handler
def change_group_rule(parts: Parts, args: configuration.GroupRule) -> str:
    if args.group_name not in parts.run.world.groups:
        raise NotFound(f"There is no group {args.group_name}.")
    known = {(template.config_type, template.version) for template in parts.templates.by_id.values()}
    if args.version and (args.config_type, args.version) not in known:
        raise NotFound(f"No {args.config_type} template has version {args.version}.")
    rules, key = parts.templates.group_rules, (args.group_name, args.config_type)
    former, rules[key] = rules.get(key, ""), args.version
    parts.pushes.compare_all()
    parts.run.out.add(
        tables.GroupRuleChange,
        group_name=args.group_name,
        description=f"Set {args.config_type} to {args.version or 'the active template'}",
        changed_by=CALLER,
        changed_at=parts.run.now,
    )
    return former


@handler
def retry_device_upgrade(parts: Parts, args: rollouts.UpgradeRetry) -> None:
    rollout = parts.rollouts.named(args.rollout_id)
    parts.rollouts.retry(rollout, rollout.upgrade_of(args.serial_number))


@handler
def pause_rollout(parts: Parts, args: rollouts.OneRollout) -> None:
    parts.rollouts.pause(parts.rollouts.named(args.rollout_id), "pause_rollout")


@handler
def resume_rollout(parts: Parts, args: rollouts.OneRollout) -> None:
    parts.rollouts.resume(parts.rollouts.named(args.rollout_id))


@handler
def expand_rollout(parts: Parts, args: rollouts.RolloutStep) -> None:
    rollout = parts.rollouts.named(args.rollout_id)
    parts.rollouts.send_now(rollout, [rollout.upgrade_of(serial) for serial in args.serial_numbers])


@handler
def rollback_package(parts: Parts, args: rollouts.OneRollout) -> None:
    parts.rollouts.roll_back(parts.rollouts.named(args.rollout_id), "rollback_package")


@handler
def retry_job(parts: Parts, args: settlement.OneJob) -> None:
    parts.jobs.retry(args.job_id, "retry_job")


@handler
def classify_exception(parts: Parts, args: settlement.Classification) -> None:
    parts.settlement.exceptions.classify(args.exception_id, args.exception_type)


@handler
def rerun_reconciliation(parts: Parts, args: settlement.SettlementDay) -> None:
    parts.settlement.reconcile_again(args.settlement_date)


@handler
def trigger_gc(parts: Parts, args: infra.NoArguments) -> None:
    parts.gauges.collect_garbage()


@handler
def set_log_level(parts: Parts, args: infra.LogLevel) -> str:
    former, parts.gauges.log_level = parts.gauges.log_level, args.level
    return former


@handler
def set_scrape_interval(parts: Parts, args: infra.ScrapeInterval) -> int:
    former, parts.gauges.scrape_seconds = parts.gauges.scrape_seconds, args.seconds
    return former
