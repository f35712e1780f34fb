from django.contrib.auth import views as auth
from django.urls import include, path, reverse_lazy
from django.views.generic import RedirectView

from apps.accounts.login import ThrottledLoginForm
from apps.console.views import (
    approvals,
    audit,
    decisions,
    disputes,
    health,
    home,
    incident_changes,
    incidents,
    investigations,
    measures,
    readiness,
    risk,
    search,
    subjects,
)

login = auth.LoginView.as_view(template_name="accounts/login.html", authentication_form=ThrottledLoginForm)
change_password = auth.PasswordChangeView.as_view(
    template_name="accounts/password.html", success_url=reverse_lazy("home")
)

agents = [
    path("investigations/", RedirectView.as_view(pattern_name="investigations")),
    path("investigations", investigations.home, name="investigations"),
    path("investigations/<slug:ref>", investigations.report, name="report"),
    path("investigations/<slug:ref>/evidence/E<int:number>", investigations.evidence, name="evidence"),
    path("investigations/<slug:ref>/rating", investigations.rate, name="rate"),
    path("investigations/<slug:ref>/report.md", investigations.markdown, name="markdown"),
    path("investigations/<slug:ref>/affected.csv", investigations.affected, name="affected"),
    path("investigations/history/filter", investigations.filter_history, name="filter_history"),
    path("investigations/<slug:ref>/actions/<int:number>", investigations.file_action, name="file_suggestion"),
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
    path("measures", measures.measures, name="measures"),
    path("measures/take", measures.take, name="take-baseline"),
    path("readiness", readiness.overview, name="readiness"),
    path("readiness/<slug:agent>", readiness.of_agent, name="agent-readiness"),
    path("decisions/DEC-<int:number>/verdict", readiness.judge, name="judge"),
]

estate = [
    path("", subjects.rollouts, name="estate"),
    path("rollouts/<int:number>", subjects.rollout, name="rollout"),
    path("days", subjects.settlement_days, name="settlement_days"),
    path("days/<slug:ref>", subjects.settlement_day, name="settlement_day"),
    path("terminals/<path:ref>", subjects.terminal, name="terminal"),
    path("merchants/<path:ref>", subjects.merchant, name="merchant"),
    path("payments/<path:ref>", subjects.payment, name="payment"),
    path("disputes", disputes.home, name="disputes"),
    path("disputes/<int:number>", disputes.detail, name="dispute_file"),
    path("disputes/<int:number>/answers.csv", disputes.answers, name="dispute_answers"),
]

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="home")),
    path("healthz", health.healthz, name="healthz"),
    path("metrics", health.metrics, name="metrics"),
    path("accounts/login/", login, name="login"),
    path("accounts/logout/", auth.LogoutView.as_view(), name="logout"),
    path("accounts/password/", change_password, name="password"),
    path("search", search.search, name="search"),
    path("agents/", include(agents)),
    path("estate/", include(estate)),
]
