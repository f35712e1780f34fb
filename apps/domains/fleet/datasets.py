"""What can be asked about terminals."""

from dataclasses import replace

from apps.estate.facts.extracts import drops, terminals
from apps.queries import fields
from apps.queries.datasets import ADJECTIVE, Aggregate, Dataset, Field, Join, Measure, Type, where

_IDENTITY = Join(terminals.IDENTITIES, "serial_number")
_PRESENCE = Join(terminals.presence, "serial_number")
_LATEST = Join(terminals.latest_readings, "serial_number")
_GAUGES = (
    Field("battery", Type.NUMBER, "The battery's charge.", ("battery level", "charge"), unit="%"),
    Field("signal", Type.NUMBER, "The signal's strength.", ("signal strength", "reception", "rssi"), unit="dBm"),
    Field("free_storage", Type.NUMBER, "Free storage.", ("storage", "free space", "disk space", "space"), unit="MB"),
    Field("clock_offset", Type.NUMBER, "How far its clock is off.", ("clock skew", "clock drift"), unit="seconds"),
)


def _attribute(name: str, meaning: str, *words: str, told: str = "", label: str = "") -> Field:
    return Field(name, Type.TEXT, meaning, words, is_dimension=True, told=told, label=label)


TERMINALS = Dataset(
    name="terminals",
    noun=("terminal", "terminals"),
    meaning="Each terminal in the TMS, as it stands now.",
    words=("device", "machine", "card machine", "pos", "reader", "unit", "fleet", "estate"),
    rows=terminals.TERMINALS,
    kept_warm=True,
    shown=("serial_number", "status", "mid", "model", "area", "carrier", "firmware", "app_version"),
    fields=(
        replace(fields.SERIAL_NUMBER, told="with serial number {}"),
        Field(
            "status",
            Type.TEXT,
            "Offline if the TMS marks it so, or has not heard it for five minutes.",
            ("state",),
            values={"online": ("up", "connected", "live"), "offline": ("down", "disconnected", "silent", "dark")},
            via=_PRESENCE,
            told=ADJECTIVE,
        ),
        Field("offline", Type.FLAG, "The terminal is offline now.", is_dimension=True, via=_PRESENCE, told=ADJECTIVE),
        Field("offline_since", Type.TIME, "When an offline terminal dropped.", ("down since",), via=_PRESENCE),
        Field(
            "hours_offline",
            Type.NUMBER,
            "How long it has been offline; 0 if it is online.",
            ("offline for", "down for"),
            unit="hours",
            via=_PRESENCE,
            label="time offline",
        ),
        Field(
            "last_heartbeat",
            Type.TIME,
            "When the TMS last heard it.",
            ("heartbeat", "last seen", "last heard"),
            via=Join(terminals.HEARTBEATS, "serial_number"),
        ),
        replace(fields.TID, via=_IDENTITY),
        replace(fields.MID, meaning="Its merchant, where that is beyond doubt.", via=_IDENTITY),
        _attribute("area", "Where the terminal stands.", "region", "district", "zone", "location", told="in {}"),
        _attribute("carrier", "The terminal's mobile network.", "telco", "operator", "network", "sim", told="on {}"),
        Field(
            "connectivity",
            Type.TEXT,
            "How the terminal connects.",
            ("connection", "connection type"),
            values={
                "cellular": ("4g", "3g", "5g", "lte", "gprs", "mobile", "mobile data"),
                "wifi": ("wi-fi", "wireless", "wlan"),
                "ethernet": ("lan", "wired", "cable"),
            },
            is_open=True,
            is_dimension=True,
            told="on {}",
        ),
        _attribute("vendor", "Who made the terminal.", "make", "maker", "manufacturer", told="made by {}"),
        _attribute("model", "The terminal's model.", "terminal model", "device model", told="of model {}"),
        _attribute("group_name", "The terminal's group in the TMS.", "terminal group", label="group"),
        _attribute("tier", "The terminal's tier of service.", "service tier", told="of the {} tier"),
        _attribute("firmware", "The firmware's full version.", "firmware version", "fw", told="on firmware {}"),
        _attribute("firmware_band", "The firmware's major and minor version.", told="on firmware {}"),
        _attribute("app_version", "The application that it reports.", "app", "software", told="on app {}"),
        _attribute("parameter_version", "The parameters that it reports.", "parameter config version"),
        _attribute("emv_version", "The EMV configuration that it reports.", "emv config version", label="EMV version"),
        _attribute("keys_version", "The version of its keys' configuration.", "keys config version"),
        Field("remark", Type.TEXT, "What the device last wrote of itself.", ("note", "comment")),
        Field("installed_at", Type.TIME, "When it was added to the TMS.", ("installed", "added", "registered", "new")),
        *(replace(each, meaning=f"{each.meaning[:-1]}, by its latest reading.", via=_LATEST) for each in _GAUGES),
        Field("last_reading_at", Type.TIME, "When it last sent a reading.", ("last reading",), via=_LATEST),
    ),
    measures=(
        Measure("online_rate", Aggregate.RATE, "The share that is online now.", where=where(offline=False)),
        Measure("offline_rate", Aggregate.RATE, "The share that is offline now.", where=where(offline=True)),
        fields.MERCHANT_COUNT,
    ),
)

