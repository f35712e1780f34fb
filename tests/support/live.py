"""A live simulated estate that the portal reads. Import `live` or `start_live` into a test module or a conftest."""

from contextlib import ExitStack
from datetime import timedelta

import pytest
from django.conf import settings as django_settings

from apps.core import clock
from apps.simulator.isolation import estate_urls
from apps.simulator.live.estate import LiveEstate
from apps.simulator.live.server import EstateServer
from apps.simulator.world.world import Blueprint
from tests.support.estates import NOW, reading


class Live(LiveEstate):
    """Its `server` is the portal's gateway and Prometheus, and the portal's clock follows it."""

    server = None

    def run(self, each_tick=None, tick=timedelta(minutes=5), **length):
        """As `live.run(hours=2)`. Without `each_tick` it is one step."""
        end = self.now + timedelta(**length)
        while self.now < end:
            self.step(min(end, self.now + tick) if each_tick else end)
            if each_tick:
                each_tick()


@pytest.fixture
def start_live(db, settings, tmp_path_factory):
    """`start_live(seed, terminals, now, old_rules, urls)`. The latest one started is the one that the portal reads."""
    with ExitStack() as stack:

        def start(seed=1, terminals=200, now=NOW, old_rules=None, urls=None, **more):
            blueprint = Blueprint(str(seed), terminals, 21, django_settings.TIME_ZONE, now, **more)
            folder = tmp_path_factory.mktemp("live")
            live = stack.enter_context(Live(blueprint, *(urls or estate_urls(folder)), old_rules))
            live.server = stack.enter_context(EstateServer(live))
            stack.enter_context(reading(live.urls))
            for name, value in live.server.settings.items():
                setattr(settings, name, value)
            settings.TMS_DATABASE_URL, settings.CLOCK_FILE = live.urls["tms"], str(folder / "clock.json")
            step = live.step

            def step_with_clock(until):
                with live.lock:
                    before, after = live.now, step(until)
                    if after != before:
                        clock.set_pace(folder / "clock.json", live.urls["tms"], after, 0)
                    return after

            live.step = step_with_clock
            clock.set_pace(folder / "clock.json", live.urls["tms"], live.now, 0)
            return live

        yield start


@pytest.fixture
def live(start_live):
    """200 terminals at NOW, under the old rules, with no fault."""
    return start_live()
