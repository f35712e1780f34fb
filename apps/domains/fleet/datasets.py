"""What can be asked about terminals."""

from dataclasses import replace

from apps.estate.facts.extracts import drops, terminals
from apps.estate.facts.fleet import readings
from apps.queries import fields
from apps.queries.datasets import ADJECTIVE, Aggregate, Dataset, Field, Join, Measure, Type, where
from apps.queries.query import Filter, Op

_IDENTITY = Join(terminals.IDENTITIES, "serial_number")
_PRESENCE = Join(terminals.presence, "serial_number")
_LATEST = Join(terminals.latest_readings, "serial_number")
_GAUGES = (
    Field(
        "battery",
        Type.NUMBER,
        "The battery's charge.",
        (
            "battery (level|charge|percentage|life|reading), charge, "
            "(last reported a|last reported|last|latest) battery (level|)",
        ),
        unit="%",
        is_good=True,
    ),
    Field(
        "signal",
        Type.NUMBER,
        "The signal's strength.",
        (
            "signal strength",
            "reception",
            "rssi",
            "signal level, (last reported a|last reported|last|latest) (signal|rssi)",
        ),
        unit="dBm",
        is_good=True,
    ),
    Field(
        "free_storage",
        Type.NUMBER,
        "Free storage.",
        (
            "storage",
            "free space",
            "disk space",
            "space",
            "(free|available) (memory|disk|disk space|storage space), storage space",
            "(storage|space) (free|available), memory, free, headroom",
        ),
        unit="MB",
        is_good=True,
    ),
    Field(
        "clock_offset",
        Type.NUMBER,
        "How far its clock is off.",
        ("clock skew", "clock drift", "clock, clock (is|are|) (off|out|error|wrong), time drift"),
        unit="seconds",
    ),
)
_POOR_READINGS = {
    "(low|weak) (on|) (battery|charge), battery (is|) low": Filter(
        field="battery", op=Op.AT_MOST, values=[readings.LOW]
    ),
    "(flat|dead|empty) battery": Filter(field="battery", op=Op.AT_MOST, values=[readings.FLAT]),
    "(weak|poor|bad|low) (signal|reception)": Filter(field="signal", op=Op.AT_MOST, values=[readings.WEAK]),
}
_NOT_AT_THE_SWITCH = (
    "(not|arent|isnt) (registered|known|mapped|linked|found) (on|at|in|to|with) the switch, unmapped, "
    "(unknown|missing) (to|from|on|at) the switch, no (match|matching serial|record) (on|at|in) the switch"
)


def _attribute(name: str, meaning: str, *words: str, told: str = "", label: str = "") -> Field:
    return Field(name, Type.TEXT, meaning, words, is_dimension=True, told=told, label=label)


