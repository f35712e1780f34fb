"""Each row of a table as the keys by which its payment may be found, or as the reason why there is none."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from apps.core.spreadsheets import Table
from apps.core.spreadsheets.cells import BadCell
from apps.core.spreadsheets.dates import Order, order_stated, zone_in, zone_stated
from apps.domains.payments.disputes.amounts import AmountColumn, currency_in
from apps.domains.payments.disputes.cells import SCIENTIFIC, cleaned, identifier, last_four
from apps.domains.payments.disputes.dates import DateColumn
from apps.domains.payments.disputes.headers import KEYS, STANDS_IN_FOR, columns_in
from apps.estate.dialect.currency import letters_of
from apps.estate.facts.tracing.keys import BOUND_TO_A_DATE, WIDTHS, Key

MINOR_UNITS = re.compile(r"minor|cents|fils|implied", re.IGNORECASE)
CAPITALS = re.compile(r"(?<![A-Za-z])(?!AMT|TXN|TRX)[A-Z]{2,3}(?![A-Za-z])|[€£₹]")
TITLE_ON_TIMES = re.compile(r"(?:\btimes\b|time ?zone|\bdates\b|timestamps)[^.;]{0,60}", re.IGNORECASE)
CLOCK_TIME = re.compile(r"(?<![\d:.+-])\d\d?:\d\d.*")
NO_KEY = f"A payment is found by {KEYS}, and none of these is given."


class Given(NamedTuple):
    """What a row's cells say."""

    values: Key
    bad: dict[str, str]  # by field, why a cell could not be read
    any_reference: str = ""  # from a column that does not say whose it is
    is_overfull: bool = False

    def keys(self) -> Iterator[Key]:
        """The surest first. Each later one sets aside a cell that may be mistyped, or another system's."""
        values = self.values
        is_numbered = bool(values.rrn) or values.core_id is not None
        if is_numbered:
            yield values._replace(reference=None) if values.reference else values
        if values.rrn and values.core_id is not None:
            yield values._replace(core_id=None, reference=None)
        rest = values._replace(core_id=None, rrn=None, reference=None)
        if values.reference:
            yield rest._replace(reference=values.reference)
        # An amount alone is too common to overrule a well-formed number that finds nothing.
        if self._is_enough(rest) and not (is_numbered and rest.lead in ("cents", "last_four")):
            yield rest
            if rest.lead == "last_four" and self._is_enough(cardless := rest._replace(last_four=None)):
                yield cardless  # a card in a phone has other last digits than the plastic
        if self.any_reference and not is_numbered:
            if len(self.any_reference) <= WIDTHS["rrn"] and self.any_reference.isalnum():
                yield rest._replace(rrn=self.any_reference)
            yield rest._replace(reference=self.any_reference)
        yield from self._last_resorts(rest, is_numbered)

    def _last_resorts(self, rest: Key, is_numbered: bool) -> Iterator[Key]:
        """Without the TID or the auth code, where two other cells can vouch for the payment."""
        if self.values.rrn and rest.tid and (rest.cents is not None or rest.auth_number):
            yield self.values._replace(tid=None, reference=None)
        if rest.auth_number and not is_numbered:
            if rest.tid and self._is_enough(elsewhere := rest._replace(tid=None)):
                yield elsewhere
            if rest.start and (rest.stan or rest.invoice_number) and not rest.is_loose:
                yield rest._replace(auth_number=None)

    def _is_enough(self, key: Key) -> bool:
        if key.lead in (None, "start") or (key.lead in BOUND_TO_A_DATE and "date" in self.bad):
            return False
        if not key.is_loose:
            return key.lead != "last_four" or bool(key.start)
        return bool(key.start and key.cents is not None and (key.auth_number or key.last_four))

    @property
    def problem(self) -> str:
        return " ".join(self.bad.values())


class Request(NamedTuple):
    key: Key | None
    problem: str  # why there is no key, or else what was left out of it
    given: Given


def request_for(cells: dict[str, str], dates: DateColumn) -> Request:
    """For one payment that somebody asks about, by field."""
    given = _Cells(dates, AmountColumn()).given({field: cleaned(cell) for field, cell in cells.items()})
    key = given.values if given.values.lead not in (None, "start") else None
    return Request(key, given.problem or ("" if key else NO_KEY), given)


