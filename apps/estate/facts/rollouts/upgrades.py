"""Rollouts, each try to upgrade a terminal, and what it is for an upgrade to have failed.

A terminal counts once for a package. By first tries, retries neither hide failures nor multiply them: that judges the
package. By latest tries, a terminal has failed until it is tried again: that says where things stand.
"""

from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet, Sum

from apps.analysis.usual import Share
from apps.estate.facts.deployments import Profile, with_profiles
from apps.estate.facts.fleet.offline import is_offline
from apps.estate.identity import having
from apps.estate.models import DeviceUpgrade, Rollout

UNFINISHED, HALTED = ("running", "paused"), ("paused", "rolled_back")
FAILED, SUCCEEDED = "failed", "success"
BEFORE_INSTALLING = ("pending", "downloading")
STALLED_AFTER = timedelta(hours=1)
SOAK = timedelta(minutes=30)  # from the last upgrade sent, for a fault to show
SHARE_THAT_MATTERS = 0.05  # of all failures, for a segment to be named
AFTERMATH = timedelta(days=1)  # for which a completed rollout's failures stand, from when each was pushed
TOLERATED_SHARE = 0.05  # of a bad rollout's terminals, that may fail before it is halted
BAD_FROM_FAILURES, BAD_FROM_SHARE = 3, 0.15
LONG_AGO = datetime.min.replace(tzinfo=UTC)


class RolloutRecord(NamedTuple):
    id: int
    package_id: int
    status: str
    inserted_at: datetime


def _records(rows: QuerySet[Rollout]) -> list[RolloutRecord]:
    return [RolloutRecord(*row) for row in rows.order_by("id").values_list(*RolloutRecord._fields)]


def rollouts_numbered(ids: Iterable[int]) -> list[RolloutRecord]:
    return _records(Rollout.objects.filter(id__in=set(ids)))


def find_rollout(rollout_id: int) -> RolloutRecord | None:
    return next(iter(rollouts_numbered([rollout_id])), None)


def unfinished_rollouts() -> list[RolloutRecord]:
    """Oldest first."""
    return _records(Rollout.objects.filter(status__in=UNFINISHED))


def rollouts_begun(start: datetime, end: datetime) -> list[RolloutRecord]:
    return _records(Rollout.objects.filter(inserted_at__gte=start, inserted_at__lt=end))


def current_rollouts(now: datetime) -> list[RolloutRecord]:
    """Those whose failures still matter."""
    lately = DeviceUpgrade.objects.filter(pushed_time__range=(now - AFTERMATH, now)).values("config_id")
    return _records(Rollout.objects.filter(Q(status__in=UNFINISHED) | Q(status="completed", id__in=lately)))


def name_of(rollout: RolloutRecord) -> str | None:
    return Rollout.objects.filter(id=rollout.id).values_list("name", flat=True).first()


def version_of(rollout: RolloutRecord) -> str | None:
    return Rollout.objects.filter(id=rollout.id).values_list("package__version", flat=True).first()


def step_reached(status: str) -> str:
    return "download" if status in BEFORE_INSTALLING else "install"


class Try(NamedTuple):
    """The fields with defaults are read only where they are needed, since an estate may lack their columns."""

    id: int
    package_id: int
    serial_number: str
    status: str
    update_result: str | None
    pushed_time: datetime | None
    wave: int | None = None
    finish_time: datetime | None = None
    config_id: int | None = None

    @property
    def has_failed(self) -> bool:
        return self.update_result == FAILED

    @property
    def has_succeeded(self) -> bool:
        return self.update_result == SUCCEEDED

    @property
    def is_finished(self) -> bool:
        return self.has_failed or self.has_succeeded

    @property
    def is_waiting(self) -> bool:
        return not (self.pushed_time or self.update_result)

    @property
    def sent_at(self) -> datetime:
        return self.pushed_time or LONG_AGO


ALWAYS_READ = Try._fields[: -len(Try._field_defaults)]
Choice = Callable[[Iterable[Try]], list[Try]]


def first_tries(tries: Iterable[Try]) -> list[Try]:
    return _last_of_each(sorted(tries, key=lambda each: (each.is_waiting, each.sent_at, each.id), reverse=True))


def latest_tries(tries: Iterable[Try]) -> list[Try]:
    return _last_of_each(sorted(tries, key=lambda each: (not each.is_waiting, each.sent_at, each.id)))