TERMINALS = Dataset(
    name="terminals",
    noun=("terminal", "terminals"),
    meaning="Each terminal in the TMS, as it stands now.",
    words=(
        "device",
        "machine",
        "card machine",
        "pos",
        "reader",
        "unit",
        "fleet",
        "estate",
        "(pos|payment|card) (terminal|device|machine|reader), till, box, pdq, term, edc, kit",
    ),
    loose_words=("(latest|most recent|) reading, (at|on|in|by) (their|its|the) (last|latest) reading", "mark"),
    added="installed_at",
    length="hours_offline",
    conditions=_POOR_READINGS | {_NOT_AT_THE_SWITCH: Filter(field="tid", op=Op.EMPTY)},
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
            values={
                "online": (
                    "up",
                    "connected",
                    "live",
                    "on line, alive, reachable, back (online|up), up and running, working, responding",
                    "(came|come) back, recovered",
                ),
                "offline": ("down", "disconnected", "silent", "dark", "off line, dead, unreachable, unresponsive"),
            },
            via=_PRESENCE,
            told=ADJECTIVE,
        ),
        Field("offline", Type.FLAG, "The terminal is offline now.", is_dimension=True, via=_PRESENCE, told=ADJECTIVE),
        Field(
            "offline_since",
            Type.TIME,
            "When an offline terminal dropped.",
            (
                "down since",
                "offline since",
            ),
            via=_PRESENCE,
        ),
        Field(
            "hours_offline",
            Type.NUMBER,
            "How long it has been offline; 0 if it is online.",
            ("offline, down, silent, dark, disconnected, dead, unreachable, how long, downtime",),
            unit="hours",
            via=_PRESENCE,
            label="time offline",
        ),
        Field(
            "last_heartbeat",
            Type.TIME,
            "When the TMS last heard it.",
            (
                "heartbeat",
                "last seen",
                "last heard",
                "seen, heard, heard from, (last|) (check|checked) in, (last|) hear (from|), last see",
                "last (contact|online|connected|reported|heard from), phoned home, sent a heartbeat",
            ),
            via=Join(terminals.HEARTBEATS, "serial_number"),
        ),
        replace(fields.TID, via=_IDENTITY),
        replace(fields.MID, meaning="Its merchant, where that is beyond doubt.", via=_IDENTITY),
        _attribute(
            "area",
            "Where the terminal stands.",
            "region",
            "district",
            "zone",
            "location",
            "where, located where",
            told="in {}",
        ),
        _attribute(
            "carrier",
            "The terminal's mobile network.",
            "telco",
            "operator",
            "network",
            "sim",
            "(mobile|network|sim|telecom) (operator|provider|carrier|network), provider, isp",
            told="on {}",
        ),
        Field(
            "connectivity",
            Type.TEXT,
            "How the terminal connects.",
            (
                "connection",
                "connection type",
                "connectivity type, (connection|comms) (method|mode), type of connection, comms, connect",
            ),
            values={
                "cellular": ("4g", "3g", "5g", "lte", "gprs", "mobile", "mobile data", "gsm, cell, sim card"),
                "wifi": ("wi-fi", "wireless", "wlan"),
                "ethernet": ("lan", "wired", "cable"),
            },
            is_open=True,
            is_dimension=True,
            told="on {}",
        ),
        _attribute(
            "vendor",
            "Who made the terminal.",
            "maker, manufacturer, brand, supplier, oem, who (makes|made|manufactures)",
            told="made by {}",
        ),
        _attribute(
            "model",
            "The terminal's model.",
            "terminal model",
            "device model",
            "hardware (model|), (terminal|device) type",
            told="of model {}",
        ),
        _attribute("group_name", "The terminal's group in the TMS.", "terminal group", "group, segment", label="group"),
        _attribute("tier", "The terminal's tier of service.", "service tier", told="of the {} tier"),
        _attribute(
            "firmware", "The firmware's full version.", "firmware version", "fw", "fw version", told="on firmware {}"
        ),
        _attribute("firmware_band", "The firmware's major and minor version.", told="on firmware {}"),
        _attribute(
            "app_version",
            "The application that it reports.",
            "app",
            "software",
            "(application|software|payment app) (version|), version",
            told="on app {}",
        ),
        _attribute(
            "parameter_version",
            "The parameters that it reports.",
            "parameter config version",
            "(param|parameter) (version|), config version",
        ),
        _attribute(
            "emv_version",
            "The EMV configuration that it reports.",
            "emv config version",
            "emv, emv config",
            label="EMV version",
        ),
        _attribute(
            "keys_version", "The version of its keys' configuration.", "keys config version", "keys, key version"
        ),
        Field("remark", Type.TEXT, "What the device last wrote of itself.", ("note", "comment"), is_quoted=True),
        Field(
            "installed_at",
            Type.TIME,
            "When it was added to the TMS.",
            ("installed", "added", "registered", "new", "onboarded, activated, enrolled, commissioned"),
        ),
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
    conditions=_POOR_READINGS,
    shown=("serial_number", "reported_at", "item", "battery", "signal", "free_storage"),
    fields=(
        fields.SERIAL_NUMBER,
        Field("reported_at", Type.TIME, "When it was sent.", ("reported",), label="time"),
        Field("item", Type.TEXT, "What was read, as the device names it.", ("type",), is_dimension=True),
        *_GAUGES,
    ),
    measures=(fields.TERMINAL_COUNT,),
)

DROPS = Dataset(
    name="drops",
    noun=("drop", "drops"),
    meaning="Each time that a terminal went offline.",
    words=(
        "disconnection, disconnect, dropout, dropoff, drop (off|out|offline)",
        "(go|going|went|gone|fell|fall|knocked) (offline|down|dark|silent|quiet)",
        "offline (event|incident|episode|spell), (lose|lost) (connection|connectivity|contact)",
        "connection (loss|drop), flap, outage",
    ),
    rows=drops.drops,
    kept_warm=True,
    time="at",
    length="minutes",
    loose_words=("offline, down, lose, lost",),
    shown=("serial_number", "at", "back_at", "minutes", "mid", "area", "carrier"),
    fields=(
        fields.SERIAL_NUMBER,
        fields.time_field("When it went offline."),
        Field(
            "back_at",
            Type.TIME,
            "When it was next online.",
            ("time of return, (came|come) back (online|up|)",),
            label="time of return",
        ),
        Field(
            "minutes",
            Type.NUMBER,
            "How long it lasted, or has so far.",
            ("how long, duration, lasted, lasting",),
            unit="minutes",
            label="length",
        ),
        fields.flag_field(
            "recovered", "The terminal has come back.", "back online", "back", "(came|come) back (online|up|)"
        ),
        Field(
            "usual_closing",
            Type.FLAG,
            "The terminal goes offline at about this time on other days too, and opened as usual.",
            (
                "closing",
                "habitual",
                "switched off",
                "(routine|nightly|normal|usual) (closing|closure|shutdown)",
                "closing time",
            ),
            label="part of a usual closing",
        ),
    ),
    measures=(
        fields.TERMINAL_COUNT,
        fields.MERCHANT_COUNT,
        fields.total(
            "downtime",
            "minutes",
            "How long they lasted together.",
            "time offline, offline (time|hours|minutes), down time",
        ),
    ),
)

AVAILABILITY = Dataset(
    name="availability",
    is_minor=True,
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
            ("availability, up time",),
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
