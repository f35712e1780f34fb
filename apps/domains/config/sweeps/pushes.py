"""Pushes that were refused, go unanswered or are repeated, while the terminal still lacks their version."""

from collections import defaultdict
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Sum
from django.db.models.fields.json import KT

from apps.domains.config.sweeps.drift import version_columns
from apps.estate.facts.config.pushes import GRACE
from apps.estate.facts.config.refusals import ANSWERED, built_checksums, checksum_in
from apps.estate.facts.reading import present
from apps.estate.identity import having
from apps.estate.models import ConfigFile, Push, Template
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep

WINDOW = timedelta(days=1)  # an older push is followed only if it stands already
PUSHES_IN_A_LOOP = 3


class Try(NamedTuple):
    id: int
    serial_number: str
    config_type: str
    template_id: int
    version: str
    status: str
    inserted_at: datetime
    sent_at: datetime | None
    answered_at: datetime | None

    @property
    def overdue_at(self) -> datetime:
        return (self.sent_at or self.inserted_at) + GRACE


def _recent(now: datetime) -> QuerySet[Push]:
    return Push.objects.filter(inserted_at__range=(now - WINDOW, now))


def _unapplied(pushes: QuerySet[Push]) -> QuerySet[Push]:
    applied = Q(pk__in=[])
    for config_type, column in version_columns().items():
        reported = f"terminal__{column}"
        applied |= Q(config_type=config_type, version=F(reported), **{f"{reported}__isnull": False})
    return pushes.filter(~applied, terminal__id__isnull=False)


def _change_marker(now: datetime) -> object:
    states = sorted(_recent(now).values_list("status").annotate(Count("id"), Sum("id")))
    active = Template.objects.filter(is_active=True).aggregate(Sum("id"))
    # An answer comes before the heartbeat that shows the version, so what is settled can still change.
    return states, active, states and _unapplied(_recent(now)).aggregate(Sum("id"))


def _tries(look: Look) -> dict[tuple[str, str], list[Try]]:
    """For each terminal and config type, the pushes of the template that it was last sent, oldest first."""
    templates = list(Template.objects.values_list("id", "is_active"))
    active = {template_id for template_id, is_active in templates if is_active}
    withdrawn = {template_id for template_id, _ in templates} - active  # replaced, or quarantined
    others = Push.objects.filter(
        serial_number=OuterRef("serial_number"),
        config_type=OuterRef("config_type"),
        inserted_at__gt=OuterRef("inserted_at"),
    ).exclude(template_id=OuterRef("template_id"))

    def open_among(pushes: QuerySet[Push]) -> QuerySet[Push, tuple[Any, ...]]:
        return _unapplied(pushes).filter(~Exists(others)).values_list(*Try._fields)

    found = {row[0]: Try(*row) for row in open_among(_recent(look.now))}
    if older := {int(standing.note) for standing in look.standing.values() if standing.note} - found.keys():
        rows = having(open_among(Push.objects.filter(template_id__in=active)), "id", older)
        found |= {row[0]: Try(*row) for row in rows}
    tries = defaultdict(list)
    for push in sorted(found.values(), key=lambda push: (push.inserted_at, push.id)):
        if push.template_id not in withdrawn:
            tries[push.serial_number, push.config_type].append(push)
    return tries


def _look(look: Look) -> None:
    refused = []
    for tries in _tries(look).values():
        # One that is still under way neither ends what the one before it showed, nor shows anything itself.
        judged = [push for push in tries if push.status in ANSWERED or look.has_passed(push.overdue_at)]
        if judged and (last := judged[-1]).status == "failed":
            refused.append(last)
        elif judged and last.status != "acknowledged":
            stuck = _condition(Kind.PUSH_STUCK, last, last.overdue_at, status=last.status)
            look.find(stuck._replace(stage=last.status))
        if len(tries) >= PUSHES_IN_A_LOOP:
            loop = _condition(Kind.PUSH_LOOP, tries[-1], tries[PUSHES_IN_A_LOOP - 1].inserted_at, pushes=len(tries))
            look.find(loop._replace(stage="", note=""))
    _report_refusals(look, refused)


def _report_refusals(look: Look, refused: list[Try]) -> None:
    def stands(push: Try) -> bool:
        standing = look.standing.get(Key(Kind.PUSH_FAILED, push.serial_number, push.config_type))
        return standing is not None and standing.stage == str(push.id)

    look.keep(Key(Kind.PUSH_FAILED, push.serial_number, push.config_type) for push in refused)
    new = {push.id: push for push in refused if not stands(push)}
    received: dict[int, str | None] = {}
    if new and present(Push, "push_details") and present(ConfigFile, "checksum"):
        replies = having(Push.objects.values_list("id", KT("push_details__checksum")), "id", new)
        received = {push_id: checksum_in(text) for push_id, text in replies}
    built = cache(built_checksums)
    for push in new.values():
        checksum = received.get(push.id)
        mismatch = bool(checksum and built(push.template_id) and checksum not in built(push.template_id))
        look.find(_condition(Kind.PUSH_FAILED, push, push.answered_at or push.inserted_at, checksum_mismatch=mismatch))


def _condition(kind: Kind, push: Try, since: datetime, **more: object) -> Condition:
    data = {
        "config_type": push.config_type,
        "template_id": push.template_id,
        "version": push.version,
        "push_id": push.id,
    }
    key = Key(kind, push.serial_number, push.config_type)
    return Condition(key, SubjectType.TERMINAL, since, data | more, str(push.template_id), str(push.id), str(push.id))


PUSHES = Sweep("pushes", timedelta(minutes=1), _change_marker, _look)
