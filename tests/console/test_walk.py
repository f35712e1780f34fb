"""Every page and every list of the API answers, on an estate that has been through every fault."""

import re
from collections import Counter, deque
from datetime import timedelta
from html import unescape
from urllib.parse import urljoin, urlsplit

from django.core.cache import cache
from django.urls import resolve

from apps.agents.models import Action, Incident
from apps.core import jobs, periodic
from apps.core.models import Routine
from apps.policy.models import Policy
from apps.simulator.demo.portal import MODES
from apps.simulator.live.faults.catalogue import KINDS
from tests.support.live import start_live  # noqa: F401
from tests.support.users import logged_in

LINK = re.compile(r'(?:href|hx-get)="([/?][^"#]*)')
EACH_VIEW = 1  # pages of one view, beside those of every kind of incident and action


def tick():
    with jobs.without_workers():
        periodic.run_due()
        jobs.drain()
    assert set(Routine.objects.values_list("failure", flat=True)) <= {"", periodic.Postponed.__name__}


def one_of_each(rows, *fields):
    return list({tuple(getattr(row, name) for name in fields): row for row in rows}.values())


def crawl(browser, starts):
    """Each response, by its address."""
    waiting, responses, visits = deque(starts), {}, Counter()
    while waiting:
        response = browser.get(address := waiting.popleft())
        responses[address] = response
        for link in LINK.findall(response.text) if "html" in response["Content-Type"] else ():
            found = urljoin(address, unescape(link))
            if not (found in responses or found in waiting or found.startswith(("/static/", "/admin/"))):
                visits[view := resolve(urlsplit(found).path).url_name] += 1
                waiting += [found] if visits[view] <= EACH_VIEW else []
    return responses


def test_every_page_and_list_answers_after_every_fault(start_live, make_user):  # noqa: F811
    cache.clear()
    live = start_live(terminals=100)
    for agent, mode in MODES.items():
        Policy.objects.create(agent=agent, mode=mode, approval_minutes=24 * 60)
    for kind in KINDS:
        live.inject(kind, strength=0.8)
    live.run(tick, timedelta(minutes=30), hours=1)
    live.run(tick, timedelta(hours=20), hours=20)
    incidents = one_of_each(Incident.objects.all(), "condition", "subject_type")
    actions = one_of_each(Action.objects.all(), "tool")
    assert len({incident.agent for incident in incidents}) >= 5
    assert any(incident.is_assignment for incident in incidents)

    browser = logged_in(make_user("sue", "supervisor"))
    browser.raise_request_exception = False
    described = browser.get("/api/v1/openapi.json").json()["paths"]
    calls = [
        f"{path}?limit=200"
        for path, methods in described.items()
        if "get" in methods and not any(each["required"] for each in methods["get"]["parameters"])
    ]
    calls += [f"/api/v1/incidents/{each.ref}{part}" for each in incidents for part in ("", "/findings", "/review")]
    pages = [*(each.path for each in incidents), *(f"/agents/actions/{each.ref}" for each in actions)]
    responses = crawl(browser, ["/agents/", "/admin/", "/agents/incidents?status=all", *pages, *calls])
    assert {address: each.text[:300] for address, each in responses.items() if each.status_code >= 400} == {}
    assert {"/api/v1/incidents?limit=200", "/agents/panels/morning", "/agents/approvals"} <= set(responses)
