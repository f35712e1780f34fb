"""What one row is: a sale or something else, and approved, declined or left without an answer."""

from enum import StrEnum

from apps.estate.facts.tracing.rows import Seen, Sighting

# ISO 8583 field 39, in the 1987 edition, EMV's offline codes, and the 1993 edition.
APPROVED_IN_PART = {"10", "87", "002", "006"}  # less than was asked for may be presented
CARD_IS_GOOD = "85"  # the answer to a check, which moves no money
APPROVALS = {"00", "0", "08", "11", "16", "Y1", "Y3", "000", "001", "003", "007", CARD_IS_GOOD, *APPROVED_IN_PART}
ANSWERED_TOO_LATE = {"68", "911"}
COMPLETED = "COMPLETED"


class Kind(StrEnum):
    SALE = "sale"
    REFUND = "refund"
    VOID = "void"
    PREAUTH = "preauth"
    VERIFICATION = "verification"


# A completion and a cash advance are settled as a sale is.
KINDS = {kind.value: kind for kind in Kind} | {"completion": Kind.SALE, "cash": Kind.SALE}
SALE_TYPES = tuple(word for word, kind in KINDS.items() if kind is Kind.SALE)  # and any row that has no type
NAMES = {
    Kind.SALE: "sale",
    Kind.REFUND: "refund",
    Kind.VOID: "void",
    Kind.PREAUTH: "pre-authorisation",
    Kind.VERIFICATION: "check of the card",
}


def code_of(row: Sighting) -> str | None:
    return str(row.response).strip().upper() or None if row.response is not None else None


def stated_kind(row: Sighting) -> Kind | None:
    """From its type, or else from a minus sign. None where the row does not say."""
    return KINDS.get(row.kind or "") or (Kind.REFUND if row.cents and row.cents < 0 else None)


def seems_a_check(row: Sighting) -> bool:
    return row.cents == 0 or code_of(row) == CARD_IS_GOOD


def is_decline(row: Sighting) -> bool:
    """Also an attempt that got no answer: neither is a payment to settle."""
    if row.seen is Seen.DUMP:
        return row.link is None and code_of(row) not in (None, *APPROVALS)
    return (row.seen is Seen.FAILED and code_of(row) != CARD_IS_GOOD) or row.status == "declined"


def is_unanswered(row: Sighting) -> bool:
    """The issuer may have approved it, and debited the cardholder."""
    return is_decline(row) and code_of(row) in ANSWERED_TOO_LATE
