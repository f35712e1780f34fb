import subprocess
import sys
from dataclasses import dataclass, field
from datetime import datetime
from importlib import import_module
from types import SimpleNamespace
from typing import Literal

import pytest
from django.apps import apps
from django.db import connection
from pydantic import BaseModel, ConfigDict, Field

from apps.llm.conversation import ATTEMPTS, Conversation
from apps.llm.errors import LimitReached, ModelError
from apps.llm.messages import DEFAULT_MODELS, Brief, ModelChoice, Provider, Stop, ToolResult, ToolSpec, Usage
from apps.llm.models import Price
from apps.llm.schemas import plain_schema
from apps.queries.query import Query
from tests.support.providers import INPUT, KEYS, OUTPUT, PROVIDERS, BreakOff, Fail, Say, Stall

each_provider = pytest.mark.parametrize("provider", PROVIDERS)


class Search(BaseModel):
    since: datetime
    area: str | None = Field(default=None, description="where", max_length=20)
    state: Literal["on", "off"] | None = None


class Verdict(BaseModel):
    model_config = ConfigDict(extra="forbid")
    text: str


BRIEF = Brief("Be exact.", (ToolSpec("search", "Finds.", plain_schema(Search)),), plain_schema(Verdict))


@dataclass
class Guard:
    local_only: bool = False
    charged: list = field(default_factory=list)

    def is_local_only(self):
        return self.local_only

    def permit(self, input_tokens):
        pass

    def charge(self, usage):
        self.charged.append(usage)


def converse(provider, guard=None, seconds=30, model="a-model", effort="high"):
    return Conversation(ModelChoice(Provider(provider), model, effort, 8192), BRIEF, guard or Guard(), seconds)


@each_provider
def test_tools_are_called_and_the_history_only_grows(providers, provider):
    providers.plays(Say("Looking.", [("search", {"area": "Quay"}), ("search", {})]), Say('{"text": "done"}'))
    guard = Guard()
    conversation = converse(provider, guard)

    asked = conversation.send("Why?")
    answered = conversation.send(results=[ToolResult(request, "found") for request in asked.requests], final=True)

    assert asked.stop is Stop.WANTS_TOOLS
    assert [request.arguments for request in asked.requests] == [{"area": "Quay"}, {}]
    assert (answered.stop, answered.text) == (Stop.ANSWERED, '{"text": "done"}')
    first, second = providers.requests
    assert second.history[: len(first.history)] == first.history
    assert second.texts == ["Why?", "found", "found"]
    assert (first.is_final, second.is_final) == (False, True)
    assert [(usage.input, usage.output) for usage in guard.charged] == [(INPUT, OUTPUT)] * 2


@pytest.mark.parametrize(("provider", "setting"), [("anthropic", "output_config"), ("openai", "reasoning")])
def test_hosted_models_get_the_effort_and_report_cached_tokens_apart(providers, provider, setting):
    providers.plays(Say("Hello"))
    assert converse(provider).send("Why?").usage == Usage(fresh_input=100, cache_read=1000, cache_write=200, output=50)
    converse(provider, effort="").send("Why?")
    assert [seen.body.get(setting, {}).get("effort") for seen in providers.requests] == ["high", None]


def test_ollama_gets_its_context_size_and_flat_arguments(providers):
    providers.plays(Say("Hello"))
    converse("ollama").send("Why?")
    body = providers.requests[0].body
    assert body["options"]["num_ctx"] == 8192
    assert body["tools"][0]["function"]["parameters"]["properties"] == {
        "since": {"type": "string", "description": "(date-time)"},
        "area": {"type": "string", "description": "where"},
        "state": {"type": "string", "enum": ["on", "off"]},
    }


def test_what_would_overflow_the_context_is_not_sent(providers):
    with pytest.raises(LimitReached, match="context"):
        converse("ollama").send("word " * 5000)
    assert not providers.requests


@pytest.mark.parametrize(
    ("provider", "reason", "stop"),
    [
        ("anthropic", "max_tokens", Stop.CUT_SHORT),
        ("anthropic", "refusal", Stop.REFUSED),
        ("anthropic", "model_context_window_exceeded", Stop.CONTEXT_FULL),
        ("anthropic", "schema_enforcement_failed", Stop.MALFORMED),
        ("anthropic", "a_future_reason", Stop.UNKNOWN),
        ("openai", "max_output_tokens", Stop.CUT_SHORT),
        ("openai", "content_filter", Stop.REFUSED),
        ("openai", "refusal", Stop.REFUSED),
        ("openai", "steered", Stop.UNKNOWN),
        ("ollama", "length", Stop.CUT_SHORT),
        ("ollama", "unload", Stop.UNKNOWN),
    ],
)
def test_a_broken_reply_is_paid_for_but_neither_run_nor_kept(providers, provider, reason, stop):
    providers.plays(Say("Half", [("search", {})], stop=reason), Say("Whole"))
    conversation = converse(provider)
    reply = conversation.send("Why?")
    assert (reply.stop, reply.requests, reply.usage.output) == (stop, (), OUTPUT)
    assert conversation.send("Again.").text == "Whole"
    assert providers.requests[-1].turn == 0


@each_provider
def test_passing_failures_are_retried(providers, provider):
    providers.plays(Fail(529), BreakOff(), Say("Hello"))
    assert converse(provider).send("Why?").text == "Hello"
    assert len({seen.raw for seen in providers.requests}) == 1


