"""The fields and measures that many datasets have, each declared once."""

from dataclasses import replace

from apps.estate.facts.extracts import payments, terminals
from apps.queries.datasets import ADJECTIVE, Aggregate, Field, Join, Measure, Type, Words

SERIAL_NUMBER = Field(
    "serial_number",
    Type.TEXT,
    "The terminal's serial number.",
    ("terminal", "serial", "device", "machine", "sn"),
    link="terminal",
    label="terminal",
    told="of terminal {}",
)
SERIAL_OF_TID = replace(SERIAL_NUMBER, via=Join(terminals.DEVICES, "tid"))
TID = Field("tid", Type.TEXT, "The terminal's id at the switch.", ("terminal id",), label="TID")
MID = Field(
    "mid",
    Type.TEXT,
    "The merchant's id.",
    ("merchant id, who, whom, merchant name, whose is, whose (terminal|device|machine) (is|), who owns",),
    link="merchant",
    shown_with="merchant",
    label="MID",
    told="of {}",
)
RRN = Field("rrn", Type.TEXT, "The retrieval reference number.", ("reference",), link="payment", label="RRN")
AUTH_CODE = Field("auth_code", Type.TEXT, "The approval code.", ("approval code", "authorisation code", "auth"))
CURRENCY = Field("currency", Type.TEXT, "The ISO 4217 letters of the amounts.", is_dimension=True, told="in {}")
SETTLEMENT_DATE = Field(
    "settlement_date",
    Type.DAY,
    "The day of the payments. Its run is the next morning.",
    (
        "settlement day",
        "(business|value|trading) (date|day)",
    ),
)
_SCHEMES = {name: () for *_, name in payments.SCHEMES} | {"other": ()}
CARD = (
    Field(
        "scheme",
        Type.TEXT,
        "The card's scheme, by its first digits.",
        ("card scheme", "card brand", "brand", "card type", "card network"),
        values=_SCHEMES | {"mastercard": ("master card",), "amex": ("american express",), "unionpay": ("union pay",)},
        needs_label=("other",),
        is_dimension=True,
    ),
    Field("bin", Type.TEXT, "The card's first six digits.", ("iin, first six",), label="BIN"),
    Field("last_four", Type.TEXT, "The card's last four digits.", ("last (4|four) (digits|)",)),
)

TERMINAL_COUNT = Measure("terminals", Aggregate.DISTINCT, "How many different terminals.", field="serial_number")
MERCHANT_COUNT = Measure("merchants", Aggregate.DISTINCT, "How many different merchants.", field="mid")


def time_field(meaning: str, name: str = "at") -> Field:
    """When a row happened."""
    return Field(name, Type.TIME, meaning, ("date", "when"), label="time")


def word_field(name: str, meaning: str, *words: str, needs_label: Words = (), **values: Words) -> Field:
    """One of our own words, which stands before the noun."""
    return Field(name, Type.TEXT, meaning, words, values, needs_label=needs_label, is_dimension=True, told=ADJECTIVE)


def flag_field(name: str, meaning: str, *words: str) -> Field:
    return Field(name, Type.FLAG, meaning, words, told=ADJECTIVE)


def key_field(name: str, meaning: str, *words: str, link: str = "", shown_with: str = "") -> Field:
    """The id of a row, as in `template_id`."""
    thing = name.removesuffix("_id").replace("_", " ")
    told = f"of {thing} {{}}"
    return Field(
        name, Type.WHOLE, meaning, words, link=link, shown_with=shown_with, is_key=True, label=thing, told=told
    )


def area_field(meaning: str, via: Join) -> Field:
    return Field("area", Type.TEXT, meaning, ("region", "district", "zone"), is_dimension=True, via=via, told="in {}")


def total(name: str, field: str, meaning: str, *words: str, label: str = "") -> Measure:
    return Measure(name, Aggregate.SUM, meaning, words, field, label=label)
