"""Whether each part works, in words that are safe to show to anyone."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.db import connections

from apps.console.monitoring import keys
from apps.console.monitoring.probes import Probes
from apps.core import clock, periodic, queues
from apps.core.databases import ESTATE_ALIASES
from apps.core.models import Pulse, Routine
from apps.estate import standing
from apps.estate.dialect.memory import address_of
from apps.estate.standing.survey import stoppages
from apps.sensors.broker import broker_is_healthy

OK, OFF, DOWN, UNKNOWN, FAILING, LATE, DIFFERS = "ok", "off", "down", "unknown", "failing", "late", "differs"
STALE, UNSOUND = "stale", "unsound"
DATABASE = "database"
SLACK = timedelta(minutes=5)

Checks = dict[str, str]

probes: Probes[Checks] = Probes(patience_seconds=2, fresh_seconds=2)
standing_probes: Probes[list[standing.Fault]] = Probes(patience_seconds=2, fresh_seconds=2)


def check_everything() -> Checks:
    """What the portal's database would have told is unknown while that is down."""
    questions: dict[str, Callable[[], Checks]] = {DATABASE: _portal}
    questions |= {f"estate.{alias}": partial(_estate, alias) for alias in ESTATE_ALIASES}
    questions["redis"] = _redis
    checks: Checks = {}
    for name, answer in probes.ask(questions).items():
        checks |= answer or {name: DOWN}
    for fault in source_faults():
        for alias in ESTATE_ALIASES:
            is_touched = alias == fault.source or (fault.is_database and address_of(alias) == address_of(fault.source))
            if is_touched and checks[f"estate.{alias}"] in (OK, UNSOUND):
                checks[f"estate.{alias}"] = STALE if fault.since else UNSOUND
    if checks[DATABASE] != OK:
        checks |= dict.fromkeys(("workers", "sweeps", "schedules", "broker"), UNKNOWN)
    return checks


def source_faults() -> list[standing.Fault]:
    """Stoppages are asked for apart: they are quick to find, and a first survey may outlast the wait."""
    answers = standing_probes.ask({"stoppages": stoppages, "faults": standing.faults})
    return (answers["stoppages"] or []) if answers["faults"] is None else answers["faults"]


def _portal() -> Checks:
    Pulse.objects.exists()
    workers = {f"workers.{cluster}": OK if queues.is_served(cluster) else DOWN for cluster in queues.clusters()}
    broker = OFF if not settings.MQTT_URL else OK if broker_is_healthy() else DOWN
    wrong_keys = {name.lower(): DIFFERS for name in keys.differing()}
    return {DATABASE: OK, **workers, **_periodic_tasks(), "broker": broker, **wrong_keys}


def _periodic_tasks() -> Checks:
    """The sweeps and the rest, each as a whole, and then every task that is not well."""
    routines, now = Routine.objects.in_bulk(), clock.now()
    slack = SLACK * clock.speed()  # a fast clock makes no worker faster
    checks = {"sweeps": OK, "schedules": OK}
    for task in periodic.all_tasks():
        routine, group = routines.get(task.name, Routine()), "sweeps" if task.name.startswith("sweep.") else "schedules"
        if routine.failure:
            checks[task.name] = checks[group] = FAILING
        elif routine.succeeded_at is None or now - routine.succeeded_at > 2 * task.every + slack:
            checks[task.name] = LATE
            checks[group] = FAILING if checks[group] == FAILING else LATE
    return checks


def _estate(alias: str) -> Checks:
    """Whether it answers. A missing table shows in the sweep that reads it."""
    with connections[alias].cursor() as cursor:
        cursor.execute("SELECT 1")
    return {f"estate.{alias}": OK}


def _redis() -> Checks:
    if not settings.REDIS_URL:
        return {"redis": OFF}
    from redis import Redis, RedisError

    seconds = probes.patience_seconds
    try:
        with Redis.from_url(settings.REDIS_URL, socket_timeout=seconds, socket_connect_timeout=seconds) as client:
            client.ping()
    except RedisError:
        return {"redis": DOWN}
    return {"redis": OK}
