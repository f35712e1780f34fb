"""What a question is about, once its names are looked up and its times are worked out."""

from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, SerializerFunctionWrapHandler, model_serializer

from apps.queries.query import Query

QUERY = "query"  # the kind of a scope that holds one
NOT_UNDERSTOOD = "What would you like to know"  # how a question back begins when there is no other doubt


class Scope(BaseModel):
    kind: str | None = None  # the topic that answers it
    open_kinds: list[str] = []  # what else it could be about, where the words do not plainly say
    query: Query | None = None

    serial_number: str | None = None
    tid: str | None = None
    mid: str | None = None
    segment: dict[str, str] = {}  # terminals' attributes as the estate spells them: area, carrier, model, ...
    # It may also have `excluding`, as in "carrier=Dune".

    rrn: str | None = None
    auth_number: str | None = None
    stan: str | None = None
    invoice_number: str | None = None
    core_id: int | None = None
    reference: str | None = None  # the acquirer's or the scheme's
    bank_reference: str | None = None  # a payout's
    last_four: str | None = None
    amount: Decimal | None = None
    currency: str | None = None
    response_code: str | None = None
    channel: str | None = None  # card | qr

    config_type: str | None = None  # parameter | emv_config | keys_config | application
    template_id: int | None = None
    against_template_id: int | None = None  # what it is compared with, if not the version before it
    package_id: int | None = None
    wave: int | None = None
    rule_id: int | None = None
    checkpoint: str | None = None  # recon | mis_generated | mis_approved
    settlement_date: date | None = None  # "the morning of the 12th" is the run for the 11th

    # Both or neither. A day runs from midnight to midnight in business time.
    start: datetime | None = None
    end: datetime | None = None
    focus: datetime | None = None  # the time named in "around 22:15", which the window surrounds

    assumptions: list[str] = []  # what was inferred rather than said; the report states each
    is_partly_read: bool = False  # a message had words that were set aside unknown

    @classmethod
    def of_query(cls, query: Query) -> "Scope":
        return cls(kind=QUERY, query=query)

    @model_serializer(mode="wrap")
    def _only_what_is_known(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]  # noqa: ANN202
        fields: dict[str, Any] = serialize(self)
        return {name: value for name, value in fields.items() if value not in (None, {}, []) and value is not False}


class Choice(BaseModel):
    """One possible answer to a question back, as a whole question that can be asked in its place."""

    label: str
    question: str


class NeedsInput(Exception):
    """Ends an investigation with a question back."""

    def __init__(self, clarification: str, choices: Iterable[Choice] = (), scope: Scope | None = None) -> None:
        super().__init__(clarification)
        self.choices = list(choices)
        self.scope = scope  # what was understood, for a follow-up to build on
