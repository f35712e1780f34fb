"""The configuration agent finds why a template has not arrived, and does what fits.

A push is the last thing that it considers.
"""

from datetime import timedelta
from functools import cached_property
from itertools import groupby

from apps.agents.actions.blame import outage_blamed_on
from apps.agents.actions.calls import PUSH_TOOLS
from apps.agents.actions.conditions import Look
from apps.agents.models.incidents import About, Domain
from apps.agents.shared_state import actions_on
from apps.agents.turns.assignments import Assignment, is_assignment
from apps.agents.turns.context import TurnContext
from apps.agents.turns.plans import WORTH, Plan, Step, acts_for, worth
from apps.core import wording
from apps.domains.config.actions import is_touchable
from apps.domains.config.agent.lags import REBUILD, Build, Lag, read_lags, serials_by_template
from apps.domains.config.agent.pushing import FEW, Grounds, Pusher
from apps.domains.config.learning import COOLDOWN, RETRIES
from apps.estate.facts.cohorts import describe
from apps.estate.facts.config.pushes import GRACE
from apps.estate.facts.config.templates import TemplateRow, find_template
from apps.estate.facts.deployments import SEVERAL
from apps.estate.facts.receipts import Change
from apps.investigations.report import UNDETERMINED, Confidence, Report, Status
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent, Mode, Policy
from apps.tools.action_contract import CLOCKS_DIFFER_BY

CORRUPT, BAD_TEMPLATE, INCOMPATIBLE = "push.corrupt_artifact", "push.bad_template", "push.incompatible"
STORAGE_FULL, OFFLINE = "push.storage_full", "push.device_offline"
NOT_APPLIED, QUEUE_STUCK, BAD_CONFIG = "push.not_applied", "push.queue_stuck", "offline.bad_config"
LOG_SESSION, QUARANTINE = "start_remote_log_session", "quarantine_template"
BY_CHANCE = "push.by_chance"  # no cause of the investigator's: it is what is left when they are ruled out
FELL_BACK = "push.fell_back"  # nor is this one
OTHER_OUTAGES = ("offline.network", "offline.platform", "offline.bad_release")
TIME_TO_ANSWER = timedelta(minutes=3)
LONGEST_APPROVAL = timedelta(days=1)


@acts_for(Agent.CONFIG_COMPLIANCE)
def plan_pushes(context: TurnContext) -> Plan:
    plan, behind = Plan(), serials_by_template(context.findings)
    if is_assignment(context.incident):
        behind[int(context.incident.subject_ref)] = set()
    for template in map(find_template, sorted(behind)):
        if not (template and template.is_active):
            continue
        if not is_touchable(template.config_type):
            plan.diagnosis = plan.diagnosis or context.diagnose()
            plan.escalate(f"Terminals lack {template.label()}. Keys are only reported: tell the key custodians.")
        elif (lags := read_lags(template, behind[template.template_id])) or is_assignment(context.incident):
            Delivery(context, plan, template, lags).work_out()
    if not plan.reasoning:
        plan.say("No terminal here lacks an active template, so there is nothing to push.")
    return plan


