"""Every way into the product, and who may use it. tests/test_access.py fails until a new one has its line here.

A line is a well-formed call on the records of tests/support/world.py, which succeeds for its audience.
"""

from dataclasses import dataclass, field

from django.http import HttpResponse

from tests.support.world import TEXT, disputes_file


@dataclass(frozen=True)
class Audience:
    """Whoever is in neither list is refused. The first of `served` shows that the call is a sound one."""

    served: tuple[str, ...]
    narrowed: tuple[str, ...] = ()  # answered, but with nothing of anybody else's


SCOPED = ("another merchant", "another merchant's superuser", "no merchant")
ROOT = Audience(("superuser",))
SUPERVISORS = Audience(("supervisor", "superuser"))
OVERSEERS = Audience(("auditor", *SUPERVISORS.served))
SENDERS = Audience(("integration", *SUPERVISORS.served))
WORKERS = Audience(("operator", *SENDERS.served))
READERS = Audience(("auditor", *WORKERS.served))
OWN_VIEW = Audience(READERS.served, SCOPED)
OWN_WORK = Audience(WORKERS.served, SCOPED)
OWN_FILES = Audience(("owner",), (*READERS.served, *SCOPED))
UPLOADER = Audience(("owner",))
ADMIN_FRAME = Audience(OVERSEERS.served, SCOPED[:2])
OWN_TOKENS = Audience(ROOT.served, ("auditor", "supervisor"))
OWN_ACCOUNT = Audience(READERS.served, (*SCOPED, "no role"))
PUBLIC = Audience(READERS.served, (*OWN_ACCOUNT.narrowed, "anonymous", "bad token"))


@dataclass(frozen=True)
class Route:
    call: str
    audience: Audience
    body: dict = field(default_factory=dict)


WINDOW = {"name": TEXT, "reach": "fleet", "starts_at": "2031-03-21T01:00:00Z", "ends_at": "2031-03-21T03:00:00Z"}
WATCH = {"name": "Tills", "test": "over", "threshold": 5, "severity": "low", "domain": "fleet"}
ALERTS = {"alerts": [{"labels": {"alertname": TEXT}, "status": "firing", "startsAt": "2031-03-20T08:00:00Z"}]}