READINGS = Dataset(
    name="readings",
    noun=("reading", "readings"),
    meaning="Each reading that a terminal sent. One that is no number has no value.",
    words=("status item", "telemetry"),
    rows=terminals.reported,
    time="reported_at",
    shown=("serial_number", "reported_at", "item", "battery", "signal", "free_storage"),
    fields=(
        fields.SERIAL_NUMBER,
        Field("reported_at", Type.TIME, "When it was sent.", ("reported",), label="time"),
        Field("item", Type.TEXT, "What was read, as the device names it.", is_dimension=True),
        *_GAUGES,
    ),
    measures=(fields.TERMINAL_COUNT,),
)

DROPS = Dataset(
    name="drops",
    noun=("drop", "drops"),
    meaning="Each time that a terminal went offline.",
    words=("disconnection", "disconnect", "dropout", "go offline", "went offline", "dropped", "drop off"),
    rows=drops.drops,
    kept_warm=True,
    time="at",
    assumed=where(usual_closing=False),
    shown=("serial_number", "at", "back_at", "minutes", "mid", "area", "carrier"),
    fields=(
        fields.SERIAL_NUMBER,
        fields.time_field("When it went offline."),
        Field("back_at", Type.TIME, "When it was next online.", ("came back", "returned"), label="time of return"),
        Field("minutes", Type.NUMBER, "How long it lasted, or has so far.", ("long",), unit="minutes", label="length"),
        fields.flag_field("recovered", "The terminal has come back.", "back online", "back"),
        Field(
            "usual_closing",
            Type.FLAG,
            "The terminal goes offline at about this time on other days too, and opened as usual.",
            ("closing", "habitual", "switched off"),
            label="part of a usual closing",
        ),
    ),
    measures=(
        fields.TERMINAL_COUNT,
        fields.MERCHANT_COUNT,
        fields.total("downtime", "minutes", "How long they lasted together.", "time offline"),
    ),
)

AVAILABILITY = Dataset(
    name="availability",
    noun=("terminal's day", "terminals' days"),
    meaning="For each terminal and day, the hours that it spent online, offline, and closed as usual.",
    rows=drops.availability,
    time="at",
    shown=("serial_number", "at", "state", "hours"),
    fields=(
        fields.SERIAL_NUMBER,
        fields.time_field("When the day, or the part of it that was asked about, began."),
        Field(
            "state", Type.TEXT, "How it spent those hours.", values=dict.fromkeys(("online", "offline", "closed"), ())
        ),
        Field("hours", Type.NUMBER, "How long.", unit="hours"),
    ),
    measures=(
        Measure(
            "uptime",
            Aggregate.RATE,
            "The share of the time that terminals were online, usual closings aside.",
            ("availability",),
            "hours",
            where(state="online"),
            where(state=("online", "offline")),
            is_good=True,
        ),
        Measure(
            "time_online", Aggregate.RATE, "The share of all hours, closings too.", (), "hours", where(state="online")
        ),
        Measure(
            "hours_lost", Aggregate.SUM, "Hours offline, usual closings aside.", (), "hours", where(state="offline")
        ),
    ),
)
