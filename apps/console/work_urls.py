"""The home page, incidents, approvals, decisions and the audit record."""

from django.urls import path

from apps.console.views import approvals, audit, decisions, home, incident_changes, incidents, risk

urlpatterns = [
    path("", home.home, name="home"),
    *(path(f"panels/{name}", home.panel, {"name": name}, name=f"panel-{name}") for name in home.PANELS),
    path("incidents", incidents.incidents, name="incidents"),
    path("incidents/<slug:ref>", incidents.incident, name="incident"),
    path("incidents/<slug:ref>/findings.csv", incidents.findings, name="findings"),
    path("incidents/<slug:ref>/acknowledge", incident_changes.acknowledge, name="acknowledge"),
    path("incidents/<slug:ref>/assign", incident_changes.assign, name="assign"),
    path("incidents/<slug:ref>/comment", incident_changes.comment, name="comment"),
    path("incidents/<slug:ref>/resolve", incident_changes.resolve, name="resolve"),
    path("incidents/<slug:ref>/investigate", incident_changes.investigate, name="investigate-incident"),
    path("incidents/<slug:ref>/merge", incident_changes.merge, name="merge"),
    path("incidents/<slug:ref>/unmerge", incident_changes.unmerge, name="unmerge"),
    path("incidents/<slug:ref>/split", incident_changes.split, name="split"),
    path("approvals", approvals.queue, name="approvals"),
    path("actions/ACT-<int:number>", approvals.action, name="action"),
    path("actions/ACT-<int:number>/devices.csv", approvals.devices, name="devices"),
    path("actions/ACT-<int:number>/approve", approvals.approve, name="approve"),
    path("actions/ACT-<int:number>/reject", approvals.reject, name="reject"),
    path("actions/ACT-<int:number>/roll-back", approvals.roll_back, name="roll-back"),
    path("decisions", decisions.decisions, name="decisions"),
    path("decisions/DEC-<int:number>", decisions.decision, name="decision"),
    path("risk", risk.queue, name="risk"),
    path("risk/<int:number>", risk.decide, name="decide-risk"),
    path("audit", audit.record, name="audit"),
    path("audit/export", audit.export, name="audit-export"),
]
