"""What the rig runs in an isolated process: `build SEED TERMINALS`, `warm`, `peak`, `why QUESTIONS` or a suite."""

import gc
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import django
from django.conf import settings
from pydantic_core import to_json

DAYS, PAYMENTS_A_DAY = 45, 2.5  # which give each terminal a hundred payments


def _build(seed: str, terminals: str) -> object:
    from apps.simulator.generator import generate
    from apps.simulator.world.world import Blueprint

    gc.disable()  # a day's payments are many and hold no cycles
    blueprint = Blueprint(seed, int(terminals), DAYS, payments_per_terminal_day=PAYMENTS_A_DAY)
    return generate(blueprint, settings.TMS_DATABASE_URL, settings.MMS_DATABASE_URL)


def _warm() -> object:
    from apps.queries.cache.warming import warm

    return warm(daily=False)


def _peak() -> object:
    from apps.simulator.bench.suites.queries import month, peak_after_a_month

    return peak_after_a_month(month())


def _why(*questions: str) -> object:
    from apps.simulator.bench.suites.queries import why

    return [why(question) for question in questions]


def _measure(suite: str, plan_file: str) -> object:
    from apps.simulator.bench.plan import Plan
    from apps.simulator.bench.rig import LACKS_A_PROGRAM
    from apps.simulator.bench.servers import NotInstalled

    plan = Plan.model_validate_json(Path(plan_file).read_bytes())
    try:
        return list(import_module(f"apps.simulator.bench.suites.{suite}").measure(plan))
    except NotInstalled as lack:
        sys.stderr.write(f"\n{lack}")
        sys.exit(LACKS_A_PROGRAM)


if __name__ == "__main__":
    django.setup()
    tasks: dict[str, Callable[..., object]] = {"build": _build, "warm": _warm, "peak": _peak, "why": _why}
    sys.stdout.buffer.write(to_json(tasks.get(sys.argv[1], partial(_measure, sys.argv[1]))(*sys.argv[2:])))