def _last_of_each(tries: list[Try]) -> list[Try]:
    chosen = {(each.package_id, each.serial_number): each for each in tries}
    return sorted(chosen.values(), key=lambda each: (each.sent_at, each.id))


def failure_rate(chosen: Iterable[Try]) -> Share:
    """Of first tries or of latest tries. One that has not finished counts neither way."""
    failed = [each.has_failed for each in chosen if each.is_finished]
    return Share(sum(failed), len(failed))


def is_bad(first: Share) -> bool:
    """In hindsight, by its first tries."""
    return first.failed >= max(BAD_FROM_FAILURES, BAD_FROM_SHARE * first.total)


def tried_again(rows: QuerySet[DeviceUpgrade], packages: Iterable[int]) -> set[str]:
    """A package at a time, since MariaDB would group a whole history on disk."""
    repeated = rows.values_list("serial_number").annotate(tries=Count("id")).filter(tries__gt=1)
    return {serial for package_id in packages for serial, _ in repeated.filter(package_id=package_id)}


def passed_over(rows: QuerySet[DeviceUpgrade], again: Iterable[str], choose: Choice, *also: str) -> list[Try]:
    """The tries that `choose` leaves out. Few terminals are tried again, so the rest can be counted in the database."""
    found = having(rows.values(*ALWAYS_READ, *also), "serial_number", again)
    tries = {Try(**row) for row in found}
    return list(tries.difference(choose(tries)))


def profiled(rows: QuerySet[DeviceUpgrade], *also: str) -> dict[Try, Profile]:
    found, always = with_profiles(rows, *ALWAYS_READ, *also), len(ALWAYS_READ)
    if not also:
        return {Try(*row): profile for profile, row in found}
    return {Try(*row[:always], **dict(zip(also, row[always:], strict=True))): profile for profile, row in found}


def _rows_of(rollouts: Collection[RolloutRecord]) -> QuerySet[DeviceUpgrade]:
    packages = {each.package_id for each in rollouts}  # the package has the index
    return DeviceUpgrade.objects.filter(package_id__in=packages, config_id__in=[each.id for each in rollouts])


def tries_of(rollout: RolloutRecord, serials: Iterable[str] | None = None) -> list[Try]:
    """With the terminals that still wait for it."""
    rows = _rows_of([rollout]).values_list(*Try._fields)
    return [Try(*row) for row in (rows if serials is None else having(rows, "serial_number", serials))]


def profiled_tries_of(rollout: RolloutRecord) -> dict[Try, Profile]:
    return profiled(_rows_of([rollout]), "finish_time")


def terminals_sent(package_id: int, *, answered: bool) -> dict[str, Profile]:
    tries = profiled(DeviceUpgrade.objects.filter(package_id=package_id, pushed_time__isnull=False))
    return {each.serial_number: profile for each, profile in tries.items() if each.is_finished or not answered}


def next_wave(rollout: RolloutRecord) -> set[str]:
    """A terminal that is offline does not hold back the waves after its own."""
    waiting = _rows_of([rollout]).filter(pushed_time=None, update_result=None)
    wave = waiting.filter(~is_offline("terminal__")).order_by("wave").values_list("wave", flat=True).first()
    return set((waiting if wave is None else waiting.filter(wave__lte=wave)).values_list("serial_number", flat=True))


def outstanding(rollouts: Collection[RolloutRecord], now: datetime) -> list[Try]:
    """Latest tries that have not succeeded, on terminals that have installed no other package since."""
    rows = _rows_of(rollouts).filter(pushed_time__lte=now).exclude(update_result="success")
    suspects = dict(rows.values_list("id", "serial_number"))
    found = having(DeviceUpgrade.objects.values_list(*Try._fields), "serial_number", suspects.values())
    latest = latest_tries(Try(*row) for row in found)
    installed = {each.serial_number: each.sent_at for each in latest if each.has_succeeded}
    return [
        each for each in latest if each.id in suspects and each.sent_at >= installed.get(each.serial_number, LONG_AGO)
    ]


def upgrades_marker(now: datetime) -> tuple[Any, ...] | None:
    """It changes when a current rollout or one of its upgrades does."""
    if not (rollouts := current_rollouts(now)):
        return None
    states = _rows_of(rollouts).filter(pushed_time__lte=now).values_list("status", "update_result")
    return rollouts, sorted(states.annotate(Count("id"), Sum("id")), key=ascii)
