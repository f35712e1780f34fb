"""The one interface to every provider: a conversation with a deadline, retries and a guard on each request."""

import json
import logging
import random
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Protocol, TypeVar

from django.utils.module_loading import import_string

from apps.llm.adapters.base import Adapter
from apps.llm.errors import LimitReached, ModelError, PassingError
from apps.llm.messages import Brief, ModelChoice, Provider, Reply, Stop, ToolResult, Usage

logger = logging.getLogger(__name__)
T = TypeVar("T")

# By name, since each SDK takes long to import.
ADAPTERS = {
    Provider.ANTHROPIC: "apps.llm.adapters.anthropic_messages.AnthropicMessages",
    Provider.OPENAI: "apps.llm.adapters.openai_responses.OpenAIResponses",
    Provider.OLLAMA: "apps.llm.adapters.ollama_chat.OllamaChat",
}
ATTEMPTS = 3
FIRST_WAIT_SECONDS = 0.5
BYTES_PER_TOKEN = 2.5  # cautious for prose, and about right for JSON full of numbers


class Guard(Protocol):
    """Asked before every attempt, so that a switch thrown meanwhile holds from the next request on."""

    def is_local_only(self) -> bool: ...

    def permit(self, input_tokens: int) -> None:
        """Raise LimitReached unless a request of about this size may be made."""

    def charge(self, usage: Usage) -> None: ...


def estimate_tokens(text: str) -> int:
    return int(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)


class Conversation:
    """Raises only ModelError. It knows one provider, so a failure cannot fall over to another."""

    def __init__(self, choice: ModelChoice, brief: Brief, guard: Guard, seconds: float) -> None:
        self._choice, self._guard = choice, guard
        if choice.provider != Provider.OLLAMA and guard.is_local_only():
            raise self._not_local()
        self._adapter: Adapter = import_string(ADAPTERS[choice.provider])(choice, brief)
        self._ends_at = time.monotonic() + seconds
        self.size = estimate_tokens(brief.system + json.dumps([vars(tool) for tool in brief.tools]))

    @property
    def room(self) -> int:
        """About how many more tokens may be sent, while leaving space for a reply."""
        return self._choice.context_tokens - self._adapter.reply_tokens - self.size

    @property
    def seconds_left(self) -> float:
        return self._ends_at - time.monotonic()

    @property
    def answers_apart(self) -> bool:
        """Whether only a `final` request holds the model to the answer's schema."""
        return self._adapter.answers_apart

    def send(self, text: str = "", results: Sequence[ToolResult] = (), *, final: bool = False) -> Reply:
        """`results` answer every request of the last reply, in order. With `final`, no tool may be called."""
        self.size += estimate_tokens(text + "".join(result.text for result in results))
        if self.room < 0:  # Ollama would silently drop the oldest messages, the question among them
            raise LimitReached("The model's context is too small for this question.")
        self._adapter.add(results, text)
        reply = self._request(final)
        self._guard.charge(reply.usage)
        if reply.stop in {Stop.ANSWERED, Stop.WANTS_TOOLS, Stop.PAUSED}:
            self.size = max(self.size, reply.usage.input) + reply.usage.output
        return reply

    def close(self) -> None:
        self._adapter.close()

    def _request(self, final: bool) -> Reply:
        for attempt in range(ATTEMPTS - 1):
            try:
                return self._attempt(final)
            except PassingError as error:
                wait = error.wait_seconds or FIRST_WAIT_SECONDS * 2**attempt * random.uniform(1, 1.5)
                if wait >= self.seconds_left:
                    raise
                time.sleep(wait)
        return self._attempt(final)

    def _attempt(self, final: bool) -> Reply:
        self._guard.permit(self.size)
        if self._guard.is_local_only() and not self._in_time(self._adapter.is_local):
            raise self._not_local()
        return self._in_time(lambda seconds: self._adapter.request(seconds, final=final))

    def _in_time(self, call: Callable[[float], T]) -> T:
        """In a thread, because the SDKs' timeouts bound only silence: a stream of pings could last for ever."""
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(call(seconds + 1))
            except Exception as error:
                outcome.set_exception(error)

        if (seconds := self.seconds_left) > 0:
            threading.Thread(target=run, daemon=True).start()
        try:
            return outcome.result(max(seconds, 0))
        except TimeoutError:
            raise LimitReached("The model did not answer in the time that its policy allows.") from None
        except ModelError:
            raise
        except Exception as error:  # the SDKs do not validate replies, so a gateway's stray page can raise anything
            logger.warning("A reply from %s raised %s.", self._choice.provider.label, type(error).__name__)
            raise ModelError(f"{self._choice.provider.label} sent a reply that could not be read.") from None

    def _not_local(self) -> ModelError:
        return ModelError(f'"Local only" is on, and this {self._choice.provider.label} model is not local.')
