"""Application rollouts: how far each has got, what usually fails, and where its failures fall."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db.models import Count, Exists, Max, Min, OuterRef, QuerySet
from pydantic import Field

from apps.analysis.usual import Share, usual_share
from apps.core import wording
from apps.estate.facts import deployments, frames
from apps.estate.facts.arrays import np
from apps.estate.facts.cohorts import DEVICE_ATTRIBUTES, NETWORK_ATTRIBUTES, Cohort, describe
from apps.estate.facts.deployments import FailingSegment, Failures, Slice
from apps.estate.facts.extracts.deployments import TRIES
from apps.estate.facts.extracts.shapes import ALL_TIME
from apps.estate.facts.reading import fetch, present, sample
from apps.estate.facts.rollouts.upgrades import (
    FAILED,
    SUCCEEDED,
    Choice,
    Try,
    failure_rate,
    first_tries,
    latest_tries,
    passed_over,
    step_reached,
    tried_again,
)
from apps.estate.facts.shapes import Arguments, Moment, Result, Row, RowId
from apps.estate.models import DeviceUpgrade, Package, Rollout

PACKAGES_LISTED = 20
PACKAGES_IN_A_NORM = 20
ENOUGH_FAILURES = 20  # to be sure that they are spread evenly
UNLIKELY_IN_A_SOUND_ROLLOUT = 1e-3
ENOUGH_TO_CLEAR_EVERY_PART = 200  # with fewer, a mild fault in one kind of device hides among chance failures


class Progress(Row):
    """Terminals, each by its latest try."""

    sent: int = 0
    succeeded: int = 0
    failed_download: int = 0
    failed_install: int = 0
    under_way: int = Field(default=0, description="not finished, and so no failure")
    first_pushed_at: datetime | None = None
    last_pushed_at: datetime | None = None

    @property
    def failures(self) -> Failures:
        return Failures(failed=self.failed_download + self.failed_install, total=self.sent - self.under_way)

    def add(self, group: dict[str, Any]) -> None:
        outcomes = {"success": "succeeded", "failed": f"failed_{step_reached(group['status'])}"}
        outcome = outcomes.get(group["update_result"], "under_way")
        setattr(self, outcome, getattr(self, outcome) + group["upgrades"])
        self.sent += group["upgrades"]
        self.first_pushed_at = min(filter(None, [self.first_pushed_at, group["first"]]), default=None)
        self.last_pushed_at = max(filter(None, [self.last_pushed_at, group["last"]]), default=None)


class Wave(Progress):
    wave: int


class PackageRow(Row):
    package_id: int = Field(validation_alias="id")
    name: str
    version: str
    inserted_at: datetime

    def label(self) -> str:
        return f"package {self.package_id} ({self.name} {self.version})"


class PackageStatus(PackageRow, Progress):
    state: str | None = Field(
        default=None, description="of its latest rollout: running, paused, completed, rolled_back"
    )
    waves: list[Wave] = []


class RolloutSearch(Cohort):
    package_id: RowId | None = None
    version: str | None = None
    wave: RowId | None = None
    before: Moment | None = Field(default=None, description="only packages added before this time")


class RolloutStatus(Result):
    packages: list[PackageStatus]

    def summary(self) -> str:
        if len(self.packages) != 1:
            return f"{wording.count(len(self.packages), 'package')} found."
        [package] = self.packages
        return f"Of the finished upgrades to {package.label()}, {package.failures.phrase()} failed."


def get_rollout_status(args: RolloutSearch) -> RolloutStatus:
    """A package's upgrades by outcome and wave, found by id or version; with neither, the 20 newest packages.

    Terminal attributes, a merchant or a wave narrow the counts.
    """
    keys = {
        "id": args.package_id,
        "version": args.version and args.version.lstrip("vV"),
        "inserted_at__lt": args.before,
    }
    rows = Package.objects.filter(**{name: value for name, value in keys.items() if value is not None})
    found = fetch(rows.order_by("-inserted_at", "-id")[:PACKAGES_LISTED], PackageRow)
    packages = {row.package_id: PackageStatus(**row.model_dump()) for row in found}
    upgrades = DeviceUpgrade.objects.filter(args.terminal_filter("terminal__"), package_id__in=packages)
    waves: dict[tuple[int, int], Wave] = {}
    by = present(DeviceUpgrade, "wave") if args.wave is None else ["wave"]
    for group in _grouped(upgrades, packages, latest_tries, *by):
        if args.wave not in (None, group.get("wave")):
            continue
        packages[group["package_id"]].add(group)
        if "wave" in group:
            waves.setdefault((group["package_id"], group["wave"]), Wave(wave=group["wave"])).add(group)
    for (package_id, _), wave in sorted(waves.items()):
        packages[package_id].waves.append(wave)
    if present(Rollout, "status"):
        rollouts = Rollout.objects.filter(package_id__in=packages).order_by("id")
        for package_id, state in rollouts.values_list("package_id", "status"):
            packages[package_id].state = state
    return RolloutStatus(packages=list(packages.values()))


def _grouped(upgrades: QuerySet[DeviceUpgrade], packages: Collection[int], choose: Choice, *by: str) -> list[Any]:
    """Counts of every try, and then a count of minus one for each that `choose` leaves out."""
    columns = "package_id", "status", "update_result", *by
    groups = upgrades.values(*columns).annotate(upgrades=Count("id"), first=Min("pushed_time"), last=Max("pushed_time"))
    again = _kept_repeats(packages) if len(packages) > 1 else None
    surplus = passed_over(upgrades, tried_again(upgrades, packages) if again is None else again, choose, *by)
    less = {"upgrades": -1, "first": None, "last": None}
    return [*groups, *({name: getattr(each, name) for name in columns} | less for each in surplus)]


def _kept_repeats(packages: Collection[int]) -> set[str] | None:
    """As `tried_again`. The cache only points to them."""
    if not (rows := frames.kept(TRIES, ["package_id", "serial_number"], [ALL_TIME])):
        return None
    counts = (np.bincount(rows["serial_number"][rows["package_id"] == package_id]) for package_id in packages)
    return {serial for tries in counts for serial in frames.texts(np.flatnonzero(tries > 1))}


class NormSearch(Arguments):
    package_id: RowId | None = Field(default=None, description="the package to judge, which is left out")


class RolloutNorm(Result):
    packages_compared: int
    usual: Failures | None

    def summary(self) -> str:
        if not self.usual:
            return "There are too few other rollouts to say what is usual."
        return f"In sound rollouts, {self.usual.phrase('upgrade')} failed."


def get_rollout_norm(args: NormSearch) -> RolloutNorm:
    """How often an upgrade usually fails here, from the rollouts nearest in time. Bad ones are left out."""
    return _norm(args.package_id, latest_tries)


def usual_first_tries(package_id: int) -> Failures | None:
    return _norm(package_id, first_tries).usual


def _norm(package_id: int | None, choose: Choice) -> RolloutNorm:
    deployments.require_whole_estate()
    sent = Package.objects.filter(Exists(DeviceUpgrade.objects.filter(package_id=OuterRef("id"))))
    others = deployments.neighbours(sent, package_id, PACKAGES_IN_A_NORM)
    usual = usual_share(_kept_shares(others, choose) or _shares(others, choose))
    return RolloutNorm(packages_compared=len(others), usual=Failures.of(usual))


def _shares(packages: list[int], choose: Choice) -> list[Share]:
    progress: dict[int, Progress] = defaultdict(Progress)
    for group in _grouped(DeviceUpgrade.objects.filter(package_id__in=packages), packages, choose):
        progress[group["package_id"]].add(group)
    return [progress[package_id].failures.share for package_id in sorted(progress)]


def _kept_shares(packages: list[int], choose: Choice) -> list[Share] | None:
    """As `_shares`, if the cache has the tries ready."""
    if not (rows := frames.kept(TRIES, ["id", "package_id", "serial_number", "update_result", "at"], [ALL_TIME])):
        return None
    shares, outcomes = [], frames.numbered(["failed", "success"])
    for package_id in sorted(packages):
        places = np.flatnonzero(rows["package_id"] == package_id)
        ids, _, terminals, results, times = (column[places] for column in rows.values())
        again = np.bincount(terminals)[terminals] > 1
        texts = (frames.texts(column[again]) for column in (terminals, results))
        retries = zip(ids[again].tolist(), *texts, frames.moments(times[again]), strict=True)
        chosen = failure_rate(choose(Try(key, package_id, serial, "", *rest) for key, serial, *rest in retries))
        failed, succeeded = (int((results[~again] == outcome).sum()) for outcome in outcomes)
        shares.append(Share(chosen.failed + failed, chosen.total + failed + succeeded))
    return shares


class UpgradeSearch(Arguments):
    serial_number: str
    package_id: RowId | None = None


class Upgrade(Row):
    package_id: int
    wave: int | None = None
    status: str = Field(description="the furthest step reached")
    update_result: str | None
    remark: str | None = Field(default=None, description="the device's text")
    pushed_time: datetime | None
    finish_time: datetime | None = None


class UpgradeHistory(Result):
    total: int
    failed: int
    upgrades: list[Upgrade]

    def summary(self) -> str:
        return f"{wording.count(self.total, 'upgrade')} sent to it, of which {self.failed:,} failed."


def get_device_upgrade_history(args: UpgradeSearch) -> UpgradeHistory:
    """The application upgrades sent to one terminal, newest first."""
    rows = DeviceUpgrade.objects.filter(serial_number=args.serial_number)
    if args.package_id is not None:
        rows = rows.filter(package_id=args.package_id)
    return UpgradeHistory(
        total=rows.count(),
        failed=rows.filter(update_result="failed").count(),
        upgrades=sample(rows.order_by("-pushed_time", "-id"), Upgrade),
    )


class OneRollout(Arguments):
    package_id: RowId
    wave: RowId | None = None


class FailedUpgrade(Row):
    serial_number: str
    step: str


class RolloutSegments(Result):
    terminals: Failures = Field(description="those that finished, each by its latest try")
    download_segments: list[FailingSegment]
    install_segments: list[FailingSegment] = Field(description="taken among the terminals that got the download")
    elsewhere: Failures = Field(description="outside every segment")
    elsewhere_by_attribute: list[Slice]
    missing_attributes: list[str]
    failed_terminals: list[FailedUpgrade]

    def summary(self) -> str:
        named = [describe(segment.attributes) for segment in (*self.download_segments, *self.install_segments)]
        where = f"Failures gather in {'; '.join(named)}." if named else "No segment stands out."
        return f"{self.terminals.phrase('terminal')} failed. {where}"


def segment_rollout_failures(args: OneRollout) -> RolloutSegments:
    """The fewest attributes that explain a package's failed downloads, and its failed installs, if any do.

    Use it to tell a bad package from one kind of device, or one network.
    """
    deployments.require_whole_estate()
    rows = DeviceUpgrade.objects.filter(package_id=args.package_id)
    earlier = {each.id for each in passed_over(rows, tried_again(rows, [args.package_id]), latest_tries)}
    in_wave = rows if args.wave is None else rows.filter(wave=args.wave)
    found, (ids, serials, statuses, results) = deployments.in_columns(
        in_wave, "id", "serial_number", "status", "update_result"
    )
    steps = {each: step_reached(each) for each in set(statuses)}
    has_failed, has_succeeded = (np.array([each == end for each in results], bool) for end in (FAILED, SUCCEEDED))
    is_counted = (has_failed | has_succeeded) & ~np.isin(ids, list(earlier))
    at_download = has_failed & np.array([steps[each] == "download" for each in statuses], bool)
    attributes = {name: frames.numbered(values) for name, values in found.items()}
    downloads = deployments.cells_among(attributes, at_download, is_counted)
    installs = deployments.cells_among(attributes, has_failed, is_counted & ~at_download)
    download_segments = deployments.failing_segments(downloads, NETWORK_ATTRIBUTES)
    install_segments = deployments.failing_segments(installs, DEVICE_ATTRIBUTES)
    either = deployments.cells_among(attributes, has_failed, is_counted)
    elsewhere = deployments.outside(download_segments + install_segments, either)
    ends = sorted((serials[at], steps[statuses[at]]) for at in np.flatnonzero(has_failed & is_counted))
    failed = [FailedUpgrade(serial_number=serial, step=step) for serial, step in ends]
    return RolloutSegments(
        terminals=deployments.tally(either),
        download_segments=download_segments,
        install_segments=install_segments,
        elsewhere=deployments.tally(elsewhere),
        elsewhere_by_attribute=deployments.slices(elsewhere),
        missing_attributes=deployments.missing_attributes(),
        failed_terminals=failed,
    )


class OnePackage(Arguments):
    package_id: RowId


class RolloutRow(Row):
    rollout_id: int = Field(validation_alias="id")
    status: str
    inserted_at: datetime


class PackageRollouts(Result):
    rollouts: list[RolloutRow]

    def summary(self) -> str:
        running = sum(rollout.status == "running" for rollout in self.rollouts)
        return f"The package has {wording.count(len(self.rollouts), 'rollout')}, {running} of them running."


def get_package_rollouts(args: OnePackage) -> PackageRollouts:
    """A package's rollouts, newest first, with the ids by which one is paused or rolled back."""
    return PackageRollouts(
        rollouts=sample(Rollout.objects.filter(package_id=args.package_id).order_by("-id"), RolloutRow)
    )
