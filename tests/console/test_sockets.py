import asyncio

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from channels.testing import WebsocketCommunicator
from django.contrib.sessions.models import Session
from django.utils import timezone

from apps.accounts.models import User
from apps.core import change_hints, jobs
from apps.core.models import Job, Pulse
from apps.core.queues import Queue
from apps.investigations import service
from apps.investigations.jobs import store_body
from config.asgi import application
from tests.support.reports import full_report, stored
from tests.support.users import logged_in

pytestmark = pytest.mark.django_db(transaction=True)


def socket_to(investigation, user, origin=b"http://127.0.0.1:8000"):
    headers = [(b"host", b"127.0.0.1:8000"), *([(b"origin", origin)] if origin else [])]
    if user:
        headers.append((b"cookie", f"sessionid={logged_in(user).cookies['sessionid'].value}".encode()))
    return lambda: WebsocketCommunicator(application, f"/agents/investigations/{investigation.ref}/progress", headers)


@async_to_sync
async def is_let_in(socket):
    communicator = socket()
    connected, _ = await communicator.connect(30)
    await communicator.disconnect()
    return connected


@async_to_sync
async def messages_around(socket, change, pause=0):
    """The first message, and what follows `change`."""
    communicator = socket()
    await communicator.connect(30)
    first = await communicator.receive_json_from(30)
    await asyncio.sleep(pause)
    await sync_to_async(change)()
    second = await communicator.receive_output(30)
    await communicator.disconnect()
    return first, second


def test_only_a_reader_of_the_report_on_our_own_page_is_let_in(make_user):
    owner = make_user(merchants=["A1"])
    investigation = stored(full_report(status="running"), owner)

    assert is_let_in(socket_to(investigation, owner))
    for stranger in (None, make_user("nora", role=None), make_user("mo", merchants=["B2"])):
        assert not is_let_in(socket_to(investigation, stranger))
    for origin in (None, b"http://elsewhere.example", b"http://127.0.0.1:9000"):
        assert not is_let_in(socket_to(investigation, owner, origin))


def test_closing_an_account_closes_its_socket(make_user):
    user = make_user()
    socket = socket_to(stored(full_report(status="running")), user)
    _, second = messages_around(socket, lambda: User.objects.update(is_active=False))
    assert second["type"] == "websocket.close"


def test_a_watcher_is_told_when_no_worker_is_left(make_user):
    user = make_user()
    socket = socket_to(service.start_investigation("Why?", user), user)
    long_ago = timezone.now() - 10 * jobs.lease_length()
    Pulse.objects.create(name="missed:" + Queue.INVESTIGATIONS.cluster, at=long_ago)
    first, second = messages_around(socket, lambda: Job.objects.update(due_at=long_ago, waiting_since=long_ago))
    assert "Waiting for a worker" in first["html"]
    assert '"finished": true' in second["text"]


@pytest.fixture
def hints(redis, settings, monkeypatch):
    from config.settings import _hints, _redis

    settings.CHANNEL_LAYERS = {"hints": _hints | {"CONFIG": {"hosts": [_redis | {"address": redis.url}]}}}
    monkeypatch.setattr(change_hints, "POLL_SECONDS_WITH_HINTS", 3600)
    monkeypatch.setattr(change_hints, "_resting_until", 0)


def test_a_hint_through_redis_wakes_a_socket_that_has_been_idle(hints, make_user, monkeypatch):
    monkeypatch.setattr(change_hints, "POLL_SECONDS", 3600)
    investigation = stored(full_report(status="running"))
    later = full_report("later {}", status="running")
    _, second = messages_around(socket_to(investigation, make_user()), lambda: store_body(investigation, later), 5.5)
    assert "<s>later refuted</s>" in second["text"]


def test_progress_still_arrives_when_redis_dies(hints, redis, make_user):
    investigation = stored(full_report(status="running"))

    def finish_without_redis():
        redis.stop()
        store_body(investigation, full_report())

    _, second = messages_around(socket_to(investigation, make_user()), finish_without_redis, 0.2)
    assert '"finished": true' in second["text"]


def test_a_socket_closes_with_its_session(make_user):
    investigation = stored(full_report(status="running"), user := make_user())
    _, last = messages_around(socket_to(investigation, user), lambda: Session.objects.all().delete())
    assert last["type"] == "websocket.close"
