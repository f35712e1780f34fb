"""The simulator's questions through `investigate`, on both estates in turn."""

import json
from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import Any

from apps.simulator.bench.measures import Measure, at_most, latency
from apps.simulator.bench.plan import Estate, Plan
from apps.simulator.bench.rig import child
from apps.simulator.evaluation.scoring import mark
from apps.simulator.isolation import run_command
from apps.simulator.questions.cases import Case

Answered = list[tuple[Case, dict[str, Any]]]


def measure(plan: Plan) -> Iterator[Measure]:
    """Each round is a new process with its own share of the questions, so none is asked twice."""
    small: Answered = []
    large: Answered = []
    firsts = []
    for estate in (plan.small, plan.large):
        child(estate.environment, "warm")
    for turn in range(plan.rounds):
        small += _ask(plan, plan.small, turn)[1:]
        (_, first), *rest = _ask(plan, plan.large, turn)
        large += rest
        firsts.append(_seconds(first))
    yield latency("a process's first question, about an outage", firsts)
    paper = plan.large.paper
    right = sum(mark(paper.seed, case, report, paper.secrets).is_right for case, report in large)
    yield latency("investigation", [_seconds(report) for _, report in large], 500, f"; {right} answered rightly")
    by_family = defaultdict(list)
    for case, report in large:
        by_family[case.kind.partition("/")[0]].append(_seconds(report))
    for family, seconds in sorted(by_family.items()):
        yield latency(f"investigation of {family}", seconds, 500)
    on_small, on_large = _of_one_subject(small), _of_one_subject(large)
    for subject in sorted(on_small.keys() & on_large.keys()):
        less, more = median(on_small[subject]), median(on_large[subject])
        detail = f"medians {1000 * more:.0f} and {1000 * less:.0f} ms, of {len(on_large[subject])} on the large"
        yield at_most(f"{subject}, large estate against small", more / less, "times", 1.5, detail)
    yield at_most("slowest investigation", 1000 * max(_seconds(report) for _, report in large), "ms", 2000)


def _ask(plan: Plan, estate: Estate, turn: int) -> Answered:
    """The first is one that is not among the estate's `cases`, and pays for what a process does only once."""
    asked, file = estate.cases(plan.draw), plan.folder / "questions.txt"
    others = [case for case in estate.paper.cases if case not in asked]
    first = next((case for case in others if case.kind.startswith("offline/area")), others[0])
    cases = [first, *asked[turn :: plan.rounds]]
    file.write_text("".join(f"{case.question}\n" for case in cases), "utf-8")
    as_of = f"--as-of={estate.paper.as_of.isoformat()}"
    output = run_command(estate.environment, "investigate", "--file", file, "--json", as_of)
    return list(zip(cases, map(json.loads, output.splitlines()), strict=True))


def _seconds(report: dict[str, Any]) -> float:
    if report["status"] == "failed":
        raise RuntimeError(f"An investigation failed: {report['error']}")
    return float(report["duration_ms"]) / 1000


def _of_one_subject(answered: Answered) -> dict[str, list[float]]:
    seconds = defaultdict(list)
    for case, report in answered:
        family = case.kind.partition("/")[0]
        if family == "txn":
            seconds["one payment"].append(_seconds(report))
        elif family in ("offline", "push") and report["scope"].get("serial_number"):
            seconds[f"one terminal's {'outage' if family == 'offline' else 'push'}"].append(_seconds(report))
    return seconds
