from datetime import timedelta
from io import StringIO

import pytest
from django.contrib.auth import authenticate
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command
from django.utils import timezone

from apps.accounts.models import ApiToken, LoginAttempt, User
from apps.accounts.signing_in.guesses import MEMORY
from apps.accounts.tokens import issue_token, user_for_token
from apps.estate.models import AcquirerMerchant
from tests.support.users import logged_in

pytestmark = pytest.mark.django_db


def last_line(*arguments):
    call_command(*arguments, stdout=(printed := StringIO()), stderr=StringIO())
    return printed.getvalue().splitlines()[-1]


def test_a_token_works_until_it_is_revoked_and_is_never_stored(make_user):
    user = make_user()
    raw = last_line("token", "olive")
    assert user_for_token(raw) == user
    assert raw[12:] not in str(ApiToken.objects.values().get())
    assert [user_for_token(wrong) for wrong in ("", raw[:-1], raw.upper(), "\ud800")] == [None] * 4
    assert last_line("token", "olive", "--revoke") == "Revoked 1 token of olive."
    assert user_for_token(raw) is None


def test_a_token_ends_with_its_time_or_its_user(make_user):
    user = make_user()
    assert user_for_token(issue_token(user, lifetime=timedelta(0))) is None
    raw = issue_token(user)
    User.objects.update(is_active=False)
    assert user_for_token(raw) is None


def test_a_supervisor_edits_policy_but_neither_records_nor_users():
    user = authenticate(username="sam", password=last_line("adduser", "sam", "--role=supervisor"))
    assert (user.is_staff, user.is_supervisor, user.mids) == (True, True, None)
    assert user.has_perms(["policy.change_policy", "llm.add_price", "tools.view_toolcall", "llm.view_modelcall"])
    for barred in ("tools.change_toolcall", "llm.add_modelcall", "policy.delete_policy", "accounts.change_user"):
        assert not user.has_perm(barred)


def test_a_merchant_scope_takes_the_admin_away():
    last_line("adduser", "sam", "--role=supervisor", "--merchant=B2", "--merchant=A1")
    user = User.objects.get()
    assert (user.merchants, user.has_perm("tools.view_toolcall")) == (["A1", "B2"], False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["olive"], "already exists"), (["a b"], "valid username"), (["mo", "--merchant="], "'' is not a MID")],
)
def test_adduser_explains_a_refusal(make_user, arguments, message):
    make_user()
    with pytest.raises(CommandError, match=message):
        last_line("adduser", *arguments, "--role=operator")
    assert User.objects.count() == 1


@pytest.mark.parametrize("merchants", ["", "A1", {}, [1], [None], ["A1,B2"], ["A1 "]])
def test_a_malformed_scope_is_never_saved(make_user, merchants):
    with pytest.raises(ValidationError):
        make_user(merchants=merchants)


@pytest.mark.parametrize(
    ("fields", "mids"),
    [
        ({}, {"A1"}),
        ({"reach": "estate", "listed_mids": "A1"}, {"A1"}),
        ({"reach": "listed", "listed_mids": "B2 ?"}, {"A1"}),
        ({"reach": "listed", "listed_mids": ""}, set()),
        ({"reach": "listed", "listed_mids": "B2,\r\nC3"}, {"B2", "C3"}),
        ({"reach": "estate"}, None),
    ],
)
def test_the_admin_widens_a_scope_only_when_told_to(make_user, fields, mids):
    user, admin = make_user(merchants=["A1"]), logged_in(User.objects.create_superuser("root"))
    response = admin.post(f"/admin/accounts/user/{user.pk}/change/", {"username": "olive", "is_active": "on"} | fields)
    assert response.status_code in (200, 302)
    assert User.objects.get(pk=user.pk).mids == mids


def test_a_user_added_in_the_admin_starts_with_nothing():
    admin, password = logged_in(User.objects.create_superuser("root")), "a long and rare phrase"
    assert admin.get("/admin/accounts/user/add/").status_code == 200
    admin.post("/admin/accounts/user/add/", {"username": "new", "password1": password, "password2": password})
    assert User.objects.get(username="new").mids == set()
    assert "0 merchants" in admin.get("/admin/accounts/user/").text


def test_guessing_is_throttled_for_a_while_and_locks_out_only_the_guesser(client, make_user):
    make_user(password="right")

    def log_in(password, address="10.0.0.1"):
        return client.post("/accounts/login/", {"username": "olive", "password": password}, REMOTE_ADDR=address)

    assert all("do not match" in log_in("wrong").text for _ in range(5))
    assert "Too many failed logins" in log_in("right").text
    assert log_in("right", "10.0.0.2").status_code == 302
    LoginAttempt.objects.update(at=timezone.now() - MEMORY)
    assert log_in("right").status_code == 302


def test_the_admins_own_login_form_is_not_a_way_round(client, make_user):
    make_user(role="supervisor", password="right")
    assert client.post("/admin/login/", {"username": "olive", "password": "right"}).url == "/accounts/login/"
    assert "_auth_user_id" not in client.session


def test_a_mid_that_the_estate_does_not_know_is_refused(estate, make_user):
    estate.add(AcquirerMerchant, mid="A1")
    with pytest.raises(CommandError, match="no merchant with the MID Z9"):
        last_line("adduser", "sam", "--role=operator", "--merchant=A1", "--merchant=Z9")
    user, admin = make_user(merchants=["GONE"]), logged_in(User.objects.create_superuser("root"))
    url, form = f"/admin/accounts/user/{user.pk}/change/", {"username": "olive", "is_active": "on", "reach": "listed"}
    assert "no merchant with the MID Z9" in admin.post(url, form | {"listed_mids": "GONE Z9"}).text
    assert admin.post(url, form | {"listed_mids": "GONE A1"}).status_code == 302
