"""What each of the TMS's job queues carries, and so what stalls when it does."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from apps.estate.facts.jobs import PUSH_QUEUE
from apps.estate.facts.settlement.runs import SETTLEMENT_QUEUES
from apps.investigations.scope.subject import Scope
from apps.sensors.conditions import Kind

UPGRADE_QUEUES = ("app_package", "file_download")
STALLED_BY: Mapping[str, str] = {PUSH_QUEUE: Kind.PUSH_STUCK} | dict.fromkeys(UPGRADE_QUEUES, Kind.UPGRADE_STALLED)
TOPICS = {"template_id": "push", "package_id": "rollout"}


def scope_of_queue(queue: str, stalled: Iterable[Mapping[str, Any]] = ()) -> Scope:
    """About what most of the `stalled` findings' data names. A question on pushes at large could pick another fault."""
    named = Counter((key, data[key]) for data in stalled for key in TOPICS if isinstance(data.get(key), int))
    if named:
        [((key, value), _)] = named.most_common(1)
        return Scope.model_validate({"kind": TOPICS[key], key: value})
    return Scope(kind="sla" if queue in SETTLEMENT_QUEUES else "infra")
