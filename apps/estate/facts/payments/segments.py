"""Where a rise in failed payments falls: on a card BIN, a merchant, a kind of terminal, or everywhere."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from pydantic import Field

from apps.analysis.bursts import ordinary
from apps.analysis.segments import Cell, find_segments
from apps.core import clock, wording
from apps.estate import identity, visibility
from apps.estate.facts import frames
from apps.estate.facts.arrays import np
from apps.estate.facts.cohorts import ATTRIBUTES, attribute_columns, describe
from apps.estate.facts.extracts.payments import ATTEMPTS
from apps.estate.facts.extracts.shapes import Span
from apps.estate.facts.fleet.profiles import CENSUS, PROFILED
from apps.estate.facts.frames import Frame
from apps.estate.facts.payments.attempts import Attempts, Channel, PaymentFilter, attempts_by, records_begin
from apps.estate.facts.reading import present
from apps.estate.facts.shapes import Result, Row, Window
from apps.estate.facts.slots import DAY, Slots
from apps.estate.models import FailedPayment

USUAL_DAYS = 7
CERTAIN, DOUBTFUL = 1e-5, 0.05  # chances of a rise in failures
MOST_OF_A_STORM, SOME_OF_A_STORM = 0.5, 0.3  # of the rise, that one kind of failure makes up
MANY_MERCHANTS = 5
ENOUGH_TO_SHOW_A_SEGMENT = 15
SEGMENT_CERTAIN = 1e-4
HABIT_PRIOR = 3  # failures; a merchant or BIN with fewer than this in its history is mostly taken to be like the rest


class FailureSearch(PaymentFilter):
    """The whole estate is searched. A merchant, terminal or cohort, if named, is counted beside it."""

    channel: Channel = "card"
    outcomes: str = Field(default="", description="those to count as failures, joined by |, as in 91|96; or all")


class Group(Row):
    payments: int
    failed: int
    usual_failed: float

    @property
    def excess(self) -> float:
        return self.failed - self.usual_failed


class FailingSegment(Group):
    attributes: dict[str, str]
    chance: float
    lookalikes: list[dict[str, str]]
    subject_failed: int


class MerchantFailures(Row):
    merchant_mid: str
    failed: int


class FailureSegments(Result):
    estate: Group
    segments: list[FailingSegment]
    rest: Group = Field(description="outside every segment")
    subject: Group
    outside_subject: Group
    bins_known: bool
    merchant_count: int
    merchants: list[MerchantFailures]

    def summary(self) -> str:
        where = wording.listed(describe(segment.attributes) for segment in self.segments) or "no one segment"
        return f"{self.estate.failed:,} of {wording.count(self.estate.payments, 'payment')} failed, in {where}."


@dataclass
class _Counts:
    failed: Counter[Any] = field(default_factory=Counter)
    total: Counter[Any] = field(default_factory=Counter)


class _Rows(NamedTuple):
    """Some hours' failures, and all their attempts."""

    failed: Frame
    total: Frame

    @classmethod
    def within(cls, attempts: Attempts, channel: Channel, span: Span, names: Sequence[str]) -> "_Rows":
        copies, span = ATTEMPTS[channel], Span(span.start, min(span.end, clock.now()))
        total = frames.joined([frames.read(copy, names, [span]) for copy in copies])
        return cls(frames.of_rows(copies[-1], attempts.between(*span).failures, names), total)

    def counts(self, *names: str) -> _Counts:
        """A column that was not read counts as empty."""
        columns = ([rows.get(name, np.zeros_like(rows["mid"])) for name in names] for rows in self)
        return _Counts(*map(frames.counted, columns))


class _Habits:
    """The failure rate at the same hours on ordinary days, allowing for merchants and BINs that always fail more."""

    def __init__(self, attempts: Attempts, window: Window, channel: Channel, names: Sequence[str]) -> None:
        length = min(window.end - window.start, DAY)
        starts = [window.start + day * DAY for day in Slots(window, records_begin(channel), USUAL_DAYS).usual_days]
        days = [_Rows.within(attempts, channel, Span(start, start + length), names) for start in starts]
        failed, totals = [len(day.failed["mid"]) for day in days], [len(day.total["mid"]) for day in days]
        calm = list(ordinary(failed, totals))
        self.payments = sum(totals[day] for day in calm)
        self._rate = (sum(failed[day] for day in calm) + 0.5) / (self.payments + 1)
        self._merchants, self._bins = _Counts(), _Counts()
        if calm:
            together = _Rows(*map(frames.joined, zip(*(days[day] for day in calm), strict=True)))
            self._merchants, self._bins = together.counts("mid"), together.counts("bin")

    def rate(self, mid: str, card_bin: str | None) -> float:
        return min(0.95, self._rate * self._lift(self._merchants, mid) * self._lift(self._bins, card_bin))

    def _lift(self, counts: _Counts, key: str | None) -> float:
        return (counts.failed.get((key,), 0) + HABIT_PRIOR) / (counts.total.get((key,), 0) * self._rate + HABIT_PRIOR)


