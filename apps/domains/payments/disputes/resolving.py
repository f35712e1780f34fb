"""Finds each row's payment, by its surest key or failing that by another, and says how it went."""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from apps.core import wording
from apps.core.spreadsheets import Table
from apps.core.spreadsheets.dates import Order
from apps.domains.payments.disputes.amounts import TOO_FINE
from apps.domains.payments.disputes.requests import NO_KEY, Given, Requests
from apps.estate.facts.tracing.doubts import doubts
from apps.estate.facts.tracing.findings import Cause, Hop, State
from apps.estate.facts.tracing.keys import LABELS, Key
from apps.estate.facts.tracing.narration import message
from apps.estate.facts.tracing.reader import batches
from apps.estate.facts.tracing.tracer import KEYS_AT_ONCE, Trace, Tracer

ROWS_THAT_SHOW_THE_UNIT = 200
FITS_THAT_PROVE_A_UNIT = 3
ROUNDED_ENDING = "00000"  # a spreadsheet shows six of an RRN's twelve digits, and may save just those
# A dispute often has its own date, and a card in a phone has other last digits than the plastic.
MAY_DIFFER = {"start", "last_four"}

SHIFTED = "The row has more cells than the header, so they may have shifted."
ROUNDED = "The RRN ends in zeros, as when a spreadsheet has rounded it, and fits nothing."
UNKNOWN_KIND = (
    "The reference is of no known kind: neither it nor any like it in the file is an RRN, or an acquirer's or a "
    "scheme's reference, on this estate. Add the RRN, or the TID and the auth code."
)
IN_MINOR_UNITS = "The amounts have no decimals and fit their payments only in minor units, so they were read that way."
WHICH_UNIT = (
    'The amounts have no decimals, and may be in minor units. If so, head the column "Amount (minor units)"; '
    "if not, write them with decimals."
)


class Answer(NamedTuple):
    status: Literal["traced", "contradicted", "ambiguous", "unreadable"]
    message: str
    cause: Cause | None = None
    first_break: Hop | None = None
    states: tuple[State, ...] = ()  # of each hop, in order
    rrn: str | None = None  # of the payment found

    @property
    def outcome(self) -> str:
        """What a row is counted under: its cause, if the payment found is surely the one meant."""
        return str(self.cause) if self.status == "traced" else self.status


