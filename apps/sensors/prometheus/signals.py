"""What is asked of Prometheus. Metric names and limits are assumed, so PROMETHEUS_SIGNALS_FILE can replace each."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

from django.conf import settings
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError

from apps.estate.errors import SourceUnavailable

MEMORY, RUN_QUEUE, REVERSAL_BACKLOG = "tms_memory", "tms_run_queue", "reversal_backlog"
ACQUIRER_LINK, TARGET = "acquirer_link", "target"
MOST_SIGNALS = 16


class Signal(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    title: str = Field(min_length=1, max_length=80)
    query: str = Field(min_length=1, max_length=2000)
    # A level fails at its limit, and is forecast. With no limit it is a state: 1 while up, and 0 while down.
    limit: float | None = Field(None, gt=0)
    unit: Literal["bytes", "count", "ratio"] = "count"
    alerts: tuple[str, ...] = ()  # words by which the name of an alert about it is known


# For the TMS: as prometheus.erl names them, from version 6 and before it, or else as PromEx does.
DEFAULTS: dict[str, dict[str, object]] = {
    MEMORY: {
        "title": "the TMS's memory",
        "query": 'sum by (instance) ({__name__=~"erlang_vm_memory_bytes(_total)?", job="tms"})'
        ' or max by (instance) ({__name__=~".+_prom_ex_beam_memory_allocated_bytes", job="tms"})',
        "limit": 4 * 2**30,
        "unit": "bytes",
        "alerts": ["memory", "mem", "oom", "heap"],
    },
    RUN_QUEUE: {
        "title": "the TMS's run queue",
        "query": 'max by (instance) ({__name__=~"erlang_vm_statistics_run_queues_length(_total)?", job="tms"})'
        ' or max by (instance) ({__name__=~".+_prom_ex_beam_stats_run_queue_count", job="tms"})',
        "limit": 50,
        "alerts": ["run queue", "runqueue", "scheduler", "schedulers"],
    },
    REVERSAL_BACKLOG: {
        "title": "the switch's reversal backlog",
        "query": "sum by (instance) (jpos_reversals_pending)",
        "limit": 500,
        "alerts": ["reversal", "reversals", "saf"],
    },
    ACQUIRER_LINK: {
        "title": "the acquirer link",
        "query": "min by (acquirer) (jpos_acquirer_link_up)",
        "alerts": ["acquirer", "link", "mux"],
    },
    TARGET: {
        "title": "the scrape target",
        "query": 'min by (job, instance) (up{job=~"tms|jpos|mms"})',
        "alerts": ["target", "instance down", "scrape", "service down"],
    },
}

Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,31}$")]


def signals() -> dict[str, Signal]:
    """The defaults, with each table of the file laid over the signal of its name. Raises SourceUnavailable."""
    given = _tables()
    merged = {name: DEFAULTS.get(name, {}) | given.get(name, {}) for name in DEFAULTS | given}
    wanted = {name: fields for name, fields in merged.items() if fields.pop("enabled", True)}
    if len(wanted) > MOST_SIGNALS:
        raise _unusable(f"it may name {MOST_SIGNALS} signals at most")
    try:
        return TypeAdapter(dict[Name, Signal]).validate_python(wanted)
    except ValidationError as error:
        problem = error.errors()[0]
        raise _unusable(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None


def has_assumed_limit(name: str) -> bool:
    return "limit" in DEFAULTS.get(name, {}) and "limit" not in _tables().get(name, {})


def _tables() -> dict[str, dict[str, object]]:
    if not settings.PROMETHEUS_SIGNALS_FILE:
        return {}
    try:
        tables = tomllib.loads(Path(settings.PROMETHEUS_SIGNALS_FILE).read_text(encoding="utf-8"))
    except OSError as error:
        raise _unusable(str(error.strerror)) from None
    except ValueError as error:
        raise _unusable(f"it is not TOML ({error})") from None
    if not all(isinstance(table, dict) for table in tables.values()):
        raise _unusable("each signal is a table, such as [tms_memory]")
    return tables


def _unusable(reason: str) -> SourceUnavailable:
    return SourceUnavailable(f"PROMETHEUS_SIGNALS_FILE cannot be used: {reason}.")
