"""What a few typed words name in the estate, or else whether they are a question."""

import re
from contextlib import suppress
from datetime import date
from typing import Any, Literal

from pydantic import BaseModel

from apps.accounts.models import User
from apps.core import clock, wording
from apps.domains.payments.causes.txn.topic import key_in
from apps.domains.payments.tools import trace_transaction
from apps.domains.profiles import NoSuchSubject, Reader
from apps.domains.settlement.tools import find_payout
from apps.estate.facts.directory import NAME_LISTS
from apps.estate.facts.merchants.names import plain_name
from apps.estate.facts.tracing.keys import spellings
from apps.estate.visibility import View, limited_to
from apps.investigations import service
from apps.investigations.asking import scope_in
from apps.investigations.models import Investigation
from apps.investigations.scope.directory import Directory
from apps.tools.lookups import find_merchants, resolve_identity

MOST_HITS = 50
WORDS_OF_A_QUESTION = 4  # so many words that name nothing are asked, whatever they are
WORDS_OF_A_RECEIPT = 8  # at most, in an amount with its day, its shop or its card
KEY = re.compile(
    r"(?:(?:s/?n|serial(?: number)?|terminal|tid|mid|merchant|rrn|auth(?: code)?"
    r"|(?:(?:bank|acquirer|scheme) )?ref(?:erence)?)[ :#]+)?(?P<key>[\w./-]{1,64})",
    re.IGNORECASE,
)
DATE = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-](20\d\d|\d\d)")
AMOUNT_OR_CARD = re.compile(r"\d\.\d\d|ending|last (?:4|four)|\*\d{4}", re.IGNORECASE)
LONGEST_AUTH_CODE = 6
FIELDS = ("serial_number", "tid", "mid", "rrn")


class Hit(BaseModel):
    kind: Literal["terminal", "merchant", "payment", "payout", "area", "settlement_day", "report"]
    key: str
    label: str
    tid: str | None = None  # with `day`, what tells a payment from others with its RRN
    day: date | None = None


class Found(BaseModel):
    text: str  # redacted, and so fit for a page or an address
    hits: list[Hit] = []
    more: int = 0
    is_question: bool = False
    was_masked: bool = False
    unavailable: list[str] = []


def search(typed: str, user: User) -> Found:
    """Starts nothing. Raises BadQuestion."""
    text = " ".join(service.checked(typed, user).split())
    found, reader, directory = Found(text=text, was_masked=text != " ".join(typed.split())), Reader(user), Directory()
    hits: list[Hit] = []
    if named := KEY.fullmatch(text):
        hits = _own_records(named["key"], user) or _by_key(named["key"], user, reader, directory)
    if not (hits or text.endswith("?")):
        hits = _areas(text, user, directory) or _by_name(text, reader)
    if not (hits or found.was_masked or text.endswith("?")):
        hits = _by_reference(named["key"], reader) if named else _by_receipt(text, user, reader)
    found.hits, found.more = hits[:MOST_HITS], max(len(hits) - MOST_HITS, 0)
    found.is_question = not (hits or named) and _is_a_question(text, user)
    found.unavailable = list(dict.fromkeys([*map(str, directory.failures.values()), *reader.unavailable]))
    return found


def _own_records(key: str, user: User) -> list[Hit]:
    if key.upper().startswith("INV-"):
        with suppress(Investigation.DoesNotExist):
            report = Investigation.objects.visible_to(user).by_ref(key)
            return [Hit(kind="report", key=report.ref, label=report.question)]
    days = [day for day in _dates_in(key) if day <= clock.today()]
    return [Hit(kind="settlement_day", key=str(day), label=f"Settlement of {wording.day(day)}") for day in days]


def _dates_in(key: str) -> list[date]:
    """03/04/2031 may be either of two days, so both are offered, the day-first one first."""
    written = [key] if re.fullmatch(r"20\d\d-\d\d-\d\d", key) else []
    if parts := DATE.fullmatch(key):
        one, other, year = parts.groups()
        written = [f"20{year[-2:]}-{month:0>2}-{day:0>2}" for day, month in ((one, other), (other, one))]
    days = []
    for each in dict.fromkeys(written):
        with suppress(ValueError):
            days.append(date.fromisoformat(each))
    return days


def _by_key(key: str, user: User, reader: Reader, directory: Directory) -> list[Hit]:
    with limited_to(View(user.mids)):
        serials, tids, mids, rrns = (directory.existing(field, spellings(field, key)) for field in FIELDS)
    hits = [Hit(kind="terminal", key=serial, label=f"Terminal {serial}") for serial in serials]
    for tid in tids:
        linked = reader.read(resolve_identity, tid=tid)
        if linked and linked.serial_number:
            hits.append(Hit(kind="terminal", key=linked.serial_number, label=f"The terminal with TID {tid}"))
        elif linked and linked.mid:  # the switch links it to no one serial number
            hits.append(Hit(kind="merchant", key=linked.mid, label=f"The merchant with TID {tid}"))
    hits += [Hit(kind="merchant", key=mid, label=f"MID {mid}") for mid in mids]
    hits += [Hit(kind="payment", key=rrn, label=f"The payment with RRN {rrn}") for rrn in rrns]
    return list({(hit.kind, hit.key): hit for hit in hits}.values())


def _areas(text: str, user: User, directory: Directory) -> list[Hit]:
    with limited_to(View(user.mids)):
        attributes = next(names for names in NAME_LISTS if not names.field)
        areas = sorted(
            value for field, value, _ in directory.read(attributes.table, attributes.names) if field == "area"
        )
    return [Hit(kind="area", key=area, label=area) for area in areas if plain_name(area) == plain_name(text)]


def _by_reference(key: str, reader: Reader) -> list[Hit]:
    """No index leads to these, so they are tried last."""
    if len(key) <= LONGEST_AUTH_CODE and key.isalnum() and (hits := _payments({"auth_number": key}, reader)):
        return hits
    if not any(map(str.isdigit, key)):
        return []
    with suppress(NoSuchSubject):
        if (payouts := reader.read(find_payout, bank_reference=key)) and payouts.count:
            return [Hit(kind="payout", key=key, label=payouts.summary())]
    return _payments({"reference": key}, reader)


def _by_receipt(text: str, user: User, reader: Reader) -> list[Hit]:
    is_receipt = len(text.split()) <= WORDS_OF_A_RECEIPT and AMOUNT_OR_CARD.search(text)
    scope = scope_in(text, user) if is_receipt else None
    if scope is None or scope.kind != "txn" or scope.rrn:
        return []
    return _payments(key_in(scope), reader)


def _payments(key: dict[str, Any], reader: Reader) -> list[Hit]:
    try:
        trace = reader.read(trace_transaction, **key)
    except NoSuchSubject:  # too little to go on
        return []
    found = [] if trace is None or trace.caveats else [trace.payment] if trace.payment else trace.candidates
    return [
        Hit(kind="payment", key=one.rrn, label=one.description, tid=one.tid, day=one.day) for one in found if one.rrn
    ]


def _by_name(name: str, reader: Reader) -> list[Hit]:
    try:
        found = reader.read(find_merchants, name=name)
    except NoSuchSubject:  # too long or too short for a name
        return []
    merchants = found.merchants if found else []
    exact = [merchant for merchant in merchants if plain_name(merchant.name) == plain_name(name)]
    return [Hit(kind="merchant", key=merchant.mid, label=merchant.name) for merchant in exact or merchants]


def _is_a_question(text: str, user: User) -> bool:
    return text.endswith("?") or len(text.split()) >= WORDS_OF_A_QUESTION or scope_in(text, user) is not None
