"""What each of the TMS's job queues carries, and so what stalls when it does."""

from collections.abc import Mapping

from apps.investigations.causes.push.transit import QUEUE as PUSH_QUEUE
from apps.investigations.scope.subject import Scope
from apps.sensors.conditions import Kind
from apps.tools.read_tools.settlement import SETTLEMENT_QUEUES

UPGRADE_QUEUES = ("app_package", "file_download")
STALLED_BY: Mapping[str, str] = {PUSH_QUEUE: Kind.PUSH_STUCK} | dict.fromkeys(UPGRADE_QUEUES, Kind.UPGRADE_STALLED)
TOPICS = {PUSH_QUEUE: "push"} | dict.fromkeys(UPGRADE_QUEUES, "rollout") | dict.fromkeys(SETTLEMENT_QUEUES, "sla")


def scope_of_queue(queue: str) -> Scope:
    return Scope(kind=TOPICS.get(queue, "infra"))
