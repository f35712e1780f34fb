"""A rollout's failures, wave by wave."""

from apps.console.charts import Bar, Bars
from apps.console.pictures import Picture, picture, reading
from apps.domains.rollouts.tools import get_rollout_status
from apps.estate.facts.rollouts.progress import PackageStatus
from apps.investigations.report import Report


def by_wave(package: PackageStatus) -> Bars:
    bars = [Bar.share(f"wave {wave.wave}", wave.failures.failed, wave.failures.total) for wave in package.waves]
    return Bars("Failed upgrades, by wave", bars, as_percent=True)


@picture(rank=5)
def waves(report: Report) -> Picture | None:
    package_id = report.culprit.get("package_id", report.scope.package_id)
    found = reading(report, get_rollout_status, package_id=package_id) if package_id else None
    if not (found and found.data.packages and found.data.packages[0].waves):
        return None
    return Picture(by_wave(found.data.packages[0]), [found.id])
