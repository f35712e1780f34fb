import pytest

from apps.core import clock
from apps.policy import learned
from apps.policy.models import Policy
from tests.support.proposals import NOW


@pytest.fixture
def supervisor(make_user):
    return make_user("sam", "supervisor")


@pytest.fixture
def auto(db, settings):
    """A2 in `auto` mode, with a gateway that nothing here calls."""
    settings.TMS_ACTIONS_URL = "http://gateway.invalid"
    with clock.stopped_at(NOW):
        yield Policy.objects.create(agent="A2", mode="auto")


@pytest.fixture
def patience(db, monkeypatch):
    parameter = learned.declare("patience", default=30, least=5, most=120, meaning="Minutes to wait.")
    monkeypatch.setitem(learned.declared(), parameter.name, parameter)
    return parameter
