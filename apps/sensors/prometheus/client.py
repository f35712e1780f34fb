"""Range queries on Prometheus's HTTP API, bounded in time and size."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from django.conf import settings
from pydantic import BaseModel, ValidationError

from apps.core.tls import authorities
from apps.estate.errors import SourceUnavailable

if TYPE_CHECKING:
    import httpx

QUERY_SECONDS = 5
LARGEST_ANSWER = 16 * 2**20
MOST_SERIES = 100
NOT_PROMETHEUS = "PROMETHEUS_URL does not answer as Prometheus does."


class QueryFailed(Exception):
    """Prometheus is there, but this one query has no usable answer."""


@dataclass(frozen=True)
class Grid:
    """Evenly spaced moments, of which the last is `end`."""

    end: datetime
    step: timedelta
    size: int

    def at(self, place: int) -> datetime:
        return self.end - (self.size - 1 - place) * self.step


class _Series(BaseModel, defer_build=True):
    metric: dict[str, str]
    values: list[tuple[float, float]] = []  # a native histogram has none


class _Matrix(BaseModel, defer_build=True):
    result: list[_Series]


class _Answer(BaseModel, defer_build=True):
    status: str
    data: _Matrix | None = None
    error: str = ""
    warnings: list[str] = []


class Prometheus:
    def __init__(self, http: "httpx.Client") -> None:
        self._http = http
        self.warnings: list[str] = []

    def series(self, query: str, grid: Grid) -> dict[str, list[float]]:
        """Each series by its name, with NaN wherever it was stale, absent or not finite."""
        first, step = grid.at(0).timestamp(), grid.step.total_seconds()
        form = {"query": query, "start": first, "end": grid.end.timestamp(), "step": step, "timeout": QUERY_SECONDS}
        found = self._ask(form)
        if len(found) > MOST_SERIES:
            raise QueryFailed(f"its query gives more than {MOST_SERIES} series")
        named: dict[str, list[float]] = {}
        for each in found:
            if (name := _name(each.metric)) in named:
                raise QueryFailed("its query gives series that differ only in their metric's name")
            values = named[name] = [math.nan] * grid.size
            for moment, value in each.values:
                if math.isfinite(value + moment) and 0 <= (place := round((moment - first) / step)) < grid.size:
                    values[place] = value
        return dict(sorted(named.items()))

    def _ask(self, form: dict[str, object]) -> list[_Series]:
        body, deadline = bytearray(), time.monotonic() + 2 * QUERY_SECONDS
        with self._http.stream("POST", "api/v1/query_range", data=form) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > LARGEST_ANSWER or time.monotonic() > deadline:
                    raise QueryFailed("its answer is too large or too slow")
        try:
            answer = _Answer.model_validate_json(body)
        except ValidationError:
            raise SourceUnavailable(f"{NOT_PROMETHEUS} Its status was {response.status_code}.") from None
        if response.is_server_error:  # a timeout, or storage not ready: the next query would wait as long
            raise SourceUnavailable(f"Prometheus cannot answer now: {answer.error[:200]}")
        if answer.status != "success" or answer.data is None:
            raise QueryFailed(f"Prometheus refused its query ({answer.error[:200]})")
        self.warnings += [warning[:200] for warning in answer.warnings[:3]]
        return answer.data.result


@contextmanager
def connected() -> Iterator[Prometheus]:
    """Raises SourceUnavailable, in words that give away no address or credential."""
    import httpx  # slow to import, and every command loads the tools

    try:
        with httpx.Client(base_url=settings.PROMETHEUS_URL, timeout=QUERY_SECONDS + 1, verify=authorities()) as http:
            yield Prometheus(http)
    except httpx.TimeoutException:
        raise SourceUnavailable("Prometheus did not answer in time.") from None
    except (httpx.HTTPError, httpx.InvalidURL):
        raise SourceUnavailable("Prometheus cannot be reached. Check that it is up, and PROMETHEUS_URL.") from None


def _name(labels: dict[str, str]) -> str:
    order = sorted(labels.keys() - {"__name__"}, key=lambda label: (label != "job", label))
    return " ".join(labels[label] for label in order)
