import re
from io import StringIO

import pytest
from allauth.mfa.models import Authenticator
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.core.cache import cache
from django.core.management import call_command
from django.test import Client

from apps.accounts.models import User
from apps.accounts.signing_in.sessions import BEGAN
from config.asgi import application
from tests.support.routes import API, PAGES
from tests.support.signing_in import age_session, code_for, trail
from tests.support.users import logged_in, with_token

ADD, CODE, CODES = "/accounts/second-factor/add/", "/accounts/login/code/", "/accounts/second-factor/codes/"

pytestmark = pytest.mark.django_db(transaction=True)  # allauth reports a new factor once it is committed


@pytest.fixture(autouse=True)
def deployed(settings):
    settings.BEHIND_TLS_PROXY = True


@pytest.fixture
def sam(make_user):
    return make_user("sam", "supervisor", password="right")


def with_password(name="sam", **more):
    client = Client()
    client.post("/accounts/login/", {"username": name, "password": "right"} | more)
    return client


def enrol(client):
    key = client.get(ADD).context["form"].secret
    shown = client.post(ADD, {"code": code_for(key)}, follow=True)
    return key, re.findall(r"<li>(\d{8})</li>", shown.text)


def is_in(client):
    return client.get("/api/v1/incidents").status_code == 200


@async_to_sync
async def opens_socket(cookies):
    headers = {"host": "127.0.0.1", "origin": "http://127.0.0.1", "cookie": f"sessionid={cookies['sessionid'].value}"}
    socket = WebsocketCommunicator(
        application, "/agents/changes", [(k.encode(), v.encode()) for k, v in headers.items()]
    )
    is_open, _ = await socket.connect(30)
    await socket.disconnect()
    return is_open


def test_a_password_alone_gets_a_supervisor_no_more_than_a_stranger(sam):
    owing, stranger = with_password(), Client()
    calls = {re.sub(r"\{\w+\}", "1", route.call) for route in PAGES + API} | {"GET /admin/", "GET /admin/login/"}
    for method, url in sorted(call.split() for call in calls if " /accounts/" not in call):
        theirs, anybodys = (client.generic(method, url) for client in (owing, stranger))
        assert theirs.status_code == anybodys.status_code, url
    assert owing.get("/agents/approvals").url == owing.get("/admin/").url == owing.get("/accounts/password/").url == ADD
    assert not opens_socket(owing.cookies)
    enrol(owing)
    assert is_in(owing)
    assert opens_socket(owing.cookies)


def test_it_is_required_only_of_those_with_power_and_only_behind_tls(sam, make_user, settings):
    olive = make_user("olive")
    assert not is_in(logged_in(make_user("ava", "auditor")))
    assert not is_in(logged_in(User.objects.create_superuser("root")))
    assert is_in(promoted := logged_in(olive))
    olive.groups.set(sam.groups.all())
    assert not is_in(promoted)
    settings.BEHIND_TLS_PROXY = False
    assert is_in(with_password())


def test_a_code_logs_in_once_in_any_process(sam):
    earlier = with_password()
    key, recovery_codes = enrol(with_password())
    assert earlier.get(ADD).url.startswith("/accounts/login/")
    assert key not in str(list(Authenticator.objects.values()))

    for code in (code_for(key, 1), recovery_codes[0]):
        client = with_password(next="/agents/risk")
        assert not is_in(client)
        assert client.get(ADD).url.startswith("/accounts/login/")
        assert client.post(CODE).url == CODE
        assert client.post(CODE, {"code": f"{code[:3]} {code[3:]}"}).url == "/agents/risk"
        assert is_in(client)
        cache.clear()  # as another process's would be
        assert "has been used" in with_password().post(CODE, {"code": code}).text
    assert trail()[2:] == [
        "sam: authenticator app added",
        "sam: recovery codes added",
        "sam: logged in by password and code",
        "sam: code refused",
        "sam: recovery code used",
        "sam: logged in by password and code",
        "sam: code refused",
    ]


def test_guesses_at_a_code_are_limited_whatever_the_address_or_session(sam):
    key, _ = enrol(with_password())
    for number in range(5):
        assert "is wrong" in with_password().post(CODE, {"code": "é"}, REMOTE_ADDR=f"10.0.0.{number}").text
    assert "Too many" in with_password().post(CODE, {"code": code_for(key)}).text


def test_changing_it_takes_the_password_and_never_a_token(sam):
    enrol(client := with_password())
    assert "<li>" not in client.get(CODES).text.partition("<main")[2]
    assert with_token(sam).post("/accounts/second-factor/remove/").status_code == 403
    age_session(client, BEGAN, 600)
    confirm = client.get("/accounts/second-factor/remove/").url
    assert "Incorrect password" in client.post(confirm, {"password": "wrong"}).text
    client.post(client.post(confirm, {"password": "right"}).url)
    assert not Authenticator.objects.exists()
    assert not is_in(client)
    assert "sam: authenticator app removed" in trail()


@pytest.mark.parametrize("way", ["command", "admin"])
def test_a_lost_one_can_be_reset(sam, settings, way):
    enrol(client := with_password())
    settings.BEHIND_TLS_PROXY = False
    if way == "command":
        call_command("resetfactor", "sam", stdout=StringIO())
    else:
        chosen = {"action": "reset_second_factor", "_selected_action": sam.pk}
        logged_in(User.objects.create_superuser("root")).post("/admin/accounts/user/", chosen)
    assert trail()[-1] == "sam: second factor reset"
    assert not is_in(client)
    assert is_in(with_password())


def test_a_new_secret_key_is_explained(sam, settings):
    key, _ = enrol(with_password())
    settings.SECRET_KEY = "another"
    assert "cannot be read" in with_password().post(CODE, {"code": code_for(key)}).text