class Resolver:
    """Make one inside the caller's merchant scope and clock."""

    def __init__(self, order: Order | None, on_rows_done: Callable[[int], None]) -> None:
        self.notes: list[str] = []
        self._order, self._on_rows_done, self._tracer = order, on_rows_done, Tracer()

    def answers(self, table: Table) -> list[Answer]:
        requests, rows = Requests(table, self._order), range(len(table.rows))
        lead = self._lead_of_minor_units(requests, rows) if requests.amounts.may_be_minor_units else 0
        is_minor, answers, kinds_found = lead >= FITS_THAT_PROVE_A_UNIT, list[Answer](), set()
        self.notes += [IN_MINOR_UNITS] * is_minor
        lost: dict[int, str] = {}  # the references that found nothing, by row
        for some in batches(rows, KEYS_AT_ONCE):
            givens = requests.read(some, in_minor_units=is_minor)
            for row, given, trace in zip(some, givens, self._traces(givens), strict=True):
                answers.append(_answer(given, trace, requests, unit_in_doubt=lead > 0 and not is_minor))
                if trace and (reference := _reference_used(given, trace.key)):
                    if trace.match.payments or trace.match.near_misses:
                        kinds_found.add(_kind(reference))
                    elif answers[-1].cause is Cause.NOT_FOUND:
                        lost[row] = reference
            self._on_rows_done(len(some))
        for row, reference in lost.items():
            if _kind(reference) not in kinds_found:
                answers[row] = Answer("unreadable", UNKNOWN_KIND)
        return answers

    def _lead_of_minor_units(self, requests: Requests, rows: range) -> int:
        """How many more of some rows fit a payment when 42125 is read as 421.25."""
        sample = rows[:: len(rows) // ROWS_THAT_SHOW_THE_UNIT + 1]

        def fitting(*, in_minor_units: bool) -> int:
            traces = self._traces(requests.read(sample, in_minor_units=in_minor_units))
            return sum(bool(one.match.payments) and "cents" not in one.match.contradicted for one in traces if one)

        return fitting(in_minor_units=True) - fitting(in_minor_units=False)

    def _traces(self, givens: Sequence[Given]) -> list[Trace | None]:
        best: list[Trace | None] = [None] * len(givens)
        unsettled, attempt = list(range(len(givens))), 0
        while keys := {row: key for row in unsettled if (key := next(islice(givens[row].keys(), attempt, None), None))}:
            unsettled, attempt = [], attempt + 1
            for row, trace in zip(keys, self._tracer.trace(list(keys.values())), strict=True):
                if (earlier := best[row]) is None or _is_better(trace, earlier, givens[row]):
                    best[row] = trace
                if not trace.trail or len(trace.match.contradicted) > 1:
                    unsettled.append(row)
        return best


def _is_better(later: Trace, earlier: Trace, given: Given) -> bool:
    if later.trail and not later.match.contradicted:
        return True
    # A reference that finds nothing may be another system's, and so proves less than any other key.
    is_silent = bool(_reference_used(given, earlier.key)) and not (earlier.match.payments or earlier.match.near_misses)
    return is_silent and (bool(later.match.payments) or not _reference_used(given, later.key))


def _reference_used(given: Given, key: Key) -> str | None:
    return key.reference or (key.rrn if key.rrn == given.any_reference else None)


def _kind(reference: str) -> str:
    """Its shape. A spreadsheet drops an RRN's leading zeros, so numbers up to that length are all one kind."""
    return re.sub(r"\d", "9", re.sub(r"[^\W\d]", "A", reference.zfill(12) if reference.isdigit() else reference))


def _answer(given: Given, trace: Trace | None, requests: Requests, *, unit_in_doubt: bool) -> Answer:
    if trace is None:
        return Answer("unreadable", _joined(given.problem or NO_KEY, SHIFTED * given.is_overfull))
    verdict, trail = trace.verdict, trace.trail
    if verdict is None:
        return Answer("ambiguous", _joined(message(trace), *doubts(trace), given.problem))
    if trail is None:
        if doubt := _likelier_than_absence(given, trace.key, unit_in_doubt):
            return Answer("unreadable", doubt)
        text = _joined(message(trace), *doubts(trace), given.problem)
        return Answer("traced", text, verdict.cause, verdict.first_break, verdict.states)
    found = verdict.cause, verdict.first_break, verdict.states, trail.payment.known("rrn")
    text = _joined(message(trace), *doubts(trace), *_set_aside(given, trace.key, requests))
    against = set(trace.match.contradicted) - MAY_DIFFER
    if given.bad.get("amount", "").endswith(TOO_FINE):
        against.add("amount")
    if requests.amounts_may_be_parts and (trace.key.cents or 0) < (trail.payment.first.cents or 0):
        against.discard("cents")
    if not against and (trace.key.tid, trace.key.auth_number) == (given.values.tid, given.values.auth_number):
        return Answer("traced", text, *found)
    return Answer("contradicted", _joined("Check this row.", text, WHICH_UNIT * unit_in_doubt), *found)


def _likelier_than_absence(given: Given, key: Key, unit_in_doubt: bool) -> str:
    if given.is_overfull:
        return SHIFTED
    if key.rrn:
        return ROUNDED if key.rrn.endswith(ROUNDED_ENDING) else ""
    if key.core_id is None and given.bad.keys() & {"rrn", "core_id", "reference", "tid", "auth_number", "stan"}:
        return f"{given.problem} The row's other cells fit no payment."
    return WHICH_UNIT if unit_in_doubt and key.lead == "cents" else ""


def _set_aside(given: Given, key: Key, requests: Requests) -> list[str]:
    values = given.values
    if key is values and not given.bad and (key.rrn or not requests.has_rrns):
        return []
    said = [f"{problem} That cell was set aside." for problem in given.bad.values()]
    if requests.has_rrns and not values.rrn and "rrn" not in given.bad:
        said.append("The RRN is missing, so that cell was set aside.")
    passed = ["core_id", "rrn", "tid", "auth_number", "last_four"] + ["reference"] * (
        key.lead not in ("core_id", "rrn")
    )
    if unfit := [LABELS[field] for field in passed if getattr(values, field) not in (None, getattr(key, field))]:
        verb = "does not fit this payment, and was" if len(unfit) == 1 else "do not fit this payment, and were"
        said.append(f"The {wording.listed(unfit)} given {verb} set aside.")
    return [*said, f"The payment was found by its {LABELS[str(key.lead)]}."] if said else []


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
