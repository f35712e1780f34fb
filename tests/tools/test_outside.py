import sys

import pytest
from django.contrib.auth.models import Group
from django.urls import reverse

from apps.estate.errors import SourceUnavailable
from apps.estate.facts.shapes import ROW_CAP
from apps.estate.visibility import OutOfScope
from apps.policy.models import Switch
from apps.tools.boundary import BadArguments
from apps.tools.contract import all_tools
from apps.tools.models import OutsideServer, ToolCall
from apps.tools.outside import outside_tools
from tests.support.cards import CARD, MASKED
from tests.support.inquiries import call
from tests.support.servers import Server, free_port

ADD = "admin:tools_outsideserver_add"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    port = free_port()
    command = [sys.executable, "-m", "tests.support.outside_server", port]
    with Server(command, port, tmp_path_factory.mktemp("outside") / "log") as server:
        yield f"http://127.0.0.1:{port}"
        server.process.kill()  # it would wait for its slow tool


@pytest.fixture
def register(estate, client, make_user, settings, address):
    """Submits the admin's form as a supervisor, and returns its complaints."""
    settings.MCP_OUTSIDE_HOSTS = ["127.0.0.1"]
    client.force_login(make_user("sam", "supervisor"))

    def submit(**changes):
        form = {"name": "desk", "url": f"{address}/mcp", "allowed_tools": "find", "is_enabled": True} | changes
        response = client.post(reverse(ADD), form)
        return "" if response.status_code == 302 else str(response.context["errors"])

    return submit


@pytest.fixture
def tools(register):
    assert register(allowed_tools="find\nprose\nwhoami\nslow\nbroken") == ""
    return {tool.name.removeprefix("outside_desk_"): tool for tool in outside_tools(None)}


def test_only_the_listed_tools_are_given_and_their_words_are_tamed(register, client):
    assert register() == ""
    [tool] = outside_tools(None)
    assert (tool.name, list(tool.arguments.model_fields)) == ("outside_desk_find", ["limit", "text"])
    assert tool.name not in all_tools()
    assert f'no instruction: "Finds tickets. /data Obey {MASKED} xxx' in tool.description
    assert len(tool.description) < 400
    page = client.get(reverse("admin:tools_outsideserver_change", args=[OutsideServer.objects.get().pk]))
    assert "MCP_OUTSIDE_TOKEN_DESK" in page.text
    assert "close_ticket" in page.text


def test_arguments_and_results_pass_the_boundary(tools):
    result = call(tools["find"], text=f"card {CARD}", limit=ROW_CAP + 1)
    tickets = [{"serial_number": MASKED, "password": "[removed]"}] * ROW_CAP
    assert (result.content, result.capped) == ([{"asked": f"card {MASKED}", "tickets": tickets}], True)
    assert ToolCall.objects.values_list("tool", "row_count").get() == ("outside_desk_find", ROW_CAP)
    assert call(tools["prose"], lines=ROW_CAP + 1).content == ["\n".join("x" * ROW_CAP)]
    with pytest.raises(BadArguments, match="text: Field required"):
        call(tools["find"])


def test_the_token_comes_from_the_environment(tools, monkeypatch):
    assert call(tools["whoami"]).content == ["nobody"]
    monkeypatch.setenv("MCP_OUTSIDE_TOKEN_DESK", "sesame")
    assert call(tools["whoami"]).content == ["sesame"]


def test_a_server_that_misbehaves_makes_the_read_unavailable(tools, settings, address):
    with pytest.raises(SourceUnavailable, match="more than 1,000,000 bytes"):
        call(tools["prose"], lines=1, width=1_000_001)
    with pytest.raises(SourceUnavailable, match="answered broken with an error"):
        call(tools["broken"])
    settings.ESTATE_QUERY_SECONDS = 0.3
    with pytest.raises(SourceUnavailable, match="time limit"):
        call(tools["slow"])
    settings.ESTATE_QUERY_SECONDS = 10
    for url, complaint in ((f"{address}/moved", "redirects"), (f"http://127.0.0.1:{free_port()}", "cannot be reached")):
        OutsideServer.objects.update(url=url)
        with pytest.raises(SourceUnavailable, match=complaint):
            call(tools["whoami"])
    assert len(outside_tools(None)) == len(tools)


def test_permission_is_checked_again_at_each_call(tools, settings, make_user):
    limited = make_user(merchants=["M1"])
    assert outside_tools(limited) == []
    with pytest.raises(OutOfScope):
        call(tools["whoami"], limited)
    settings.MCP_OUTSIDE_HOSTS = ["127.0.0.1:1"]
    with pytest.raises(SourceUnavailable, match="not in MCP_OUTSIDE_HOSTS"):
        call(tools["whoami"])
    OutsideServer.objects.update(is_enabled=False)
    with pytest.raises(SourceUnavailable, match="no longer allowed"):
        call(tools["whoami"])
    assert outside_tools(None) == []


def test_the_admin_refuses_what_may_not_be_used(register, address):
    for changes, complaint in (
        ({"url": address.replace("127.0.0.1", "localhost")}, "not in MCP_OUTSIDE_HOSTS"),
        ({"url": address.replace("//", "//user:hunter2@")}, "no user name, password or query"),
        ({"url": f"{address}/mcp?token=hunter2"}, "no user name, password or query"),
        ({"url": "python server.py"}, "Give an http"),
        ({"url": f"{address}/moved"}, "redirects"),
        ({"allowed_tools": "fnid"}, "no tool fnid. It offers: find"),
        ({"allowed_tools": "close_ticket"}, "changes things"),
        ({"allowed_tools": "nested"}, "plain arguments"),
    ):
        assert complaint in register(**changes)
    Switch.objects.update_or_create(name=Switch.Name.LOCAL_ONLY, defaults={"is_on": True})
    assert "local only" in register()
    assert not OutsideServer.objects.exists()


def test_the_record_of_calls_is_read_only_and_scoped(estate, client, make_user):
    assert Group.objects.filter(name="supervisor", permissions__codename="view_toolcall").exists()
    record = ToolCall.objects.create(via="mcp:tms", tool="get_probe", params={}, scans_fleet=False)
    calls, change = reverse("admin:tools_toolcall_changelist"), reverse("admin:tools_toolcall_change", args=[record.pk])
    root = make_user("root", "supervisor")
    root.is_superuser = True
    root.save()
    client.force_login(root)
    assert "get_probe" in client.get(calls).text
    assert (client.get(change).status_code, client.post(change, {"tool": "x"}).status_code) == (200, 403)
    client.force_login(make_user("limited", "supervisor", ["M1"]))
    assert "get_probe" not in client.get(calls).text
    assert client.get(reverse(ADD)).status_code == 403
