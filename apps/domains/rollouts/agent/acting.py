"""The rollout agent judges a rollout as a canary: expand, wait or pause.

Single failures are retried only in a sound one.
"""

from collections import Counter
from datetime import timedelta

from apps.agents.actions.blame import outage_blamed_on
from apps.agents.actions.gating import counted_for
from apps.agents.models.decisions import Action
from apps.agents.models.incidents import Finding
from apps.agents.shared_state import actions_on, known_down
from apps.agents.turns.assignments import is_assignment
from apps.agents.turns.context import TurnContext
from apps.agents.turns.plans import WORTH, Plan, Step, acts_for, worth
from apps.analysis import sequential
from apps.core import wording
from apps.domains.rollouts.actions import LARGEST_STEP, next_step
from apps.domains.rollouts.agent.canary import PAUSE, Canary
from apps.estate.facts.cohorts import describe
from apps.estate.facts.fleet.changes import DROPS_WITHIN
from apps.estate.facts.receipts import Change
from apps.estate.facts.rollouts.upgrades import (
    SOAK,
    STALLED_AFTER,
    RolloutRecord,
    latest_tries,
    rollouts_numbered,
    tries_of,
)
from apps.investigations.report import Confidence, Report
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent, Mode
from apps.sensors.conditions import Kind

EXPAND, RETRY, ROLL_BACK = "expand_rollout", "retry_device_upgrade", "rollback_package"
BAD_PACKAGE, BAD_RELEASE = "rollout.package", "offline.bad_release"
OTHER_OUTAGES = ("offline.network", "offline.platform", "offline.bad_config")
SOUND, FAILING, BY_CHANCE = "rollout.sound", "rollout.failing", "rollout.by_chance"  # none is an investigator's cause
LOOK_CLOSELY, LOOK_AGAIN = timedelta(minutes=1), timedelta(minutes=10)
RETRY_AFTER, RETRIES = timedelta(minutes=10), 2
MOST_STEPS = 8  # in one decision: the hour's cap


@acts_for(Agent.ROLLOUT)
def plan_rollouts(context: TurnContext) -> Plan:
    plan, incident = Plan(), context.incident
    ids = (
        [incident.subject_ref]
        if is_assignment(incident)
        else [each.data.get("rollout_id") for each in context.findings]
    )
    for rollout in rollouts_numbered(map(int, filter(None, ids))):
        if rollout.status != "rolled_back":
            Judge(context, plan, rollout).work_out()
    if not plan.reasoning:
        plan.say("No rollout here can be acted on.")
    return plan


