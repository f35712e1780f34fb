import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import models

from apps.accounts.models import User
from apps.core import clock
from apps.estate.visibility import View
from apps.investigations.models import Investigation, InvestigationQuerySet
from apps.investigations.scope.subject import Scope
from apps.playbooks.models import Playbook
from apps.policy.models import Agent
from apps.sensors.conditions import Kind, SubjectType

REF_PREFIX = "INC-"
FEED_GROUP = "incidents"
FINGERPRINT_PARTS = ("failure_mode", "config_type", "vendor", "model", "firmware_band")
LONGEST_SUBJECT = 255
LONGEST_QUESTION_WINDOW = timedelta(days=30)


def digest(*parts: object) -> str:
    """A key that a case-blind collation cannot confuse with another."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def key_of(fingerprint: Mapping[str, str | None]) -> str:
    return digest(*(fingerprint.get(part) or None for part in FINGERPRINT_PARTS))


class Severity(models.TextChoices):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"

    @classmethod
    def rank(cls, severity: str) -> int:
        return cls.values.index(severity)


Domain = Playbook.Domain


class IncidentStatus(models.TextChoices):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"
    MERGED = "merged"


class About(models.TextChoices):
    """What an incident is about. The comments give its `subject_ref`."""

    TERMINAL = "terminal"  # a serial number
    MERCHANT = "merchant"  # a MID
    COHORT = "cohort"  # its segment, in words
    FLEET = "fleet"  # nothing
    TEMPLATE = "template"  # its id
    PACKAGE = "package"  # its id
    ROLLOUT = "rollout"  # its id
    SETTLEMENT_DAY = "settlement_day"  # an ISO date
    RISK_RULE = "risk_rule"  # its id
    QUEUE = "queue"  # an Oban queue's name
    ALERT = "alert"  # its name
    METRIC = "metric"  # a gauge's name and instance
    QUERY = "query"  # a watched query's id
    SOURCE = "source"  # an estate database's alias


ACTIVE = (IncidentStatus.OPEN, IncidentStatus.ACKNOWLEDGED)
NO_CONDITION = ""  # what tells an assignment from an incident that findings opened


# Choices given as functions stay out of migrations, so a new word needs none.
def domains() -> Sequence[tuple[str, Any]]:
    return Domain.choices


def conditions() -> Sequence[tuple[str, Any]]:
    return Kind.choices


def incident_subjects() -> Sequence[tuple[str, Any]]:
    return About.choices


def finding_subjects() -> Sequence[tuple[str, Any]]:
    return SubjectType.choices


class IncidentQuerySet(models.QuerySet["Incident"]):
    def visible_to(self, user: User | View | None) -> "IncidentQuerySet":
        return self if user is None or user.mids is None else self.filter(mid__in=user.mids)

    def active(self) -> "IncidentQuerySet":
        return self.filter(status__in=ACTIVE)

    def by_ref(self, ref: str) -> "Incident":
        number = ref.upper().removeprefix(REF_PREFIX)
        if not (number.isascii() and number.isdigit() and len(number) < 19):
            raise Incident.DoesNotExist(ref)
        return self.get(pk=number)


class Incident(models.Model):
    agent = models.CharField(max_length=8, choices=Agent, help_text="The one owner, whatever was merged in.")
    domain = models.CharField(max_length=16, choices=domains)
    condition = models.CharField(max_length=32, choices=conditions, help_text="The leading one among its findings.")
    fingerprint = models.JSONField(default=dict)
    fingerprint_key = models.CharField(max_length=64, db_index=True)
    subject_type = models.CharField(max_length=16, choices=incident_subjects)
    subject_ref = models.CharField(max_length=LONGEST_SUBJECT, blank=True)
    segment = models.JSONField(default=dict, help_text="The attributes that its terminals share.")
    scope = models.JSONField(default=dict, help_text="What an investigation of it is about, without the times.")
    mid = models.CharField(max_length=32, blank=True, help_text="Set only if it says nothing of any other merchant.")
    open_key = models.CharField(  # noqa: DJ001
        max_length=64, null=True, unique=True, help_text="Held while findings may join it, so that it has no twin."
    )

    severity = models.CharField(max_length=8, choices=Severity)
    own_severity = models.CharField(max_length=8, choices=Severity, default=Severity.LOW, help_text="But for merges.")
    status = models.CharField(max_length=16, choices=IncidentStatus, default=IncidentStatus.OPEN)
    title = models.TextField(blank=True, help_text="Redacted, and may quote a device or an alert.")
    summary = models.TextField(help_text="The title, and a count of what is wrong.")
    known_cause = models.TextField(blank=True, help_text="In words, where its findings say it with no report.")
    advice = models.TextField(blank=True, help_text="What a person should do, where its findings say it.")
    resolution = models.TextField(blank=True)
    assignee = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    borrows_assignee = models.BooleanField(default=False, help_text="Its assignee came with what was merged in.")
    resolved_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")

    parent = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="children", help_text="What it was split from, or outlasted."
    )
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, related_name="merged")
    joined = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="+", help_text="What took it in, and may since have merged."
    )
    before_merge = models.JSONField(default=dict, help_text="What undoing its merge puts back.")
    kept_apart = models.BooleanField(default=False, help_text="A person split it off, so only a person may merge it.")
    crosses_domains = models.BooleanField(default=False)
    investigations: "models.ManyToManyField[Investigation, IncidentReport]" = models.ManyToManyField(
        Investigation, through="IncidentReport", through_fields=("incident", "investigation"), related_name="incidents"
    )

    finding_count = models.PositiveIntegerField(default=0)
    open_count = models.PositiveIntegerField(default=0)
    size = models.PositiveIntegerField(default=0, help_text="How many subjects its findings name.")
    terminals = models.PositiveIntegerField(default=0, help_text="All that it has touched.")
    terminals_still = models.PositiveIntegerField(default=0, help_text="Those on which something is still wrong.")
    merchants = models.PositiveIntegerField(default=0, help_text="Those still touched, or all once none is.")
    money = models.JSONField(default=dict, help_text="By currency, what is still at stake, or all once none is.")
    reach = models.FloatField(null=True, help_text="What is still wrong, in terminals' worth. Null if it has no size.")
    size_at_turn = models.PositiveIntegerField(default=0, help_text="Growth is reckoned from this.")
    has_worsened = models.BooleanField(default=False, help_text="Its severity has risen since its last review.")
    is_worth_a_report = models.BooleanField(default=True, help_text="An investigation could add to what it says.")
    wants_report = models.BooleanField(default=False, db_index=True)
    wants_notice = models.BooleanField(default=False, db_index=True)
    routes_told = models.JSONField(default=list, help_text="Their ids, in order; 0 is the default route.")
    pass_on_at = models.DateTimeField(null=True, db_index=True, help_text="When the next route is told, if nobody has.")
    review_at = models.DateTimeField(null=True, db_index=True, help_text="When triage must look at it again.")

    started_at = models.DateTimeField(help_text="When its first finding was raised.")
    opened_at = models.DateTimeField(default=clock.now, db_index=True)
    updated_at = models.DateTimeField(default=clock.now, db_index=True)
    acknowledged_at = models.DateTimeField(null=True)
    escalated_at = models.DateTimeField(null=True)
    resolved_at = models.DateTimeField(null=True)

    objects = IncidentQuerySet.as_manager()

    class Meta:
        db_table = "agent_incidents"
        indexes = [
            models.Index(fields=["status", "id"]),
            models.Index(fields=["mid", "id"]),
            models.Index(fields=["condition", "id"]),
            models.Index(fields=["subject_ref", "id"]),
        ]

    def __str__(self) -> str:
        return self.ref

    @property
    def ref(self) -> str:
        return f"{REF_PREFIX}{self.pk}"

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    @property
    def is_assignment(self) -> bool:
        return self.condition == NO_CONDITION

    @property
    def path(self) -> str:
        return f"/agents/incidents/{self.ref}"

    @property
    def hint_group(self) -> str:
        return f"incident.{self.pk}"

    def is_at_least(self, severity: str) -> bool:
        return Severity.rank(self.severity) >= Severity.rank(severity)

    def held_findings(self) -> models.QuerySet["Finding"]:
        """For a merged incident, those that it brought."""
        return self.brought.all() if self.merged_into_id else self.findings.all()

    def open_findings(self) -> models.QuerySet["Finding"]:
        return self.findings.filter(cleared_at=None).order_by("raised_at", "pk")

    def serial_numbers(self) -> list[str]:
        """The terminals on which something is still wrong."""
        on_terminals = self.findings.filter(cleared_at=None, subject_type=SubjectType.TERMINAL)
        return sorted(set(on_terminals.values_list("subject_ref", flat=True)))

    def question_scope(self) -> Scope:
        scope = Scope.model_validate(self.scope)
        if not scope.settlement_date:
            scope.end = (self.resolved_at or clock.now()) + timedelta(seconds=1)
            began = max(min(self.started_at, scope.end), scope.end - LONGEST_QUESTION_WINDOW)
            scope.start = began - timedelta(hours=1)
            if self.condition == Kind.OFFLINE:  # or a later, larger outage in the window would be taken for it
                scope.focus = max(began, self._when_most_dropped() or began)
        return scope

    def _when_most_dropped(self) -> datetime | None:
        """A wide outage takes in a smaller one that came before, and must not take its cause too."""
        if self.subject_type not in (About.COHORT, About.FLEET):
            return None
        drops = self.held_findings().filter(condition=Kind.OFFLINE).order_by("raised_at")
        return drops.values_list("raised_at", flat=True)[max(drops.count() - 1, 0) // 2 :].first()

    def timeline(self, user: User | View | None) -> models.QuerySet["IncidentEvent"]:
        events = self.events.select_related("user").order_by("pk")
        return events if user is None or user.mids is None else events.filter(for_merchant=True)

    def resolution_for(self, user: User | View | None) -> str:
        """Staff write for staff, and may name other merchants."""
        if user is None or user.mids is None or not self.resolution:
            return self.resolution
        return self.timeline(user).filter(kind=EventKind.RESOLVED).values_list("text", flat=True).last() or "Resolved."

    def reports(self, user: User | None) -> InvestigationQuerySet:
        """Newest first."""
        return Investigation.objects.visible_to(user).filter(incidents=self).order_by("-pk")


class Finding(models.Model):
    """A condition on a subject, from when it was raised to when it cleared."""

    key = models.CharField(max_length=64, help_text="A digest of condition, subject and qualifier.")
    condition = models.CharField(max_length=32, choices=conditions)
    subject_type = models.CharField(max_length=16, choices=finding_subjects)
    subject_ref = models.CharField(max_length=128)
    qualifier = models.CharField(max_length=64, blank=True)
    mid = models.CharField(max_length=32, blank=True)
    attributes = models.JSONField(default=dict)
    data = models.JSONField(default=dict, help_text="Redacted, and untrusted.")
    raised_at = models.DateTimeField()
    cleared_at = models.DateTimeField(null=True)

    incident = models.ForeignKey(Incident, models.CASCADE, null=True, related_name="findings")
    home = models.ForeignKey(
        Incident, models.SET_NULL, null=True, related_name="own_findings", help_text="Where it is, but for a merge."
    )
    brought_by = models.ForeignKey(
        Incident, models.SET_NULL, null=True, related_name="brought", help_text="The merged incident that it came with."
    )
    is_consequence = models.BooleanField(default=False, help_text="Its incident's fault explains it.")
    was_cut_off = models.BooleanField(default=False, help_text="Its terminal was away, or its queue stuck, meanwhile.")
    is_pinned = models.BooleanField(default=False, help_text="A person placed it, so triage leaves it there.")
    is_new = models.BooleanField(default=True, help_text="Triage has not yet compared it with others.")
    due_at = models.DateTimeField(null=True, db_index=True, help_text="When triage next looks for its incident.")

    class Meta:
        db_table = "agent_findings"
        indexes = [
            models.Index(fields=["key", "cleared_at"]),
            models.Index(fields=["condition", "cleared_at", "raised_at"]),
            models.Index(fields=["subject_ref", "cleared_at"]),
            models.Index(fields=["incident", "condition"], name="findings_by_condition"),
        ]

    @property
    def is_placed(self) -> bool:
        return self.incident is not None and self.incident.is_active


class EventKind(models.TextChoices):
    OPENED = "opened"
    GREW = "grew"
    ACKNOWLEDGED = "acknowledged"
    ASSIGNED = "assigned"
    COMMENT = "comment"
    ESCALATED = "escalated"
    MERGED = "merged"
    SPLIT = "split"
    INVESTIGATION = "investigation"
    NOTICE = "notice"
    DECISION = "decision"
    ACTION = "action"
    OUTCOME = "outcome"
    NOTE = "note"
    RESOLVED = "resolved"


class IncidentEvent(models.Model):
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="events")
    kind = models.CharField(max_length=16, choices=EventKind)
    text = models.TextField()
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    agent = models.CharField(max_length=8, choices=Agent, blank=True)
    for_merchant = models.BooleanField(default=False, help_text="Known to say nothing of other merchants.")
    at = models.DateTimeField(default=clock.now)

    class Meta:
        db_table = "agent_incident_events"

    @property
    def actor(self) -> str:
        return self.user.get_username() if self.user else self.get_agent_display()


class IncidentReport(models.Model):
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="+")
    investigation = models.ForeignKey(Investigation, models.CASCADE, related_name="+")
    brought_by = models.ForeignKey(Incident, models.SET_NULL, null=True, related_name="+")
    unprompted = models.BooleanField(default=False, help_text="The orchestrator started it, from its daily budget.")
    at = models.DateTimeField(default=clock.now, db_index=True)

    class Meta:
        db_table = "agent_incident_reports"
