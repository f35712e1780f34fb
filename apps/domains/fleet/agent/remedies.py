"""What the fleet agent can do for one terminal, gentlest first. Each remedy is given its time before the next."""

from datetime import datetime, timedelta

from apps.agents.models.decisions import Action
from apps.agents.models.incidents import Finding
from apps.agents.shared_state import known_down
from apps.agents.turns.context import TurnContext
from apps.agents.turns.plans import WORTH, Plan, Step
from apps.domains.fleet.agent.conditions import (
    COMMAND,
    MARK_OFFLINE,
    TIME_TO_RETURN,
    has_just_returned,
    may_be_restarting,
)
from apps.domains.fleet.learning import SILENCE, silence_key
from apps.estate import identity
from apps.estate.facts.fleet import readings, terminals
from apps.estate.facts.fleet.offline import LONGEST_HABIT, SECOND
from apps.investigations.report import Confidence, Report
from apps.policy.models import Mode
from apps.sensors.conditions import Kind

LOG_SESSION, FIELD_OPS = "start_remote_log_session", "escalate_to_field_ops"
HUNG, SKEWED, FLAPPING = "offline.hung", "terminal.clock_skew", "terminal.flapping"  # none is an investigator's cause
TIME_TO_ANSWER = timedelta(minutes=5)
CUT_OFF_PASSES_WITHIN = FLAPPING_PASSES_WITHIN = timedelta(hours=8)
SURE, LIKELY, PLAUSIBLE = WORTH[Confidence.HIGH], WORTH[Confidence.MEDIUM_HIGH], WORTH[Confidence.MEDIUM]


class Remedies:
    def __init__(self, context: TurnContext, plan: Plan, finding: Finding) -> None:
        self.context, self.plan, self.finding, self.serial = context, plan, finding, finding.subject_ref

    def is_closed(self) -> bool:
        """One that has failed to open is taken to have a day off, unless another terminal of its merchant is up."""
        finding = self.finding
        if self.context.now - finding.raised_at >= LONGEST_HABIT:
            return False
        if finding.data.get("habitual"):
            return True
        neighbours = set(identity.serials_of([finding.mid])) if finding.mid else set()
        dark = Finding.objects.filter(condition=Kind.OFFLINE, cleared_at=None, subject_ref__in=neighbours)
        # One that is new to its shop has no habit yet, but those beside it have.
        has_hours = "overdue_at" in finding.data or dark.filter(data__habitual=True).exists()
        return has_hours and neighbours <= known_down(neighbours)

    def wake(self, report: Report) -> None:
        """A log session shows whether it hears. Commands go only to one that does."""
        plan, finding = self.plan, self.finding
        minutes = self.context.learned(SILENCE.name, silence_key(finding.attributes))
        if self.context.now < (due := finding.raised_at + timedelta(minutes=minutes)):
            plan.say("Terminals of its model and connectivity often come back by themselves after this long.")
            plan.wait(due)
            return
        plan.diagnosis, plan.hypothesis = report, HUNG
        plan.say("It alone is silent, in its opening hours, and nothing that it reported explains that.")
        if has_just_returned(self.serial):
            plan.say("It has connected again. Wait for its next heartbeat.")
            plan.wait(self.context.now + TIME_TO_ANSWER)
            return
        if terminals.is_marked(self.serial, "online") and not may_be_restarting(self.serial):
            self._has_tried(self._step(MARK_OFFLINE, "The TMS still shows it as online.", SURE), timedelta())
        asking = self._step(LOG_SESSION, "Ask for its log, to learn whether it still hears.", PLAUSIBLE)
        if not self._has_tried(asking, TIME_TO_ANSWER):
            return
        hears = terminals.has_sent_log(self.serial, self._began(asking) + SECOND)
        plan.evidence.append(f"It sent {'a' if hears else 'no'} log when it was asked.")
        if hears:
            self._restart()
        elif self.context.now < (due := finding.raised_at + CUT_OFF_PASSES_WITHIN):
            plan.say("It does not answer, so it has no power or no network. That often passes, and commands are lost.")
            plan.wait(due)
        else:
            plan.escalate("It does not answer. Ask the merchant whether it is switched on, before anyone visits.")

    def _restart(self) -> None:
        if terminals.is_trading(self.serial):
            why = "It still takes payments, which a reboot could interrupt, so have it reconnect."
            if self._has_tried(self._step(COMMAND, why, PLAUSIBLE, command="reconnect"), TIME_TO_RETURN):
                self.plan.say("It is rebooted once it has stopped trading.")
                self.plan.wait(self.context.now + TIME_TO_RETURN)
            return
        why = "Its link works and it takes no payments, so reboot it."
        if self._has_tried(self._step(COMMAND, why, SURE, command="reboot"), TIME_TO_RETURN):
            self.call_field_ops("It is silent, and no command has brought it back.", PLAUSIBLE)

    def follow_flapping(self) -> None:
        self.plan.hypothesis = FLAPPING
        self.plan.say("It reconnects by itself, so a command would add nothing.")
        if self.context.now < (due := self.finding.raised_at + FLAPPING_PASSES_WITHIN):
            self.plan.wait(due)
        else:
            self.call_field_ops("It keeps dropping, and its readings do not show why.", PLAUSIBLE)

    def set_clock(self) -> None:
        self.plan.hypothesis = self.plan.hypothesis or SKEWED
        params = {"serial_number": self.serial, "command": "sync_clock"}
        step = Step(COMMAND, params, "Its own reading says that its clock is wrong, so set it.", SURE)
        if not self._has_tried(step, TIME_TO_ANSWER):
            return
        # The finding clears at the first sweep after a right reading.
        since = self._began(step) + TIME_TO_ANSWER, self.context.now - TIME_TO_RETURN
        if self.context.carried_out(COMMAND) and readings.clock_offsets_between(self.serial, *since):
            self.call_field_ops("Its clock is still wrong after it was set.", LIKELY)
        else:
            self.plan.say("Wait for its next reading of its clock.")

    def call_field_ops(self, why: str, confidence: float) -> None:
        step = Step(FIELD_OPS, {"serial_numbers": [self.serial], "reason": why}, f"{why} It needs a visit.", confidence)
        if self._has_tried(step, timedelta()):
            self.plan.say("Field operations have been asked for, and nothing more can be done from here.")

    def _step(self, tool: str, why: str, confidence: float, **more: str) -> Step:
        return Step(tool, {"serial_number": self.serial, **more}, why, confidence, even_if_down=True)

    def _earlier(self, step: Step) -> list[Action]:
        """Those that count as a try. In shadow mode a recorded one does, so that the whole course can be reviewed."""
        passed_over = [Action.State.REJECTED, *[Action.State.SHADOWED] * (self.context.policy.mode == Mode.SHADOW)]
        return [
            action
            for action in self.context.related
            if (action.tool, action.params.get("command")) == (step.tool, step.params.get("command"))
            and self.serial in action.serial_numbers
            and action.created_at >= self.finding.raised_at
            and (action.executed_at or action.state in passed_over)
        ]

    def _began(self, step: Step) -> datetime:
        action = self._earlier(step)[-1]
        return action.executed_at or action.created_at

    def _has_tried(self, step: Step, time_to_work: timedelta) -> bool:
        """If not, it is planned, or waited for."""
        if not self._earlier(step):
            self.plan.say(step.why)
            self.plan.steps.append(step)
            self.plan.wait(self.context.now + max(time_to_work, TIME_TO_ANSWER))
            return False
        if self.context.now < (due := self._began(step) + time_to_work):
            self.plan.say("Give the last step time to work.")
            self.plan.wait(due)
            return False
        return True
