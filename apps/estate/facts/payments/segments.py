"""Where a rise in failed payments falls: on a card BIN, a merchant, a kind of terminal, or everywhere."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import Field

from apps.analysis.bursts import ordinary
from apps.analysis.cells import CellTable
from apps.analysis.segments import find_segments
from apps.core import clock, wording
from apps.estate import visibility
from apps.estate.facts import frames
from apps.estate.facts.arrays import Flags, Numbers, np
from apps.estate.facts.cohorts import ATTRIBUTES, attribute_columns, describe
from apps.estate.facts.extracts.payments import ATTEMPTS
from apps.estate.facts.extracts.shapes import Span
from apps.estate.facts.extracts.terminals import DEVICES, devices_of
from apps.estate.facts.fleet.profiles import CENSUS, PROFILED
from apps.estate.facts.frames import NO_TEXT, Frame
from apps.estate.facts.payments.attempts import Attempts, Channel, PaymentFilter, attempts_by, records_begin
from apps.estate.facts.reading import present, shown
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


class _Rows(NamedTuple):
    """Some hours' failures, and all their attempts."""

    failed: Frame
    total: Frame

    @classmethod
    def within(cls, attempts: Attempts, channel: Channel, span: Span, names: Sequence[str]) -> "_Rows":
        copies, span = ATTEMPTS[channel], Span(span.start, min(span.end, clock.now()))
        total = frames.joined([frames.read(copy, names, [span]) for copy in copies])
        return cls(frames.of_rows(copies[-1], attempts.between(*span).failures, names), total)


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
        self._days = [days[day] for day in calm]

    def rates(self, cells: Frame) -> Any:
        return np.minimum(0.95, self._rate * self._lift("mid", cells["mid"]) * self._lift("bin", cells["bin"]))

    def _lift(self, name: str, keys: Numbers) -> Any:
        failed, total = np.zeros((2, len(keys)))
        for day in self._days:
            for counts, rows in zip((failed, total), day, strict=True):
                counts += np.bincount(_column(rows, name), minlength=keys.max(initial=0) + 1)[keys]
        return (failed + HABIT_PRIOR) / (total * self._rate + HABIT_PRIOR)


def _column(rows: Frame, name: str) -> Numbers:
    """One that was not read counts as empty."""
    return rows.get(name, np.zeros_like(rows["mid"]))


def _terminal_attributes(tids: Numbers) -> Frame:
    """Empty unless a TID leads to exactly one terminal. The switch and the TMS may be separate databases."""
    devices = frames.worked_out(DEVICES, "tid", frames.texts(frames.distinct(tids[tids != NO_TEXT])), devices_of)
    names = list(attribute_columns(PROFILED))
    rows = frames.read(CENSUS, ["serial_number", *names], serial_number=frames.texts(devices["serial_number"]))
    serials = frames.by_text(devices["tid"], devices["serial_number"], NO_TEXT)[tids]
    return {name: frames.by_text(rows["serial_number"], rows[name], NO_TEXT)[serials] for name in names}


def _cells(args: FailureSearch, bins_known: bool) -> CellTable:
    """One for each TID, merchant and BIN."""
    attempts = attempts_by(args.channel).failing_with(args.outcomes.split("|") if args.outcomes else [])
    names = ["mid", "bin"] if bins_known else ["mid"]
    rows = _Rows.within(attempts, args.channel, Span(args.start, args.end), ["tid", *names])
    both = {name: np.concatenate([_column(each, name) for each in rows]) for name in ("tid", "mid", "bin")}
    examples, members = frames.groups(both.values(), len(both["mid"]))
    failed, total = (
        np.bincount(part, minlength=len(examples)) for part in np.split(members, [len(rows.failed["mid"])])
    )
    cells = {name: column[examples[total > 0]] for name, column in both.items()}
    habits = _Habits(attempts, args, args.channel, names)
    usual_total = total[total > 0] * (habits.payments / (total.sum() or 1))
    columns = {"tid": cells["tid"], "merchant_id": cells["mid"], "bin": cells["bin"]}
    counts = [failed[total > 0], total[total > 0], usual_total * habits.rates(cells), usual_total]
    return frames.cell_table(columns | _terminal_attributes(cells["tid"]), counts)


def _group(cells: CellTable, which: Flags | slice = slice(None)) -> Group:
    failed, total, usual_failed, usual_total = cells.counts[:, which]
    usual = np.divide(total * usual_failed, usual_total, out=np.zeros(len(total)), where=usual_total > 0)
    return Group(payments=int(total.sum()), failed=int(failed.sum()), usual_failed=round(float(usual.sum()), 1))


def get_payment_failure_segments(args: FailureSearch) -> FailureSegments:
    """The card BINs, merchants or kinds of terminal on which failed payments rose, and how the rest fared.

    Give it a burst's start, end and outcomes. No segments means that the failures are spread evenly, or too few.
    """
    if visibility.is_limited():
        raise visibility.OutOfScope
    bins_known = args.channel == "card" and bool(present(FailedPayment, "masked_card_no"))
    cells, tids = _cells(args, bins_known), args.subject_tids()
    named = {"merchant_id": {args.mid} if args.mid is not None else None, "tid": tids}
    is_subject = frames.cells_having(cells, {name: values for name, values in named.items() if values is not None})
    mids, merchant_of = cells.columns["merchant_id"]
    segments, rest = [], frames.cells_having(cells, {})
    for found in find_segments(cells, [*ATTRIBUTES, "bin", "tid"]):
        inside = frames.cells_having(cells, {name: {value} for name, value in found.attributes.items()})
        rest &= ~inside
        owner = {"merchant_id": str(mids[merchant_of[inside][0]])} if "tid" in found.attributes else {}
        segments.append(
            FailingSegment(
                **dict(_group(cells, inside)),
                attributes=found.attributes | owner,
                chance=float(f"{found.chance:.2g}"),
                lookalikes=found.lookalikes,
                subject_failed=_group(cells, inside & is_subject).failed,
            )
        )
    # In the order of their first cells, where they have as many.
    seen = merchant_of[np.sort(np.unique(merchant_of, return_index=True)[1])]
    failed = np.bincount(merchant_of, cells.counts[0]).astype(int)
    worst = seen[np.argsort(-failed[seen], kind="stable")][: np.count_nonzero(failed)]
    return FailureSegments(
        estate=_group(cells),
        segments=segments,
        rest=_group(cells, rest),
        subject=_group(cells, is_subject),
        outside_subject=_group(cells, ~is_subject),
        bins_known=bins_known,
        merchant_count=len(worst),
        merchants=[MerchantFailures(merchant_mid=str(mids[one]), failed=failed[one]) for one in worst[shown()]],
    )
