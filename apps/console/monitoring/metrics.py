"""Prometheus metrics, read from the databases so that every process counts and any web process can answer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Count, Min, Sum
from django.utils import timezone
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from apps.agents.models import Action, Decision, Incident, IncidentStatus
from apps.console.monitoring.probes import Probes
from apps.core import clock, jobs, queues
from apps.core.models import Routine
from apps.core.redaction import redact
from apps.estate.errors import explaining_failures
from apps.estate.facts import gauges
from apps.estate.facts.settlement.exceptions import open_groups
from apps.llm.models import ModelCall
from apps.policy.models import Agent
from apps.sensors.models import Observation, StandingCondition
from apps.sensors.refusals import refusal_counts
from apps.sensors.sweeps.contract import all_sweeps
from apps.tools.models import ToolCall

HOUR, DAY = timedelta(hours=1), timedelta(days=1)

probes: Probes[list[Metric]] = Probes(patience_seconds=4, fresh_seconds=10)


def _gauge(name: str, text: str, labels: Sequence[str], rows: Iterable[Sequence[Any]]) -> Metric:
    """Each row is its labels' values, and then the figure."""
    gauge = GaugeMetricFamily(f"tillwatch_{name}", text, labels=labels)
    totals: dict[tuple[str, ...], float] = {}
    for *values, figure in rows:
        key = tuple(redact([str(value) for value in values]))
        totals[key] = totals.get(key, 0) + float(figure or 0)
    for key, total in sorted(totals.items()):
        gauge.add_metric(key, total)
    return gauge


def _counted(name: str, text: str, rows: Any, *columns: str) -> Metric:
    return _gauge(name, text, columns, rows.values_list(*columns).annotate(Count("pk")).order_by())


def _terminals() -> Iterator[Metric]:
    yield _gauge("terminals", "Terminals, online and offline.", ["status"], gauges.terminals_by_status())


def _pushes() -> Iterator[Metric]:
    rows = gauges.pushes_by_type_and_status(clock.now() - DAY, clock.now())
    yield _gauge("pushes_last_day", "Pushes queued in the last 24 hours.", ["config_type", "status"], rows)


def _rollouts() -> Iterator[Metric]:
    rows = gauges.upgrades_by_rollout_and_result()
    yield _gauge("rollout_upgrades", "Upgrades of running and paused rollouts.", ["rollout", "result"], rows)


def _exceptions() -> Iterator[Metric]:
    rows = [(group.exception_type, group.unresolved) for group in open_groups()]
    yield _gauge("open_exceptions", "Unresolved exceptions, however old.", ["exception_type"], rows)


def _agents() -> Iterator[Metric]:
    since = clock.now() - HOUR
    unresolved = IncidentStatus.OPEN, IncidentStatus.ACKNOWLEDGED
    incidents = Incident.objects.filter(status__in=unresolved)
    yield _counted("open_incidents", "Incidents that are not resolved.", incidents, "agent", "severity")
    decisions = Decision.objects.filter(created_at__gte=since)
    yield _counted("decisions_last_hour", "Decisions made in the last hour.", decisions, "agent", "mode")
    actions = Action.objects.filter(created_at__gte=since)
    yield _counted("actions_last_hour", "Actions proposed in the last hour, as they stand.", actions, "state")
    awaiting = Action.objects.filter(state=Action.State.AWAITING_APPROVAL).count()
    yield _gauge("actions_awaiting_approval", "Actions that wait for a person.", [], [[awaiting]])


def _usage() -> Iterator[Metric]:
    since = timezone.now() - HOUR
    yield _counted("tool_calls_last_hour", "Reads in the last hour.", ToolCall.objects.filter(at__gte=since), "tool")
    calls = ModelCall.objects.filter(agent__in=Agent.values, at__gte=since).values_list("agent")
    used = calls.annotate(Sum("input_tokens"), Sum("output_tokens"))
    rows = [row for agent, read, written in used for row in ((agent, "input", read), (agent, "output", written))]
    yield _gauge("tokens_last_hour", "Model tokens in the last hour.", ["agent", "direction"], rows)


def _queues() -> Iterator[Metric]:
    backlogs, now = jobs.backlogs(), timezone.now()
    waiting = [(queue, count) for queue, (count, _) in backlogs.items()]
    yield _gauge("queue_jobs", "Jobs that wait for a worker.", ["queue"], waiting)
    lags = [(queue, (now - (oldest or now)).total_seconds()) for queue, (_, oldest) in backlogs.items()]
    yield _gauge("queue_lag_seconds", "How long the oldest of them has waited.", ["queue"], lags)
    served = [(cluster, queues.is_served(cluster)) for cluster in queues.clusters()]
    yield _gauge("workers_up", "Whether a cluster runs what it is sent.", ["queue"], served)


def _sensors() -> Iterator[Metric]:
    now, routines = clock.now(), Routine.objects.in_bulk()
    succeeded = {sweep.name: routines.get(sweep.task_name, Routine()).succeeded_at for sweep in all_sweeps()}
    ages = [(name, (now - at).total_seconds() if at else float("inf")) for name, at in succeeded.items()]
    yield _gauge("sweep_age_seconds", "Time since a sweep last succeeded.", ["sweep"], ages)
    failing = [(name, bool(routine.failure)) for name, routine in routines.items()]
    yield _gauge("periodic_task_failing", "Whether a periodic task's last run failed.", ["task"], failing)
    yield _counted("standing_conditions", "What the sweeps find wrong now.", StandingCondition.objects, "kind")
    oldest = Observation.objects.filter(triaged__in=[False]).aggregate(at=Min("received_at"))["at"]
    lag = (now - (oldest or now)).total_seconds()
    yield _gauge("triage_lag_seconds", "How long the oldest untriaged observation has waited.", [], [[lag]])
    refused = CounterMetricFamily("tillwatch_refused_messages", "Input that was refused.", labels=["source", "reason"])
    for labels, total in refusal_counts().items():
        refused.add_metric(labels, total)
    yield refused


SECTIONS = (_terminals, _pushes, _rollouts, _exceptions, _agents, _usage, _queues, _sensors)


def _reading(section: Callable[[], Iterator[Metric]]) -> Callable[[], list[Metric]]:
    def read() -> list[Metric]:
        with explaining_failures():
            return list(section())

    return read


class PortalCollector(Collector):
    """A section that cannot be read is left out, and never shown as zero."""

    def collect(self) -> Iterator[Metric]:
        answers = probes.ask({section.__name__.lstrip("_"): _reading(section) for section in SECTIONS})
        read = [(name, metrics is not None) for name, metrics in answers.items()]
        yield _gauge("metrics_section_up", "Whether a section of these metrics could be read.", ["section"], read)
        for metrics in answers.values():
            yield from metrics or []
