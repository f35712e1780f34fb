"""A model's review of the built-in plan. It can take freedom away, and whatever it adds waits for a person."""

import logging
from contextlib import closing
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from apps.agents.turns import briefing
from apps.agents.turns.briefing import Addition, Advice
from apps.agents.turns.deliberation import Deliberation
from apps.agents.turns.plans import Step
from apps.investigations.consultation.exhibits import fenced
from apps.investigations.consultation.grounds import Grounds, Unfounded
from apps.investigations.report import LedgerEntry, Report
from apps.llm.conversation import Conversation
from apps.llm.errors import ModelError
from apps.llm.messages import ModelChoice, Stop
from apps.policy.meter import Meter
from apps.tools.action_contract import ActionRefused

log = logging.getLogger(__name__)

JSON_OBJECT = TypeAdapter(dict[str, Any])
UNVERIFIED = "Its words are left out, since the evidence does not bear them out."


def advise(thought: Deliberation, choice: ModelChoice) -> None:
    """Whatever goes wrong, the built-in plan stands."""
    meter, shown = Meter(thought.context.policy, choice, thought.context.incident.ref), briefing.circumstances(thought)
    try:
        with closing(meter.converse(briefing.brief(thought))) as conversation:
            advice = _ask(conversation, briefing.opening(thought, shown, conversation.room))
    except ModelError as error:
        thought.plan.say(f"The model gave no usable answer, so the built-in plan stands. {error}")
    else:
        _Review(thought, shown).apply(advice)
    if meter.input_tokens:
        thought.provider, thought.model = choice.provider.value, choice.model
        thought.prompt_version, thought.tokens = briefing.PROMPT_VERSION, meter.input_tokens + meter.output_tokens
        thought.cost = meter.cost_cents / 100 if meter.price else None


def _ask(conversation: Conversation, opening: str) -> Advice:
    try:
        return _advice(conversation, opening)
    except ValidationError as error:
        faults = [f"{str(fault['loc'])[:60]}: {fault['msg']}" for fault in error.errors()[:5]]
    try:
        return _advice(conversation, briefing.prompt("repair", fault=fenced(faults)))
    except ValidationError:
        raise ModelError("Its reply was malformed, and so was its repair.") from None


def _advice(conversation: Conversation, text: str) -> Advice:
    reply = conversation.send(text, final=True)
    if reply.stop is not Stop.ANSWERED:
        raise ModelError(f"It {reply.stop.value}.")
    return Advice.model_validate_json(reply.text.encode(errors="replace"))


class _Review:
    def __init__(self, thought: Deliberation, shown: dict[str, Any]) -> None:
        self.thought, now = thought, thought.context.now
        told = LedgerEntry(id="E0", tool="plan", params={}, row_count=1, summary="", at=now, result=shown)
        self.entries = [*(thought.diagnosis.evidence if thought.diagnosis else []), told]
        self.grounds = Grounds(Report(question="", as_of=now, evidence=self.entries), "")

    def apply(self, advice: Advice) -> None:
        thought, plan = self.thought, self.thought.plan
        built_in = {f"S{number}": step for number, step in enumerate(thought.steps, 1)}
        thought.ceiling = advice.confidence
        thought.steps = [built_in[name] for name in dict.fromkeys(advice.keep) if name in built_in]
        thought.set_aside += [
            (step, "The model left it out.") for step in built_in.values() if step not in thought.steps
        ]
        plan.say(f"The model's view: {self._checked(advice.reasoning)}")
        if built_in and not thought.steps:
            plan.escalate("The model advised against the whole plan, so a person must decide.")
        elif advice.escalate:
            plan.escalate("The model asked for a person to look.")
        for addition in advice.add:
            self._add(addition)

    def _add(self, addition: Addition) -> None:
        thought = self.thought
        try:
            params = JSON_OBJECT.validate_json(addition.arguments.encode(errors="replace"))
            passing = thought.screening.passing(Step(addition.tool, params, "", confidence=0))
            for step in passing:
                thought.screening.tools[step.tool].resolve(step.params)
        except Exception as error:  # odd arguments can find a fault in any tool, and the reason may quote the model
            if not isinstance(error, ValidationError | ActionRefused):
                log.warning("A model's step for %s raised %s.", thought.context.incident.ref, type(error).__name__)
            name = addition.tool if addition.tool in thought.screening.tools else "a tool that this agent lacks"
            thought.plan.say(f"The model asked for {name}, which was refused.")
            return
        for step in passing:
            if all(step.key != other.key for other in thought.steps):
                thought.steps.append(replace(step, why=f"Added by the model. {self._checked(addition.why)}"))
                thought.added.add(step.key)

    def _checked(self, text: str) -> str:
        try:
            return self.grounds.checked(text, self.entries)
        except Unfounded:
            return UNVERIFIED
