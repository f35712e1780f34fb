"""Upgrades that failed or have stalled, in rollouts that still matter."""

from datetime import datetime, timedelta

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum

from apps.estate.facts.rollouts.progress import step_reached
from apps.estate.models import DeviceUpgrade, Rollout
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep

STALLED_AFTER = timedelta(hours=1)
AFTERMATH = timedelta(days=1)  # for which a completed rollout's failures stand, from when each was pushed


def _rollouts(now: datetime) -> dict[int, tuple[int, str]]:
    lately = DeviceUpgrade.objects.filter(pushed_time__range=(now - AFTERMATH, now)).values("config_id")
    current = Q(status__in=("running", "paused")) | Q(status="completed", id__in=lately)
    rows = Rollout.objects.filter(current).order_by("id").values_list("id", "package_id", "status")
    return {rollout_id: (package_id, status) for rollout_id, package_id, status in rows}


def _upgrades(rollouts: dict[int, tuple[int, str]], now: datetime) -> QuerySet[DeviceUpgrade]:
    packages = {package_id for package_id, _ in rollouts.values()}
    return DeviceUpgrade.objects.filter(package_id__in=packages, config_id__in=rollouts, pushed_time__lte=now)


def _change_marker(now: datetime) -> object:
    if not (rollouts := _rollouts(now)):
        return None
    states = _upgrades(rollouts, now).values_list("status", "update_result").annotate(Count("id"), Sum("id"))
    return rollouts, sorted(states, key=ascii)


def _look(look: Look) -> None:
    if not (rollouts := _rollouts(look.now)):
        return
    later = DeviceUpgrade.objects.filter(
        Q(package_id=OuterRef("package_id")) | Q(update_result="success"),
        serial_number=OuterRef("serial_number"),
        pushed_time__gt=OuterRef("pushed_time"),
    )
    rows = _upgrades(rollouts, look.now).exclude(update_result="success").filter(~Exists(later))
    columns = "id", "serial_number", "config_id", "wave", "status", "update_result", "pushed_time", "finish_time"
    for row_id, serial, rollout_id, wave, status, result, pushed_at, finished_at in rows.values_list(*columns):
        package_id, state = rollouts[rollout_id]
        data = {"package_id": package_id, "rollout_id": rollout_id, "wave": wave, "step": step_reached(status)}
        data["pushed_at"] = pushed_at.isoformat()
        if result == "failed" and (state != "completed" or not look.has_passed(pushed_at + AFTERMATH)):
            kind, since = Kind.UPGRADE_FAILED, finished_at or pushed_at
        elif result is None and state == "running" and look.has_passed(pushed_at + STALLED_AFTER):
            kind, since = Kind.UPGRADE_STALLED, pushed_at + STALLED_AFTER
        else:
            if result is None and state == "running":  # a retry has put nothing right until it succeeds
                look.keep(Key(kind, serial, str(package_id)) for kind in (Kind.UPGRADE_FAILED, Kind.UPGRADE_STALLED))
            continue
        stage = f"{row_id} {pushed_at.timestamp():.0f}"
        look.find(Condition(Key(kind, serial, str(package_id)), SubjectType.TERMINAL, since, data, stage=stage))


UPGRADES = Sweep("upgrades", timedelta(minutes=1), _change_marker, _look)
