"""The incident feed, and one incident."""

from typing import Any

from django import forms
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.accounts.models import User
from apps.accounts.roles import Role
from apps.agents.incidents.exporting import as_markdown
from apps.agents.incidents.feed import ALL, feed
from apps.agents.incidents.lines import lines_of
from apps.agents.incidents.precedents import precedents
from apps.agents.models import Decision, Finding, Incident, IncidentReport
from apps.agents.models.incidents import IncidentStatus, Severity
from apps.console.cards import actions_for, cards_of, citable_reports
from apps.console.views.listing import one_of, page_of
from apps.core import clock
from apps.core.downloads import csv_download, download
from apps.policy.models import Agent
from apps.sensors.conditions import Kind

FEED_PAGE, FINDINGS_PAGE, EVENTS_PAGE, ACTIONS_PAGE = 25, 15, 15, 8
MOST_RELATED, MOST_DECISIONS, MOST_REPORTS, MOST_PRECEDENTS = 20, 3, 6, 5
FINDING_COLUMNS = ("subject_type", "subject_ref", "mid", "condition", "qualifier", "raised_at", "cleared_at")
STATUS_CHOICES = [(IncidentStatus.OPEN, "Not acknowledged"), (IncidentStatus.RESOLVED, "Resolved"), (ALL, "All")]


class FeedFilter(forms.Form):
    text = forms.CharField(
        label="Search incidents",
        required=False,
        max_length=200,
        widget=forms.SearchInput({"placeholder": "Words, a serial number or INC-12"}),
    )
    status = one_of("Status", STATUS_CHOICES, "Unresolved")
    severity = one_of("Severity", reversed(Severity.choices), "Any severity")
    agent = one_of("Agent", Agent.choices, "Any agent")
    mine = forms.BooleanField(label="Mine", required=False)


@for_readers
@require_safe
def incidents(request: UserRequest) -> HttpResponse:
    filters, rows = FeedFilter(request.GET), Incident.objects.none()
    if filters.is_valid():
        rows = feed(request.user, **{name: value for name, value in filters.cleaned_data.items() if value})
    page = page_of(request, rows, FEED_PAGE)
    context = {"filters": filters, "page": page, "lines": lines_of(page, request.user)}
    return render(request, "incidents/feed.html", context)


@for_readers
@require_safe
def incident(request: UserRequest, ref: str) -> HttpResponse:
    user, found = request.user, find_incident(request, ref)
    with_merged = Q(incident__in=[found.pk, *found.merged.values_list("pk", flat=True)])
    actions = page_of(request, actions_for(user).filter(with_merged).order_by("-pk"), ACTIONS_PAGE, "actions")
    brought = IncidentReport.objects.filter(incident=found, investigation=OuterRef("pk")).exclude(brought_by=None)
    reports = list(found.reports(user).order_by(Exists(brought), "-pk").only("status")[:MOST_REPORTS])
    context = {
        "incident": found,
        "line": lines_of([found], user)[0],
        "resolution": found.resolution_for(user),
        "findings": page_of(request, _findings(found), FINDINGS_PAGE, "findings"),
        "conditions": _conditions(found),
        "events": page_of(request, found.timeline(user).reverse(), EVENTS_PAGE, "events"),
        "actions": actions,
        "cards": cards_of(actions, user),
        "decisions": Decision.objects.visible_to(user).filter(with_merged).order_by("-pk")[:MOST_DECISIONS],
        "report": citable_reports([reports[0].ref], user).get(reports[0].ref) if reports else None,
        "earlier_reports": reports[1:],
        "may_change": user.may_ask and found.is_active,
        "may_rearrange": user.may_ask and found.is_active and user.mids is None,
        "colleagues": _colleagues(user),
    }
    return render(request, "incidents/incident.html", context | _related(found, user))


@for_readers
@require_safe
def findings(request: UserRequest, ref: str) -> HttpResponse:
    found = find_incident(request, ref)
    rows = (
        [*facts, *(moment and clock.local(moment).isoformat(timespec="seconds") for moment in (raised, cleared))]
        for *facts, raised, cleared in _findings(found).values_list(*FINDING_COLUMNS)
    )
    return csv_download(f"{found.ref}-findings.csv", FINDING_COLUMNS, rows)


@for_readers
@require_safe
def review(request: UserRequest, ref: str) -> HttpResponse:
    found = find_incident(request, ref)
    return download(f"{found.ref}.md", "text/markdown", as_markdown(found, request.user))


def find_incident(request: UserRequest, ref: str) -> Incident:
    try:
        return Incident.objects.visible_to(request.user).select_related("assignee").by_ref(ref)
    except Incident.DoesNotExist:
        raise Http404 from None


def _findings(incident: Incident) -> QuerySet[Finding]:
    """What is still wrong comes first. A merged incident shows those that it brought."""
    return incident.held_findings().order_by(
        F("cleared_at").desc(nulls_first=True), "is_consequence", "raised_at", "pk"
    )


def _conditions(incident: Incident) -> list[tuple[Kind, int]]:
    counts = _findings(incident).values_list("condition").annotate(count=Count("pk")).order_by("-count", "condition")
    return [(Kind(condition), count) for condition, count in counts]


def _related(incident: Incident, user: User) -> dict[str, Any]:
    visible = Incident.objects.visible_to(user)
    above = visible.in_bulk([pk for pk in (incident.parent_id, incident.merged_into_id) if pk])
    merged = visible.filter(merged_into=incident).order_by("pk")
    return {
        "parent": above.get(incident.parent_id),
        "whole": above.get(incident.merged_into_id),
        "merged": merged[:MOST_RELATED],
        "merged_count": merged.count(),
        "children": visible.filter(parent=incident).order_by("-pk")[:MOST_RELATED],
        "precedents": precedents(incident.fingerprint, visible.filter(pk__lt=incident.pk), MOST_PRECEDENTS),
    }


def _colleagues(user: User) -> QuerySet[User]:
    """A merchant's user is not told who else has an account."""
    if user.mids is not None:
        return User.objects.filter(pk=user.pk)
    working = Q(groups__name__in=(Role.OPERATOR, Role.SUPERVISOR)) | Q(is_superuser=True)
    return User.objects.filter(working, is_active=True, merchants__isnull=True).distinct().order_by("username")
