"""Commands from a cold start, against a new Django project's `check`."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from apps.simulator.bench.measures import Measure, at_most, in_turns, noted
from apps.simulator.bench.plan import Plan
from apps.simulator.bench.suites.disputes import some_keys


def measure(plan: Plan) -> Iterator[Measure]:
    (bare := plan.folder / "bare").mkdir()
    plain = {name: os.environ[name] for name in os.environ.keys() & {"PATH", "LD_LIBRARY_PATH"}}
    _python(plain, "-m", "django", "startproject", "bare", bare)()
    [(rrn,), *_] = some_keys(plan, ["rrn"], 1)
    tillwatch = partial(_python, os.environ, "-c", "from config.cli import main; main()")
    commands = {
        "bare": _python(plain, bare / "manage.py", "check"),
        "trace": tillwatch("trace", "--rrn", rrn),
        "investigate": tillwatch("investigate", f"What happened to RRN {rrn}?"),
    }
    seconds = in_turns(2 * plan.rounds, commands)
    detail = f"{1000 * seconds['trace']:.0f} ms against {1000 * seconds['bare']:.0f} ms"
    yield at_most("cold `trace`, against a bare `check`", seconds["trace"] / seconds["bare"], "times", 2, detail)
    yield noted("cold `investigate` of one payment", 1000 * seconds["investigate"], "ms")


def _python(environment: Mapping[str, str], *arguments: str | Path) -> Callable[[], object]:
    return partial(subprocess.run, [sys.executable, *arguments], env=environment, capture_output=True, check=True)
