"""Topics and payloads, read with no database. Every field is optional, and one of the wrong type is left out."""

import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple

from pydantic import ConfigDict, Field, OnErrorOmit, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from apps.sensors.conditions import Kind

TOPICS = ("tms/status/+", "ota/ack/+", "ota/file_download/+", "ota/+/+/logpush")
LARGEST_JSON = 8 * 1024
LARGEST_LOG = 64 * 1024

_TOPIC = re.compile(r"(tms/status|ota/ack|ota/file_download)/([^/]{1,32})|ota/([^/]{0,64})/([^/]{1,32})/logpush")
_GONE = re.compile(r"false|0|no|off.*|dis-?connect.*|.*lost|dead|down|gone|away|inactive|shutdown|lwt|.*will")
_AS_TEXT = ConfigDict(coerce_numbers_to_str=True)


@with_config(_AS_TEXT)
class _Dated(TypedDict, total=False):
    ts: OnErrorOmit[datetime]


class _Status(_Dated, total=False):
    """The fields in which a last will says that its terminal has gone."""

    status: Any
    state: Any
    event: Any
    alive: Any
    online: Any
    connected: Any


class _PushAnswer(_Dated, total=False):
    config_type: OnErrorOmit[str]
    version: OnErrorOmit[str]
    result: OnErrorOmit[str]
    checksum: OnErrorOmit[str]
    message: OnErrorOmit[str]


class _DownloadResult(_Dated, total=False):
    package_id: OnErrorOmit[Annotated[int, Field(ge=0, lt=2**31)]]
    result: OnErrorOmit[str]
    message: OnErrorOmit[str]


_SHAPES: dict[str, tuple[Kind | None, TypeAdapter[Any]]] = {
    "tms/status": (None, TypeAdapter(_Status)),
    "ota/ack": (Kind.PUSH_ANSWER, TypeAdapter(_PushAnswer)),
    "ota/file_download": (Kind.DOWNLOAD_RESULT, TypeAdapter(_DownloadResult)),
}


class MessageRefused(Exception):
    """Its argument is the reason under which it is counted."""


class Heartbeat(NamedTuple):
    serial_number: str
    device_time: datetime | None


@dataclass(frozen=True)
class Event:
    serial_number: str
    device_time: datetime | None
    kind: Kind
    fields: dict[str, Any]  # not yet redacted


def parse(topic: str, payload: bytes) -> Heartbeat | Event:
    match = _TOPIC.fullmatch(topic)
    if not match or not topic.isprintable():
        raise MessageRefused("odd_topic")
    prefix, serial_number, product_key, uploader = match.groups()
    if len(payload) > (LARGEST_JSON if prefix else LARGEST_LOG):
        raise MessageRefused("oversized")
    if not (payload := payload.rstrip(b"\0")):  # firmware in C sends its strings' ends too
        raise MessageRefused("empty")  # how a retained message is deleted, and no sign of life
    if not prefix:
        text = payload.decode(errors="replace")
        return Event(uploader, None, Kind.LOG_UPLOAD, {"product_key": product_key, "text": text})
    kind, shape = _SHAPES[prefix]
    try:
        fields = shape.validator.validate_json(payload.removeprefix(BOM_UTF8))
    except ValidationError:  # also past the parser's limit of 200 levels
        raise MessageRefused("malformed") from None
    device_time = fields.pop("ts", None)
    if device_time and not device_time.tzinfo:
        device_time = device_time.replace(tzinfo=UTC)
    if kind:
        return Event(serial_number, device_time, kind, fields)
    if any(_GONE.fullmatch(str(said)[:40].strip().lower()) for said in fields.values()):
        raise MessageRefused("last_will")  # the broker sends it for a terminal that it has lost
    return Heartbeat(serial_number, device_time)