class Judge:
    def __init__(self, context: TurnContext, plan: Plan, rollout: RolloutRecord) -> None:
        self.context, self.plan, self.rollout, self.canary = context, plan, rollout, Canary(rollout)
        self.name, self.is_running = f"rollout {rollout.id}", rollout.status == "running"

    def work_out(self) -> None:
        if self._halts_for_drops() or self._halts_for_failures():
            return
        if self.rollout.status == "paused":
            self.plan.say(f"Nothing is sent while {self.name} is paused.")
        elif not is_assignment(self.context.incident):
            self._retry([each for each in self.context.findings if each.data.get("rollout_id") == self.rollout.id])
        elif self.is_running:
            self._expand()
        else:
            self.plan.say(f"Nothing is left to send of {self.name}.")

    def _halts_for_drops(self) -> bool:
        canary, package_id = self.canary, self.rollout.package_id
        blaming = outage_blamed_on(Change("package", package_id))
        report = blaming.report() if blaming else None
        if report and canary.resumed_after and not canary.drop_alarm:
            return False
        if not report:
            if not canary.drop_alarm:
                return False
            drop = canary.dropped[-1]
            since = drop.at - timedelta(hours=1)
            report = self.context.diagnose(
                Scope(kind="offline", serial_number=drop.serial_number, start=since, end=self.context.now)
            )
            if report.cause in OTHER_OUTAGES:
                return False
        if canary.drop_alarm:
            self.plan.evidence.append(f"Of the terminals that installed it, {canary.drop_alarm.phrase()} then dropped.")
        is_shown = report.cause == BAD_RELEASE and report.culprit.get("package_id") == package_id
        confidence = max(worth(report) * is_shown, WORTH[Confidence.MEDIUM_HIGH] * bool(canary.drop_alarm))
        self._halt(report, BAD_RELEASE, "Terminals go offline after installing it.", confidence, is_shown)
        return True

    def _halts_for_failures(self) -> bool:
        if not (alarm := self.canary.alarm):
            return False
        where = f"With {describe(alarm.segment)}, " if alarm.segment else ""
        self.plan.evidence.append(
            f"{where}{alarm.share.phrase('upgrade')} failed, where {wording.percent(self.canary.tolerated)} may."
            " That is beyond chance, allowing for every look and every segment."
        )
        report = self.context.diagnose(Scope(kind="rollout", package_id=self.rollout.package_id))
        cause = report.cause if report.cause and report.cause.startswith("rollout.") else FAILING
        is_shown = cause == BAD_PACKAGE and worth(report) >= WORTH[Confidence.MEDIUM]
        self._halt(report, cause, "It fails more than a sound rollout does.", WORTH[Confidence.HIGH], is_shown)
        return True

    def _halt(self, report: Report, cause: str, why: str, confidence: float, is_the_package: bool) -> None:
        plan = self.plan
        plan.diagnosis, plan.hypothesis = report, cause
        plan.say(f"Send no more of {self.name}. {why}")
        if self.context.policy.mode != Mode.SHADOW:
            plan.withdraw([*self._asked(EXPAND), *self._asked(RETRY)], why)
        if self.is_running:
            self._ask_for(PAUSE, why, confidence)
            plan.wait(self.context.now + LOOK_AGAIN)
        if is_the_package and self.canary.installed:
            plan.say("The fault is the package's own, so ask to roll it back.")
            if not self.is_running or self.context.policy.mode == Mode.SHADOW:  # until then, its targets still change
                self._ask_for(ROLL_BACK, report.headline, worth(report))
        elif not self.is_running and self._speaks_for_it():
            plan.escalate(f"Decide whether to mend, resume or roll back {self.name}. {why}")

    def _speaks_for_it(self) -> bool:
        """Its watch and its findings' incident see the same, and only the one that paused it calls a person."""
        pauses = self._asked(PAUSE)
        return (
            pauses[-1].incident_id == self.context.incident.pk if pauses else not is_assignment(self.context.incident)
        )

    def _asked(self, tool: str) -> list[Action]:
        return actions_on(tool, self.canary.resumed_after or self.rollout.inserted_at, rollout_id=self.rollout.id)

    def _ask_for(self, tool: str, why: str, confidence: float) -> None:
        others = (each for each in self._asked(tool) if each.incident_id != self.context.incident.pk)
        if not any(not each.finished_at or each.state == Action.State.REJECTED for each in others):
            self.plan.steps.append(Step(tool, {"rollout_id": self.rollout.id}, why, confidence))

    def _expand(self) -> None:
        plan, canary, now = self.plan, self.canary, self.context.now
        plan.wait(now + LOOK_AGAIN)
        if not canary.sent or now < canary.sent[-1].sent_at + SOAK:
            plan.say("Wait for the terminals that were last sent it to install it, and to stay up.")
            plan.wait(now + LOOK_CLOSELY)
        elif self.context.incident.actions.unfinished().exists():
            plan.say("The last step has yet to be sent.")
        elif any(each.tool == EXPAND and each.state == Action.State.REJECTED for each in self.context.actions):
            plan.say("A supervisor rejected a step, so people expand this rollout. It is still watched for failures.")
        elif canary.drop_alarm or sum(now - drop.at < DROPS_WITHIN for drop in canary.dropped) > max(
            1, canary.tolerated * len(canary.installed)
        ):
            plan.say("Wait: some terminals that installed it have gone offline.")
        elif 2 * canary.finished.total < len(canary.judged):
            plan.say("Wait: most of the upgrades sent have not finished.")
            if now > canary.sent[-1].sent_at + 2 * STALLED_AFTER:
                plan.escalate(f"Most upgrades of {self.name} do not finish. Check how its package is served.")
        else:
            self._step_on()

    def _step_on(self) -> None:
        plan, canary, policy = self.plan, self.canary, self.context.policy
        waiting = next_step(self.rollout.id, canary.planned)
        down = known_down(waiting)
        size = min(sequential.step_size(canary.finished, canary.planned, canary.tolerated), MOST_STEPS * LARGEST_STEP)
        touched = counted_for(self.context.incident, Change("package", self.rollout.package_id))
        if policy.mode == Mode.AUTO and (room := policy.incident_cap - len(touched)) > 0:
            size = min(size, room)
        if not (serials := [serial for serial in waiting if serial not in down][:size]):
            plan.say("No terminal that is up is waiting for it.")
            return
        if policy.mode == Mode.SHADOW:  # the same terminals would wait for ever, so one step stands for the judgement
            serials = serials[:LARGEST_STEP]
        is_cleared = sequential.is_cleared(canary.finished, canary.tolerated)
        confidence = WORTH[Confidence.HIGH if is_cleared else Confidence.MEDIUM_HIGH]
        why = f"So far {canary.finished.phrase('upgrade')} failed, which a sound rollout may, in every segment."
        plan.hypothesis = SOUND
        plan.say(f"Expand {self.name} to {wording.count(len(serials), 'more terminal')}. {why}")
        plan.wait(self.context.now + LOOK_CLOSELY)
        for start in range(0, len(serials), LARGEST_STEP):
            params = {"rollout_id": self.rollout.id, "serial_numbers": serials[start : start + LARGEST_STEP]}
            plan.steps.append(Step(EXPAND, params, why, confidence))

    def _retry(self, findings: list[Finding]) -> None:
        plan, canary, now = self.plan, self.canary, self.context.now
        if self.is_running and not sequential.is_cleared(canary.finished, canary.tolerated):
            plan.say(f"Retry nothing until enough terminals have shown {self.name} to be sound.")
            plan.wait(now + LOOK_AGAIN)
            return
        plan.hypothesis = BY_CHANCE
        plan.say(f"Failures of {self.name} are within what a sound rollout has.")
        tries = Counter(each.params["serial_number"] for each in self._asked(RETRY) if each.executed_at)
        serials = {each.subject_ref for each in findings if each.condition != Kind.OFFLINE}
        latest = latest_tries(tries_of(self.rollout, serials))
        for serial, upgrade in sorted((each.serial_number, each) for each in latest):
            if upgrade.has_succeeded or not upgrade.pushed_time:
                continue
            if now < (due := upgrade.pushed_time + (RETRY_AFTER if upgrade.has_failed else STALLED_AFTER)):
                plan.wait(due)
            elif tries[serial] >= RETRIES:
                plan.escalate(f"Some terminals still lack package {self.rollout.package_id} after every retry.")
            else:
                why = f"It {'failed' if upgrade.has_failed else 'stalled'} where terminals like it install the package."
                confidence = WORTH[Confidence.MEDIUM if tries[serial] else Confidence.MEDIUM_HIGH]
                plan.steps.append(
                    Step(RETRY, {"rollout_id": self.rollout.id, "serial_number": serial}, why, confidence)
                )
