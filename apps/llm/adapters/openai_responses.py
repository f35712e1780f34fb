"""OpenAI's Responses API, with storage off: every request carries the whole history."""

import json
from collections.abc import Sequence
from typing import Any

import openai
from openai.types.responses import Response

from apps.llm import errors
from apps.llm.adapters.base import Adapter, api_key
from apps.llm.messages import Brief, ModelChoice, Reply, Stop, ToolRequest, ToolResult, Usage

NAME = "OpenAI"
STOPS_WHEN_INCOMPLETE = {
    "max_output_tokens": Stop.CUT_SHORT,
    "max_messages": Stop.CUT_SHORT,
    "reasoning_deadline_exceeded": Stop.CUT_SHORT,
    "content_filter": Stop.REFUSED,
}


class OpenAIResponses(Adapter):
    def __init__(self, choice: ModelChoice, brief: Brief) -> None:
        super().__init__(choice, brief)
        self._client = openai.OpenAI(api_key=api_key("OPENAI_API_KEY"), max_retries=0)

    def add(self, results: Sequence[ToolResult], text: str) -> None:
        self.history += [{"type": "function_call_output", "call_id": r.request.id, "output": r.text} for r in results]
        if text:
            self.history.append({"role": "user", "content": text})

    def request(self, seconds: float, *, final: bool) -> Reply:
        response = self._create(seconds, final)
        stop, usage = _stop(response), _usage(response)
        if stop is not Stop.ANSWERED:
            return Reply(stop, usage)
        self.history += [item.to_dict(mode="json", exclude_none=True) for item in response.output]
        requests = tuple(
            ToolRequest(item.call_id, item.name, _parsed(item.arguments))
            for item in response.output
            if item.type == "function_call"
        )
        return Reply(Stop.WANTS_TOOLS if requests else stop, usage, _answer_in(response), requests)

    def close(self) -> None:
        self._client.close()

    def _create(self, seconds: float, final: bool) -> Response:
        body: dict[str, Any] = {
            "model": self.choice.model,
            "store": False,
            "include": ["reasoning.encrypted_content"],
            "max_output_tokens": self.reply_tokens,
            "instructions": self.brief.system,
            # Not strict, which would make the model spell out every optional argument of every call.
            "tools": [{"type": "function", "strict": False} | vars(tool) for tool in self.brief.tools],
            "tool_choice": "none" if final else "auto",
            "text": {
                "format": {"type": "json_schema", "name": "answer", "strict": True, "schema": self.brief.answer_schema}
            },
            "input": self.history,
        } | ({"reasoning": {"effort": self.choice.effort}} if self.choice.effort else {})
        try:
            response: Response = self._client.responses.create(**body, timeout=seconds)
        except openai.APIStatusError as error:
            raise errors.from_status(NAME, error.status_code, error.response.headers) from None
        except openai.APIConnectionError:
            raise errors.unreachable(NAME) from None
        return response


def _stop(response: Response) -> Stop:
    if response.error:
        passing = response.error.code in {"server_error", "rate_limit_exceeded"}
        raise (errors.PassingError if passing else errors.ModelError)(f"{NAME} failed to make a reply.")
    if response.incomplete_details:
        return STOPS_WHEN_INCOMPLETE.get(response.incomplete_details.reason or "", Stop.UNKNOWN)
    if response.status != "completed":
        return Stop.UNKNOWN
    parts = [part for item in response.output if item.type == "message" for part in item.content]
    return Stop.REFUSED if any(part.type == "refusal" for part in parts) else Stop.ANSWERED


def _answer_in(response: Response) -> str:
    """The SDK's `output_text` would join the model's commentary to its answer."""
    messages = [item for item in response.output if item.type == "message" and item.phase != "commentary"]
    return "".join(part.text for message in messages for part in message.content if part.type == "output_text")


def _usage(response: Response) -> Usage:
    if not (counted := response.usage):
        return Usage()
    # Unlike Anthropic's, this count of input includes what was cached.
    read, written = (
        getattr(counted.input_tokens_details, name, 0) or 0 for name in ("cached_tokens", "cache_write_tokens")
    )
    return Usage(counted.input_tokens - read - written, read, written, counted.output_tokens)


def _parsed(arguments: str) -> dict[str, Any] | None:
    try:
        parsed = json.loads(arguments)
    except ValueError:
        return None
    return parsed if isinstance(parsed, dict) else None
