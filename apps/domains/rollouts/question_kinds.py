"""How people ask about rollouts."""

from apps.investigations.report import Report
from apps.investigations.scope.found import filters_of
from apps.investigations.scope.kinds import PLACES, Found, Kind
from apps.queries.query import Filter, Query


def _failed(report: Report) -> Found:
    scope = report.scope.model_copy(update={"package_id": report.culprit.get("package_id", report.scope.package_id)})
    if scope.package_id is None:
        return Found()
    failed = Filter(field="result", values=["failed"])
    return Found(Query(dataset="upgrades", filters=[*filters_of(scope, "upgrades"), failed]))


ROLLOUT_KIND = Kind(
    "rollout",
    "App rollouts",
    "Why is the app rollout to {subject} failing?",
    (*PLACES, "package"),
    symptoms="(download|install|upgrade) (drop|die|dying|time out|cut|crash|down)",
    nouns="<package>, package, app, application, apk, software, canary, <wave>, wave",
    loose_nouns="""
        rollout, roll out, upgrade, install, reinstall, installation, release, deploy, deployment, ota, update, patch,
        download, build, <version>
    """,
    datasets=("upgrades", "rollouts"),
    found=_failed,
)
DOWNGRADE_KIND = Kind(
    "lookup.downgrade",
    "Whether a release would be a downgrade",
    "Is it safe to roll out the release?",
    ("package",),
    is_look_up=True,
)
