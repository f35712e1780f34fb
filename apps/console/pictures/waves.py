"""A rollout's failures, wave by wave."""

from apps.console.charts import Bar, Bars
from apps.console.gallery import Picture, picture, reading
from apps.investigations.report import Report
from apps.tools.read_tools.rollouts import PackageStatus, get_rollout_status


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
