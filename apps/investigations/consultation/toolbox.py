"""The tools that a model is offered, and the running of one round of its calls."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import Field, ValidationError

from apps.core.redaction import redact, redact_text
from apps.estate.facts.shapes import Arguments
from apps.investigations.consultation import trials
from apps.investigations.consultation.answer import CAUSE_NAME, MOST_ITEMS
from apps.investigations.consultation.exhibits import exhibit, fenced, outline
from apps.investigations.consultation.grounds import Grounds, Unfounded
from apps.investigations.inquiry import BudgetReached, Evidence, Inquiry, Read, Unreadable
from apps.investigations.report import Hypothesis
from apps.llm.conversation import estimate_tokens
from apps.llm.messages import ToolRequest, ToolResult, ToolSpec
from apps.llm.schemas import plain_schema
from apps.policy.switches import is_local_only
from apps.tools.boundary import BadArguments
from apps.tools.contract import ReadTool, all_tools
from apps.tools.outside import outside_tools

TOOLS_SHARE_OF_CONTEXT = 0.35
MOST_TOOLS = 128  # OpenAI's limit
MOST_CALLS_IN_A_ROUND = 12
LARGEST_EXHIBIT_TOKENS = 4000


class Conjecture(Arguments):
    """Put a candidate cause on record before you test it. Operators see it at once."""

    cause: str = Field(pattern=CAUSE_NAME, description="as topic.name")
    statement: str
    test: str = Field(description="what would tell it from its rivals")


OWN_TOOLS: dict[str, type[Arguments]] = {
    "state_hypothesis": Conjecture,
    "compare_group": trials.Group,
    "ask_builtin": trials.PlainQuestion,
}


class Toolbox:
    def __init__(self, inquiry: Inquiry, grounds: Grounds, context_tokens: int) -> None:
        self._inquiry, self._grounds = inquiry, grounds
        self._outside = {} if is_local_only() else {tool.name: tool for tool in outside_tools(inquiry.caller.user)}
        self._tools: dict[str, ReadTool[Any, Any]] = self._outside | all_tools()
        self._shown: set[str] = set()
        self.trials: dict[str, trials.Trial] = {}
        self.conjectures: list[Hypothesis] = []
        self.specs = self._fitting(int(TOOLS_SHARE_OF_CONTEXT * context_tokens))
        self.left_out = len(self._tools) + len(OWN_TOOLS) - len(self.specs)

    def run(self, requests: Sequence[ToolRequest], tokens: int) -> list[ToolResult]:
        """A result for every request, in order and together within about `tokens`."""
        taken = list(enumerate(requests[:MOST_CALLS_IN_A_ROUND]))
        each = min(LARGEST_EXHIBIT_TOKENS, tokens // len(taken))
        outcomes: dict[int, Any] = {}
        reads: dict[int, Read] = {}
        for place, request in taken:
            try:
                if request.name not in OWN_TOOLS:
                    reads[place] = self._read_for(request)
            except BadArguments as refusal:
                outcomes[place] = refusal
        outcomes |= zip(reads, self._inquiry.read_together(list(reads.values())), strict=True)
        outcomes |= {place: self._run_own(request) for place, request in taken if request.name in OWN_TOOLS}
        too_many = BadArguments(f"A round takes {MOST_CALLS_IN_A_ROUND} calls at most.")
        return [self._result(request, outcomes.get(place, too_many), each) for place, request in enumerate(requests)]

    def _fitting(self, tokens: int) -> tuple[ToolSpec, ...]:
        """In a small context, first the tools that the built-in reasoner used, and then their servers' others."""
        used = {entry.tool for entry in self._inquiry.report.evidence}
        servers = {tool.server for tool in self._tools.values() if tool.name in used}
        ranked = sorted(
            self._tools.values(),
            key=lambda tool: (
                not (tool.name in used or self._grounds.shares_a_word_with(tool.name)),
                tool.server not in servers,
            ),
        )
        offered = [_spec(name, shape.__doc__ or "", shape) for name, shape in OWN_TOOLS.items()]
        offered += [_spec(tool.name, tool.description, tool.arguments) for tool in ranked]
        fitting = []
        for spec in offered[:MOST_TOOLS]:
            tokens -= estimate_tokens(json.dumps(vars(spec)))
            if tokens >= 0 or spec.name in OWN_TOOLS:
                fitting.append(spec)
        return tuple(sorted(fitting, key=lambda spec: spec.name))

    def _read_for(self, request: ToolRequest) -> Read:
        if request.name not in self._tools:
            raise BadArguments("There is no such tool.")
        if request.name in self._outside and is_local_only():
            raise BadArguments("Outside servers have been switched off.")
        if request.arguments is None:
            raise BadArguments("The arguments must be one JSON object.")
        return Read.of(self._tools[request.name], request.arguments)

    def _run_own(self, request: ToolRequest) -> dict[str, Any] | Exception:
        try:
            match OWN_TOOLS[request.name].model_validate(request.arguments):
                case Conjecture() as conjecture:
                    return self._note(conjecture)
                case trials.Group() as group:
                    return self._keep(trials.compare_group(self._inquiry, group))
                case trials.PlainQuestion() as asked:
                    return self._keep(trials.ask_builtin(self._inquiry, self._grounds, asked))
            raise AssertionError(request.name)
        except ValidationError as error:
            return BadArguments("; ".join(f"{fault['loc']}: {fault['msg']}" for fault in error.errors()[:5]))
        except (BadArguments, BudgetReached, Unfounded, Unreadable) as refusal:
            return refusal

    def _note(self, conjecture: Conjecture) -> dict[str, Any]:
        report = self._inquiry.report
        if known := next((each for each in report.hypotheses if each.cause == conjecture.cause), None):
            return {"already_on_record": known.model_dump()}
        if len(self.conjectures) >= MOST_ITEMS:
            raise BadArguments("There are enough hypotheses. Test them.")
        statement, test = (
            self._grounds.checked(text, report.evidence) for text in (conjecture.statement, conjecture.test)
        )
        self.conjectures.append(Hypothesis(statement=statement, cause=conjecture.cause, reason=test))
        report.hypotheses.append(self.conjectures[-1])
        self._inquiry.announce()
        return {"on_record": conjecture.cause}

    def _keep(self, trial: trials.Trial) -> dict[str, Any]:
        name = f"T{len(self.trials) + 1}"
        self.trials[name] = trial
        return {"test": name, "can_settle": not trial.objection, "objection": trial.objection} | outline(trial.report)

    def _result(self, request: ToolRequest, outcome: Any, tokens: int) -> ToolResult:
        if isinstance(outcome, dict):
            return ToolResult(request, fenced(outcome))
        if not isinstance(outcome, Evidence | Unreadable):
            return ToolResult(request, fenced({"error": redact_text(str(outcome))[:500]}), is_error=True)
        if outcome.id in self._shown:
            return ToolResult(request, fenced({"id": outcome.id, "repeat": "You have had this result already."}))
        self._shown.add(outcome.id)
        [entry] = self._grounds.entries([outcome.id])
        return ToolResult(request, exhibit(entry, tokens), is_error=isinstance(outcome, Unreadable))


def _spec(name: str, description: str, arguments: type[Arguments]) -> ToolSpec:
    return ToolSpec(name, redact_text(" ".join(description.split())), redact(plain_schema(arguments)))
