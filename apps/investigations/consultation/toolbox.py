"""The running of one round of a model's calls."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic import Field, ValidationError

from apps.core.redaction import redact, redact_text
from apps.estate.facts.directory import ATTRIBUTES
from apps.estate.facts.shapes import Arguments
from apps.estate.identity import known_identifiers
from apps.investigations.consultation import coverage, offer, spellings, trials, typed_requests
from apps.investigations.consultation.answer import CAUSE_NAME, MOST_ITEMS
from apps.investigations.consultation.exhibits import exhibit, fenced, outline
from apps.investigations.consultation.grounds import Grounds, Unfounded
from apps.investigations.evidence import BudgetReached, Evidence, Inquiry, Read, Unreadable
from apps.investigations.report import Hypothesis
from apps.investigations.scope.subject import Scope
from apps.llm.messages import ToolRequest, ToolResult
from apps.policy.switches import is_local_only
from apps.queries import catalogue
from apps.queries.datasets import dataset_named
from apps.queries.query import BadQuery, Query
from apps.tools.boundary import BadArguments, checked_params
from apps.tools.contract import ReadTool, all_tools
from apps.tools.outside import outside_tools
from apps.tools.queries import run_query

MOST_CALLS_IN_A_ROUND = 12
LARGEST_EXHIBIT_TOKENS = 4000
LONGEST_ERROR = 1000  # room to list a dataset's fields


class Conjecture(Arguments):
    """Put a candidate cause on record before you test it. Operators see it at once."""

    cause: str = Field(pattern=CAUSE_NAME, description="as topic.name")
    statement: str
    test: str = Field(description="what would tell it from its rivals")


class DatasetName(Arguments):
    """What each field and measure of a dataset means. Read it where a name leaves any doubt."""

    dataset: str


OWN_TOOLS: dict[str, type[Arguments]] = {
    run_query.name: Query,
    "describe_dataset": DatasetName,
    "investigate": typed_requests.Investigation,
    "compare_group": trials.Group,
    "state_hypothesis": Conjecture,
}


class Toolbox:
    def __init__(self, inquiry: Inquiry, grounds: Grounds, context_tokens: int) -> None:
        self._inquiry, self._grounds = inquiry, grounds
        self._outside = {} if is_local_only() else {tool.name: tool for tool in outside_tools(inquiry.caller.user)}
        self._tools: dict[str, ReadTool[Any, Any]] = self._outside | all_tools()
        self._shown: set[str] = set()
        self.trials: dict[str, trials.Trial] = {}
        self.conjectures: list[Hypothesis] = []
        own = {name: (shape.__doc__ or "", shape) for name, shape in OWN_TOOLS.items()}
        own[run_query.name] = f"{run_query.description} {Query.__doc__}", Query
        reads = offer.worth_offering(tool for tool in self._tools.values() if tool.name not in own)
        used = {entry.tool for entry in inquiry.report.evidence}
        self.specs = offer.fitting(own, reads, used, grounds, context_tokens)
        self.left_out = len(reads) + len(own) - len(self.specs)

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

    def _read_for(self, request: ToolRequest) -> Read:
        if request.name not in self._tools:
            raise BadArguments("There is no such tool.")
        if request.name in self._outside and is_local_only():
            raise BadArguments("Outside servers have been switched off.")
        tool = self._tools[request.name]
        arguments = _arguments_of(request, tool.arguments)
        if request.name not in self._outside:
            arguments = spellings.arguments_spelled(arguments, ATTRIBUTES)
        return Read.of(tool, arguments)

    def _run_own(self, request: ToolRequest) -> dict[str, Any] | trials.Trial | Exception:
        shape, inquiry = OWN_TOOLS[request.name], self._inquiry
        try:
            arguments = _arguments_of(request, shape)
            if shape is Query:
                query = Query.model_validate(spellings.query_spelled(checked_params(run_query, arguments)))
                return typed_requests.answer_request(inquiry, self._grounds, Scope.of_query(query))
            match shape.model_validate(spellings.arguments_spelled(redact(arguments, known_identifiers))):
                case Conjecture() as conjecture:
                    return self._note(conjecture)
                case DatasetName(dataset=name):
                    return _meanings(name)
                case trials.Group() as group:
                    return trials.compare_group(inquiry, group)
                case typed_requests.Investigation() as asked:
                    return typed_requests.answer_request(inquiry, self._grounds, asked.scope())
            raise AssertionError(request.name)
        except ValidationError as error:
            return BadArguments("; ".join(f"{fault['loc']}: {fault['msg']}" for fault in error.errors()[:5]))
        except (BadArguments, BadQuery, BudgetReached, Unfounded, Unreadable) as refusal:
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

    def _told(self, trial: trials.Trial, tokens: int) -> str:
        """What code found, with the evidence for it, so that the model can refer to its fields."""
        name = f"R{len(self.trials) + 1}"
        self.trials[name] = trial
        told = {"request": name, "can_answer": not trial.objection, "objection": trial.objection}
        is_a_reading = not (trial.objection or self._inquiry.report.confidence)
        if is_a_reading and (left_out := coverage.left_out(self._inquiry.report, [trial.report])):
            told["alone"] = left_out
        found = outline(trial.report)
        if trial.report.answer:  # the exhibit has the rest
            found = {key: found[key] for key in ("reading", "headline")}
        cited = [evidence_id for claim in trial.report.finding for evidence_id in claim.evidence_ids]
        entries = self._grounds.entries(cited) if cited else []
        return "\n".join([fenced(told | found), *(exhibit(entry, tokens // len(entries)) for entry in entries)])

    def _result(self, request: ToolRequest, outcome: Any, tokens: int) -> ToolResult:
        if isinstance(outcome, trials.Trial):
            return ToolResult(request, self._told(outcome, tokens))
        if isinstance(outcome, dict):
            return ToolResult(request, fenced(outcome))
        if not isinstance(outcome, Evidence | Unreadable):
            return ToolResult(request, fenced({"error": redact_text(str(outcome))[:LONGEST_ERROR]}), is_error=True)
        if outcome.id in self._shown:
            return ToolResult(request, fenced({"id": outcome.id, "repeat": "You have had this result already."}))
        self._shown.add(outcome.id)
        [entry] = self._grounds.entries([outcome.id])
        return ToolResult(request, exhibit(entry, tokens), is_error=isinstance(outcome, Unreadable))


def _arguments_of(request: ToolRequest, shape: type[Arguments]) -> dict[str, Any]:
    if request.arguments is None:
        raise BadArguments("The arguments must be one JSON object.")
    arguments = shape.as_meant(request.arguments)
    if shape is Query:  # small models write a nested argument as JSON within a string
        for name, value in arguments.items():
            if isinstance(value, str) and value.startswith(("[", "{")):
                with suppress(ValueError, RecursionError):
                    arguments[name] = json.loads(value)
    return arguments


def _meanings(name: str) -> dict[str, Any]:
    dataset_named(name)
    [described] = (each for each in catalogue.descriptions() if each.name == name)
    fields = {each.name: f"{each.type}. {each.meaning} {'|'.join(each.values)}".strip() for each in described.fields}
    measures = {each.name: each.meaning for each in described.measures}
    return {"window_applies_to": described.time, "fields": fields, "measures": measures}
