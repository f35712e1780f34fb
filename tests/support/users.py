import pytest
from django.contrib.auth.models import Group

from apps.accounts.models import User


@pytest.fixture
def make_user(db):
    def make(name="olive", role="operator", merchants=None):
        user = User.objects.create_user(name, merchants=merchants, is_staff=role == "supervisor")
        user.groups.set([Group.objects.get_or_create(name=role)[0]] if role else [])
        return user

    return make
