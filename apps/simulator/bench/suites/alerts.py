"""New alerts posted to a running portal, whose workers triage them meanwhile."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from statistics import median

from apps.sensors.conditions import Source
from apps.sensors.models import Observation
from apps.simulator.bench.measures import Measure, at_least, seconds_for
from apps.simulator.bench.plan import Plan
from apps.simulator.bench.portal import Portal, exchange, serving
from apps.simulator.bench.traffic import WEBHOOK, alert_post

SENDERS = 4
# Alerts a post, posts a round, and the aim: twice Alerta's 150 a second, and ten times its 490.
LOADS = ((1, 600, 300), (100, 60, 4900))


def measure(plan: Plan) -> Iterator[Measure]:
    with serving(plan) as portal:
        portal.call(WEBHOOK, {"alerts": []})
        for size, posts, aim in LOADS:
            rates = [_rate(portal, size, posts) for _ in range(plan.rounds)]
            detail = f"{min(rates):,.0f} to {max(rates):,.0f}; the aim rests on a figure for Alerta from another run"
            yield at_least(f"alerts stored, {size} a post", median(rates), "a second", aim, detail)


def _rate(portal: Portal, size: int, posts: int) -> float:
    stored = Observation.objects.filter(source=Source.ALERTMANAGER)
    bodies, before = [alert_post(size) for _ in range(posts)], stored.count()
    shares = [bodies[sender::SENDERS] for sender in range(SENDERS)]
    with ThreadPoolExecutor(SENDERS) as senders:
        seconds = seconds_for(lambda: list(senders.map(partial(_post, portal), shares)))
    if stored.count() - before != size * posts:
        raise RuntimeError("Alerts were acknowledged and not stored.")
    return size * posts / seconds


def _post(portal: Portal, bodies: Sequence[bytes]) -> None:
    with closing(portal.connect()) as connection:
        for body in bodies:
            exchange(connection, WEBHOOK, body, portal.as_program)