PAGES = [
    Route("GET /", OWN_VIEW),
    Route("GET /healthz", PUBLIC),
    Route("GET /metrics", READERS),
    Route("GET /accounts/login/", PUBLIC),
    Route("POST /accounts/logout/", PUBLIC),
    Route("GET /accounts/password/", OWN_ACCOUNT),
    Route("GET /accounts/login/code/", PUBLIC),
    Route("GET /accounts/second-factor/", OWN_ACCOUNT),
    Route("GET /accounts/second-factor/add/", OWN_ACCOUNT),
    Route("GET /accounts/second-factor/codes/new/", OWN_ACCOUNT),
    Route("GET /agents/", OWN_VIEW),
    Route("GET /agents/panels/problems", OWN_VIEW),
    Route("GET /agents/watched", READERS),
    Route("POST /agents/watched", WORKERS, WATCH | {"saved": "{saved_query}"}),
    Route("POST /agents/watched/{watched}/stop", SUPERVISORS),
    Route("GET /agents/brief", OWN_VIEW),
    Route("GET /agents/panels/owed", OWN_VIEW),
    Route("GET /agents/panels/fleet", OWN_VIEW),
    Route("GET /agents/panels/morning", OWN_VIEW),
    Route("GET /agents/panels/rollouts", OWN_VIEW),
    Route("GET /agents/panels/agents", READERS),
    Route("GET /agents/investigations/", OWN_VIEW),
    Route("GET /agents/investigations", OWN_VIEW),
    Route("POST /agents/investigations", OWN_WORK, {"question": "Why?"}),
    Route("POST /agents/investigations", WORKERS, {"question": "Why?", "parent": "{report}"}),
    Route("POST /agents/investigations/history/filter", OWN_VIEW, {"q": "1"}),
    Route("GET /agents/investigations/{report}", READERS),
    Route("GET /agents/investigations/{answered}/rows.csv", READERS),
    Route("GET /agents/explore", OWN_VIEW),
    Route("POST /agents/explore", OWN_VIEW, {"dataset": "merchants"}),
    Route('GET /agents/explore/rows.csv?q={{"dataset":"terminals"}}', OWN_VIEW),
    Route("POST /agents/explore/saved", OWN_WORK, {"name": "Mine"}),
    Route("GET /agents/explore/saved/{saved_query}", READERS),
    Route("POST /agents/explore/saved/{saved_query}/delete", UPLOADER),
    Route("GET /agents/investigations/{report}/evidence/E1", READERS),
    Route("GET /agents/investigations/{report}/report.md", READERS),
    Route("GET /agents/investigations/{report}/affected.csv", READERS),
    Route("POST /agents/investigations/{report}/rating", WORKERS, {"verdict": "wrong"}),
    Route("POST /agents/investigations/{report}/actions/0", WORKERS),
    Route("GET /agents/incidents?status=all", OWN_VIEW),
    Route("GET /agents/incidents/{incident}", READERS),
    Route("GET /agents/incidents/{incident}/findings.csv", READERS),
    Route("GET /agents/incidents/{incident}/review.md", READERS),
    Route("POST /agents/incidents/{incident}/acknowledge", WORKERS),
    Route("POST /agents/incidents/{incident}/assign", WORKERS, {"assignee": "chief"}),
    Route("POST /agents/incidents/{incident}/comment", WORKERS, {"text": TEXT}),
    Route("POST /agents/incidents/{incident}/resolve", WORKERS, {"text": TEXT}),
    Route("POST /agents/incidents/{incident}/investigate", WORKERS),
    Route("POST /agents/incidents/{sibling}/merge", WORKERS, {"into": "{incident}"}),
    Route("POST /agents/incidents/{merged}/unmerge", WORKERS),
    Route("POST /agents/incidents/{incident}/split", WORKERS, {"finding": "{finding}"}),
    Route("GET /agents/approvals", OWN_VIEW),
    Route("POST /agents/approvals/alike", SUPERVISORS, {"word": "approve", "action": "{waiting_id}:{binding}"}),
    Route("GET /agents/tasks", OWN_VIEW),
    Route("POST /agents/actions/{task}/take", WORKERS),
    Route("POST /agents/actions/{in_hand}/report", SUPERVISORS, {"result": "done", "note": TEXT}),
    Route("GET /agents/actions/{waiting}", READERS),
    Route("GET /agents/actions/{waiting}/devices.csv", READERS),
    Route("POST /agents/actions/{waiting}/approve", SUPERVISORS, {"binding": "{binding}", "note": TEXT}),
    Route("POST /agents/actions/{waiting}/reject", SUPERVISORS, {"note": TEXT}),
    Route("POST /agents/actions/{done}/roll-back", WORKERS),
    Route("GET /agents/decisions", OWN_VIEW),
    Route("GET /agents/decisions/{decision}", READERS),
    Route("POST /agents/decisions/{decision}/verdict", WORKERS, {"verdict": "wrong", "note": TEXT}),
    Route("GET /agents/readiness", READERS),
    Route("GET /agents/readiness/A2", READERS),
    Route("GET /agents/measures", READERS),
    Route("POST /agents/measures/take", SUPERVISORS, {"name": "before", "days": 7}),
    Route("GET /agents/risk", OWN_VIEW),
    Route("POST /agents/risk/{advice}", SUPERVISORS, {"verdict": "agree", "note": TEXT}),
    Route("GET /agents/audit", OVERSEERS),
    Route("POST /agents/audit", OVERSEERS),
    Route("GET /agents/audit/export?format=csv", OVERSEERS),
    Route("GET /search?q=Shop", OWN_VIEW),
    Route("POST /search", OWN_VIEW, {"q": "{tid}"}),
    Route("GET /estate/", OWN_VIEW),
    Route("GET /estate/rollouts/1", OWN_VIEW),
    Route("GET /estate/days", OWN_VIEW),
    Route("GET /estate/days/{day}", OWN_VIEW),
    Route("GET /estate/terminals/{serial_number}", READERS),
    Route("GET /estate/merchants/{mid}", READERS),
    Route("GET /estate/payments/{rrn}", READERS),
    Route("GET /estate/statements/{mid}", READERS),
    Route("GET /estate/statements/{mid}?as=csv", READERS),
    Route("GET /estate/payouts/{bank_reference}", READERS),
    Route("GET /estate/areas/{area}", READERS),
    Route("GET /agents/owed", OWN_VIEW),
    Route("GET /agents/owed.csv", OWN_VIEW),
    Route("GET /agents/owed/balance", OWN_VIEW),
    Route("GET /estate/disputes", OWN_FILES),
    Route("POST /estate/disputes", OWN_WORK, {"file": disputes_file}),
    Route("GET /estate/disputes/{disputes}", UPLOADER),
    Route("GET /estate/disputes/{disputes}/answers.csv", UPLOADER),
    Route("GET /admin/", ADMIN_FRAME),
    Route("GET /admin/login/", PUBLIC),
    Route("POST /admin/logout/", PUBLIC),
    Route("GET /admin/password_change/", ADMIN_FRAME),
    Route("GET /admin/password_change/done/", ADMIN_FRAME),
    Route("GET /admin/jsi18n/", ADMIN_FRAME),
    Route("GET /admin/search/?s=1", ADMIN_FRAME),
    Route("GET /admin/policy/", OVERSEERS),
    Route("GET /admin/autocomplete/?app_label=accounts&model_name=apitoken&field_name=user", ROOT),
    Route("POST /admin/policy/switch/throw/", SUPERVISORS, {"name": "kill_all", "position": "on"}),
    Route("POST /admin/playbooks/playbook/{playbook}/activate/", SUPERVISORS),
    Route("POST /admin/playbooks/playbook/{playbook}/withdraw/", SUPERVISORS),
]

