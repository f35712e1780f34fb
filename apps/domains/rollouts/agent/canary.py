"""How a rollout has fared so far, terminal by terminal, and what the sequential test makes of it."""

from datetime import datetime
from functools import cached_property

from apps.agents.models.decisions import Action
from apps.agents.models.incidents import Finding
from apps.agents.shared_state import actions_on
from apps.analysis import sequential
from apps.analysis.sequential import Alarm, Trial
from apps.analysis.usual import Share
from apps.core import clock
from apps.estate.facts.cohorts import ATTRIBUTES, DEVICE_ATTRIBUTES, NETWORK_ATTRIBUTES
from apps.estate.facts.fleet.harm import Harm, harm_after
from apps.estate.facts.fleet.offline import Drop
from apps.estate.facts.rollouts.progress import usual_first_tries
from apps.estate.facts.rollouts.upgrades import RolloutRecord, Try, failure_rate, first_tries, profiled_tries_of
from apps.sensors.conditions import Kind

PAUSE = "pause_rollout"
SEGMENTED_BY = (*DEVICE_ATTRIBUTES, *NETWORK_ATTRIBUTES)


class Canary:
    def __init__(self, rollout: RolloutRecord) -> None:
        self.rollout, self.now = rollout, clock.now()
        tries, failed_once = profiled_tries_of(rollout), self._once_failed()
        self.attributes = {
            each.serial_number: {name: profile[ATTRIBUTES.index(name)] for name in SEGMENTED_BY}
            for each, profile in tries.items()
        }
        sent = [
            each._replace(update_result="failed", pushed_time=min(each.sent_at, failed_once[each.serial_number]))
            if each.serial_number in failed_once
            else each
            for each in tries
            if each.pushed_time
        ]
        self.planned, self.sent = len(self.attributes), first_tries(sent)
        self.segments = len({pair for attributes in self.attributes.values() for pair in attributes.items()})

    def _once_failed(self) -> dict[str, datetime]:
        """When each was first sent. A TMS may write a retry over the failure, and retries come in a run."""
        failures = Finding.objects.filter(condition=Kind.UPGRADE_FAILED, data__rollout_id=self.rollout.id)
        rows = failures.order_by("-raised_at").values_list("subject_ref", "raised_at", "data")
        return {serial: min(failed_at, datetime.fromisoformat(data["pushed_at"])) for serial, failed_at, data in rows}

    @cached_property
    def resumed_after(self) -> datetime | None:
        """Whoever resumed it had seen what came before the pause, so that is not held against it twice."""
        if self.rollout.status == "paused":
            return None
        pauses = actions_on(PAUSE, self.rollout.inserted_at, rollout_id=self.rollout.id)
        done = (Action.State.SUCCEEDED, Action.State.ROLLED_BACK)
        return max((each.executed_at for each in pauses if each.state in done and each.executed_at), default=None)

    @cached_property
    def judged(self) -> list[Try]:
        return [each for each in self.sent if not self.resumed_after or each.sent_at > self.resumed_after]

    @cached_property
    def finished(self) -> Share:
        return failure_rate(self.judged)

    @cached_property
    def tolerated(self) -> float:
        usual = usual_first_tries(self.rollout.package_id)
        return sequential.tolerated_rate(usual.share if usual else None)

    @cached_property
    def alarm(self) -> Alarm | None:
        if not self.finished.failed:
            return None
        trials = [Trial(each.has_failed, self.attributes[each.serial_number]) for each in self.judged]
        return sequential.find_alarm(trials, self.tolerated, self.segments)

    @cached_property
    def installed(self) -> dict[str, datetime]:
        return {each.serial_number: each.finish_time or each.sent_at for each in self.judged if each.has_succeeded}

    @cached_property
    def harm(self) -> Harm:
        return harm_after(self.installed)

    @property
    def dropped(self) -> list[Drop]:
        return self.harm.dropped

    @property
    def drop_alarm(self) -> Share | None:
        return self.harm.alarm
