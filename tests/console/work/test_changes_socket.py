import pytest
from asgiref.sync import async_to_sync, sync_to_async
from channels.testing import WebsocketCommunicator

from apps.accounts.models import User
from apps.agents.incidents import lifecycle
from apps.console.sockets import ChangeConsumer
from config.asgi import application
from tests.support.incidents import IncidentFactory
from tests.support.users import logged_in

pytestmark = pytest.mark.django_db(transaction=True)


@async_to_sync
async def listen(path, user, *changes):
    """The type of what follows each change, or None for a socket that is refused."""
    headers = [(b"host", b"127.0.0.1"), (b"origin", b"http://127.0.0.1")]
    if user:
        session = (await sync_to_async(logged_in)(user)).cookies["sessionid"].value
        headers.append((b"cookie", f"sessionid={session}".encode()))
    socket, heard = WebsocketCommunicator(application, path, headers), None
    if (await socket.connect(30))[0]:
        assert list(await socket.receive_json_from(30)) == ["revision"]
        heard = []
        for change in changes:
            await sync_to_async(change)()
            heard.append((await socket.receive_output(30))["type"])
    await socket.disconnect()
    return heard


def test_strangers_are_refused(make_user):
    path = f"{IncidentFactory(mid='A1').path}/changes"
    for user in (None, make_user("new", role=None)):
        assert listen("/agents/changes", user) is listen(path, user) is None
    assert listen(path, make_user("other", merchants=["B2"])) is None


def test_a_hint_follows_a_change_until_the_account_is_narrowed(make_user, monkeypatch):
    monkeypatch.setattr(ChangeConsumer, "rest_seconds", 0)
    user, incident = make_user(merchants=["A1"]), IncidentFactory(mid="A1")
    changes = lambda: lifecycle.acknowledge(incident, user), lambda: User.objects.update(merchants=["B2"])
    assert listen(f"{incident.path}/changes", user, *changes) == ["websocket.send", "websocket.close"]
