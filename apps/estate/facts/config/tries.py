"""Single pushes, for those who follow them, repeat them, or check what came of them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Count, Exists, F, Max, Min, OuterRef, Q, QuerySet, Sum
from django.db.models.fields.json import KT

from apps.core import clock
from apps.estate.facts.config.drift import version_columns
from apps.estate.facts.config.pushes import GRACE
from apps.estate.facts.config.refusals import ANSWERED, built_checksums, checksum_in
from apps.estate.facts.deployments import Profile, with_profiles
from apps.estate.facts.reading import present
from apps.estate.identity import having
from apps.estate.models import ConfigFile, Push, Template

FOLLOWED_FOR = timedelta(days=1)  # an older push is open only if it is being followed already
PUSHES_IN_A_LOOP = 3
APPLIED_BY_ITSELF_WITHIN = timedelta(days=2)  # a terminal that needs a restart has had one by then
LOGGED_WITHIN = timedelta(minutes=2)  # of the call that asked for it
ACKNOWLEDGED = Q(status="acknowledged")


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
    def is_answered(self) -> bool:
        return self.status in ANSWERED

    @property
    def overdue_at(self) -> datetime:
        return (self.sent_at or self.inserted_at) + GRACE

    @property
    def judged_at(self) -> datetime:
        """When one that was not refused has come to nothing, if its terminal still lacks the template."""
        return (self.answered_at or self.sent_at or self.inserted_at) + GRACE

    def was_undone(self, drifting_since: datetime | None) -> bool:
        """Whether a terminal that acknowledged it, and lacks it now, has fallen back.

        Nothing records past versions. Drift that began well after the push shows that it took effect.
        """
        is_later = drifting_since is not None and drifting_since > self.inserted_at + GRACE
        return is_later or clock.now() - self.inserted_at > APPLIED_BY_ITSELF_WITHIN


def _queued(template_ids: Collection[int], since: datetime | None, until: datetime | None = None) -> QuerySet[Push]:
    times = {name: at for name, at in (("inserted_at__gte", since), ("inserted_at__lte", until)) if at}
    return Push.objects.filter(template_id__in=template_ids, **times)


def _in_order(rows: Iterable[tuple[Any, ...]]) -> list[Try]:
    return sorted((Try(*row) for row in set(rows)), key=lambda push: (push.inserted_at, push.id))


def tries_of(
    template_ids: Collection[int],
    serials: Iterable[str] | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> list[Try]:
    """Oldest first."""
    rows = _queued(template_ids, since, until).values_list(*Try._fields)
    return _in_order(rows if serials is None else having(rows, "serial_number", serials))


def statuses_since(template_id: int, since: datetime) -> Counter[str]:
    return Counter(dict(_queued([template_id], since).values_list("status").annotate(Count("id"))))


def terminals_sent(template_id: int, *, answered: bool) -> dict[str, Profile]:
    rows = Push.objects.filter(Q(status__in=ANSWERED) if answered else Q(), template_id=template_id)
    return {serial: profile for profile, (serial,) in with_profiles(rows, "serial_number")}


def _recent(now: datetime) -> QuerySet[Push]:
    return Push.objects.filter(inserted_at__range=(now - FOLLOWED_FOR, now))


def _unapplied(pushes: QuerySet[Push]) -> QuerySet[Push]:
    applied = Q(pk__in=[])
    for config_type, column in version_columns().items():
        reported = f"terminal__{column}"
        applied |= Q(config_type=config_type, version=F(reported), **{f"{reported}__isnull": False})
    return pushes.filter(~applied, terminal__id__isnull=False)


def pushes_marker(now: datetime) -> object:
    """It changes when the open tries may have."""
    states = sorted(_recent(now).values_list("status").annotate(Count("id"), Sum("id")))
    active = Template.objects.filter(is_active=True).aggregate(Sum("id"))
    # An answer comes before the heartbeat that shows the version, so what is settled can still change.
    return states, active, states and _unapplied(_recent(now)).aggregate(Sum("id"))


def open_tries(now: datetime, followed: set[int]) -> list[list[Try]]:
    """For each terminal and type, the pushes of the template that it was last sent and still lacks, oldest first."""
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

    rows = list(open_among(_recent(now)))
    rows += having(open_among(_queued(active, None)), "id", followed - {row[0] for row in rows})
    tries = defaultdict(list)
    for push in _in_order(rows):
        if push.template_id not in withdrawn:
            tries[push.serial_number, push.config_type].append(push)
    return list(tries.values())


def damaged_among(pushes: Collection[Try]) -> set[int]:
    """The ids of those whose terminal says that it received a file other than one that was built."""
    if not (pushes and present(Push, "push_details") and present(ConfigFile, "checksum")):
        return set()
    replies = Push.objects.values_list("id", "template_id", KT("push_details__checksum"))
    built = cache(built_checksums)
    return {
        push_id
        for push_id, template_id, text in having(replies, "id", (push.id for push in pushes))
        if (checksum := checksum_in(text)) and built(template_id) and checksum not in built(template_id)
    }


def templates_pushed(start: datetime, end: datetime) -> Iterator[int]:
    for template_id in Template.objects.filter(inserted_at__lt=end).order_by("id").values_list("id", flat=True):
        if _queued([template_id], start).filter(inserted_at__lt=end).exists():
            yield template_id


def repeats_of(template_id: int, start: datetime, end: datetime, now: datetime) -> list[tuple[int, bool]]:
    """For each terminal, its pushes in the window, and whether one was acknowledged with none needed since."""
    pushes, in_window = _queued([template_id], start).filter(inserted_at__lt=now), Q(inserted_at__lt=end)
    by_terminal = pushes.values("serial_number").annotate(
        sent=Count("id", filter=in_window),
        last=Max("inserted_at"),
        taken=Max("inserted_at", filter=ACKNOWLEDGED & in_window),
    )
    rows = by_terminal.filter(sent__gt=0).values_list("sent", "last", "taken")
    return [(sent, last == taken) for sent, last, taken in rows]


def first_pushed(
    template_id: int, start: datetime, end: datetime, now: datetime
) -> list[tuple[str, datetime, datetime | None]]:
    """Each terminal that was first sent it in the window, when, and when it last acknowledged it, if it has."""
    pushes = Push.objects.filter(template_id=template_id, inserted_at__lt=now).values("serial_number")
    spans = pushes.annotate(since=Min("inserted_at"), taken=Max("answered_at", filter=ACKNOWLEDGED))
    return list(spans.filter(since__gte=start, since__lt=end).values_list("serial_number", "since", "taken"))
