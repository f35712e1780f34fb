"""Anthropic's Messages API."""

from collections.abc import Sequence
from typing import Any

import anthropic
import httpx2
from anthropic.types import Message

from apps.llm import errors
from apps.llm.adapters.base import Adapter, api_key
from apps.llm.messages import Brief, ModelChoice, Reply, Stop, ToolRequest, ToolResult, Usage

NAME = "Anthropic"
CACHED = {"type": "ephemeral"}
STOPS = {
    "end_turn": Stop.ANSWERED,
    "stop_sequence": Stop.ANSWERED,
    "tool_use": Stop.WANTS_TOOLS,
    "pause_turn": Stop.PAUSED,
    "max_tokens": Stop.CUT_SHORT,
    "refusal": Stop.REFUSED,
    "model_context_window_exceeded": Stop.CONTEXT_FULL,
    "schema_enforcement_failed": Stop.MALFORMED,
}


class AnthropicMessages(Adapter):
    def __init__(self, choice: ModelChoice, brief: Brief) -> None:
        super().__init__(choice, brief)
        self._client = anthropic.Anthropic(api_key=api_key("ANTHROPIC_API_KEY"), max_retries=0)

    def add(self, results: Sequence[ToolResult], text: str) -> None:
        content: list[dict[str, Any]] = [
            {"type": "tool_result", "tool_use_id": r.request.id, "content": r.text, "is_error": r.is_error}
            for r in results
        ]
        if content := content + ([{"type": "text", "text": text}] if text else []):
            self.history.append({"role": "user", "content": content})

    def request(self, seconds: float, *, final: bool) -> Reply:
        message = self._stream(seconds, final)
        if message.stop_reason is None:
            raise errors.unreachable(NAME)
        stop, counted = STOPS.get(message.stop_reason, Stop.UNKNOWN), message.usage
        usage = Usage(
            fresh_input=counted.input_tokens,
            cache_read=counted.cache_read_input_tokens or 0,
            cache_write=counted.cache_creation_input_tokens or 0,
            output=counted.output_tokens,
        )
        if stop not in {Stop.ANSWERED, Stop.WANTS_TOOLS, Stop.PAUSED}:
            return Reply(stop, usage)
        # Thinking goes back as it came. The API takes back neither an empty text nor an empty turn.
        if blocks := [block for block in message.content if block.type != "text" or block.text.strip()]:
            self.history.append({"role": "assistant", "content": blocks})
        text = "".join(block.text for block in blocks if block.type == "text")
        requests = tuple(
            ToolRequest(block.id, block.name, block.input if isinstance(block.input, dict) else None)
            for block in blocks
            if block.type == "tool_use"
        )
        if requests:
            return Reply(Stop.WANTS_TOOLS, usage, text, requests)
        return Reply(stop if stop is Stop.PAUSED else Stop.ANSWERED, usage, text)

    def close(self) -> None:
        self._client.close()

    def _stream(self, seconds: float, final: bool) -> Message:
        output: dict[str, Any] = {"format": {"type": "json_schema", "schema": self.brief.answer_schema}}
        body: dict[str, Any] = {
            "model": self.choice.model,
            "max_tokens": self.reply_tokens,
            "thinking": {"type": "adaptive"},
            "output_config": output | ({"effort": self.choice.effort} if self.choice.effort else {}),
            # Not strict: a request takes 20 strict tools at most, and the boundary validates every call anyway.
            "tools": [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in self.brief.tools
            ],
            "tool_choice": {"type": "none" if final else "auto"},
            "system": [{"type": "text", "text": self.brief.system, "cache_control": CACHED}],  # across questions
            "cache_control": CACHED,  # and the history, across rounds
            "messages": self.history,
        }
        try:
            with self._client.messages.stream(**body, timeout=seconds) as stream:
                return stream.get_final_message()
        except anthropic.APIStatusError as error:
            if error.status_code == 200:  # an error event, such as an overload, in a stream that had begun
                raise errors.unreachable(NAME) from None
            raise errors.from_status(NAME, error.status_code, error.response.headers) from None
        except (anthropic.APIConnectionError, httpx2.TransportError):
            raise errors.unreachable(NAME) from None
