"""Questions and lookups through a running portal: its pages, WebSocket, REST API and MCP servers."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from urllib.parse import urlencode

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from pydantic_core import to_jsonable_python

from apps.estate.models import Terminal
from apps.investigations.models import DisputeFile
from apps.simulator.bench.measures import Measure, latency, noted, seconds_for
from apps.simulator.bench.plan import Plan
from apps.simulator.bench.portal import Portal, exchange, serving
from apps.simulator.bench.rivals import RIVALS
from apps.simulator.bench.servers import wait_until
from apps.simulator.bench.suites.disputes import as_file, some_keys
from apps.simulator.bench.suites.queries import month
from apps.simulator.bench.traffic import WEBHOOK, alert_post, repeating

FIRST_STEP = 2  # revision 1 says only that a worker has begun
STORM_POSTS_A_SECOND, ALERTS_A_POST = 10, 100


def measure(plan: Plan) -> Iterator[Measure]:
    questions, count = [case.question for case in plan.large.cases(plan.draw)], 10 * plan.rounds
    with serving(plan) as portal:
        first_step(portal, plan.large.paper.cases[0].question)  # the web process imports and reads names for its first
        remark = "" if portal.has_redis else "; without Redis"
        yield latency("first streamed step, idle", [first_step(portal, one) for one in questions[:count]], 300, remark)
        yield latency(
            "whole answer by REST", [seconds_for(partial(_by_rest, portal, one)) for one in questions[-count:]]
        )
        queries = [
            query | {"window": to_jsonable_python(month(plan.random().randrange(5)))} for query, _ in RIVALS.values()
        ]
        times = [seconds_for(partial(portal.call, "/api/v1/queries", query)) for query in queries * (plan.rounds + 1)]
        yield latency("a month's total, ranking or breakdown, by REST", times[len(queries) :], 500)
        yield from _lookups(plan, portal, count)
        keys = some_keys(plan, ["rrn"])
        seconds = seconds_for(partial(_upload, portal, as_file(["rrn"], keys)))
        yield noted(f"{len(keys):,} disputes by RRN, from upload to download", seconds, "s")
        with closing(portal.connect()) as sender:

            def post(turn: int) -> None:
                exchange(sender, WEBHOOK, alert_post(ALERTS_A_POST), portal.as_program)

            with repeating(post, STORM_POSTS_A_SECOND) as posts:
                time.sleep(2 * plan.rounds)  # so that triage is at work too
                stormy = [first_step(portal, one) for one in questions[count : 2 * count] or questions]
        rate = ALERTS_A_POST * (len(posts) - 1) / (posts[-1] - posts[0])
        yield latency("first streamed step, in a storm", stormy, 1000, f"; {rate:,.0f} new alerts a second{remark}")


def first_step(portal: Portal, question: str) -> float:
    """Seconds to post the form, load the page and hear of a step, as a browser does. Returns when the report ends."""
    started = time.perf_counter()
    path = portal.browse("/agents/investigations", urlencode({"question": question, "afresh": 1}).encode()).location
    portal.browse(path)
    steps = portal.messages(f"{path}/progress")
    moments = [time.perf_counter() for step in steps if step["finished"] or step["revision"] >= FIRST_STEP]
    return moments[0] - started


def _by_rest(portal: Portal, question: str) -> None:
    ref = portal.call("/api/v1/investigations", {"question": question})["ref"]
    wait_until(lambda: portal.call(f"/api/v1/investigations/{ref}")["status"] != "running", ref)


def _lookups(plan: Plan, portal: Portal, count: int) -> Iterator[Measure]:
    serials = plan.random().sample(list(Terminal.objects.values_list("serial_number", flat=True)), count)
    rrns = [rrn for (rrn,) in some_keys(plan, ["rrn"])[:count]]

    def by_mcp(server: str, tool: str, argument: str, value: str) -> None:
        call = {"method": "tools/call", "params": {"name": tool, "arguments": {argument: value}}}
        if portal.call(f"/mcp/{server}", {"jsonrpc": "2.0", "id": 1} | call)["result"].get("isError"):
            raise RuntimeError(f"{tool} failed over MCP.")

    for name, look_up, keys in (
        ("a terminal by MCP", partial(by_mcp, "tms", "get_terminal", "serial_number"), serials),
        ("a trace by MCP", partial(by_mcp, "settlement", "trace_transaction", "rrn"), rrns),
        ("a terminal's page", lambda serial: portal.browse(f"/estate/terminals/{serial}"), serials),
        ("a payment's page", lambda rrn: portal.browse(f"/estate/payments/{rrn}"), rrns),
    ):
        yield latency(name, [seconds_for(partial(look_up, key)) for key in keys])


def _upload(portal: Portal, content: bytes) -> None:
    form = encode_multipart(BOUNDARY, {"file": SimpleUploadedFile("disputes.csv", content)})
    path = portal.browse("/estate/disputes", form, MULTIPART_CONTENT).location
    wait_until(lambda: not DisputeFile.objects.filter(status="running").exists(), "the disputes")
    portal.browse(f"{path}/answers.csv")
