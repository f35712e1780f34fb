"""Incidents and findings made directly, for tests of what comes after triage."""

import factory
from factory.django import DjangoModelFactory

from apps.agents.models.incidents import About, Domain, Finding, Incident, Severity, digest, key_of
from apps.core import clock
from apps.policy.models import Agent
from apps.sensors.conditions import Kind, SubjectType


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
