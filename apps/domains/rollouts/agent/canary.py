"""How a rollout has fared so far, terminal by terminal, and what the sequential test makes of it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from apps.agents.models.decisions import Action
from apps.agents.models.incidents import Finding
from apps.agents.turns.shared_state import actions_on
from apps.analysis import sequential
from apps.analysis.sequential import Alarm, Trial
from apps.analysis.usual import Share
from apps.core import clock
from apps.estate.facts.cohorts import ATTRIBUTES, DEVICE_ATTRIBUTES, NETWORK_ATTRIBUTES
from apps.estate.facts.deployments import with_profiles
from apps.estate.facts.rollouts.progress import NormSearch, get_rollout_norm
from apps.estate.identity import having
from apps.estate.models import DeviceUpgrade, Rollout, Terminal
from apps.sensors.conditions import Kind

PAUSE = "pause_rollout"
SEGMENTED_BY = (*DEVICE_ATTRIBUTES, *NETWORK_ATTRIBUTES)
DROPS_WITHIN = timedelta(hours=2)  # of installing
TIME_TO_RESTART = timedelta(minutes=5)
USUAL_DROPS, DROPS_LUCK = 0.01, 0.002


@dataclass(frozen=True)
class Upgrade:
    """A terminal's first try, so that retries neither hide failures nor multiply them."""

    row_id: int
    serial: str
    attributes: dict[str, str | None]
    result: str | None
    pushed_at: datetime
    finished_at: datetime | None


class Canary:
    def __init__(self, rollout: Rollout) -> None:
        self.rollout, self.now = rollout, clock.now()
        rows = DeviceUpgrade.objects.filter(package_id=rollout.package_id, config=rollout).order_by("pushed_time", "id")
        failed_once = self._once_failed()
        everyone: dict[str, dict[str, str | None]] = {}
        first: dict[str, Upgrade] = {}
        for profile, (row_id, serial, result, pushed_at, finished_at) in with_profiles(
            rows, "id", "serial_number", "update_result", "pushed_time", "finish_time"
        ):
            everyone[serial] = {name: profile[ATTRIBUTES.index(name)] for name in SEGMENTED_BY}
            if pushed_at and serial not in first:
                if serial in failed_once:
                    result, pushed_at = "failed", min(pushed_at, failed_once[serial])
                first[serial] = Upgrade(row_id, serial, everyone[serial], result, pushed_at, finished_at)
        self.planned, self.sent = len(everyone), sorted(first.values(), key=lambda each: (each.pushed_at, each.row_id))
        self.segments = len({pair for attributes in everyone.values() for pair in attributes.items()})

    def _once_failed(self) -> dict[str, datetime]:
        """When each was first sent. A TMS may write a retry over the failure, and retries come in a run."""
        failures = Finding.objects.filter(condition=Kind.UPGRADE_FAILED, data__rollout_id=self.rollout.pk)
        rows = failures.order_by("-raised_at").values_list("subject_ref", "raised_at", "data")
        return {serial: min(failed_at, datetime.fromisoformat(data["pushed_at"])) for serial, failed_at, data in rows}

    @cached_property
    def resumed_after(self) -> datetime | None:
        """Whoever resumed it had seen what came before the pause, so that is not held against it twice."""
        if self.rollout.status == "paused":
            return None
        pauses = actions_on(PAUSE, self.rollout.inserted_at, rollout_id=self.rollout.pk)
        done = (Action.State.SUCCEEDED, Action.State.ROLLED_BACK)
        return max((each.executed_at for each in pauses if each.state in done and each.executed_at), default=None)

    @cached_property
    def judged(self) -> list[Upgrade]:
        return [each for each in self.sent if not self.resumed_after or each.pushed_at > self.resumed_after]

    @cached_property
    def finished(self) -> Share:
        results = [each.result for each in self.judged if each.result]
        return Share(results.count("failed"), len(results))

    @cached_property
    def tolerated(self) -> float:
        usual = get_rollout_norm(NormSearch(package_id=self.rollout.package_id)).usual
        return sequential.tolerated_rate(usual.share if usual else None)

    @cached_property
    def alarm(self) -> Alarm | None:
        if not self.finished.failed:
            return None
        trials = [Trial(each.result == "failed", each.attributes) for each in self.judged]
        return sequential.find_alarm(trials, self.tolerated, self.segments)

    @cached_property
    def installed(self) -> dict[str, datetime]:
        return {each.serial: each.finished_at or each.pushed_at for each in self.judged if each.result == "success"}

    @cached_property
    def dropped(self) -> list[Finding]:
        """Terminals that went dark soon after installing, and still are. A shop's count once, and closing does not."""
        down = Finding.objects.filter(condition=Kind.OFFLINE, cleared_at=None)
        drops = [
            drop
            for drop in sorted(having(down, "subject_ref", self.installed), key=lambda drop: (drop.raised_at, drop.pk))
            if (at := self.installed.get(drop.subject_ref))
            and not (drop.data.get("habitual") or "overdue_at" in drop.data)
            and at - TIME_TO_RESTART <= drop.raised_at <= min(at + DROPS_WITHIN, self.now - TIME_TO_RESTART)
        ]
        return list({drop.mid or drop.subject_ref: drop for drop in drops}.values())

    @cached_property
    def drop_alarm(self) -> Share | None:
        """Against the share of the other terminals that dropped meanwhile, so that a wider outage raises none."""
        if not self.dropped:
            return None
        since = self.dropped[0].raised_at - DROPS_WITHIN
        lately = Finding.objects.filter(condition=Kind.OFFLINE, cleared_at=None, raised_at__gte=since)
        others = sum(
            serial not in self.installed and not data.get("habitual")
            for serial, data in lately.values_list("subject_ref", "data")
        )
        usual = min(0.99, USUAL_DROPS + others / max(1, Terminal.objects.count() - len(self.installed)))
        dropped = {drop.subject_ref for drop in self.dropped}
        return sequential.first_alarm((serial in dropped for serial in self.installed), usual, DROPS_LUCK)
