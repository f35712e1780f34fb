import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from apps.llm.errors import ModelError
from apps.llm.messages import Brief, ModelChoice, Reply, ToolResult


class Adapter(ABC):
    """One conversation, in a provider's own format. Its history only ever grows."""

    reply_tokens = 16_000  # thinking counts towards it
    answers_apart = False  # whether the answer's schema can be enforced only in a request that offers no tools

    def __init__(self, choice: ModelChoice, brief: Brief) -> None:
        self.choice, self.brief = choice, brief
        self.history: list[Any] = []

    @abstractmethod
    def add(self, results: Sequence[ToolResult], text: str) -> None:
        """Append the results of the last reply's tool calls, and then the text, if any."""

    @abstractmethod
    def request(self, seconds: float, *, final: bool) -> Reply:
        """Make one attempt, and append a usable reply to the history. With `final`, no tool may be called."""

    @abstractmethod
    def close(self) -> None: ...

    def is_local(self, seconds: float) -> bool:
        """Whether what is sent stays on the organisation's own network."""
        return False


def api_key(variable: str) -> str:
    """From the environment alone: left to themselves, the SDKs would also use logins that they find on disk."""
    if key := os.environ.get(variable, "").strip():
        return key
    raise ModelError(f"{variable} is not set.")
