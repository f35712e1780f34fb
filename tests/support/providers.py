"""A loopback server that speaks as Anthropic, OpenAI and Ollama do, with a script in place of a model."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from apps.llm import conversation
from tests.support import providers_rules as rules

PROVIDERS = ["anthropic", "openai", "ollama"]
PATHS = {"/v1/messages": "anthropic", "/v1/responses": "openai", "/api/chat": "ollama"}
KEYS = {"anthropic": "sk-ant-loopback-secret", "openai": "sk-loopback-secret"}
FRESH, CACHE_READ, CACHE_WRITE, OUTPUT = 100, 1000, 200, 50  # the tokens that every reply reports
INPUT = FRESH + CACHE_READ + CACHE_WRITE


@dataclass
class Say:
    """A reply. `calls` are pairs of a tool and its arguments; `stop` is in the provider's own words."""

    text: str = ""
    calls: list = field(default_factory=list)
    stop: str = ""
    commentary: str = ""  # OpenAI's alone


@dataclass
class Fail:
    status: int
    retry_after: str = ""
    body: str = ""


class Stall:
    """Keeps the connection alive, and never finishes."""


class BreakOff:
    """Begins a reply, and hangs up."""


@dataclass
class Seen:
    provider: str
    body: dict
    raw: str

    @property
    def history(self):
        return self.body["input" if self.provider == "openai" else "messages"]

    @property
    def texts(self):
        """What Tillwatch said, oldest first: its messages and its tools' results."""
        if self.provider == "anthropic":
            blocks = [block for message in self.history if message["role"] == "user" for block in message["content"]]
            return [block.get("text") or block["content"] for block in blocks]
        ours = [item for item in self.history if item.get("role") in {"user", "tool"} or "output" in item]
        return [item.get("output") or item["content"] for item in ours]

    @property
    def data(self):
        """Everything that was fenced, parsed."""
        fences = re.findall("<untrusted_data>(.*?)</untrusted_data>", "\n".join(self.texts))
        return [json.loads(fence) for fence in fences]

    @property
    def turn(self):
        """How many replies the history holds."""
        mark = ("type", "reasoning") if self.provider == "openai" else ("role", "assistant")
        return sum(mark in item.items() for item in self.history)

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    @property
    def is_final(self):
        return self.body.get("tool_choice") in ("none", {"type": "none"}) or bool(self.body.get("format"))


def anthropic_reply(seen, say):
    usage = {"input_tokens": FRESH, "cache_read_input_tokens": CACHE_READ, "cache_creation_input_tokens": CACHE_WRITE}
    start = {"id": "msg_1", "type": "message", "role": "assistant", "model": seen.body["model"], "content": []}
    thinking = rules.thinking_block(seen.body, seen.history)
    blocks = [(thinking | {"signature": ""}, {"type": "signature_delta", "signature": thinking["signature"]})]
    blocks += [({"type": "text", "text": ""}, {"type": "text_delta", "text": say.text})] * bool(say.text)
    for number, (name, arguments) in enumerate(say.calls):
        block = {"type": "tool_use", "id": f"toolu_{seen.turn}_{number}", "name": name, "input": {}}
        blocks.append((block, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}))
    events = [{"type": "message_start", "message": start | {"usage": usage | {"output_tokens": 1}}}]
    for index, (block, delta) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    stop = say.stop or ("tool_use" if say.calls else "end_turn")
    events += [{"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT}}]
    return "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in [*events, {"type": "message_stop"}])


def openai_reply(seen, say):
    name = f"rs_{seen.turn}"
    output = [{"type": "reasoning", "id": name, "summary": [], "encrypted_content": rules.signature(name)}]
    output += [
        {"type": "function_call", "call_id": f"call_{seen.turn}_{n}", "name": tool, "arguments": json.dumps(arguments)}
        for n, (tool, arguments) in enumerate(say.calls)
    ]
    part = {"type": "output_text", "text": say.text, "annotations": []}
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    if say.commentary:
        output.append(message | {"phase": "commentary", "content": [part | {"text": say.commentary}]})
    if say.text or say.stop == "refusal":
        content = [{"type": "refusal", "refusal": "No."} if say.stop == "refusal" else part]
        output.append(message | {"phase": "final_answer", "content": content})
    cached = {"cached_tokens": CACHE_READ, "cache_write_tokens": CACHE_WRITE}
    usage = {"input_tokens": INPUT, "input_tokens_details": cached, "output_tokens": OUTPUT}
    ending = {"status": "completed"}
    if say.stop not in {"", "refusal"}:
        ending = {"status": "incomplete", "incomplete_details": {"reason": say.stop}}
    return json.dumps({"id": "resp_1", "object": "response", "output": output, "usage": usage} | ending)


def ollama_reply(seen, say):
    calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in say.calls]
    message = {"role": "assistant", "content": say.text, "tool_calls": calls}
    counts = {"prompt_eval_count": INPUT, "eval_count": OUTPUT}
    return json.dumps({"message": message, "done": True, "done_reason": say.stop or "stop"} | counts)


DIALECTS = {
    "anthropic": (rules.check_anthropic, anthropic_reply, "text/event-stream"),
    "openai": (rules.check_openai, openai_reply, "application/json"),
    "ollama": (rules.check_ollama, ollama_reply, "application/json"),
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/api/show":
            self.server.shown.append(raw)
            return self.respond(200, json.dumps({"model_info": {}} | self.server.model_details))
        seen = Seen(PATHS[self.path], json.loads(raw), raw)
        self.server.requests.append(seen)
        check, render, content_type = DIALECTS[seen.provider]
        try:
            sent_key = self.headers["x-api-key"] or (self.headers["Authorization"] or "").removeprefix("Bearer ")
            rules.require(sent_key == KEYS.get(seen.provider, ""), "wrong key")
            check(seen.body)
            step = self.server.script(seen)
        except Exception as error:
            self.server.faults.append(repr(error))
            step = Fail(400)
        with suppress(OSError):  # the client has given up
            return self.play(step, lambda say: render(seen, say), content_type)

    def play(self, step, render, content_type):
        match step:
            case Say():
                self.respond(200, render(step), content_type)
            case Fail():
                leak = json.dumps({"error": f"{KEYS} at {self.server.url}"})
                self.respond(step.status, step.body or leak, retry_after=step.retry_after)
            case BreakOff():
                self.respond(200, render(Say("An answer"))[:80], content_type, length=10_000)
            case Stall():
                self.respond(200, "", content_type, length=10_000_000)
                while not self.server.stopping.wait(0.05):
                    self.wfile.write(b"event: ping\ndata: {}\n\n" if "stream" in content_type else b" ")

    def respond(self, status, text, content_type="application/json", retry_after="", length=None):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", length or len(text.encode()))
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


class ProviderServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.shown, self.faults, self.model_details = [], [], [], {}
        self.stopping = threading.Event()
        self.script = None

    def plays(self, *steps):
        """A step for each request, and the last for any more. A step may be a function of the request."""
        first = len(self.requests)

        def script(seen):
            step = steps[min(len(self.requests) - first, len(steps)) - 1]
            return step(seen) if callable(step) else step

        self.script = script


@pytest.fixture
def providers(monkeypatch):
    """All three SDKs point here. A request that breaks one of an API's rules fails the test."""
    monkeypatch.setattr(conversation, "FIRST_WAIT_SECONDS", 0.001)
    with ProviderServer() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        for provider, key in KEYS.items():
            monkeypatch.setenv(f"{provider.upper()}_API_KEY", key)
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.stopping.set()
        server.shutdown()
    assert not server.faults
