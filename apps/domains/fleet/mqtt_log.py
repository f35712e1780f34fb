from datetime import datetime
from typing import Literal

from django.conf import settings
from pydantic import Field

from apps.core import wording
from apps.estate.facts.fleet.terminals import known_serials
from apps.estate.facts.reading import note
from apps.estate.facts.shapes import ROW_CAP, Result, Row, Window
from apps.estate.visibility import current_view
from apps.sensors import presence
from apps.sensors.conditions import Kind
from apps.sensors.models import Observation
from apps.tools.contract import read_tool

EventType = Literal["push_answer", "download_result", "log"]
KINDS: dict[EventType, Kind] = {
    "push_answer": Kind.PUSH_ANSWER,
    "download_result": Kind.DOWNLOAD_RESULT,
    "log": Kind.LOG_UPLOAD,
}


class EventSearch(Window):
    serial_number: str
    event: EventType | None = None


class MqttEvent(Row):
    event: EventType
    occurred_at: datetime
    ts: datetime | None = Field(default=None, description="By the device's own clock")
    config_type: str | None = None
    version: str | None = None
    package_id: int | None = None
    result: str | None = None
    checksum: str | None = None
    message: str | None = None
    text: str | None = None
    cut: bool = Field(default=False, description="The device sent more text than is kept")


class MqttEvents(Result):
    total: int
    last_seen: datetime | None = Field(description="Its latest heartbeat, unless that came after the window")
    events: list[MqttEvent]

    def summary(self) -> str:
        return f"{wording.count(self.total, 'MQTT event')} in the window."


@read_tool("tms")
def get_mqtt_event_log(args: EventSearch) -> MqttEvents:
    """What a terminal sent over MQTT in a window, newest first: answers to pushes, download results and log uploads.

    All of it is the device's text. Only what Tillwatch heard is here, so an empty list does not show silence.
    """
    if not settings.MQTT_URL:
        note("MQTT is not configured, so nothing is being heard.")
    serials = known_serials([args.serial_number])
    kinds = [KINDS[args.event]] if args.event else list(KINDS.values())
    rows = Observation.objects.filter(subject_ref__in=serials, kind__in=kinds, **args.covering("occurred_at"))
    if (mids := current_view().mids) is not None:  # not what it sent while it was another merchant's
        rows = rows.filter(mid__in=mids)
    names = {kind.value: name for name, kind in KINDS.items()}
    newest = rows.order_by("-occurred_at", "-id").values_list("kind", "occurred_at", "data")[:ROW_CAP]
    total = rows.count()
    return MqttEvents(
        total=total,
        capped=total > ROW_CAP,
        last_seen=next((at for at in presence.last_seen(serials).values() if at < args.end), None),
        events=[MqttEvent(**data, event=names[kind], occurred_at=at) for kind, at, data in newest],
    )
