"""Figures, their aims, and how they are taken."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from statistics import median

from pydantic import BaseModel


class Measure(BaseModel):
    name: str
    value: float
    unit: str
    aim: str | None = None
    met: bool | None = None
    detail: str = ""


class Results(BaseModel):
    quick: bool
    setting: list[str]
    measures: list[Measure] = []
    skipped: dict[str, str] = {}
    failed: dict[str, str] = {}

    def lines(self) -> Iterator[str]:
        yield from (*self.setting, "")
        width = max((len(measure.name) for measure in self.measures), default=0)
        for one in self.measures:
            verdict = f"{'met' if one.met else 'MISSED'}: {one.aim}" if one.aim else ""
            yield f"{one.name:{width}} {one.value:>10,g} {one.unit:8} {verdict:24} {one.detail}".rstrip()
        yield from (f"Skipped {suite}: {reason}." for suite, reason in self.skipped.items())
        yield from (f"FAILED {suite}: {reason}" for suite, reason in self.failed.items())


def noted(name: str, value: float, unit: str, detail: str = "") -> Measure:
    """A figure with no aim of its own."""
    return Measure(name=name, value=float(f"{value:.3g}") if value < 100 else round(value), unit=unit, detail=detail)


def at_most(name: str, value: float, unit: str, most: float, detail: str = "") -> Measure:
    return noted(name, value, unit, detail).model_copy(update={"aim": f"at most {most:,g}", "met": value <= most})


def at_least(name: str, value: float, unit: str, least: float, detail: str = "") -> Measure:
    return noted(name, value, unit, detail).model_copy(update={"aim": f"at least {least:,g}", "met": value >= least})


def p95(values: Iterable[float]) -> float:
    """By nearest rank, so of fewer than twenty values it is the worst."""
    ordered = sorted(values)
    return ordered[math.ceil(0.95 * len(ordered)) - 1]


def latency(name: str, seconds: list[float], most_ms: float | None = None, remark: str = "") -> Measure:
    detail = f"median {1000 * median(seconds):,.0f} ms of {len(seconds)}{remark}"
    name, value = f"{name}, p95", 1000 * p95(seconds)
    return at_most(name, value, "ms", most_ms, detail) if most_ms else noted(name, value, "ms", detail)


def seconds_for(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_turns(rounds: int, rivals: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """Median seconds. They alternate, so that a busy spell falls on all alike, after one round that warms caches."""
    times = [{name: seconds_for(work) for name, work in rivals.items()} for _ in range(rounds + 1)][1:]
    return {name: median(taken[name] for taken in times) for name in rivals}
