"""Incidents made directly, for tests of what comes after triage, and a feed of conditions for tests of triage."""

from datetime import timedelta

import factory
from factory.django import DjangoModelFactory

from apps.agents.incidents.triage import triage
from apps.agents.models.incidents import About, Domain, Finding, Incident, Severity, digest, key_of
from apps.core import clock
from apps.policy.models import Agent
from apps.sensors.conditions import Kind, Source, SubjectType
from apps.sensors.observing import Sighting, observe


class IncidentFactory(DjangoModelFactory):
    class Meta:
        model = Incident

    class Params:
        config = factory.Trait(
            agent=Agent.CONFIG_COMPLIANCE,
            domain=Domain.CONFIG,
            condition=Kind.DRIFT,
            fingerprint=factory.LazyAttribute(lambda it: {"failure_mode": it.condition, "config_type": "parameter"}),
            scope=factory.LazyAttribute(
                lambda it: {"kind": "push", "serial_number": it.subject_ref, "config_type": "parameter"}
            ),
        )

    agent = Agent.FLEET_HEALTH
    domain = Domain.FLEET
    condition = Kind.OFFLINE
    fingerprint = factory.LazyAttribute(lambda it: {"failure_mode": it.condition})
    fingerprint_key = factory.LazyAttribute(lambda it: key_of(it.fingerprint))
    subject_type = About.TERMINAL
    subject_ref = factory.Sequence(lambda number: f"SN{number:06}")
    scope = factory.LazyAttribute(lambda it: {"kind": "offline", "serial_number": it.subject_ref})
    severity = Severity.LOW
    own_severity = factory.SelfAttribute("severity")
    summary = factory.LazyAttribute(lambda it: f"{Kind(it.condition).label}: {it.subject_ref}")
    started_at = factory.LazyFunction(clock.now)


class FindingFactory(DjangoModelFactory):
    """By default, the incident's own condition on its own terminal."""

    class Meta:
        model = Finding

    incident = factory.SubFactory(IncidentFactory)
    home = factory.SelfAttribute("incident")
    condition = factory.SelfAttribute("incident.condition")
    subject_type = SubjectType.TERMINAL
    subject_ref = factory.SelfAttribute("incident.subject_ref")
    qualifier = ""
    key = factory.LazyAttribute(lambda it: digest(it.condition, it.subject_ref, it.qualifier))
    raised_at = factory.LazyFunction(clock.now)


class Feed:
    """Reports conditions as a sensor would, and moves the clock on while triage runs."""

    def __init__(self, stack):
        self._stack = stack

    def report(self, kind, refs, *, qualifier="", ago=0, clears=False, source=Source.SWEEP, **data):
        """`refs` are subjects' references, or terminals' rows."""
        at = clock.now() - timedelta(minutes=ago)
        fact = {"kind": kind, "subject_type": SUBJECT_TYPES.get(kind, SubjectType.TERMINAL), "qualifier": qualifier}
        fact |= {"clears": clears, "episode": f"{at} {source} {data}", "occurred_at": at, "data": data}
        names = [ref if isinstance(ref, str) else ref["serial_number"] for ref in refs]
        observe(source, [Sighting(subject_ref=name, **fact) for name in names])

    def clear(self, kind, refs, **details):
        self.report(kind, refs, clears=True, **details)

    def push(self, kind, terminals, template_id=1, **details):
        self.report(kind, terminals, qualifier="parameter", config_type="parameter", template_id=template_id, **details)

    def alert(self, name, severity="warning", clears=False, ago=0, **labels):
        details = {"source": Source.ALERTMANAGER, "clears": clears, "ago": ago, "severity": severity, "labels": labels}
        self.report(Kind.ALERT, [digest(name, labels)], name=name, **details)

    def after(self, *minutes):
        """Triage now and after each step. Returns the open incidents."""
        for step in (0, *minutes):
            self._stack.enter_context(clock.stopped_at(clock.now() + timedelta(minutes=step)))
            triage()
        return list(Incident.objects.active().order_by("pk"))


SUBJECT_TYPES = {
    **{kind: SubjectType.SETTLEMENT_DAY for kind in Kind if kind.startswith(("dump", "checkpoint", "exceptions"))},
    Kind.HIT_FLOOD: SubjectType.RISK_RULE,
    Kind.HOLDS_AGEING: SubjectType.RISK_RULE,
    Kind.JOB_FAILED: SubjectType.JOB,
    Kind.QUEUE_BACKLOG: SubjectType.QUEUE,
    Kind.ALERT: SubjectType.ALERT,
    Kind.TREND: SubjectType.METRIC,
}