API = [
    Route("POST /api/v1/queries", OWN_VIEW, {"dataset": "terminals"}),
    Route("GET /api/v1/datasets", OWN_VIEW),
    Route("GET /api/v1/docs", OWN_VIEW),
    Route("GET /api/v1/openapi.json", OWN_VIEW),
    Route("GET /api/v1/overview", OWN_VIEW),
    Route("GET /api/v1/watched", READERS),
    Route("POST /api/v1/watched", WORKERS, WATCH | {"saved_id": "{saved_query}"}),
    Route("DELETE /api/v1/watched/{watched}", SUPERVISORS),
    Route("GET /api/v1/overview/brief", OWN_VIEW),
    Route("GET /api/v1/overview/owed", OWN_VIEW),
    Route("GET /api/v1/overview/fleet", OWN_VIEW),
    Route("GET /api/v1/overview/morning", OWN_VIEW),
    Route("GET /api/v1/overview/rollouts", OWN_VIEW),
    Route("GET /api/v1/overview/agents", READERS),
    Route("GET /api/v1/investigations", OWN_VIEW),
    Route("GET /api/v1/investigations?incident={incident}", READERS),
    Route("POST /api/v1/investigations", OWN_WORK, {"question": "Why?"}),
    Route("POST /api/v1/investigations", WORKERS, {"question": TEXT, "parent": "{report}"}),
    Route("GET /api/v1/investigations/{report}", READERS),
    Route("GET /api/v1/investigations/{report}/evidence/E1", READERS),
    Route("GET /api/v1/investigations/{report}/report.md", READERS),
    Route("GET /api/v1/investigations/{report}/affected.csv", READERS),
    Route("GET /api/v1/investigations/{report}/rating", READERS),
    Route("PUT /api/v1/investigations/{report}/rating", WORKERS, {"verdict": "wrong"}),
    Route("POST /api/v1/investigations/{report}/suggested-actions/0", WORKERS),
    Route("POST /api/v1/traces", OWN_VIEW, {"rrn": "{rrn}"}),
    Route("GET /api/v1/disputes", OWN_FILES),
    Route("POST /api/v1/disputes", OWN_WORK, {"file": disputes_file}),
    Route("GET /api/v1/disputes/DIS-{disputes}", UPLOADER),
    Route("GET /api/v1/disputes/DIS-{disputes}/answers.csv", UPLOADER),
    Route("POST /api/v1/search", OWN_VIEW, {"q": "{tid}"}),
    Route("GET /api/v1/terminals/{serial_number}", READERS),
    Route("GET /api/v1/merchants/{mid}", READERS),
    Route("GET /api/v1/owed", OWN_VIEW),
    Route("GET /api/v1/owed/summary", OWN_VIEW),
    Route("GET /api/v1/owed.csv", OWN_VIEW),
    Route("GET /api/v1/balance?first_date={day}&last_date={day}", OWN_VIEW),
    Route("GET /api/v1/statements/{mid}?first_date={day}&last_date={day}", READERS),
    Route("GET /api/v1/payouts/{bank_reference}", READERS),
    Route("GET /api/v1/rollouts", OWN_VIEW),
    Route("GET /api/v1/rollouts/1", OWN_VIEW),
    Route("GET /api/v1/settlement-days", OWN_VIEW),
    Route("GET /api/v1/settlement-days/{day}", OWN_VIEW),
    Route("GET /api/v1/incidents", OWN_VIEW),
    Route("GET /api/v1/incidents?status=merged", OWN_VIEW),
    Route("GET /api/v1/incidents/{incident}", READERS),
    Route("GET /api/v1/incidents/{incident}/findings", READERS),
    Route("GET /api/v1/incidents/{incident}/events", READERS),
    Route("GET /api/v1/incidents/{incident}/review", READERS),
    Route("POST /api/v1/incidents/{incident}/acknowledge", WORKERS),
    Route("POST /api/v1/incidents/{incident}/assign", WORKERS, {"assignee": "chief"}),
    Route("POST /api/v1/incidents/{incident}/comment", WORKERS, {"text": TEXT}),
    Route("POST /api/v1/incidents/{incident}/escalate", WORKERS, {"text": TEXT}),
    Route("POST /api/v1/incidents/{incident}/resolve", WORKERS, {"text": TEXT}),
    Route("POST /api/v1/incidents/{incident}/investigate", WORKERS),
    Route("POST /api/v1/incidents/{sibling}/merge", WORKERS, {"into": "{incident}"}),
    Route("POST /api/v1/incidents/{merged}/unmerge", WORKERS),
    Route("POST /api/v1/incidents/{incident}/split", WORKERS, {"findings": ["{finding}"]}),
    Route("GET /api/v1/observations", OWN_VIEW),
    Route("POST /api/v1/webhooks/alertmanager", SENDERS, ALERTS),
    Route("GET /api/v1/decisions", OWN_VIEW),
    Route("GET /api/v1/decisions/{decision}", READERS),
    Route("GET /api/v1/decisions/{decision}/feedback", READERS),
    Route("PUT /api/v1/decisions/{decision}/feedback", WORKERS, {"verdict": "wrong", "note": TEXT}),
    Route("GET /api/v1/outcomes", OWN_VIEW),
    Route("GET /api/v1/actions", OWN_VIEW),
    Route("GET /api/v1/approvals", OWN_VIEW),
    Route("GET /api/v1/tasks", OWN_VIEW),
    Route("POST /api/v1/actions/{task}/take", WORKERS),
    Route("POST /api/v1/actions/{in_hand}/report", SUPERVISORS, {"done": True, "note": TEXT}),
    Route("GET /api/v1/actions/{waiting}", READERS),
    Route("POST /api/v1/actions/{waiting}/approve", SUPERVISORS, {"binding": "{binding}", "note": TEXT}),
    Route("POST /api/v1/actions/{waiting}/reject", SUPERVISORS, {"note": TEXT}),
    Route("POST /api/v1/actions/{done}/rollback", WORKERS),
    Route("GET /api/v1/recommendations", OWN_VIEW),
    Route("POST /api/v1/recommendations/{advice}/decide", SUPERVISORS, {"verdict": "agree", "note": TEXT}),
    Route("GET /api/v1/playbooks", OWN_VIEW),
    Route("POST /api/v1/playbooks/pushes/versions", SUPERVISORS, {"title": TEXT, "body": TEXT}),
    Route("GET /api/v1/playbooks/pushes/versions/2", READERS),
    Route("GET /api/v1/playbooks/pushes/versions/2/diff?against=1", READERS),
    Route("POST /api/v1/playbooks/pushes/versions/2/activate", SUPERVISORS),
    Route("POST /api/v1/playbooks/pushes/versions/2/withdraw", SUPERVISORS),
    Route("GET /api/v1/policies", OVERSEERS),
    Route("GET /api/v1/policies/A2", OVERSEERS),
    Route("PATCH /api/v1/policies/A2", SUPERVISORS, {"mode": "auto", "model": TEXT, "provider": "ollama"}),
    Route("POST /api/v1/policies/A2/effect", OVERSEERS, {"mode": "shadow"}),
    Route("GET /api/v1/switches", OVERSEERS),
    Route("PUT /api/v1/switches/kill_all", SUPERVISORS, {"is_on": True}),
    Route("GET /api/v1/breakers", OVERSEERS),
    Route("POST /api/v1/breakers/{breaker}/reset", SUPERVISORS),
    Route("GET /api/v1/demotions", OVERSEERS),
    Route("POST /api/v1/demotions/{demotion}/lift", SUPERVISORS),
    Route("GET /api/v1/maintenance-windows", OVERSEERS),
    Route("POST /api/v1/maintenance-windows", SUPERVISORS, WINDOW),
    Route("PUT /api/v1/maintenance-windows/{window}", SUPERVISORS, WINDOW),
    Route("GET /api/v1/parameters", OVERSEERS),
    Route("PUT /api/v1/parameters/push_retries", SUPERVISORS, {"value": 4}),
    Route("GET /api/v1/readiness/A2", READERS),
    Route("GET /api/v1/baselines", OWN_VIEW),
    Route("POST /api/v1/baselines", SUPERVISORS, {"name": "before", "days": 7}),
    Route("GET /api/v1/baselines/{baseline}", READERS),
    Route("GET /api/v1/audit", OVERSEERS),
    Route("POST /api/v1/audit/verify", OVERSEERS),
    Route("GET /api/v1/audit/export?format=csv", OVERSEERS),
]

