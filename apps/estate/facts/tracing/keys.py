"""What someone knows of a payment, and which part of that finds it."""

from datetime import datetime
from typing import NamedTuple

WIDTHS = {"rrn": 12, "tid": 8, "mid": 15, "auth_number": 6, "stan": 6, "invoice_number": 6}
LABELS = {
    "core_id": "core transaction",
    "rrn": "RRN",
    "tid": "TID",
    "mid": "MID",
    "serial_number": "serial number",
    "auth_number": "auth code",
    "stan": "STAN",
    "invoice_number": "invoice",
    "cents": "amount",
    "start": "date",
}
WHAT_FINDS_A_PAYMENT = (
    "an RRN, a core transaction id, a TID with an auth code, or a TID and a date with a STAN, an invoice or an amount"
)


class Key(NamedTuple):
    core_id: int | None = None
    rrn: str | None = None
    tid: str | None = None
    mid: str | None = None
    serial_number: str | None = None
    auth_number: str | None = None
    stan: str | None = None
    invoice_number: str | None = None
    cents: int | None = None
    start: datetime | None = None
    end: datetime | None = None

    @property
    def lead(self) -> str | None:
        """The field to search by; the others choose among what it finds. None if the key is too little to go on."""
        if self.core_id is not None:
            return "core_id"
        if self.rrn:
            return "rrn"
        if not (self.tid or self.serial_number or self.mid):
            return None
        for field in ("auth_number", "stan", "invoice_number"):
            if getattr(self, field):
                return field
        if self.start:
            return "start" if self.cents is None else "cents"
        return None


def spellings(field: str, value: str) -> set[str]:
    """How the estate may hold what was typed: spreadsheets drop leading zeros, and people ignore case."""
    return {value, value.zfill(WIDTHS[field])} if value.isdigit() else {value, value.upper(), value.lower()}


def canonical(value: str | int) -> str:
    return str(value).upper().lstrip("0")
