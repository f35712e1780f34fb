"""The model-driven loop: rounds of tool calls, then an answer, and at most one repair."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from apps.core import wording
from apps.core.jobs import LeaseLost
from apps.investigations.consultation import briefing
from apps.investigations.consultation.answer import Malformed, parse_answer
from apps.investigations.consultation.exhibits import fenced
from apps.investigations.consultation.grounds import Grounds
from apps.investigations.consultation.merging import merge
from apps.investigations.consultation.toolbox import Toolbox
from apps.investigations.consultation.verifier import Verified, verify
from apps.investigations.evidence import Inquiry
from apps.investigations.report import UNDETERMINED, Report, Status
from apps.llm.conversation import Conversation
from apps.llm.errors import LimitReached, ModelError
from apps.llm.messages import Provider, Reply, Stop, ToolResult
from apps.policy.meter import Meter

logger = logging.getLogger(__name__)

OPENING_LEDGER_TOKENS = 16_000
LEAST_ROOM_FOR_A_ROUND = 2000
LAST_SHARE_OF_TIME = 0.25  # kept for the answer
MOST_PAUSES = 3


def consult(inquiry: Inquiry, status: Status, meter: Meter, earlier: Sequence[Report]) -> Status:
    """Improve on the built-in result, which earned `status`. Whatever goes wrong, that result stands."""
    report = inquiry.report
    inquiry.budget = replace(inquiry.budget, tool_calls=report.tool_call_count + meter.policy.model_tool_calls)
    try:
        status = _Dialogue(inquiry, meter, earlier).hold(status)
    except ModelError as error:
        inquiry.admit(f"The model gave no usable answer, so the built-in result stands. {error}")
        if isinstance(error, LimitReached) and report.cause == UNDETERMINED:
            status = Status.BUDGET_TRUNCATED
    except LeaseLost:
        raise
    except Exception:  # a model's odd arguments can find a fault in any tool
        logger.exception("Consulting a model failed in %s.", report.ref)
        inquiry.admit("Consulting the model failed inside Tillwatch, so the built-in result stands. See the log.")
    if meter.input_tokens and not meter.price and meter.choice.provider != Provider.OLLAMA:
        inquiry.admit(f"The cost is unknown: {meter.choice.model} has no price in the admin.")
    return status


class _Dialogue:
    def __init__(self, inquiry: Inquiry, meter: Meter, earlier: Sequence[Report]) -> None:
        self.inquiry, self.report, self.meter, self.earlier = inquiry, inquiry.report, meter, earlier
        asked = [self.report.question, *map(_subject_matter, earlier)]
        self.grounds = Grounds(self.report, " ".join(asked))
        self.toolbox = Toolbox(inquiry, self.grounds, meter.choice.context_tokens)
        self.rounds = 0
        self.limit = ""  # the budget that ended the rounds, if one did

    def hold(self, status: Status) -> Status:
        tested = list(self.report.hypotheses)
        try:
            brief = briefing.brief(self.toolbox.specs, self.meter.choice.context_tokens)
            with closing(self.meter.converse(brief)) as conversation:
                verified = self._verified(conversation, self._explore(conversation))
        finally:
            self.report.hypotheses = tested
        if self.toolbox.left_out:
            self.inquiry.admit(f"The model's context had no room for {wording.count(self.toolbox.left_out, 'tool')}.")
        status = merge(self.inquiry, status, verified, self.toolbox.conjectures, self.grounds)
        if self.limit and self.report.cause == UNDETERMINED:
            self.inquiry.admit(f"{self.limit} This report is partial.")
            return Status.BUDGET_TRUNCATED
        return status

    def _explore(self, conversation: Conversation) -> Reply:
        ledger_tokens = min(OPENING_LEDGER_TOKENS, conversation.room // 4)
        reply = self._send(conversation, briefing.opening(self.report, self.earlier, self.meter.policy, ledger_tokens))
        while reply.stop is Stop.WANTS_TOOLS:
            self.rounds += 1
            self.report.rounds += 1
            results = self.toolbox.run(reply.requests, conversation.room // 3)
            self.limit = self._limit_reached(conversation)
            if self.limit:
                return self._conclude(conversation, briefing.prompt("conclude"), results)
            reply = self._send(conversation, results=results)
        if conversation.answers_apart and not _is_well_formed(reply):
            return self._conclude(conversation, briefing.prompt("conclude"))
        return reply

    def _limit_reached(self, conversation: Conversation) -> str:
        policy = self.meter.policy
        reached = {
            wording.count(policy.model_rounds, "round"): self.rounds >= policy.model_rounds,
            wording.count(policy.model_tool_calls, "tool call"): self.inquiry.calls_left <= 0,
            wording.count(policy.tokens, "token"): self.meter.tokens_left < 3 * conversation.size,
            "time": conversation.seconds_left < LAST_SHARE_OF_TIME * policy.model_seconds,
            "context": conversation.room < LEAST_ROOM_FOR_A_ROUND,
        }
        return next((f"The model's budget of {name} was reached." for name in reached if reached[name]), "")

    def _verified(self, conversation: Conversation, reply: Reply) -> Verified:
        first = None
        try:
            first = self._check(reply)
            if not first.faults:
                return first
            faults = first.faults
        except Malformed as fault:
            faults = [str(fault)]
        try:
            return self._check(self._conclude(conversation, briefing.prompt("repair", faults=fenced(faults))))
        except (Malformed, ModelError) as failure:
            if first:
                return first
            if isinstance(failure, ModelError):
                raise
            raise ModelError("Its reply was malformed, and so was its repair.") from None

    def _check(self, reply: Reply) -> Verified:
        if reply.stop is not Stop.ANSWERED:
            raise Malformed("The reply was cut short or discarded. Keep it brief.")
        return verify(parse_answer(reply.text), self.report, self.toolbox.trials, self.grounds)

    def _conclude(self, conversation: Conversation, text: str, results: Sequence[ToolResult] = ()) -> Reply:
        reply = self._send(conversation, text, results, final=True)
        if reply.stop is Stop.WANTS_TOOLS:
            raise LimitReached(self.limit) if self.limit else ModelError("It asked for tools in place of an answer.")
        return reply

    def _send(
        self, conversation: Conversation, text: str = "", results: Sequence[ToolResult] = (), *, final: bool = False
    ) -> Reply:
        for _ in range(MOST_PAUSES + 1):
            reply = conversation.send(text, results, final=final)
            self._account()
            if reply.stop is not Stop.PAUSED:
                break
            text, results = "", ()
        if reply.stop in {Stop.PAUSED, Stop.REFUSED, Stop.CONTEXT_FULL, Stop.UNKNOWN}:
            raise ModelError(f"It {reply.stop.value}.")
        return reply

    def _account(self) -> None:
        report, meter = self.report, self.meter
        report.model_id, report.prompt_version = meter.choice.model, briefing.PROMPT_VERSION
        report.input_tokens, report.output_tokens = meter.input_tokens, meter.output_tokens
        report.cost_cents = float(meter.cost_cents)
        self.inquiry.announce()


def _subject_matter(report: Report) -> str:
    """What a follow-up may be about without naming it."""
    scope = report.scope.model_dump(mode="json")
    return f"{report.question} {report.headline} {report.culprit} {scope} {report.answer.rows if report.answer else ''}"


def _is_well_formed(reply: Reply) -> bool:
    try:
        parse_answer(reply.text)
    except Malformed:
        return False
    return True
