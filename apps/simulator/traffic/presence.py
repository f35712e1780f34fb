"""What terminals say of themselves: status changes, readings and logs."""

from array import array
from collections.abc import Iterator
from random import Random

from apps.estate import models as tables
from apps.simulator.recorder import Recorder
from apps.simulator.script import CLOSING_JITTER, Script, Span
from apps.simulator.world import names
from apps.simulator.world.calendar import DAY, HOUR
from apps.simulator.world.fleet import Terminal
from apps.simulator.world.secrets import HOSTILE_TEXTS

REPEATED_ROW_RATE = 0.02
HEALTHY_READINGS = {
    "battery_pct": (45, 100),
    "signal_dbm": (-84, -55),
    "free_storage_mb": (250, 1800),
    "clock_offset_s": (-4, 4),
}
UNREADABLE_VALUES = ("n/a", "", "ERR", "--", None)
LOG_LINES = (
    ("info", "end of day totals printed"),
    ("info", "display dimmed"),
    ("warn", "printer cover open"),
    ("warn", "slow reply from host"),
    ("error", "card removed too early"),
    *(("debug", text) for text in HOSTILE_TEXTS),
)
GROUP_CHANGES = ("Added newly boarded terminals", "Match on tier as well as area", "Tidied the rule's description")


def record_status_changes(script: Script, out: Recorder) -> dict[Terminal, int]:
    """Returns when each terminal that is offline now fell silent."""
    world, now = script.world, script.world.calendar.now
    random, size = world.random("presence"), len(world.terminals)
    nights = {
        hours: [
            Span(world.calendar.at(day, hours[1]), world.calendar.at(day + 1, hours[0]))
            for day in range(world.calendar.today + 1)
        ]
        for hours in {merchant.hours for merchant in world.merchants if merchant.hours}
    }
    # Millions of changes must be sorted by time, so each is packed into one integer.
    changes, silent_since = array("q"), {}
    for place, terminal in enumerate(world.terminals):
        spans = [*script.outages.get(terminal, ()), *script.strays.get(terminal, ())]
        if terminal.merchant.hours:
            spans += [
                Span(start + closing_jitter(random), end + closing_jitter(random))
                for start, end in nights[terminal.merchant.hours]
            ]
        for start, end in _merged(spans):
            moments = [(start, False), (end, True)]
            if random.random() < REPEATED_ROW_RATE:
                moments += [((start + end) // 2, False), (end + 1, True)]
            changes.extend((at * size + place) * 2 + is_online for at, is_online in moments if at <= now)
            if start <= now < end:
                silent_since[terminal] = start
    for change in sorted(changes):
        at, place = divmod(change // 2, size)
        status = "online" if change % 2 else "offline"
        out.add(tables.StatusLog, serial_number=world.terminals[place].serial, status=status, logged_at=at)
    return silent_since


def closing_jitter(random: Random) -> int:
    return int((random.random() * 2 - 1) * CLOSING_JITTER)


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end + 1:
            merged[-1] = Span(merged[-1].start, max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged


def record_readings(script: Script, out: Recorder) -> None:
    world, random = script.world, script.world.random("readings")
    senders = [terminal for terminal in world.terminals if terminal.sends_readings]
    for day in range(world.calendar.today + 1):
        morning = world.calendar.at(day, 8)
        for terminal in senders[day % 5 :: 5]:
            at = morning + random.randrange(12 * HOUR)
            if at <= world.calendar.now and script.is_online(terminal, at):
                for key, value in usual_readings(script, random, terminal, at):
                    out.add(
                        tables.StatusItem, serial_number=terminal.serial, item_key=key, item_value=value, reported_at=at
                    )
    for (terminal, key), readings in script.readings.items():
        for at, number in readings:
            out.add(
                tables.StatusItem, serial_number=terminal.serial, item_key=key, item_value=str(number), reported_at=at
            )


def usual_readings(script: Script, random: Random, terminal: Terminal, at: int) -> Iterator[tuple[str, str | None]]:
    lacks = {"battery_pct": not terminal.is_portable, "signal_dbm": terminal.connectivity == "ethernet"}
    for key, healthy in HEALTHY_READINGS.items():
        is_scripted = any(abs(at - moment) < DAY for moment, _ in script.readings.get((terminal, key), ()))
        if not is_scripted and not lacks.get(key):
            yield key, random.choice(UNREADABLE_VALUES) if random.random() < 0.02 else str(random.randint(*healthy))


def record_logs(script: Script, out: Recorder) -> None:
    world, random = script.world, script.world.random("logs")
    first, now = world.calendar.at(0), world.calendar.now
    lines = [(random.randrange(first, now), random.choice(world.terminals)) for _ in range(len(world.terminals) // 2)]
    # Reports are most likely to quote what a terminal said just before it dropped.
    lines += [
        (span.start - random.randint(60, HOUR), terminal)
        for terminal, spans in script.outages.items()
        if terminal in script.spared
        for span in spans
    ]
    for at, terminal in sorted(lines, key=lambda line: line[0]):
        level, message = random.choice(LOG_LINES)
        if script.is_online(terminal, at):
            out.add(tables.RemoteLog, serial_number=terminal.serial, level=level, message=message, logged_at=at)
    for at, group in sorted(script.group_changes):
        description, author = random.choice(GROUP_CHANGES), random.choice(names.STAFF)
        out.add(tables.GroupRuleChange, group_name=group, description=description, changed_by=author, changed_at=at)