def _terminal_attributes(tids: Iterable[str]) -> dict[str, dict[str, str | None]]:
    """Of the TIDs that lead to exactly one terminal. The switch and the TMS may be separate databases."""
    links = identity.tid_links(tids)
    matches = Counter(tid for tid, _ in links)
    serials = {tid: serial for tid, serial in links if serial and matches[tid] == 1}
    names = list(attribute_columns(PROFILED))
    rows = frames.read(CENSUS, ["serial_number", *names], serial_number=set(serials.values()))
    named = cache(lambda values: dict(zip(names, values, strict=True)))
    terminals = {row[0]: named(row[1:]) for row in zip(*map(frames.texts, rows.values()), strict=True)}
    return {tid: terminals[serial] for tid, serial in serials.items() if serial in terminals}


def _group(cells: Iterable[Cell]) -> Group:
    payments, failed, usual = 0, 0, 0.0
    for cell in cells:
        payments, failed = payments + cell.total, failed + cell.failed
        usual += cell.total * cell.usual_failed / cell.usual_total if cell.usual_total else 0
    return Group(payments=payments, failed=failed, usual_failed=round(usual, 1))


def _cells(args: FailureSearch, bins_known: bool) -> list[Cell]:
    attempts = attempts_by(args.channel).failing_with(args.outcomes.split("|") if args.outcomes else [])
    names = ["mid", "bin"] if bins_known else ["mid"]
    counts = _Rows.within(attempts, args.channel, Span(args.start, args.end), ["tid", *names]).counts(
        "tid", "mid", "bin"
    )
    habits, terminals = _Habits(attempts, args, args.channel, names), _terminal_attributes(k[0] for k in counts.total)
    history = habits.payments / (counts.total.total() or 1)
    cells = []
    for key, total in sorted(counts.total.items(), key=lambda item: [part or "" for part in item[0]]):
        tid, mid, card_bin = key
        attributes = {**terminals.get(tid, {}), "merchant_id": mid, "bin": card_bin or None, "tid": tid}
        usual_total = total * history
        cells.append(Cell(attributes, counts.failed[key], total, usual_total * habits.rate(mid, card_bin), usual_total))
    return cells


def get_payment_failure_segments(args: FailureSearch) -> FailureSegments:
    """The card BINs, merchants or kinds of terminal on which failed payments rose, and how the rest fared.

    Give it a burst's start, end and outcomes. No segments means that the failures are spread evenly, or too few.
    """
    if visibility.is_limited():
        raise visibility.OutOfScope
    bins_known = args.channel == "card" and bool(present(FailedPayment, "masked_card_no"))
    cells, tids = _cells(args, bins_known), args.subject_tids()

    def is_subject(cell: Cell) -> bool:
        return args.mid in (None, cell.attributes["merchant_id"]) and (tids is None or cell.attributes["tid"] in tids)

    segments, rest = [], cells
    for found in find_segments(cells, [*ATTRIBUTES, "bin", "tid"]):
        inside = [cell for cell in cells if found.attributes.items() <= cell.attributes.items()]
        rest = [cell for cell in rest if not found.attributes.items() <= cell.attributes.items()]
        owner = {"merchant_id": str(inside[0].attributes["merchant_id"])} if "tid" in found.attributes else {}
        segments.append(
            FailingSegment(
                **dict(_group(inside)),
                attributes=found.attributes | owner,
                chance=float(f"{found.chance:.2g}"),
                lookalikes=found.lookalikes,
                subject_failed=sum(cell.failed for cell in inside if is_subject(cell)),
            )
        )
    merchants = Counter[str]()
    for cell in cells:
        merchants[str(cell.attributes["merchant_id"])] += cell.failed
    return FailureSegments(
        estate=_group(cells),
        segments=segments,
        rest=_group(rest),
        subject=_group(filter(is_subject, cells)),
        outside_subject=_group(cell for cell in cells if not is_subject(cell)),
        bins_known=bins_known,
        merchant_count=len(+merchants),
        merchants=[MerchantFailures(merchant_mid=mid, failed=failed) for mid, failed in (+merchants).most_common()],
    )
