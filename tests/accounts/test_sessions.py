import pytest

from apps.accounts.models import ApiToken, User
from apps.accounts.signing_in.sessions import ACTIVE, BEGAN
from tests.support.signing_in import age_session, trail
from tests.support.users import logged_in

PAGE = "/agents/approvals"

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("headers", "lasts"), [({}, True), ({"HX-Request": "true"}, False), ({"X-Unprompted": "1"}, False)]
)
def test_only_a_person_keeps_a_session_alive(make_user, headers, lasts):
    client = logged_in(make_user())
    age_session(client, ACTIVE, 600)
    assert client.get(PAGE, headers=headers).status_code == 200
    age_session(client, ACTIVE, 600)
    assert ("Your session has ended" not in client.get(PAGE, follow=True).text) == lasts
    assert (client.get("/api/v1/incidents").status_code == 200) == lasts


def test_a_busy_session_still_ends_after_twelve_hours(make_user):
    age_session(client := logged_in(make_user()), BEGAN, 12 * 3600 + 1)
    assert client.get(PAGE).status_code == 302


def test_enabling_a_user_again_revives_no_session(make_user):
    user = make_user()
    client, other = logged_in(user), logged_in(make_user("otto"))
    for user.is_active in (False, True):
        user.save()
    assert client.get(PAGE).status_code == 302
    assert other.get(PAGE).status_code == 200


def test_logins_and_failures_are_logged_without_what_was_typed(client, make_user):
    make_user(password="right")
    for name, password in (("my-password", "x"), ("olive", "wrong"), ("olive", "right")):
        client.post("/accounts/login/", {"username": name, "password": password})
    client.post("/accounts/logout/")
    assert trail() == [
        "(no such user): password refused",
        "olive: password refused",
        "olive: logged in by password",
        "olive: logged out",
    ]
    assert (
        "logged in by password" in logged_in(User.objects.create_superuser("r")).get("/admin/auditlog/logentry/").text
    )


@pytest.mark.parametrize("change", [{"is_superuser": ""}, {"is_active": ""}, {"reach": "listed"}])
def test_the_last_superuser_keeps_the_right(change):
    root = User.objects.create_superuser("root")
    client, form = logged_in(root), {"username": "root", "is_active": "on", "is_superuser": "on", "reach": "estate"}
    User.objects.create_superuser("scoped", merchants=["A1"])
    assert "last superuser" in client.post(f"/admin/accounts/user/{root.pk}/change/", form | change).text
    User.objects.create_superuser("second")
    assert client.post(f"/admin/accounts/user/{root.pk}/change/", form | change).status_code == 302


def test_reloading_the_page_of_a_new_token_issues_no_second_one():
    root = User.objects.create_superuser("root")
    client, url = logged_in(root), "/admin/accounts/apitoken/add/"

    def form():
        return {
            "user": root.pk,
            "label": "x",
            "days": 9,
            "csrfmiddlewaretoken": str(client.get(url).context["csrf_token"]),
        }

    assert "tw_" in client.post(url, sent := form()).text
    assert "is not shown again" in client.post(url, sent, follow=True).text
    assert ApiToken.objects.count() == 1
    client.post(url, form())
    assert ApiToken.objects.count() == 2


@pytest.mark.parametrize(
    "end", ["signup", "password/reset", "email", "3rdparty", "3rdparty/signup", "login/code/confirm"]
)
def test_nobody_signs_up_or_resets_a_password(client, end):
    assert client.get(f"/accounts/{end}/").status_code == 404
