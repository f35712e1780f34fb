from contextlib import ExitStack

import pytest

from apps.core.jobs import without_workers
from apps.sensors.conditions import Kind
from tests.support.channels import chat_room, mailbox  # noqa: F401
from tests.support.incidents import Feed


@pytest.fixture
def feed(estate):
    with ExitStack() as stack, without_workers():
        yield Feed(stack)


@pytest.fixture
def outage(feed, fleet):
    """Every terminal of one area has been offline for five minutes."""
    feed.report(Kind.OFFLINE, fleet.where(area="Hillside"), ago=5)
    [incident] = feed.after()
    return incident