# They only ever answer 404, or lead elsewhere. They are tried too, but have no audience.
DEAD_ENDS = ["/api/v1/", "/api/v1/nothing", "/admin/nothing/here/", "/admin/r/1/1/"]
# With no identity provider, password or second factor these lead nowhere. tests/accounts tries them with each.
DEAD_ENDS += ["/accounts/password/confirm/"]
DEAD_ENDS += [f"/accounts/{end}/" for end in ("sso", "sso/callback", "second-factor/remove", "second-factor/codes")]

# Each model's pages in the admin: who reads them, and who may change its rows there.
ADMIN = {
    "accounts.User": (ROOT, ROOT),
    "accounts.ApiToken": (OWN_TOKENS, ROOT),
    "agents.Action": (OVERSEERS, ROOT),
    "agents.AuditEntry": (OVERSEERS, ROOT),
    "agents.Decision": (OVERSEERS, ROOT),
    "agents.Feedback": (OVERSEERS, ROOT),
    "agents.Lesson": (OVERSEERS, ROOT),
    "agents.NoticeRoute": (OVERSEERS, SUPERVISORS),
    "agents.Outcome": (OVERSEERS, ROOT),
    "agents.Recommendation": (OVERSEERS, ROOT),
    "agents.Review": (OVERSEERS, ROOT),
    "auditlog.LogEntry": (OVERSEERS, ROOT),
    "django_q.Failure": (ROOT, ROOT),
    "django_q.OrmQ": (ROOT, ROOT),
    "django_q.Schedule": (ROOT, ROOT),
    "django_q.Success": (ROOT, ROOT),
    "llm.ModelCall": (OVERSEERS, ROOT),
    "llm.Price": (OVERSEERS, SUPERVISORS),
    "playbooks.Playbook": (OVERSEERS, SUPERVISORS),
    "policy.Breaker": (OVERSEERS, SUPERVISORS),
    "policy.CalibrationCurve": (OVERSEERS, ROOT),
    "policy.Demotion": (OVERSEERS, SUPERVISORS),
    "policy.LearnedParameter": (OVERSEERS, SUPERVISORS),
    "policy.MaintenanceWindow": (OVERSEERS, SUPERVISORS),
    "policy.Policy": (OVERSEERS, SUPERVISORS),
    "tools.OutsideServer": (OVERSEERS, SUPERVISORS),
    "tools.ToolCall": (OVERSEERS, ROOT),
}

SOCKETS = {
    "/agents/investigations/{report}/progress": READERS,
    "/agents/incidents/{incident}/changes": READERS,
    "/agents/changes": OWN_VIEW,
    "/nothing": Audience(()),
}


def filled(value, world):
    if isinstance(value, dict):
        return {name: filled(part, world) for name, part in value.items()}
    if isinstance(value, list):
        return [filled(part, world) for part in value]
    if callable(value):
        return value()
    return value.format_map(vars(world)) if isinstance(value, str) else value


def send(client, route, world):
    """The response, with any stream read whole."""
    (method, url), body = filled(route.call, world).split(), filled(route.body, world)
    is_json = url.startswith("/api/") and method != "GET" and "file" not in body
    response = getattr(client, method.lower())(url, body, **{"content_type": "application/json"} if is_json else {})
    return HttpResponse(response.getvalue(), status=response.status_code, headers=response.headers)