class Delivery:
    """One template, and the terminals that lack it."""

    def __init__(self, context: TurnContext, plan: Plan, template: TemplateRow, lags: list[Lag]) -> None:
        self.context, self.plan, self.template, self.lags = context, plan, template, lags
        self.label, self.pusher = template.label(), Pusher(context, plan, template)
        self.ready: dict[str, Grounds] = {}
        self.unsuited: list[dict[str, str | int]] = []
        self.damage: Report | None = None  # what shows that the file is corrupt
        self.spoilt: list[Lag] = []
        self.is_held = False  # nothing of this template may be pushed for now

    @cached_property
    def build(self) -> Build:
        return Build.of(self.template)

    def work_out(self) -> None:
        if outage := self._outage():
            self._stop(outage, BAD_CONFIG, "Terminals that apply it go offline.")
            return
        if not (stalled := self._stalled()):
            if down := [lag for lag in self.lags if lag.serial in self.context.down]:
                self._diagnose(down[0])
            return
        whole = self._diagnose()
        self._heed_shared_faults(whole, stalled)
        if _supports(whole, CORRUPT):
            self.damage, self.spoilt = whole, [lag for lag in stalled if _is_only_spoilt(lag, self.build)]
            stalled = [lag for lag in stalled if not _is_only_spoilt(lag, self.build)]
        for _, group in groupby(sorted(stalled, key=lambda lag: lag.likeness), key=lambda lag: lag.likeness):
            if not (self.is_held or self._needs_rebuilding()) and (alike := list(filter(self._is_suited, group))):
                self._treat(alike)
        if self.damage and not self.is_held:
            self._mend_file(self.damage, list(filter(self._is_suited, self.spoilt)))
        if not self.is_held:
            suited = {lag.serial for lag in self.lags if self._is_suited(lag)}
            self.pusher.push({serial: grounds for serial, grounds in self.ready.items() if serial in suited})

    def _outage(self) -> Report | None:
        """The report that blames it, or that finds no other cause for the harm that has followed it."""
        change, look = Change("template", self.template.template_id), Look()
        let_go_at = look.let_go_at(change)
        if (blaming := outage_blamed_on(change)) and not (let_go_at and blaming.as_of <= let_go_at):
            return blaming.report()
        if not (harm := look.proof(change).harm).alarm:
            return None
        drop = harm.dropped[-1]
        report = self.context.diagnose(
            Scope(
                kind="offline",
                serial_number=drop.serial_number,
                start=drop.at - timedelta(hours=1),
                end=self.context.now,
            )
        )
        if report.cause in OTHER_OUTAGES:
            return None
        self.plan.evidence.append(f"Of the terminals that took it, {harm.alarm.phrase()} then went offline.")
        return report

    def _stalled(self) -> list[Lag]:
        """Those that are up, and that nothing under way is about to mend."""
        plan, now, stalled = self.plan, self.context.now, []
        if down := {lag.serial for lag in self.lags} & self.context.down:
            plan.awaited |= down
            plan.say(f"Wait for {wording.count(len(down), 'offline terminal')} to come back: a push cannot arrive.")
        for lag in (lag for lag in self.lags if lag.serial not in down):
            if lag.serial in self.pusher.refused_by_a_person:
                plan.say("Terminals whose push a supervisor rejected are left alone.")
            elif lag.serial in self.pusher.busy:
                plan.say("A push that is already proposed has yet to end.")
            elif self._is_yet_to_be_logged(lag):
                plan.say("The TMS has taken a push, and has yet to log it.")
                plan.wait(now + TIME_TO_ANSWER)
            elif until := lag.undecided_until:
                plan.say("A push is under way, and is not late yet.")
                plan.wait(min(until, now + TIME_TO_ANSWER))
            else:
                stalled.append(lag)
        return stalled

    def _is_yet_to_be_logged(self, lag: Lag) -> bool:
        if not (sent_at := self.pusher.sent_at.get(lag.serial)) or self.context.now >= sent_at + GRACE:
            return False
        return not lag.pushed_at or lag.pushed_at < sent_at - CLOCKS_DIFFER_BY

    def _diagnose(self, lag: Lag | None = None) -> Report:
        template = self.template
        scope = Scope(kind="push", template_id=template.template_id, config_type=template.config_type)
        return self.context.diagnose(scope.model_copy(update={"serial_number": lag.serial}) if lag else scope)

    def _rest_on(self, report: Report, cause: str, *, above_all: bool = False) -> None:
        if above_all or not self.plan.diagnosis:
            self.plan.diagnosis, self.plan.hypothesis = report, cause

    def _hold(self, report: Report, cause: str) -> None:
        self.is_held = True
        self._rest_on(report, cause, above_all=True)
        if self.context.policy.mode != Mode.SHADOW:
            since, template_id = self.context.now - 2 * LONGEST_APPROVAL, self.template.template_id
            pushes = (action for tool in PUSH_TOOLS for action in actions_on(tool, since, template_id=template_id))
            self.plan.withdraw(pushes, f"Nothing of {self.label} is to be pushed for now.")

    def _stop(self, report: Report, cause: str, why: str) -> None:
        self._hold(report, cause)
        self.plan.say(f"Stop pushing {self.label}, and ask to quarantine it. {why}")
        self._ask_for(QUARANTINE, why, report)

    def _heed_shared_faults(self, report: Report, lags: list[Lag]) -> None:
        plan, unsent = self.plan, sum(lag.last_status == "pending" for lag in lags)
        if _supports(report, BAD_TEMPLATE):
            self._stop(report, BAD_TEMPLATE, "It arrives intact and is refused everywhere, so no push of it can work.")
        elif _supports(report, QUEUE_STUCK) and (unsent >= SEVERAL or _is_sure_of(report, QUEUE_STUCK)):
            self._hold(report, QUEUE_STUCK)
            plan.escalate("The TMS's push queue is stuck, and another push would only join it. Restart its workers.")
        elif self._is_asked_for(QUARANTINE):
            self.is_held = True
            plan.say(f"Nothing is pushed while a request to quarantine {self.label} is open.")
        elif report.cause == INCOMPATIBLE:
            self._rest_on(report, INCOMPATIBLE)
            self.unsuited.append(report.culprit)
            unsuited = {lag.serial for lag in self.lags if not self._is_suited(lag)}
            waiting = (action for action in self.pusher.unfinished if unsuited.intersection(action.serial_numbers))
            plan.withdraw(waiting, f"It names terminals that {self.label} does not suit.")
            plan.escalate(f"Terminals with {describe(report.culprit)} are left out: {self.label} does not suit them.")

    def _ask_for(self, tool: str, why: str, report: Report) -> None:
        if not self._is_asked_for(tool):
            self.plan.steps.append(Step(tool, {"template_id": self.template.template_id}, why, worth(report)))
        elif all(action.finished_at for action in self.context.actions):  # another incident's, whose end wakes nobody
            self.plan.wait(self.context.now + TIME_TO_ANSWER)

    def _is_asked_for(self, tool: str) -> bool:
        asked = actions_on(tool, self.context.now - LONGEST_APPROVAL, template_id=self.template.template_id)
        return any(not action.finished_at for action in asked)

    def _needs_rebuilding(self) -> bool:
        return bool(self.damage and self.build.refused and not self.build.was_asked_for)

    def _is_suited(self, lag: Lag) -> bool:
        return not any(segment.items() <= lag.attributes.items() for segment in self.unsuited)

    def _treat(self, alike: list[Lag]) -> None:
        first, plan = alike[0], self.plan
        if first.fell_back:
            plan.hypothesis = plan.hypothesis or FELL_BACK
            self._retry(alike, WORTH[Confidence.MEDIUM_HIGH], "They took it before, and have fallen back since.")
            return
        report = self._diagnose(first)
        self._heed_shared_faults(report, alike)
        self._rest_on(report, report.cause if report.cause and report.cause != UNDETERMINED else BY_CHANCE)
        if self.is_held or report.cause == INCOMPATIBLE:
            return
        if _supports(report, STORAGE_FULL) or first.lacked_room:
            if not all(lag.has_room_again for lag in alike):
                plan.escalate(
                    f"There is no room for {self.label} on some terminals. Field operations must free storage."
                )
            freed = [lag for lag in alike if lag.has_room_again]
            self._retry(freed, WORTH[Confidence.MEDIUM_HIGH], "Storage was full, and has been freed since.")
        elif report.cause == CORRUPT:
            self.damage, self.spoilt = self.damage or report, self.spoilt + alike
        elif report.cause == NOT_APPLIED:
            self._ask_for_reboots()
            self._collect_log(first, "Its log should show why the file was not loaded.", worth(report))
        elif report.cause == OFFLINE:
            self._retry(alike, worth(report), "The last push found them offline, and they are back.")
        elif report.cause == QUEUE_STUCK:
            self._send_unsent(report, alike)
        elif "acknowledged" in first.statuses and _untested(report):
            plan.say("Wait for a heartbeat to show whether an acknowledged push took effect.")
        else:
            fate = "refused by chance" if first.last_status == "failed" else "lost"
            self._retry(
                alike, _worth_by_exclusion(report), f"No lasting cause was found: the push was probably {fate}."
            )

    def _ask_for_reboots(self) -> None:
        why = f"Terminals acknowledge {self.label} and do not load it. They need a reboot, not a push."
        fleet, template_id = Policy.of(Agent.FLEET_HEALTH), self.template.template_id
        (self.plan.say if fleet.enabled and fleet.mode != Mode.SHADOW else self.plan.escalate)(why)
        assignment = Assignment(
            agent=Agent.FLEET_HEALTH,
            domain=Domain.FLEET,
            about=About.TEMPLATE,
            subject_id=template_id,
            title=f"Reboot the terminals that acknowledge template {template_id} and do not load it",
            scope=Scope(kind="push", template_id=template_id),
        )
        if self.context.policy.mode != Mode.SHADOW and assignment not in self.plan.assignments:
            self.plan.assignments.append(assignment)

    def _send_unsent(self, report: Report, alike: list[Lag]) -> None:
        untried = [lag for lag in alike if not self.pusher.tries[lag.serial]]
        if len(untried) < len(alike):
            self.plan.escalate(f"The TMS takes pushes of {self.label}, and does not send them. Check its push queue.")
        self._retry(untried, worth(report), "The TMS never sent it.")

    def _mend_file(self, report: Report, lags: list[Lag]) -> None:
        """Rebuild; see one terminal accept the new file; then push to the rest."""
        plan, why = self.plan, "The file that they got was damaged, and has been rebuilt."
        build = self.build
        self._rest_on(report, CORRUPT, above_all=True)
        if self._needs_rebuilding():
            self._hold(report, CORRUPT)
            why = "Terminals receive a file other than the one built."
            plan.say(f"Rebuild the file of {self.label} before any push. {why}")
            self._ask_for(REBUILD, why, report)
        elif build.refused > max(build.accepted, 1):
            self._hold(report, CORRUPT)
            plan.escalate(f"The file of {self.label} was rebuilt, and is still refused. Check how it is served.")
        elif build.accepted or len(lags) > FEW:  # a cohort goes in steps of its own
            self._retry(lags, worth(report), why, mended=build)
        elif build.awaited_until or self.pusher.busy:
            plan.say("The others wait for the canary's answer.")
            plan.wait(self.context.now + TIME_TO_ANSWER)
        else:
            self._retry(lags[:1], worth(report), f"{why} This one is the canary.", mended=build)
            plan.wait(self.context.now + TIME_TO_ANSWER)

    def _retry(self, lags: list[Lag], confidence: float, why: str, mended: Build | None = None) -> None:
        context, plan = self.context, self.plan
        allowed = round(context.learned(RETRIES.name))
        spent = [lag for lag in lags if self.pusher.tries[lag.serial] >= allowed]
        if spent:
            plan.escalate(f"Some terminals still lack {self.label} after every push that is allowed.")
            self._collect_log(spent[0], "Its log may show why pushes fail.", WORTH[Confidence.MEDIUM])
        for lag in (lag for lag in lags if self.pusher.tries[lag.serial] < allowed):
            cooled_at = lag.pushed_at and lag.pushed_at + timedelta(minutes=context.learned(COOLDOWN.name))
            if cooled_at and cooled_at > context.now and not (mended and _is_only_spoilt(lag, mended)):
                plan.say("Let the cooldown pass before pushing again.")
                plan.wait(cooled_at)
            else:  # a push of ours that has failed already counts against the next
                ceiling = WORTH[Confidence.MEDIUM] if self.pusher.tries[lag.serial] else confidence
                self.ready[lag.serial] = min(confidence, ceiling), why

    def _collect_log(self, lag: Lag, why: str, confidence: float) -> None:
        if not self.context.carried_out(LOG_SESSION):
            self.plan.steps.append(
                Step(LOG_SESSION, {"serial_number": lag.serial}, why, confidence, if_recommended=True)
            )


def _is_only_spoilt(lag: Lag, build: Build) -> bool:
    """Nothing but the old file is known to stand in its way."""
    is_untried = lag.pushed_at is None or lag.pushed_at < build.at
    return is_untried and not lag.lacked_room and "acknowledged" not in lag.statuses


def _supports(report: Report, cause: str) -> bool:
    return any(each.cause == cause and each.verdict == "supported" for each in report.hypotheses)


def _is_sure_of(report: Report, cause: str) -> bool:
    return report.cause == cause and report.confidence is Confidence.HIGH


def _untested(report: Report) -> set[str]:
    return {each.cause for each in report.hypotheses if each.verdict != "refuted"}


def _worth_by_exclusion(report: Report) -> float:
    """A retry is as sure as lasting causes are ruled out. Few terminals report storage, so that one is excused."""
    is_whole = report.status is Status.COMPLETE and all("unavailable" not in each.result for each in report.evidence)
    if not (is_whole and report.hypotheses):
        return WORTH[Confidence.LOW]
    return WORTH[Confidence.MEDIUM if _untested(report) - {STORAGE_FULL} else Confidence.MEDIUM_HIGH]
