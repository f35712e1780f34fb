import json
import sys
from typing import get_args

import anyio
import httpx2
import pytest
from django.core.management import CommandError, call_command
from django.db.backends.signals import connection_created
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from pydantic_core import to_jsonable_python

from apps.accounts.models import ApiToken, User
from apps.accounts.tokens import issue_token, revoke
from apps.api.mcp import SERVERS
from apps.api.mcp.http import application
from apps.api.mcp.servers import server_for, with_database
from apps.estate.facts.shapes import Arguments, Result
from apps.tools import contract
from apps.tools.action_contract import all_action_tools
from apps.tools.contract import ReadTool, all_tools
from apps.tools.models import ToolCall
from tests.support.cards import CARD, MASKED
from tests.support.processes import MANAGE, environment_of
from tests.support.secret_estate import SECRETS, add_rows, arguments_for, keys_of
from tests.support.servers import Server, free_port

OWN, OTHER = ({"serial_number": keys_of(merchant)["serial_number"]} for merchant in (0, 1))


@pytest.fixture
def seeded(transactional_db, estate):
    add_rows(estate, 0), add_rows(estate, 1)
    return estate


@pytest.fixture
def robot(seeded, make_user):
    return make_user("robot", "integration")


async def call_every_tool(name, client):
    async with client:
        listed = [tool for tool in (await client.list_tools()).tools if tool.name not in all_action_tools()]
        assert [tool.name for tool in listed] == [
            tool.name for tool in all_tools().values() if tool.server == name or tool.name == "run_query"
        ]
        for tool in listed:
            assert (tool.annotations.read_only_hint, tool.annotations.destructive_hint) == (True, False)
            assert tool.description
            for arguments in arguments_for(all_tools()[tool.name], merchants=[0]):
                answer = await client.call_tool(tool.name, to_jsonable_python(arguments))
                if not answer.is_error:
                    break
            assert not answer.is_error, answer.content
            assert json.loads(answer.content[0].text) == answer.structured_content
            assert not any(secret in answer.content[0].text for secret in SECRETS)


def assert_every_tool_was_recorded():
    served = {("robot", f"mcp:{tool.server}", tool.name) for tool in all_tools().values() if tool.server in SERVERS}
    served |= {("robot", f"mcp:{server}", "run_query") for server in SERVERS}
    assert set(ToolCall.objects.filter(error="").values_list("user__username", "via", "tool")) == served


def test_the_servers_are_all_but_the_investigators():
    assert {*SERVERS, "investigator"} == set(get_args(contract.Server))


def test_every_tool_over_stdio(seeded, robot):
    for name in SERVERS:
        arguments = [MANAGE[1], "mcp", name, "--user", "robot"]
        command = StdioServerParameters(command=MANAGE[0], args=arguments, env=environment_of(seeded))
        anyio.run(call_every_tool, name, Client(command))
    assert_every_tool_was_recorded()


def test_every_tool_over_http_under_daphne(seeded, robot, tmp_path):
    async def converse(name, mode, headers):
        async with httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
            transport = streamable_http_client(f"http://127.0.0.1:{port}/mcp/{name}", http_client=http)
            await call_every_tool(name, Client(transport, mode=mode))

    port, headers = free_port(), {"Authorization": f"Bearer {issue_token(robot)}"}
    daphne = [sys.executable, "-m", "daphne", "-b", "127.0.0.1", "-p", port, "config.asgi:application"]
    with Server(daphne, port, tmp_path / "log", environment_of(seeded)):
        for name, mode in [*((name, "auto") for name in SERVERS), ("risk", "legacy")]:
            anyio.run(converse, name, mode, headers)
    assert_every_tool_was_recorded()


def post(path="/mcp/tms", token="", arguments=OWN, **headers):
    async def send():
        call = {"name": "get_terminal", "arguments": arguments}
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(application), base_url="http://localhost") as http:
            return await http.post(
                path,
                json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
                headers={"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"} | headers,
            )

    return anyio.run(send)


def test_http_needs_a_live_token_a_role_and_our_own_host(robot, make_user):
    token = issue_token(robot)
    assert post(token=token, Origin="http://localhost:8000").status_code == 200
    assert post(token=token, Origin="https://elsewhere.example").status_code == 403
    assert post(token=token, Host="elsewhere.example").status_code == 421
    assert post("/mcp/investigator", token).status_code == 404
    assert post(token=token, arguments={"serial_number": "1" * 70_000}).status_code == 413
    assert post(token=issue_token(make_user("idle", role=None))).status_code == 403
    revoke(ApiToken.objects.all())
    assert [post(token=refused).status_code for refused in ("", "guess", token)] == [401] * 3
    assert ToolCall.objects.count() == 1


def test_a_token_brings_its_merchant_scope(seeded, make_user):
    token = issue_token(make_user(merchants=[keys_of(0)["mid"]]))
    assert MASKED in post(token=token).text
    assert post(token=token, arguments=OTHER).json()["result"]["structuredContent"]["terminal"] is None


def test_no_database_connection_is_left_open(robot):
    token, opened = issue_token(robot), []

    def note(connection, **signal):
        opened.append(connection)

    connection_created.connect(note)
    post(token=token)
    assert {connection.alias for connection in opened} >= {"default", "tms"}
    assert [connection.connection for connection in opened] == [None] * len(opened)


def test_what_cannot_be_answered_is_a_tool_error(robot, monkeypatch):
    def breaks(args):
        raise ValueError("hunter2")

    monkeypatch.setitem(contract.all_tools(), "breaks", ReadTool("breaks", "", "tms", Arguments, Result, breaks, False))

    async def refusals():
        async with Client(server_for("tms", robot)) as client:
            calls = [("get_terminal", {CARD: 1}), ("find_similar_reports", {}), ("breaks", {})]
            answers = [await client.call_tool(*call) for call in calls]
            await with_database(lambda: User.objects.update(is_active=False))
            return [*answers, await client.call_tool("get_terminal", OWN)]

    bad, *others = [answer.content[0].text for answer in anyio.run(refusals) if answer.is_error]
    assert f"{MASKED}: Extra inputs" in bad
    assert others == [
        "The tms server has no such tool.",
        "breaks failed. Tillwatch's log says why.",
        "Your account may no longer read.",
    ]


def test_stdio_needs_a_user_with_a_role(make_user):
    make_user("idle", role=None)
    for options, complaint in (([], "Give --user"), (["--user", "idle"], "no role"), (["--user", "x"], "no active")):
        with pytest.raises(CommandError, match=complaint):
            call_command("mcp", "tms", *options)
