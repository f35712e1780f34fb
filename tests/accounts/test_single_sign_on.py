"""Against a real OpenID Connect provider on a local port."""

import sys

import pytest
import requests
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.test import Client
from playwright.sync_api import expect

from apps.accounts.models import User
from apps.accounts.signing_in.claims import NotAdmitted, access_from
from tests.support.browser import browser_page
from tests.support.processes import environment_of
from tests.support.servers import Server, free_port
from tests.support.signing_in import code_for, trail
from tests.support.users import logged_in, with_token

pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings("ignore::DeprecationWarning")]  # the provider's own


@pytest.fixture(scope="module")
def issuer():
    from oidc_provider_mock import run_server_in_thread

    with pytest.MonkeyPatch.context() as patch, run_server_in_thread() as server:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        yield f"http://127.0.0.1:{server.server_port}"


def use_provider(settings, issuer):
    client = {"provider_id": "sso", "client_id": "tillwatch", "secret": "s", "settings": {"server_url": issuer}}
    settings.OIDC_ISSUER, settings.SOCIALACCOUNT_PROVIDERS = issuer, {"openid_connect": {"APPS": [client]}}


@pytest.fixture(autouse=True)
def provider(settings, issuer):
    use_provider(settings, issuer)
    settings.OIDC_ROLES = {"operator": ["ops"], "supervisor": ["leads"], "auditor": []}
    settings.OIDC_WHOLE_ESTATE = ["leads"]


@pytest.fixture
def sign_on(issuer):
    def signing_on(subject, client=None, query="", **claims):
        requests.put(f"{issuer}/users/{subject}", json=claims, timeout=30).raise_for_status()
        client = client or Client()
        asked = client.get(f"/accounts/sso/{query}").url
        back = requests.post(asked, {"sub": subject}, allow_redirects=False, timeout=30).headers["Location"]
        client.answer = client.get(back)
        return client

    return signing_on


def me(client):
    return User.objects.filter(pk=client.session.get("_auth_user_id")).first()


def test_claims_are_read_again_at_each_login(sign_on, settings):
    settings.BEHIND_TLS_PROXY = True
    first = sign_on("s1", preferred_username="lee", groups=["leads"])
    assert (me(first).username, me(first).role_names, me(first).mids) == ("lee", "supervisor", None)
    assert first.get("/admin/").status_code == 200
    assert first.get("/accounts/second-factor/add/").status_code == 403

    user = me(sign_on("s1", preferred_username="renamed", groups=["ops"], merchants=["A1"]))
    assert (user.username, user.role_names, user.mids, user.is_staff) == ("lee", "operator", {"A1"}, False)

    program, refused = with_token(user), sign_on("s1", groups=["others"])
    assert refused.answer.status_code == program.get("/api/v1/incidents").status_code == 403
    assert me(refused) is me(first) is None
    assert trail()[-1] == "lee: single sign-on refused: no group in the claim 'groups' has a role here"


def test_a_user_whom_no_claim_admits_gets_no_account(sign_on):
    assert "lists no MID" in sign_on("s2", groups=["ops"]).answer.text
    assert not User.objects.exists()


def test_a_name_or_address_takes_over_no_account_and_links_to_none(sign_on):
    root = User.objects.create_superuser("root", "root@bank.example")
    claims = {"preferred_username": "Root", "email": root.email, "email_verified": True, "groups": ["leads"]}
    user = me(sign_on("s3", logged_in(root), "?process=connect&next=https://elsewhere.example", **claims))
    assert (user.username, user.is_superuser) == ("Root-2", False)
    assert not root.socialaccount_set.exists()
    assert me(sign_on("S3", **claims)).username == "Root-3"


def test_the_providers_user_has_no_other_way_in_and_can_be_disabled_here(sign_on, client):
    user = me(sign_on("s4", groups=["leads"]))
    user.set_password("given by an admin")
    user.save()
    assert "do not match" in client.post("/accounts/login/", {"username": "s4", "password": "given by an admin"}).text
    User.objects.update(is_active=False)
    assert "disabled here" in sign_on("s4", groups=["leads"]).answer.text


def test_a_stale_answer_and_a_provider_that_is_down_are_explained(client, settings):
    assert client.get("/accounts/sso/callback/?code=x&state=y").status_code == 401
    use_provider(settings, f"http://127.0.0.1:{free_port()}")
    assert "got no answer" in client.get("/accounts/sso/").text
    assert trail() == []


def test_claims_may_be_nested_and_a_malformed_scope_admits_nobody(settings):
    settings.OIDC_GROUPS_CLAIM = "realm.roles"
    lead = {"realm": {"roles": ["leads"]}}
    assert access_from(lead | {"merchants": "A1, B2"}).merchants == ["A1", "B2"]
    for merchants in ("*", {"A1": 1}, [None], True):
        with pytest.raises(NotAdmitted):
            access_from(lead | {"merchants": merchants})


@pytest.mark.django_db(transaction=True)
def test_both_ways_in_a_browser(issuer, estate, make_user, tmp_path):
    requests.put(f"{issuer}/users/noor", json={"groups": ["Ops, Dubai"], "merchants": ["A1"]}, timeout=30)
    make_user("sam", "supervisor")
    User.objects.update(password=PBKDF2PasswordHasher().encode("right", "salt", 1))  # as the server's settings hash it
    oidc = {"ISSUER": issuer, "CLIENT_ID": "t", "CLIENT_SECRET": "s", "NAME": "Bank ID", "OPERATORS": "x; Ops, Dubai"}
    environment = environment_of(estate, **{f"OIDC_{name}": value for name, value in oidc.items()})
    address = f"http://127.0.0.1:{(port := free_port())}"
    daphne = [sys.executable, "-m", "daphne", "-p", port, "config.asgi:application"]

    def log_out(name):
        page.get_by_label(f"Account of {name}").click()
        page.get_by_role("button", name="Log out").click()
        page.wait_for_url(f"{address}/accounts/login/")

    def type_in(**fields):
        for name, value in fields.items():
            page.locator(f"input[name={name}]").fill(value)
        page.keyboard.press("Enter")

    with (
        Server(daphne, port, tmp_path / "web.log", environment),
        browser_page(viewport={"width": 390, "height": 760}, foreign="https://cdn.jsdelivr.net/") as page,
    ):
        # The provider's page names a stylesheet on a CDN, which is answered here instead.
        page.route(lambda url: url.startswith("https:"), lambda route: route.fulfill(content_type="text/css"))
        page.goto(f"{address}/agents/approvals")
        page.screenshot(path=tmp_path / "login.png")
        page.get_by_role("link", name="Log in with Bank ID").click()
        type_in(sub="noor")
        page.wait_for_url(f"{address}/agents/approvals")
        log_out("noor")

        page.goto(f"{address}/accounts/second-factor/add/")
        type_in(username="sam", password="right")
        key = page.locator(".setup-key").inner_text()
        page.screenshot(path=tmp_path / "add.png")
        type_in(code=code_for(key))
        expect(page.locator(".recovery-codes li")).to_have_count(10)
        page.screenshot(path=tmp_path / "codes.png")
        log_out("sam")

        page.goto(f"{address}/agents/approvals")
        type_in(username="sam", password="right")
        type_in(code=code_for(key, 1))
        page.wait_for_url(f"{address}/agents/approvals")
    assert "noor: logged in by single sign-on" in trail()