class Requests:
    """A table's rows, read in the light of its header, its title and the rest of each column."""

    def __init__(self, table: Table, order: Order | None) -> None:
        columns = columns_in(table.header)
        self.has_rrns = "rrn" in columns
        self.amounts_may_be_parts = "amount" in columns and columns["amount"] == columns.get("disputed_amount")
        self._table, self._names = table, {field: table.header[position] for field, position in columns.items()}
        self._texts = {
            field: [cleaned(row[position]) for row in table.rows]
            for field, position in columns.items()
            if field == "time" or field not in STANDS_IN_FOR
        }
        if "zone" not in columns and "any_zone" in columns:
            self._texts["zone"] = [zone_stated(f"({text})") for text in self._texts["any_zone"]]
        self._dates = DateColumn(self._texts.get("date", ()), order or order_stated(self._names.get("date", "")))
        is_minor = bool(MINOR_UNITS.search(self._names.get("amount", "")))
        self.amounts = AmountColumn(self._texts.get("amount", ()), in_minor_units=is_minor)

    def read(self, rows: Sequence[int], *, in_minor_units: bool = False) -> list[Given]:
        amounts = AmountColumn(in_minor_units=True) if in_minor_units else self.amounts
        stating = self._names.get("date", ""), self._names.get("time", ""), *TITLE_ON_TIMES.findall(self._table.title)
        currency = currency_in(" ".join(CAPITALS.findall(self._names.get("amount", ""))))
        cells = _Cells(self._dates, amounts, zone_stated("; ".join(stating)), currency)
        columns, width, table = self._texts.items(), len(self._table.header), self._table.rows
        return [cells.given({field: texts[row] for field, texts in columns}, len(table[row]) > width) for row in rows]


class _Cells:
    def __init__(self, dates: DateColumn, amounts: AmountColumn, zone: str = "", currency: str | None = None) -> None:
        self._dates, self._amounts, self._zone, self._currency = dates, amounts, zone, currency

    def given(self, texts: dict[str, str], is_overfull: bool = False) -> Given:
        values: dict[str, Any] = {}
        bad: dict[str, str] = {}
        for field, text in texts.items():
            try:
                if text:
                    self._enter(values, field, text, texts)
            except BadCell as problem:
                bad[field] = str(problem)
        any_reference = values.pop("any_reference", "")
        given = Given(Key(**values), bad, any_reference, is_overfull)
        if "any_reference" in bad and next(given.keys(), None):
            del bad["any_reference"]  # the case's own number, in whatever form
        return given

    def _enter(self, values: dict[str, Any], field: str, text: str, texts: dict[str, str]) -> None:
        if field == "last_four":
            values[field] = last_four(text)
        elif field in WIDTHS or field in ("reference", "serial_number"):
            values[field] = identifier(field, text)
        elif field == "date":
            zone = texts.get("zone") or zone_in(texts.get("time", "")) or self._zone
            values["start"], values["end"] = self._dates.window(_with_time(text, texts.get("time", "")), zone)
        elif field == "amount":
            currency = currency_in(text) or letters_of(texts.get("currency") or "-") or self._currency
            values["cents"], values["currency"] = self._amounts.cents(text, currency), currency
        elif field == "any_reference":
            values[field] = _any_reference(text)
        elif field == "core_id":
            values[field] = int(identifier(field, text))


def _any_reference(text: str) -> str:
    """As it is, if it is neither of ours. Only one that has lost digits is a bad cell."""
    for kind in ("rrn", "reference"):
        try:
            return identifier(kind, text)
        except BadCell:
            if SCIENTIFIC.fullmatch(text):
                raise
    return text


def _with_time(date: str, time: str) -> str:
    """The time matters only where the zone is not ours, so one that cannot be read is left out."""
    if ":" in date or (date.isdigit() and len(date) != len("20310320")):
        return date
    if time.isdigit() and len(time) in (5, 6):
        time = "{}{}:{}{}:{}{}".format(*time.zfill(6))
    found = CLOCK_TIME.search(time)
    return f"{date} {found[0]}" if found else date
