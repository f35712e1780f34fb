"""Prometheus's query and query_range, for the default signals and no other PromQL."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from apps.sensors.prometheus.signals import DEFAULTS, Signal
from apps.simulator.live.gauges import Gauges

MOST_POINTS = 11_000  # as in Prometheus
SIGNALS = {Signal.model_validate(fields).query: name for name, fields in DEFAULTS.items()}


def answer(gauges: Gauges, endpoint: str, given: Mapping[str, str]) -> tuple[int, dict[str, Any]]:
    try:
        series = gauges.series(SIGNALS[given["query"]])
        moments = _moments(gauges.run.now, endpoint, given)
    except (KeyError, ValueError, OverflowError):
        error = "The simulator answers only Tillwatch's default queries, with a valid time or range."
        return 400, {"status": "error", "errorType": "bad_data", "error": error}
    result = []
    for labels, value_at in series:
        if values := [[at, str(value)] for at in moments if (value := value_at(min(at, gauges.run.now))) is not None]:
            result.append({"metric": labels} | ({"value": values[0]} if endpoint == "query" else {"values": values}))
    return 200, {
        "status": "success",
        "data": {"resultType": "vector" if endpoint == "query" else "matrix", "result": result},
    }


def _moments(now: int, endpoint: str, given: Mapping[str, str]) -> range:
    newest = now + 300  # Prometheus looks back five minutes for a sample
    if endpoint == "query":
        moment = _seconds(given.get("time", str(now)))
        return range(moment, min(moment, newest) + 1)
    step = int(float(given["step"].removesuffix("s")))
    moments = range(_seconds(given["start"]), min(_seconds(given["end"]), newest) + 1, step)
    if step < 1 or len(moments) > MOST_POINTS:
        raise ValueError
    return moments


def _seconds(text: str) -> int:
    return int(datetime.fromisoformat(text).timestamp() if "T" in text else float(text))
