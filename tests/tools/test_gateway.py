import io
import threading

import pytest
from django.conf import settings
from django.core.management import call_command

from apps.tools.gateway import client
from tests.support.actions import TOKEN, gateway  # noqa: F401
from tests.support.cards import CARD, MASKED

pytestmark = pytest.mark.usefixtures("gateway")


@pytest.fixture
def server(request):
    return request.getfixturevalue("gateway")


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        ((200, {}), "done"),
        ((409, {"detail": "Paused."}), "refused"),
        ((404, b"<html>"), "lacking"),
        ((501, {}), "lacking"),
        ((401, {}), "unreached"),
        ((200, b"<html>Sign in</html>"), "unknown"),
        ((200, {"detail": "x" * 100_000}), "unknown"),
        ((307, {}), "unknown"),
        ((500, {}), "unknown"),
        (lambda request: None, "unknown"),
    ],
)
def test_success_refusal_and_unknown_are_told_apart(server, reply, result):
    server.script = [reply]
    assert client.call("trigger_gc", {}, "k").result == result
    assert [(request.tool, request.key) for request in server.requests] == [("trigger_gc", "k")]


def test_a_gateway_that_does_not_answer_in_time_leaves_it_unknown(server, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(client, "SECONDS", 0.3)
    server.script = [lambda request: released.wait(30) and None]
    assert client.call("trigger_gc", {}, "k").result == "unknown"
    released.set()


def test_a_reply_is_redacted_and_cut(server):
    server.script = [(422, {"detail": f"Card {CARD}, sent by {TOKEN}\x1b[2J {'word ' * 500}"})]
    detail = client.call("trigger_gc", {}, "k").detail
    assert f"Card {MASKED}, sent by [token] [2J" in detail
    assert len(detail) < 600


@pytest.mark.parametrize("token", ["two\nlines", "naïve"])
def test_a_malformed_token_is_named_and_never_shown(server, settings, token):
    settings.TMS_ACTIONS_TOKEN = token
    assert client.call("trigger_gc", {}, "k").detail == "TMS_ACTIONS_URL or TMS_ACTIONS_TOKEN is malformed."
    assert not server.requests


def test_the_published_contract_is_current():
    call_command("gateway_contract", stdout=(printed := io.StringIO()))
    published = (settings.BASE_DIR / "docs" / "gateway.openapi.json").read_text()
    assert published == printed.getvalue(), "run: python manage.py gateway_contract > docs/gateway.openapi.json"
