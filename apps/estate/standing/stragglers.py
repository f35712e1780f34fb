"""Tables that are written in bursts. One has stopped if another table tells of rows that it lacks."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from apps.core import clock
from apps.estate import models as tables
from apps.estate.dialect.memory import remembered
from apps.estate.standing.rows import whole

GRACE = timedelta(hours=1)  # for a load that is under way
LONG_SILENCE = timedelta(days=3)
SECOND = timedelta(seconds=1)

Behind = tuple[datetime, str] | None  # until when it is complete, and how that is known


@remembered
def fallen_behind(model: Any) -> Behind:
    return CHECKS[model]() if model in CHECKS else None


def _lacks(model: Any, key: str, witness: Any, its_key: str, time: str, fewest: int = 1, **where: Any) -> Behind:
    if not (keys := whole(model, key, most=20)):
        return None
    (last,) = max(keys)
    later = [at for there, at in whole(witness, its_key, time, **where) if there > last and at < clock.now() - GRACE]
    if len(later) < fewest:
        return None
    return min(later) - SECOND, f"{witness._meta.db_table} tells of later ones"


def _has_gone_quiet(model: Any, time: str) -> Behind:
    times = [at for (at,) in whole(model, time)]
    if len(times) < 100 or clock.now() - max(times) < max(LONG_SILENCE, 3 * (max(times) - min(times))):
        return None
    return max(times), "it used to have them every day"


def _dump(model: Any, source: str) -> Callable[[], Behind]:
    day, parsed = "settlement_date", {"dump_source": source, "status": "parsed", "row_count__gt": 0}
    return lambda: _lacks(model, day, tables.DumpFile, day, "parsed_at", **parsed)  # type: ignore[arg-type]


def _morning(model: Any, checkpoint: str) -> Callable[[], Behind]:
    day = "settlement_date"
    return partial(_lacks, model, day, tables.Checkpoint, day, "completed_at", checkpoint=checkpoint)


CHECKS: dict[Any, Callable[[], Behind]] = {
    tables.SwitchDumpRecord: _dump(tables.SwitchDumpRecord, "switch"),
    tables.QrDumpRecord: _dump(tables.QrDumpRecord, "qr"),
    tables.DumpFile: _morning(tables.DumpFile, "recon"),
    tables.Mis: _morning(tables.Mis, "mis_generated"),
    tables.Checkpoint: partial(
        _lacks, tables.Checkpoint, "settlement_date", tables.Mis, "settlement_date", "generated_at"
    ),
    tables.MisItem: partial(_lacks, tables.MisItem, "settlement_mis_id", tables.Mis, "id", "generated_at", fewest=2),
    tables.PayoutItem: partial(_lacks, tables.PayoutItem, "payout_batch_id", tables.PayoutBatch, "id", "inserted_at"),
    tables.DeviceUpgrade: partial(
        _lacks, tables.DeviceUpgrade, "config_id", tables.Rollout, "id", "inserted_at", status="completed"
    ),
    tables.RiskHit: partial(_has_gone_quiet, tables.RiskHit, "hit_at"),
    tables.StatusItem: partial(_has_gone_quiet, tables.StatusItem, "reported_at"),
}
