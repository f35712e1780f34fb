"""Ollama's chat API."""

import ipaddress
import json
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import httpx
import ollama

from apps.llm import errors
from apps.llm.adapters.base import Adapter
from apps.llm.messages import Brief, ModelChoice, Reply, Stop, ToolRequest, ToolResult, ToolSpec, Usage

NAME = "Ollama"
LONGEST_REPLY_TOKENS = 4096
STOPS = {"stop": Stop.ANSWERED, "length": Stop.CUT_SHORT}


class _Elsewhere(Exception):
    pass


class OllamaChat(Adapter):
    answers_apart = True  # a `format` suppresses tool calls

    def __init__(self, choice: ModelChoice, brief: Brief) -> None:
        super().__init__(choice, brief)
        self.reply_tokens = min(LONGEST_REPLY_TOKENS, choice.context_tokens // 8)
        self.history.append({"role": "system", "content": brief.system})

    def add(self, results: Sequence[ToolResult], text: str) -> None:
        self.history += [{"role": "tool", "tool_name": r.request.name, "content": r.text} for r in results]
        if text:
            self.history.append({"role": "user", "content": text})

    def request(self, seconds: float, *, final: bool) -> Reply:
        with _client(seconds) as client:
            response = client.chat(
                self.choice.model,
                self.history,
                tools=None if final else [_flat(tool) for tool in self.brief.tools],
                format=self.brief.answer_schema if final else None,
                options={"num_ctx": self.choice.context_tokens, "num_predict": self.reply_tokens},
            )
        stop = STOPS.get(response.done_reason or "", Stop.UNKNOWN)
        usage = Usage(fresh_input=response.prompt_eval_count or 0, output=response.eval_count or 0)
        if stop is not Stop.ANSWERED:
            return Reply(stop, usage)
        self.history.append(response.message)
        requests = tuple(
            ToolRequest(f"{len(self.history)}.{number}", call.function.name, dict(call.function.arguments))
            for number, call in enumerate(response.message.tool_calls or ())
        )
        return Reply(Stop.WANTS_TOOLS if requests else stop, usage, response.message.content or "", requests)

    def close(self) -> None:
        """Each request has closed its own connection."""

    def is_local(self, seconds: float) -> bool:
        """The server must be on a private address, and must not relay this model to Ollama's cloud."""
        if self.choice.model.lower().endswith((":cloud", "-cloud")):
            return False
        # Hooks, because the client shows neither the address that it chose nor a model's `remote_host`.
        hooks = {"request": [_refuse_public_host], "response": [_refuse_relayed_model]}
        try:
            with _client(seconds, event_hooks=hooks) as client:
                client.show(self.choice.model)
        except _Elsewhere:
            return False
        return True


@contextmanager
def _client(seconds: float, **options: Any) -> Iterator[ollama.Client]:
    try:
        # No proxy and no redirect, so that the host which was checked is the host that gets the data.
        with ollama.Client(timeout=seconds, trust_env=False, follow_redirects=False, **options) as client:
            yield client
    except ollama.ResponseError as error:
        raise errors.from_status(NAME, error.status_code) from None
    except (OSError, httpx.TransportError):
        raise errors.unreachable(NAME) from None


def _refuse_public_host(request: httpx.Request) -> None:
    addresses = [found[4][0] for found in socket.getaddrinfo(request.url.host, None)]
    if any(ipaddress.ip_address(address).is_global for address in addresses):
        raise _Elsewhere


def _refuse_relayed_model(response: httpx.Response) -> None:
    response.read()
    if response.is_success and response.json().get("remote_host"):
        raise _Elsewhere


def _flat(tool: ToolSpec) -> dict[str, Any]:
    properties = {name: _described(field) for name, field in tool.parameters.get("properties", {}).items()}
    return {"type": "function", "function": vars(tool) | {"parameters": tool.parameters | {"properties": properties}}}


def _described(field: dict[str, Any]) -> dict[str, Any]:
    """The client keeps only a property's type, items, description and enum, so the rest goes in the description."""
    lost = json.dumps(field["properties"], separators=(",", ":")) if "properties" in field else field.get("format")
    return field | {"description": f"{field.get('description', '')} ({lost})".strip()} if lost else field
