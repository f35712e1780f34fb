"""Pages and API lists over a long record: their times from a running portal, and their queries from this process."""

import time
from collections.abc import Iterator
from contextlib import suppress

from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.agents.models import Incident
from apps.console.views.home import PANELS
from apps.investigations.models import Investigation
from apps.simulator.bench.measures import Measure, at_most, latency
from apps.simulator.bench.plan import Plan
from apps.simulator.bench.portal import Portal, serving
from apps.simulator.bench.records import add_records

INCIDENTS = 100_000
PATHS = (
    "/agents/",
    *(f"/agents/panels/{name}" for name in PANELS if name != "owed"),
    "/agents/incidents",
    "/agents/incidents?status=all&page=40",
    "/agents/incidents?status=all&severity=high",
    "/agents/incidents?status=all&text=battery",
    "/agents/incidents/{incident}",
    "/agents/approvals",
    "/agents/decisions",
    *(f"/agents/{name}" for name in ("tasks", "watched", "brief", "explore", "measures", "readiness")),
    "/agents/risk",
    "/agents/audit",
    "/agents/investigations",
    "/agents/investigations/{report}",
    "/api/v1/investigations",
    "/api/v1/observations",
    "/api/v1/observations?kind=terminal.offline",
    "/api/v1/observations?source=sweep&offset=5000",
    "/api/v1/incidents",
    "/api/v1/actions",
    "/api/v1/decisions",
    "/healthz",
    "/metrics",
)
# These read the estate, and not the portal's record.
OF_THE_ESTATE = (
    "/estate/",
    "/estate/days",
    "/estate/disputes",
    "/agents/panels/owed",
    "/agents/owed",
    "/api/v1/owed",
    "/agents/owed/balance",
)
REQUESTS, PATIENCE_SECONDS = 21, 12  # at most, of one page


def measure(plan: Plan) -> Iterator[Measure]:
    total = plan.scaled(INCIDENTS)
    few = max(1, total // 100)
    add_records(range(few))
    with serving(plan) as portal:
        largest, report = Incident.objects.latest("finding_count"), Investigation.objects.earliest("pk")
        paths = {path: path.format(incident=largest.ref, report=report.ref) for path in PATHS}
        before = {name: _queries(portal, path) for name, path in paths.items()}
        add_records(range(few, total))
        after = {name: _queries(portal, path) for name, path in paths.items()}
        for name, path in (paths | {path: path for path in OF_THE_ESTATE}).items():
            seconds = _times(portal, path)
            yield latency(name, seconds, 200, f"; {after[name]} queries" if name in after else "")
    grown = [name for name in paths if after[name] > before[name]]
    detail = " ".join([f"from {few:,} to {total:,} added incidents, with ten observations each", *grown])
    yield at_most("pages whose queries grow with the record", len(grown), "pages", 0, detail)


def _times(portal: Portal, path: str) -> list[float]:
    """A process imports and compiles for its first, so that counts only if there is no time for another."""
    seconds: list[float] = []
    while len(seconds) <= REQUESTS and sum(seconds) < PATIENCE_SECONDS:
        started = time.perf_counter()
        with suppress(TimeoutError):  # which is a miss by far, and no reason to lose the other pages
            portal.browse(path)
        seconds.append(time.perf_counter() - started)
    return seconds[1:] or seconds


def _queries(portal: Portal, path: str) -> int:
    portal.in_process.get(path)
    with CaptureQueriesContext(connection) as queries:
        portal.in_process.get(path)
    return len(queries)
