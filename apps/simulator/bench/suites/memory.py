"""Each process's resident memory, while a whole portal takes questions, pages, alerts and heartbeats."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from pathlib import Path
from statistics import median

from apps.estate.models import Terminal
from apps.simulator.bench.measures import Measure, at_most
from apps.simulator.bench.plan import Plan
from apps.simulator.bench.portal import exchange, put_off_turns, serving
from apps.simulator.bench.servers import LOOPBACK, NotInstalled, mosquitto
from apps.simulator.bench.suites.asking import first_step
from apps.simulator.bench.traffic import WEBHOOK, a_beat_a_minute, alert_post, heartbeats, repeating

PROC = Path("/proc")
SAMPLES = 120
ROLES = {"daphne": "web", "qcluster": "worker", "sense": "sensor", "serve": "supervisor"}
PAGES = ("/agents/", "/agents/incidents", "/agents/investigations", "/api/v1/observations", "/agents/panels/fleet")


def measure(plan: Plan) -> Iterator[Measure]:
    if not (PROC / "self" / "status").exists():
        raise NotInstalled("memory is read from Linux's /proc")
    questions = [case.question for case in plan.large.paper.cases]
    plan.random().shuffle(questions)
    with ExitStack() as stack:
        broker = stack.enter_context(mosquitto(plan.folder))
        portal = stack.enter_context(serving(plan, MQTT_URL=f"mqtt://{LOOPBACK}:{broker}"))
        sender, send = stack.enter_context(closing(portal.connect())), stack.enter_context(heartbeats(broker))
        put_off_turns(timedelta())  # the agents work throughout
        for work, a_second in (
            (a_beat_a_minute(send, list(Terminal.objects.values_list("serial_number", flat=True))), 10),
            (lambda turn: exchange(sender, WEBHOOK, alert_post(5), portal.as_program), 1),
            (lambda turn: portal.browse(PAGES[turn % len(PAGES)]), 1),
            (lambda turn: first_step(portal, questions[turn % len(questions)]), 0.25),
        ):
            stack.enter_context(repeating(work, a_second))
        samples = [_largest_after(plan.soak_seconds / SAMPLES, portal.process_id) for _ in range(SAMPLES)]
    quarter, soak = SAMPLES // 4, f"a soak of {plan.soak_seconds:,} s"
    for role in ROLES.values():
        sizes = [sample[role] for sample in samples]
        quarters = [median(sizes[start : start + quarter]) for start in range(0, SAMPLES, quarter)]
        yield at_most(f"memory of the largest {role} process", max(sizes), "MB", 400, f"its peak in {soak}")
        detail = f"last quarter over second; by quarter {', '.join(f'{size:.0f}' for size in quarters)} MB"
        yield at_most(f"growth of the largest {role} process", quarters[3] / quarters[1], "times", 1.1, detail)


def _largest_after(seconds: float, process_id: int) -> dict[str, float]:
    time.sleep(seconds)
    largest: dict[str, float] = defaultdict(float)
    for role, size in _family(process_id):
        largest[role] = max(largest[role], size)
    return largest


def _family(process_id: int) -> Iterator[tuple[str, float]]:
    process = PROC / str(process_id)
    with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
        words = (process / "cmdline").read_text().split("\0")
        if resident := re.search(r"VmRSS:\s*(\d+)", (process / "status").read_text()):
            yield from ((ROLES[word], int(resident[1]) * 1024 / 10**6) for word in words if word in ROLES)
        for child in (process / "task" / str(process_id) / "children").read_text().split():
            yield from _family(int(child))
