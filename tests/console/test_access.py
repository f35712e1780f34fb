"""Every route, tried by those who should get nothing from it. A new route is tried without being listed."""

import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver

from apps.investigations.models import Investigation, Rating
from tests.support.reports import full_report, stored
from tests.support.users import logged_in, with_token

PUBLIC = {"/healthz", "/accounts/login/"}


def routes(patterns, prefix="/"):
    for pattern in patterns:
        route = prefix + str(pattern.pattern)
        if not isinstance(pattern, URLResolver):
            yield route
        elif route == "/admin/":
            yield from (route, f"{route}accounts/user/", f"{route}tools/toolcall/")
        else:
            yield from routes(pattern.url_patterns, route)


@pytest.fixture
def investigation(make_user, estate):
    return stored(full_report("private {}"), make_user("owner", merchants=["A1"]))


def try_everything(client, investigation):
    for route in sorted(set(routes(get_resolver().url_patterns)) - PUBLIC):
        url = re.sub(r"<(\w+:)?ref>", investigation.ref, route).replace("<int:number>", "1")
        assert "<" not in url, "give this route's parameter a value"
        data = {"question": "Why?", "parent": investigation.ref, "verdict": "wrong"}
        encoding = {"content_type": "application/json"} if url.startswith("/api/") else {}
        yield url, client.get(url)
        if "logout" not in url:
            yield url, client.post(url, data, **encoding)


STRANGERS = {
    "anonymous": lambda make_user: Client(),
    "bad token": lambda make_user: Client(headers={"Authorization": "Bearer tw_guess"}),
    "no role": lambda make_user: logged_in(make_user(role=None)),
    "no role, by token": lambda make_user: with_token(make_user(role=None)),
    "another merchant": lambda make_user: logged_in(make_user(role="supervisor", merchants=["B2"])),
    "another merchant, by token": lambda make_user: with_token(make_user(merchants=["B2"])),
    "no merchant": lambda make_user: logged_in(make_user(merchants=[])),
}


@pytest.mark.parametrize("who", STRANGERS)
def test_a_stranger_reads_and_changes_nothing(who, investigation, make_user):
    for url, response in try_everything(STRANGERS[who](make_user), investigation):
        assert b"private" not in response.content, url
        assert response.status_code < 500, url
        is_their_own = url in ("/accounts/password/", "/admin/") or ("merchant" in who and "admin" not in url)
        if investigation.ref in url or not is_their_own or who in ("anonymous", "bad token"):
            assert response.status_code >= 300, url
    assert (Investigation.objects.count(), Rating.objects.count()) == (1, 0)


def test_an_auditor_reads_but_changes_nothing(investigation, make_user):
    responses = try_everything(logged_in(make_user(role="auditor")), investigation)
    assert len({url for url, response in responses if b"private" in response.content}) >= 6
    assert (Investigation.objects.count(), Rating.objects.count()) == (1, 0)


def test_a_token_opens_pages_and_outranks_a_cookie(investigation, make_user):
    user = make_user()
    assert b"private" in with_token(user).get(f"/agents/investigations/{investigation.ref}").content
    assert logged_in(user).get("/agents/investigations", headers={"Authorization": "Bearer no"}).status_code == 401


def test_an_expired_session_reloads_the_page_rather_than_a_panel(client, investigation):
    response = client.get(f"/agents/investigations/{investigation.ref}/evidence/E1", headers={"HX-Request": "true"})
    assert response["HX-Refresh"] == "true"
