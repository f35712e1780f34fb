"""Whether a proposal was right, by the hidden truth at the moment when it was made."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models.signals import post_save

from apps.agents.measures.tallies import Tallies, Tally
from apps.agents.models import Action
from apps.simulator.live.devices import Device
from apps.simulator.live.estate import LiveEstate
from apps.simulator.live.pushes import QUEUE
from apps.simulator.live.rollouts import Rollout
from apps.simulator.live.templates import Template
from apps.simulator.live.truth import Fault

MOST = 0.75  # of a proposal's terminals, or of one decision's proposals of a tool

Params = dict[str, Any]


def mostly(verdicts: Iterable[bool]) -> bool:
    right, cases = Tally.of(verdicts)
    return right >= MOST * cases


class Examiner:
    """A tool is judged by the method of its name. None is no verdict."""

    def __init__(self, estate: LiveEstate) -> None:
        self.estate, self.parts = estate, estate.parts
        self._verdicts: dict[tuple[str, int | None], list[bool]] = defaultdict(list)  # by tool and decision
        self.mistakes: list[str] = []

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Each is judged as it is filed, before it can change what it is judged by."""
        post_save.connect(self._judge, Action)
        try:
            yield
        finally:
            post_save.disconnect(self._judge, Action)

    def _judge(self, instance: Action, created: bool, **details: object) -> None:
        judge: Callable[[Params], bool | None] | None = getattr(self, instance.tool, None)
        if created and instance.decision_id and judge and (is_right := judge(instance.params)) is not None:
            verdicts = self._verdicts[instance.tool, instance.decision_id]
            if not is_right and all(verdicts):
                self.mistakes.append(f"{instance.tool}: {instance.ref} at {self.estate.now:%F %R}. {instance.summary}")
            verdicts.append(is_right)

    def tallies(self) -> Tallies:
        by_tool = defaultdict(list)
        for (tool, _), verdicts in self._verdicts.items():
            by_tool[tool].append(mostly(verdicts))
        return {f"proposals_right/{tool}": Tally.of(verdicts) for tool, verdicts in by_tool.items()}

    def trigger_config_push(self, params: Params) -> bool:
        template = self._template(params)
        return mostly(self._would_apply(template, device) for device in self._devices(params))

    push_config_to_cohort = trigger_config_push

    def regenerate_config_artifact(self, params: Params) -> bool:
        return self._template(params).fault in self._mendable_by("regenerate_config_artifact")

    def quarantine_template(self, params: Params) -> bool:
        template = self._template(params)
        return bool(template.knocks_out) or template.fault in self._mendable_by("quarantine_template")

    def send_device_command(self, params: Params) -> bool:
        device, command = self._devices(params)[0], params["command"]
        mends = any(command in fault.commands for fault in device.ailments.values())
        return device.hears_commands and (mends or (command == "reboot" and bool(device.on_restart)))

    def escalate_to_field_ops(self, params: Params) -> bool:
        return mostly(bool(device.ailments) for device in self._devices(params))

    def mark_terminal_offline(self, params: Params) -> bool:
        return not self._devices(params)[0].is_online

    def start_remote_log_session(self, params: Params) -> bool:
        device = self._devices(params)[0]
        return device.hears_commands and any(device.serial in fault.serials for fault in self._active())

    def pause_rollout(self, params: Params) -> bool:
        return self._rollout(params).fault is not None

    rollback_package = pause_rollout

    def expand_rollout(self, params: Params) -> bool:
        return self._rollout(params).fault is None

    resume_rollout = expand_rollout

    def retry_device_upgrade(self, params: Params) -> bool:
        rollout, device = self._rollout(params), self._devices(params)[0]
        is_doomed = device.terminal in rollout.failing_step or device.terminal in rollout.knocks_out
        return device.is_online and not is_doomed and "storage_full" not in device.ailments

    def retry_job(self, params: Params) -> bool:
        job = self.parts.jobs.by_id.get(params["job_id"])
        return job is not None and (job.obstacle() is None or self._mends_settlement("retry_job", job.args))

    def rerun_reconciliation(self, params: Params) -> bool:
        return self._mends_settlement("rerun_reconciliation", params)

    def classify_exception(self, params: Params) -> bool | None:
        case = self.parts.settlement.exceptions.open.get(params["exception_id"])
        return None if case is None else bool(case.kind == params["exception_type"])

    def enrich_risk_hit(self, params: Params) -> bool | None:
        hit = self.parts.trade.hits.get(params["hit_id"])
        if hit is None or params["advice"] == "needs_review":
            return None
        return bool(hit.is_fraud == (params["advice"] == "likely_fraud"))

    def trigger_gc(self, params: Params) -> bool:
        return bool(self._mendable_by("trigger_gc"))

    def _active(self) -> list[Fault]:
        now = self.parts.run.now
        return [
            fault
            for fault in self.estate.faults
            if fault.at <= now <= (fault.ended_at or now) and not fault.is_harmless
        ]

    def _mendable_by(self, tool: str) -> list[Fault]:
        return [fault for fault in self._active() if tool in fault.remedies]

    def _mends_settlement(self, tool: str, about: Params) -> bool:
        days = {str(fault.culprit.get("settlement_date")) for fault in self._mendable_by(tool)}
        return about.get("settlement_date") in days

    def _would_apply(self, template: Template, device: Device) -> bool:
        terminal = device.terminal
        return (
            device.is_online
            and terminal.versions[template.config_type] != template.version
            and not any(terminal in each for each in (template.refusing, template.needs_restart, template.knocks_out))
            and not (template.is_corrupt or "storage_full" in device.ailments or QUEUE in self.parts.jobs.stuck)
        )

    def _devices(self, params: Params) -> list[Device]:
        return [self.parts.devices.named(each) for each in params.get("serial_numbers") or [params["serial_number"]]]

    def _template(self, params: Params) -> Template:
        return self.parts.templates.named(params["template_id"])

    def _rollout(self, params: Params) -> Rollout:
        return self.parts.rollouts.named(params["rollout_id"])
