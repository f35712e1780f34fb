import pytest

from apps.investigations import service
from apps.investigations.scope.subject import Scope
from tests.support.fleets import MINUTE, NOON, fleet  # noqa: F401
from tests.support.providers import providers  # noqa: F401

HOURS = {"kind": "offline", "start": NOON - 60 * MINUTE, "end": NOON + 60 * MINUTE}


@pytest.fixture
def ask(providers):  # noqa: F811
    """With no question, about an outage around noon. A `provider` is forced on, as by --provider."""

    def ask(question="", provider="", user=None, parent=None, title="Why the outage?", **scope):
        investigation = service.open_investigation(
            question or title,
            user,
            scope=None if question else Scope(**HOURS | scope),
            parent=parent,
            provider=provider,
            model="a-model" if provider else "",
        )
        return service.run_now(investigation)

    return ask


@pytest.fixture
def mystery(fleet):  # noqa: F811
    """One model of terminal drops with nothing pushed to it, which no built-in cause explains."""
    fleet.drop(fleet.where(0.9, model="K2"))
    return fleet


@pytest.fixture
def network_outage(fleet):  # noqa: F811
    fleet.drop(fleet.where(0.9, area="Old Port"))
    return fleet
