"""When MQTT brings news that a sweep reports, that sweep runs now and not at its next turn."""

from datetime import timedelta

from django.conf import settings

from apps.core import clock
from apps.core.periodic import Postponed, periodic
from apps.domains.config.sweeps import PUSHES
from apps.domains.fleet.sweeps.clocks import CLOCKS
from apps.domains.fleet.sweeps.heartbeats import offline_yet_heard, standing_serials
from apps.domains.fleet.sweeps.silence import SILENCE
from apps.domains.rollouts.sweeps import UPGRADES
from apps.estate.errors import SourceUnavailable
from apps.sensors import presence
from apps.sensors.conditions import Kind
from apps.sensors.models import Observation
from apps.sensors.sweeps.contract import all_sweeps
from apps.sensors.sweeps.running import run_sweep

EVERY = timedelta(seconds=10)
NEWS_FOR = 3 * EVERY  # the TMS hears the same message, and may take a moment to write its row


def hurry_sweeps() -> None:
    now = clock.now()
    failures = Observation.objects.filter(received_at__gte=now - NEWS_FOR, data__result="failed")
    has_news = {
        SILENCE.name: offline_yet_heard(now - NEWS_FOR).exists(),
        CLOCKS.name: bool(presence.wrong_clocks(now).keys() - set(standing_serials(Kind.CLOCK_SKEW))),
        PUSHES.name: failures.filter(kind=Kind.PUSH_ANSWER).exists(),
        UPGRADES.name: failures.filter(kind=Kind.DOWNLOAD_RESULT).exists(),
    }
    try:
        for sweep in all_sweeps():
            if has_news.get(sweep.name):
                run_sweep(sweep)
    except SourceUnavailable as failure:
        raise Postponed(str(failure)) from failure


if settings.MQTT_URL:
    HURRY_SWEEPS = periodic(every=EVERY, name="sensors.hurry_sweeps")(hurry_sweeps)
