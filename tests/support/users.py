import pytest
from django.contrib.auth.models import Group
from django.test import Client

from apps.accounts.models import User
from apps.accounts.roles import ADMIN_ROLES
from apps.accounts.tokens import issue_token


@pytest.fixture
def make_user(db):
    def make(name="olive", role="operator", merchants=None, password=None):
        user = User.objects.create_user(name, password=password, merchants=merchants, is_staff=role in ADMIN_ROLES)
        user.groups.set([Group.objects.get_or_create(name=role)[0]] if role else [])
        return user

    return make


def logged_in(user, **options):
    client = Client(**options)
    client.force_login(user)
    return client


def with_token(user):
    return Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {issue_token(user)}"})
