"""An action on the TMS's process is judged by the gauge, or the alert, that called for it."""

from datetime import datetime, timedelta

from apps.agents.actions.targets import standing
from apps.agents.models.incidents import Finding
from apps.agents.models.outcomes import Label
from apps.agents.outcomes.verifying import Check, Effect, verifies
from apps.core import wording
from apps.domains.infra.tools import get_infra_health
from apps.estate.errors import SourceUnavailable
from apps.sensors.conditions import Kind
from apps.sensors.prometheus.readings import GaugeReading

LOOK_BACK = timedelta(minutes=2)
MARKED_FALL = 0.95


@verifies("trigger_gc", "set_log_level", "set_scrape_interval")
def verify_relief(check: Check) -> Effect:
    incident = check.action.incident
    findings = standing(incident).findings.order_by("pk") if incident else Finding.objects.none()
    findings = findings.filter(raised_at__lte=check.acted_at).exclude(cleared_at__lt=check.acted_at)
    if trend := findings.filter(condition=Kind.TREND).first():
        (before, _), (level, series) = _level(trend, check.acted_at - timedelta(seconds=1)), _level(trend, check.now)
        detail = f"{series.signal} is at {wording.percent(level, before)} of its level before"
        if not (series.trend or series.episodes):
            return Effect(Label.RESOLVED, f"{detail}, and is not heading for its limit.")
        label = Label.PARTIAL if level < MARKED_FALL * before else Label.NO_EFFECT
        return Effect(label, f"{detail}, and is at its limit or heading there.", is_relapse=True)
    alerts = findings.filter(condition=Kind.ALERT)
    if not (fired := alerts.count()):
        return Effect.nothing("No gauge or alert called for it, so none can show its effect.")
    ended = alerts.exclude(cleared_at=None).count()
    return Effect.of(ended, fired, f"{ended:,} of {wording.count(fired, 'alert')} ended.")


def _level(trend: Finding, at: datetime) -> tuple[float, GaugeReading]:
    health = get_infra_health.query(get_infra_health.arguments(start=at - LOOK_BACK, end=at))
    for series in health.readings:
        is_it = (series.signal, series.instance) == (trend.data.get("signal"), trend.data.get("instance"))
        if is_it and series.latest is not None:
            return series.latest, series
    raise SourceUnavailable("Prometheus has no sample of the gauge.")
