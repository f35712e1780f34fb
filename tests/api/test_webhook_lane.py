import asyncio

import httpx
import pytest
from django.db import OperationalError

from apps.accounts import access
from apps.accounts.tokens import issue_token, revoke
from apps.api import webhook_lane
from apps.sensors.alerts.payloads import LARGEST_BODY
from apps.sensors.models import Observation
from tests.support.prometheus import alert, body


@pytest.fixture
def sender(transactional_db, make_user):
    return make_user("alertmanager", "integration")


def status_of(content, token=None, host="testserver"):
    async def post():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(webhook_lane.application)) as client:
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            return await client.post(f"http://{host}/api/v1/webhooks/alertmanager", content=content, headers=headers)

    return asyncio.run(post()).status_code


def test_it_stores_and_refuses_as_the_long_way_does(sender, make_user):
    token, content = issue_token(sender), body(alert())
    assert status_of(content) == status_of(content, "tw_unknown") == 401
    assert status_of(content, issue_token(make_user())) == 403
    assert status_of(content, token, "elsewhere.test") == status_of(b"{", token) == 400
    assert status_of(b" " * (LARGEST_BODY + 1), token) == 413
    assert not Observation.objects.exists()
    assert status_of(content, token) == status_of(content, token) == 200
    assert Observation.objects.count() == 1
    revoke(sender.tokens.all())
    assert status_of(content, token) == 401


def test_a_database_that_cannot_even_check_the_token_asks_for_a_retry(sender, monkeypatch):
    def fail(token):
        raise OperationalError("gone away")

    monkeypatch.setattr(access, "user_for_token", fail)
    assert status_of(body(alert()), "tw_any") == 503
