"""Measures of configuration. A delivery is one template's way to one terminal, however many pushes it takes."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from apps.agents.measures.tallies import Tallies, Tally, Window, pooled
from apps.core import clock
from apps.estate.facts.config.drift import drifts
from apps.estate.facts.config.pushes import GRACE
from apps.estate.facts.config.templates import replaced_at
from apps.estate.facts.config.tries import first_pushed, repeats_of, templates_pushed

DAY = timedelta(hours=24)


class Delivery(NamedTuple):
    since: datetime
    verified_at: datetime | None
    replaced_at: datetime | None  # when its template got a newer version

    @property
    def had_a_day(self) -> bool:
        return self.since + DAY <= min(clock.now(), self.replaced_at or clock.now())

    @property
    def length(self) -> timedelta:
        return min(DAY, max(timedelta(), self.verified_at - self.since)) if self.verified_at else DAY


def on_target(deliveries: Iterable[Delivery]) -> Tally:
    return Tally.of(each.length < DAY for each in deliveries if each.had_a_day)


def drift_minutes(deliveries: Iterable[Delivery]) -> Tally:
    return Tally.of(each.length / timedelta(minutes=1) for each in deliveries if each.had_a_day)


def convergence(window: Window) -> Tallies:
    """No table keeps past versions, so a terminal's word can only be checked while the template is its target."""
    behind = {(drift.serial_number, drift.target.template_id) for drift in drifts()}

    def of(template_id: int) -> Tallies:
        replaced = replaced_at(template_id)
        deliveries = [
            Delivery(since, None if (serial, template_id) in behind else taken, replaced)
            for serial, since, taken in first_pushed(template_id, *window, clock.now())
        ]
        return {"on_target": on_target(deliveries), "drift_minutes": drift_minutes(deliveries)}

    return pooled(map(of, templates_pushed(*window)))  # one at a time, so that memory does not grow with the window


def repeats(window: Window) -> Tallies:
    now = clock.now()
    start, end = window.start, min(window.end, now - GRACE)

    def of(template_id: int) -> Tallies:
        rows = repeats_of(template_id, start, end, now)
        sent, final = sum(pushes for pushes, _ in rows), sum(is_taken for _, is_taken in rows)
        return {"pushes_acknowledged": Tally(final, sent), "futile_pushes": Tally(sent - final, len(rows))}

    return pooled(map(of, templates_pushed(start, end)))
