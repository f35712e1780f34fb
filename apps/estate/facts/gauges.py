"""The estate's rows counted by status, for Prometheus. Each tuple ends with its count."""

from datetime import datetime

from django.db.models import Count

from apps.estate.facts.fleet.offline import status_now
from apps.estate.facts.rollouts.upgrades import UNFINISHED
from apps.estate.models import DeviceUpgrade, Push, Rollout, Terminal


def terminals_by_status() -> list[tuple[str, int]]:
    return list(Terminal.objects.annotate(now=status_now()).values_list("now").annotate(Count("pk")).order_by())


def pushes_by_type_and_status(start: datetime, end: datetime) -> list[tuple[str, str, int]]:
    pushes = Push.objects.filter(inserted_at__range=(start, end))
    return list(pushes.values_list("config_type", "status").annotate(Count("pk")).order_by())


def upgrades_by_rollout_and_result() -> list[tuple[int | None, str, int]]:
    """Of running and paused rollouts."""
    packages = dict(Rollout.objects.filter(status__in=UNFINISHED).values_list("id", "package_id"))
    upgrades = DeviceUpgrade.objects.filter(package_id__in=packages.values(), config_id__in=packages)
    groups = upgrades.values_list("config_id", "update_result").annotate(Count("id"))
    return [(rollout, result or "unfinished", count) for rollout, result, count in groups]
