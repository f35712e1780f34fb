"""Measures of configuration. A delivery is one template's way to one terminal, however many pushes it takes."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Max, Min, Q

from apps.agents.measures.tallies import Tallies, Tally, Window, pooled
from apps.core import clock
from apps.estate.facts.config.pushes import VERSION_COLUMNS
from apps.estate.models import Push, Template, Terminal

DAY = timedelta(hours=24)
TIME_TO_ANSWER = timedelta(minutes=15)
ACKNOWLEDGED = Q(status="acknowledged")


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
    def of(template: Template) -> Tallies:
        deliveries = list(_deliveries(template, window))
        return {"on_target": on_target(deliveries), "drift_minutes": drift_minutes(deliveries)}

    return pooled(map(of, _pushed_templates(window)))


def repeats(window: Window) -> Tallies:
    now = clock.now()
    window = Window(window.start, min(window.end, now - TIME_TO_ANSWER))

    def of(template: Template) -> Tallies:
        pushes = Push.objects.filter(template=template, **Window(window.start, now).on("inserted_at"))
        by_terminal = pushes.values("serial_number").annotate(
            sent=Count("id", filter=Q(inserted_at__lt=window.end)),
            last=Max("inserted_at"),
            taken=Max("inserted_at", filter=ACKNOWLEDGED & Q(inserted_at__lt=window.end)),
        )
        rows = list(by_terminal.filter(sent__gt=0).values_list("sent", "last", "taken"))
        sent, final = sum(row[0] for row in rows), sum(last == taken for _, last, taken in rows)
        return {"pushes_acknowledged": Tally(final, sent), "futile_pushes": Tally(sent - final, len(rows))}

    return pooled(map(of, _pushed_templates(window)))


def replacement_time(template: Template) -> datetime | None:
    line = Template.objects.filter(config_type=template.config_type, vendor=template.vendor, model=template.model)
    newer = line.filter(inserted_at__gt=template.inserted_at, inserted_at__lte=clock.now())
    return newer.order_by("inserted_at").values_list("inserted_at", flat=True).first()


def _pushed_templates(window: Window) -> Iterator[Template]:
    """One at a time, so that memory grows with the fleet and not with the window."""
    for template in Template.objects.filter(inserted_at__lt=window.end).order_by("id"):
        if Push.objects.filter(template=template, **window.on("inserted_at")).exists():
            yield template


def _deliveries(template: Template, window: Window) -> Iterator[Delivery]:
    """No table keeps past versions, so a terminal's word can only be checked while the template is still active."""
    replaced_at, not_applied = replacement_time(template), set()
    if template.is_active and (column := VERSION_COLUMNS.get(template.config_type)):
        fitting = Terminal.objects.filter(**{"model": template.model} if template.model else {})
        not_applied = set(fitting.exclude(**{column: template.version}).values_list("serial_number", flat=True))
    pushes = Push.objects.filter(template=template, inserted_at__lt=clock.now()).values("serial_number")
    spans = pushes.annotate(since=Min("inserted_at"), taken=Max("answered_at", filter=ACKNOWLEDGED))
    for serial, since, taken in spans.filter(**window.on("since")).values_list("serial_number", "since", "taken"):
        yield Delivery(since, None if serial in not_applied else taken, replaced_at)
