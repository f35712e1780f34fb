"""Terminals one at a time: what they are, when they were online, and what they reported."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, TypeVar

from pydantic import Field

from apps.core import clock, wording
from apps.core.redaction import redact
from apps.estate import identity
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.cohorts import ATTRIBUTES, Cohort, attribute_value
from apps.estate.facts.fleet.offline import EPOCH, offline_among, status_now, unlogged_drops
from apps.estate.facts.reading import fetch, note, sample
from apps.estate.facts.shapes import VERBATIM, Arguments, Result, Row, Window
from apps.estate.models import ApprovedPayment, FailedPayment, QrPayment, RemoteLog, StatusItem, StatusLog, Terminal

IDLE_AFTER = timedelta(minutes=30)


class OneTerminal(Arguments):
    serial_number: str


class TerminalWindow(Window, OneTerminal):
    pass


class TerminalRow(Row):
    serial_number: str
    status: str | None = None
    heart: datetime | None = Field(default=None, description="the last heartbeat")
    vendor: str | None = None
    model: str | None = None
    firmware_version: str | None = None
    area: str | None = None
    group_name: str | None = None
    tier: str | None = None
    merchant_id: str | None = None
    connectivity: str | None = None
    carrier: str | None = None

    def attributes(self) -> dict[str, str | None]:
        stored = self.model_dump() | {"firmware_band": self.firmware_version}
        return {name: attribute_value(name, stored[name]) for name in ATTRIBUTES}


class TerminalDetail(TerminalRow):
    app_version: str | None = None
    parameter_config_version: str | None = None
    emv_config_version: str | None = None
    keys_config_version: str | None = None
    remark: str | None = None
    inserted_at: datetime | None = None


SomeTerminal = TypeVar("SomeTerminal", bound=TerminalRow)


def as_they_stand(terminals: list[SomeTerminal]) -> list[SomeTerminal]:
    """With the status that `is_offline` gives each, in place of the one that the TMS stores."""
    marked = [terminal for terminal in terminals if terminal.status is not None]
    dark = offline_among(terminal.serial_number for terminal in marked)
    for terminal in marked:
        if terminal.serial_number in dark and terminal.status == "online":
            note("A terminal that the TMS no longer hears counts as offline, though it is still marked online.")
        terminal.status = "offline" if terminal.serial_number in dark else "online"
    return terminals


class FoundTerminal(Result):
    terminal: TerminalDetail | None = None
    mid: str | None = Field(default=None, description="the merchant it belongs to, where that is beyond doubt")

    def summary(self) -> str:
        if not (terminal := self.terminal):
            return "There is no such terminal."
        kind = " ".join(filter(None, [terminal.vendor, terminal.model])) or "a terminal"
        place = f" in {terminal.area}" if terminal.area else ""
        return f"{terminal.serial_number}: {kind}{place}, {terminal.status or 'of unknown status'}."


def get_terminal(args: OneTerminal) -> FoundTerminal:
    """A terminal's attributes, status, last heartbeat, reported versions and merchant, by serial number."""
    found = as_they_stand(fetch(Terminal.objects.filter(serial_number=args.serial_number), TerminalDetail))
    if not found:
        return FoundTerminal()
    try:
        with explaining_failures():
            mid = identity.owners([found[0].serial_number]).get(found[0].serial_number)
    except SourceUnavailable as failure:
        note(f"The terminal's merchant is unresolved. {failure}")
        mid = None
    return FoundTerminal(terminal=found[0], mid=mid)


class TerminalSearch(Cohort):
    status: str | None = Field(default=None, description="online or offline")
    tid: str | None = None


class Terminals(Result):
    total: int
    terminals: list[TerminalRow]

    def summary(self) -> str:
        return f"{wording.count(self.total, 'terminal')} found."


def find_terminals(args: TerminalSearch) -> Terminals:
    """The terminals that fit some attributes, a merchant, a TID or a status."""
    rows = Terminal.objects.filter(args.terminal_filter())
    if args.status:
        rows = rows.alias(stands=status_now()).filter(stands=args.status.lower())
    if args.tid:
        rows = rows.filter(serial_number__in=identity.serials_with_tid(args.tid))
    return Terminals(total=rows.count(), terminals=as_they_stand(sample(rows.order_by("serial_number"), TerminalRow)))


class StatusChange(Row):
    status: str
    at: datetime = Field(validation_alias="logged_at")


class StatusHistory(Result):
    before: StatusChange | None = Field(description="the change that set its status as the window began")
    drops: int
    changes: list[StatusChange]

    def summary(self) -> str:
        return f"It went offline {wording.count(self.drops, 'time')} in the window."