@each_provider
@pytest.mark.parametrize(("status", "attempts"), [(401, 1), (404, 1), (429, ATTEMPTS), (500, ATTEMPTS)])
def test_a_failure_names_no_key_or_address_and_tries_no_other_provider(providers, provider, status, attempts):
    providers.plays(Fail(status))
    with pytest.raises(ModelError, match=f"HTTP {status}") as failure:
        converse(provider).send("Why?")
    assert not any(secret in str(failure.value) for secret in [*KEYS.values(), "127.0.0.1"])
    assert [seen.provider for seen in providers.requests] == [provider] * attempts


def test_a_wait_that_would_pass_the_deadline_is_not_begun(providers):
    providers.plays(Fail(429, retry_after="3600"))
    with pytest.raises(ModelError, match="limiting"):
        converse("anthropic").send("Why?")
    assert len(providers.requests) == 1


@each_provider
def test_a_reply_that_trickles_for_ever_meets_the_deadline(providers, provider):
    providers.plays(Stall())
    with pytest.raises(LimitReached, match="time"):
        converse(provider, seconds=0.3).send("Why?")


@each_provider
def test_a_gateways_page_is_a_plain_failure(providers, provider):
    providers.plays(Fail(200, body="<html>Log in</html>"))
    with pytest.raises(ModelError, match="could not be read"):
        converse(provider).send("Why?")


@pytest.mark.parametrize("provider", KEYS)
def test_a_missing_key_is_named(providers, monkeypatch, provider):
    monkeypatch.delenv(variable := f"{provider.upper()}_API_KEY")
    with pytest.raises(ModelError, match=f"{variable} is not set"):
        converse(provider)


class TestLocalOnly:
    @pytest.mark.parametrize("provider", KEYS)
    def test_hosted_providers_cannot_be_opened(self, providers, provider):
        with pytest.raises(ModelError, match="Local only"):
            converse(provider, Guard(local_only=True))

    @pytest.mark.parametrize("provider", KEYS)
    def test_the_switch_holds_between_attempts(self, providers, provider):
        guard = Guard()

        def throw_the_switch(seen):
            guard.local_only = True
            return Fail(500)

        providers.plays(throw_the_switch)
        with pytest.raises(ModelError, match="Local only"):
            converse(provider, guard).send("Why?")
        assert len(providers.requests) == 1

    def test_a_local_ollama_works(self, providers):
        providers.plays(Say("Hello"))
        assert converse("ollama", Guard(local_only=True)).send("Why?").text == "Hello"

    @pytest.mark.parametrize(
        ("model", "details"), [("big:cloud", {}), ("big:120b-Cloud", {}), ("renamed", {"remote_host": "elsewhere"})]
    )
    def test_ollamas_cloud_models_are_refused(self, providers, model, details):
        providers.model_details = details
        with pytest.raises(ModelError, match="Local only"):
            converse("ollama", Guard(local_only=True), model=model).send("Why?")
        assert not providers.requests

    def test_an_ollama_on_a_public_address_is_refused(self, providers, monkeypatch):
        monkeypatch.setattr("ipaddress.IPv4Address.is_global", True)
        with pytest.raises(ModelError, match="Local only"):
            converse("ollama", Guard(local_only=True)).send("Why?")
        assert not providers.requests + providers.shown


def test_no_sdk_is_imported_until_it_is_used():
    code = "import sys, apps.llm.conversation; print(*{'anthropic', 'openai', 'ollama'} & set(sys.modules), end='')"
    assert subprocess.check_output([sys.executable, "-c", code]) == b""


def test_openais_commentary_is_no_part_of_its_answer_and_goes_back_with_its_phase(providers):
    providers.plays(Say('{"text": "done"}', commentary="Let me think."))
    conversation = converse("openai")
    assert conversation.send("Why?").text == '{"text": "done"}'
    conversation.send("Sure?")
    assert [item["phase"] for item in providers.requests[1].history if "phase" in item] == [
        "commentary",
        "final_answer",
    ]


def test_a_querys_nested_arguments_reach_ollama(providers):
    providers.plays(Say("Hello"))
    brief = Brief("", (ToolSpec("run_query", "", plain_schema(Query, is_strict=False)),), {})
    Conversation(ModelChoice(Provider.OLLAMA, "a-model"), brief, Guard(), 30).send("How many?")
    sent = providers.requests[0].body["tools"][0]["function"]["parameters"]["properties"]
    assert sent["filters"]["items"]["properties"]["values"]["items"] == {"type": "string"}
    assert sent["having"]["items"]["description"] == "Shaped as filters[]."
    assert '"from_time"' in sent["window"]["description"]


def test_the_default_model_is_priced_and_an_owners_price_is_kept(db):
    price = import_module("apps.llm.migrations.0002_default_price").price_the_default_model
    choice = ModelChoice(Provider.ANTHROPIC, DEFAULT_MODELS[Provider.ANTHROPIC])
    Price.objects.all().delete()
    price(apps, SimpleNamespace(connection=connection))
    assert Price.of(choice).cents(Usage(*[1_000_000] * 4)) == 500 + 50 + 625 + 2500
    Price.objects.update(input=4)
    price(apps, SimpleNamespace(connection=connection))
    assert Price.of(choice).input == 4
