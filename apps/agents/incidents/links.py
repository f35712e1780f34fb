"""Merging pairs of incidents that one cause is known to produce. Being open at the same moment is never enough."""

import re
from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import permutations

from apps.agents.incidents import filing
from apps.agents.incidents.locking import Stint
from apps.agents.models.incidents import About, Incident
from apps.estate.facts.settlement.runs import SETTLEMENT_QUEUES
from apps.sensors.conditions import Kind

AT_ONCE = timedelta(minutes=20)
LENGTH_OF_A_RUN = timedelta(hours=6)
BROKER = re.compile(r"mqtt|mosquitto|emqx|vernemq|hivemq|broker", re.IGNORECASE)
OTHER_BROKER = re.compile(r"kafka|rabbit|pulsar", re.IGNORECASE)
LINKED = (About.FLEET, About.SETTLEMENT_DAY, About.QUEUE, About.ALERT, About.METRIC)
MOST_COMPARED = 200

# Given the incident that would be kept, and then the other, why they are one.
Link = Callable[[Incident, Incident], str | None]


def merge_linked(changed: set[int], stint: Stint) -> None:
    """Among the pairs of which one has changed."""
    incidents = Incident.objects.active().filter(subject_type__in=LINKED, kept_apart=False)
    if not incidents.filter(review_at__isnull=False).exists():
        return
    merged: set[int] = set()
    for kept, other in permutations(incidents.order_by("-pk")[:MOST_COMPARED], 2):
        pair = {kept.pk, other.pk}
        if pair & changed and not pair & merged and (reason := next(filter(None, _reasons(kept, other)), None)):
            with stint.step():
                if incidents.filter(pk__in=pair).count() == len(pair):
                    filing.fold(other, kept, reason)
            merged.add(other.pk)


def _reasons(kept: Incident, other: Incident) -> Iterator[str | None]:
    links: tuple[Link, ...] = (_broker, _settlement_queue, _bad_dump, _failing_queue, _foretold)
    return (link(kept, other) for link in links)


def _broker(outage: Incident, alert: Incident) -> str | None:
    if (outage.subject_type, alert.subject_type) != (About.FLEET, About.ALERT) or not _began_within(
        AT_ONCE, outage, alert
    ):
        return None
    names = " ".join([alert.subject_ref, *_labels(alert, "job"), *_labels(alert, "service")])
    is_broker = outage.condition != Kind.CLOCK_SKEW and BROKER.search(names) and not OTHER_BROKER.search(names)
    return "The broker failed as the fleet dropped." if is_broker else None


def _settlement_queue(run: Incident, queue: Incident) -> str | None:
    is_its_queue = queue.subject_type == About.QUEUE and queue.subject_ref in SETTLEMENT_QUEUES
    if _is_run(run) and is_its_queue and _began_within(LENGTH_OF_A_RUN, run, queue):
        return "That settlement run waits on this queue."
    return None


def _bad_dump(run: Incident, exceptions: Incident) -> str | None:
    if _is_run(run) and exceptions.condition == Kind.EXCEPTION_CLUSTER and run.subject_ref == exceptions.subject_ref:
        malformed = run.findings.filter(condition=Kind.DUMP_MALFORMED).exists()
        return "The day's dump was malformed." if malformed else None
    return None


def _failing_queue(backlog: Incident, jobs: Incident) -> str | None:
    is_pair = (backlog.condition, jobs.condition) == (Kind.QUEUE_BACKLOG, Kind.JOB_FAILED)
    if is_pair and backlog.subject_ref == jobs.subject_ref and _began_within(LENGTH_OF_A_RUN, backlog, jobs):
        return "The same queue has stopped."
    return None


def _foretold(trend: Incident, alert: Incident) -> str | None:
    if (trend.subject_type, alert.subject_type) != (About.METRIC, About.ALERT):
        return None
    name = alert.subject_ref.lower()
    for gauge in trend.findings.filter(condition=Kind.TREND).values_list("data", flat=True)[:1]:
        words = set(re.findall(r"[a-z]{4,}", str(gauge.get("signal")).lower())) - {"jpos", "beam", "switch"}
        if any(word in name for word in words) and _labels(alert, "instance") == {str(gauge.get("instance"))}:
            return "The alert is for the gauge that was trending to failure."
    return None


def _is_run(incident: Incident) -> bool:
    return incident.subject_type == About.SETTLEMENT_DAY and incident.scope.get("kind") == "sla"


def _began_within(span: timedelta, one: Incident, other: Incident) -> bool:
    return abs(one.started_at - other.started_at) <= span


def _labels(alert: Incident, name: str) -> set[str]:
    labels = (data.get("labels") for data in alert.findings.values_list("data", flat=True)[:MOST_COMPARED])
    return {str(found[name]) for found in labels if isinstance(found, dict) and name in found}
