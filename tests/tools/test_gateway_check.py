import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from apps.estate import models as tables
from apps.tools.action_contract import ActionRefused, all_action_tools, tool_named
from apps.tools.gateway.effects import effect_of
from tests.support.actions import TOKEN, add_template, gateway  # noqa: F401

OFFERED = ("start_remote_log_session", "trigger_config_push", "pause_rollout")
TOUCHING = ("--terminal", "TEST", "--touch")


@pytest.fixture
def tried(estate, gateway):  # noqa: F811
    estate.add(tables.Terminal, serial_number="TEST", keys_config_version="2")
    add_template(estate, "keys_config")

    def run(*arguments, flaw=""):
        def answer(request):
            if request.authorization != f"Bearer {TOKEN}" and flaw != "token":
                return 401, {}
            if request.tool not in OFFERED:
                return 404, {}
            if first := next((each for each in gateway.effects if each.key == request.key), None):
                if first.body != request.body and flaw != "a key with another body":
                    return 422, {}
                return (409, {}) if flaw == "repeats" else gateway.perform(request)
            try:
                tool_named(request.tool).parse(request.body)
            except ActionRefused:
                return 422, {}
            return (
                (403, {}) if "template_id" in request.body and flaw != "refusal of keys" else gateway.perform(request)
            )

        gateway.script, printed = [answer] * 40, StringIO()
        call_command("gateway_check", "--json", *arguments, stdout=printed)
        return {each["name"]: each["result"] for each in json.loads(printed.getvalue())["checks"]}

    return run


def test_unless_told_to_it_touches_nothing_and_lists_the_tools(tried, gateway):  # noqa: F811
    found = tried("--terminal", "TEST")
    assert {name for name, result in found.items() if result == "offered"} == set(OFFERED)
    assert (found["token"], found["repeats"], found["trigger_gc"]) == ("passed", "not tried", "not tried")
    assert not gateway.effects


def test_a_sound_gateway_passes_with_one_call_to_the_test_terminal(tried, gateway):  # noqa: F811
    assert list(tried(*TOUCHING).values()).count("passed") == 5
    assert [request.body["serial_number"] for request in gateway.effects] == ["TEST"]


@pytest.mark.parametrize("flaw", ["token", "repeats", "a key with another body", "refusal of keys"])
def test_each_flaw_is_named(tried, flaw):
    with pytest.raises(CommandError, match=f"the contract: {flaw}.$"):
        tried(*TOUCHING, flaw=flaw)


def test_the_contract_says_what_every_tool_must_change():
    assert all(effect_of(name) for name, tool in all_action_tools().items() if not tool.is_local)