def get_terminal_status_history(args: TerminalWindow) -> StatusHistory:
    """Each time a terminal went offline or came online in a window, oldest first, and its status before that."""
    logs = StatusLog.objects.filter(serial_number=args.serial_number)
    before = status_before(args.serial_number, args.start)
    changes: list[StatusChange] = []
    for row in fetch(logs.filter(**args.covering("logged_at")).order_by("logged_at", "id"), StatusChange):
        latest = changes[-1] if changes else before
        if not latest or latest.status != row.status:
            changes.append(row)
    for drop in unlogged_drops(EPOCH, args.end, Cohort(serial_number=args.serial_number)):
        at = max([drop.at, *logs.filter(logged_at__range=(drop.at, clock.now())).values_list("logged_at", flat=True)])
        if at < args.start:
            before = StatusChange(status="offline", at=at)
        elif at < args.end:
            changes.append(StatusChange(status="offline", at=at))
    return StatusHistory(before=before, drops=sum(row.status == "offline" for row in changes), changes=changes)


def status_before(serial_number: str, moment: datetime) -> StatusChange | None:
    earlier = StatusLog.objects.filter(serial_number=serial_number, logged_at__lt=moment)
    latest = earlier.order_by("-logged_at", "-id").values_list("status", flat=True).first()
    if latest is None:
        return None
    other = earlier.exclude(status=latest).order_by("-logged_at").values_list("logged_at", flat=True).first()
    run = earlier.filter(status=latest, logged_at__gte=other) if other else earlier
    return fetch(run.order_by("logged_at")[:1], StatusChange)[0]


class ReadingSearch(TerminalWindow):
    item_key: str | None = Field(default=None, description="battery_pct, signal_dbm, free_storage_mb, clock_offset_s")


class DeviceReading(Row):
    item_key: str
    item_value: str | None
    reported_at: datetime


class StatusItems(Result):
    total: int
    readings: list[DeviceReading]

    def summary(self) -> str:
        return f"{wording.count(self.total, 'reading')} in the window."


def get_status_items(args: ReadingSearch) -> StatusItems:
    """A terminal's own readings (battery, signal, storage, clock), newest first. Values are the device's text."""
    rows = StatusItem.objects.filter(serial_number=args.serial_number, **args.covering("reported_at"))
    if args.item_key:
        rows = rows.filter(item_key=args.item_key)
    return StatusItems(total=rows.count(), readings=sample(rows.order_by("-reported_at", "-id"), DeviceReading))


class LogSearch(Window, Cohort):
    contains: Annotated[str | None, VERBATIM] = None
    level: str | None = None


class LogLine(Row):
    serial_number: str
    level: str | None = None
    message: str | None
    logged_at: datetime


class Logs(Result):
    total: int
    lines: list[LogLine]

    def summary(self) -> str:
        return f"{wording.count(self.total, 'log line')} found."


def search_logs(args: LogSearch) -> Logs:
    """Log lines that a terminal, or a cohort, uploaded in a window, newest first. They are the device's text."""
    rows = RemoteLog.objects.filter(serial_number__in=args.serial_numbers(), **args.covering("logged_at"))
    if args.level:
        rows = rows.filter(level__iexact=args.level)
    rows = rows.order_by("-logged_at", "-id")
    if not args.contains:
        return Logs(total=rows.count(), lines=sample(rows, LogLine))
    # Matched after redaction too: otherwise a search could guess a masked number digit by digit.
    lines = fetch(rows.filter(message__icontains=args.contains), LogLine)
    shown = redact([line.message for line in lines], identity.known_identifiers)
    lines = [line for line, message in zip(lines, shown, strict=True) if args.contains.lower() in message.lower()]
    return Logs(total=len(lines), lines=lines)


def known_serials(serials: Iterable[str]) -> set[str]:
    """As the TMS spells them, which may not be as they were given."""
    return set(identity.having(Terminal.objects.values_list("serial_number", flat=True), "serial_number", serials))


def is_marked(serial: str, status: str) -> bool:
    """What the TMS's own column says, which is only a part of whether the terminal is offline."""
    return Terminal.objects.filter(serial_number=serial, status=status).exists()


def logged_times(serial: str, status: str, since: datetime) -> list[datetime]:
    """Oldest first, with the rows that repeat a status."""
    rows = StatusLog.objects.filter(serial_number=serial, status=status, logged_at__gte=since)
    return sorted(rows.values_list("logged_at", flat=True))


def has_sent_log(serial: str, since: datetime) -> bool:
    return RemoteLog.objects.filter(serial_number=serial, logged_at__gte=since).exists()


def is_trading(serial: str) -> bool:
    """A customer has lately tried to pay at it, by card or QR, whatever the answer."""
    tids, lately = identity.switch_chains([serial])[serial].tids, (clock.now() - IDLE_AFTER, clock.now())
    cards = {"s_tid__in": tids, "created_at__range": lately}
    if ApprovedPayment.objects.filter(**cards).exists() or FailedPayment.objects.filter(**cards).exists():
        return True
    with suppress(SourceUnavailable), explaining_failures():  # an estate may take no QR payments, and lack their table
        return QrPayment.objects.filter(tid__in=tids, inserted_at__range=lately).exists()
    return False
