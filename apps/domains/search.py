"""What a few typed words name in the estate, or else whether they are a question."""

import re
from contextlib import suppress
from datetime import date
from typing import Literal

from pydantic import BaseModel

from apps.accounts.models import User
from apps.core import clock, wording
from apps.domains.profiles import NoSuchSubject, Reader
from apps.estate.visibility import View, limited_to
from apps.investigations import service
from apps.investigations.asking import scope_in
from apps.investigations.models import Investigation
from apps.investigations.scope.directory import Directory
from apps.tools.lookups import find_merchants, resolve_identity

MOST_HITS = 50
WORDS_OF_A_QUESTION = 4  # so many words that name nothing are asked, whatever they are
KEY = re.compile(
    r"(?:(?:s/?n|serial(?: number)?|terminal|tid|mid|merchant|rrn)[ :#]+)?(?P<key>[\w./-]{1,64})", re.IGNORECASE
)
FIELDS = ("serial_number", "tid", "mid", "rrn")


class Hit(BaseModel):
    kind: Literal["terminal", "merchant", "payment", "settlement_day", "report"]
    key: str
    label: str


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
        hits = _by_name(text, reader)
    found.hits, found.more = hits[:MOST_HITS], max(len(hits) - MOST_HITS, 0)
    found.is_question = not (hits or named) and _is_a_question(text, user)
    found.unavailable = list(dict.fromkeys([*map(str, directory.failures.values()), *reader.unavailable]))
    return found


def _own_records(key: str, user: User) -> list[Hit]:
    if key.upper().startswith("INV-"):
        with suppress(Investigation.DoesNotExist):
            report = Investigation.objects.visible_to(user).by_ref(key)
            return [Hit(kind="report", key=report.ref, label=report.question)]
    if re.fullmatch(r"20\d\d-\d\d-\d\d", key):
        with suppress(ValueError):
            if (day := date.fromisoformat(key)) <= clock.today():
                return [Hit(kind="settlement_day", key=key, label=f"Settlement of {wording.day(day)}")]
    return []


def _by_key(key: str, user: User, reader: Reader, directory: Directory) -> list[Hit]:
    with limited_to(View(user.mids)):
        serials, tids, mids, rrns = (directory.existing(field, {key, key.upper()}) for field in FIELDS)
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


def _by_name(name: str, reader: Reader) -> list[Hit]:
    try:
        found = reader.read(find_merchants, name=name)
    except NoSuchSubject:  # too long or too short for a name
        return []
    merchants = found.merchants if found else []
    exact = [merchant for merchant in merchants if merchant.name.casefold() == name.casefold()]
    return [Hit(kind="merchant", key=merchant.mid, label=merchant.name) for merchant in exact or merchants]


def _is_a_question(text: str, user: User) -> bool:
    return text.endswith("?") or len(text.split()) >= WORDS_OF_A_QUESTION or scope_in(text, user) is not None
