"""What passes between Tillwatch and a model, in terms that no one provider owns."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from django.db.models import TextChoices


class Provider(TextChoices):
    BUILTIN = "builtin", "Built-in reasoner only"
    ANTHROPIC = "anthropic", "Anthropic"
    OPENAI = "openai", "OpenAI"
    OLLAMA = "ollama", "Ollama"


class Effort(TextChoices):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    XHIGH = "xhigh", "Extra high"
    MAX = "max"


DEFAULT_MODELS = {Provider.ANTHROPIC: "claude-opus-4-8"}
DEFAULT_CONTEXT_TOKENS = 32_768
HOSTED_CONTEXT_TOKENS = 180_000  # a cautious figure, since no API is asked for its own


@dataclass(frozen=True)
class ModelChoice:
    provider: Provider
    model: str
    effort: str = ""  # blank leaves it to the model
    ollama_context_tokens: int = DEFAULT_CONTEXT_TOKENS

    @property
    def context_tokens(self) -> int:
        return self.ollama_context_tokens if self.provider == Provider.OLLAMA else HOSTED_CONTEXT_TOKENS


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Brief:
    """What stays the same throughout a conversation, and so can be cached."""

    system: str
    tools: tuple[ToolSpec, ...]
    answer_schema: dict[str, Any]  # strict: every field required, no unions, no open objects


@dataclass(frozen=True)
class ToolRequest:
    id: str
    name: str
    arguments: dict[str, Any] | None  # None if the model wrote something other than a JSON object


@dataclass(frozen=True)
class ToolResult:
    request: ToolRequest
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class Usage:
    fresh_input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def input(self) -> int:
        return self.fresh_input + self.cache_read + self.cache_write


class Stop(Enum):
    """Why a reply ended. Each value completes the sentence "The model ..."."""

    ANSWERED = "answered"
    WANTS_TOOLS = "asked for tools"
    PAUSED = "paused"  # send again, with nothing added
    MALFORMED = "gave a reply that its provider discarded"
    CUT_SHORT = "was cut short by the limit on one reply"
    REFUSED = "declined to answer"
    CONTEXT_FULL = "ran out of context"
    UNKNOWN = "stopped for a reason that Tillwatch does not know"


@dataclass(frozen=True)
class Reply:
    stop: Stop
    usage: Usage
    text: str = ""
    requests: tuple[ToolRequest, ...] = ()  # only with WANTS_TOOLS: the calls of a broken reply are never run
