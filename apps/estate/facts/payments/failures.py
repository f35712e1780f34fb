"""Failed card and QR payments against the same hours on other days."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Count, Q, QuerySet
from pydantic import Field

from apps.analysis.bursts import Series
from apps.core import wording
from apps.estate.facts import frames
from apps.estate.facts.arrays import Numbers, np
from apps.estate.facts.extracts.payments import ATTEMPTS
from apps.estate.facts.extracts.shapes import Span
from apps.estate.facts.money.currency import currency_of, settlement_currency
from apps.estate.facts.payments.attempts import (
    SYSTEM_ERRORS,
    Attempts,
    CardFilter,
    Channel,
    PaymentFilter,
    outcome_of,
    records_begin,
    stuck_before,
)
from apps.estate.facts.reading import note, present
from apps.estate.facts.settlement.days import Amount
from apps.estate.facts.shapes import Result, Row, Window
from apps.estate.facts.slots import PER_DAY, SLOT, Slots
from apps.estate.models import FailedPayment

USUAL_DAYS = 14
LULL = timedelta(hours=3)
BURST_CHANCE = 1e-3
FEWEST_EXTRA_FAILURES = 4
LEAST_RISE = 1.8


class Outcome(Row):
    outcome: str = Field(description="a response code; for QR, stuck, declined or rule:NAME")
    failed: int
    usual_failed: float | None


class Burst(Row):
    """A stretch of unusually many failures, followed beyond the window. It counts only the outcomes that rose."""

    start: datetime
    end: datetime
    payments: int
    failed: int
    usual_failed: float
    chance: float
    outcomes: list[Outcome]
    failed_amount: Amount = Field(description="of those in the settlement currency")
    merchants: int
    payments_after: int = Field(description="in the 24 hours after it, or up to now")
    failed_after: int
    has_recovered: bool

    @property
    def excess(self) -> float:
        return self.failed - self.usual_failed


class FailureStats(Result):
    channel: Channel
    payments: int
    failed: int
    usual_failed: float | None = Field(description="of as many payments at those hours; null if that is not known")
    outcomes: list[Outcome]
    burst: Burst | None
    chance: float = Field(description="of a stretch as bad as the window's worst, were nothing wrong")

    def summary(self) -> str:
        burst = f"; a burst {wording.period(self.burst.start, self.burst.end)}" if self.burst else ""
        return f"{self.failed:,} of {wording.count(self.payments, 'payment')} failed{burst}."


def get_response_code_stats(args: CardFilter) -> FailureStats:
    """Card declines and timeouts by response code, against the same hours on other days, with any burst.

    For the whole estate, or for a merchant, terminal, cohort or card BIN.
    """
    attempts = args.attempts("card").failing_with([args.response_code] if args.response_code else [])
    if args.bin:
        attempts = attempts.where(Q(masked_card_no__startswith=args.bin), bin=[args.bin])
    return _stats("card", attempts, args)


def get_qr_payment_stats(args: PaymentFilter) -> FailureStats:
    """QR payments stuck as pending or declined, by rule, against the same hours on other days, with any burst."""
    return _stats("qr", args.attempts("qr"), args)


class _History:
    """Failures of each outcome in each slot, among all attempts."""

    def __init__(self, channel: Channel, attempts: Attempts, slots: Slots) -> None:
        self.slots, self.failures = slots, _count_failures(channel, attempts, slots)
        self.totals = Counter[int]()
        for copy, rows in zip(ATTEMPTS[channel], attempts.everything, strict=True):
            kept = frames.kept(copy, ["at"], [slots.span()], **attempts.among)
            self.totals += _count_times(slots, kept["at"]) if kept else slots.count(rows, attempts.time)[None]
        self._series: dict[frozenset[str], Series] = {}

    def of(self, outcomes: Iterable[str]) -> Series:
        if (key := frozenset(outcomes)) not in self._series:
            self._series[key] = self.slots.series(
                sum((self.failures[one] for one in key), Counter[int]()), LULL, self.totals
            )
        return self._series[key]

    def usual(self, outcomes: Iterable[str], slots: range) -> float:
        return round(self.of(outcomes).usual(slots).mean, 1)


def _count_failures(channel: Channel, attempts: Attempts, slots: Slots) -> dict[Any, Counter[int]]:
    if (kept := _kept_failures(channel, attempts, slots.span())) is None:
        return slots.count(attempts.failures, attempts.time, by="outcome")
    return defaultdict(Counter, {outcome: _count_times(slots, times) for outcome, times in kept.items()})


def _kept_failures(channel: Channel, attempts: Attempts, span: Span) -> dict[str, Numbers] | None:
    """The times of `attempts.failures`, by outcome, if the cache has them ready."""
    copy, why = ATTEMPTS[channel][-1], "response_code" if channel == "card" else "decline_rule"
    found: dict[str, list[Numbers]] = defaultdict(list)
    for status in (None,) if channel == "card" else ("declined", "pending"):
        among = {**({"status": [status]} if status else {}), **attempts.among}
        end = min(span.end, stuck_before() + timedelta.resolution) if status == "pending" else span.end
        if (rows := frames.kept(copy, ["at", why], [Span(span.start, end)], **among)) is None:
            return None
        for number, text in zip(distinct := frames.distinct(rows[why]), frames.texts(distinct), strict=True):
            if (outcome := outcome_of(status, text)) and outcome in (attempts.outcomes or [outcome]):
                found[outcome].append(rows["at"][rows[why] == number])
    return {outcome: np.concatenate(parts) for outcome, parts in found.items()}


def _count_times(slots: Slots, times: Numbers) -> Counter[int]:
    """As `Slots.count`, of times within their span."""
    counts = np.bincount((times // 10**6 - int(slots.span().start.timestamp())) // SLOT.seconds)
    return +Counter(dict(enumerate(counts.tolist(), slots.known.start)))


def _stats(channel: Channel, attempts: Attempts, window: Window) -> FailureStats:
    begin, inside = records_begin(channel), attempts.between(window.start, window.end)
    failed = dict(inside.failures.values_list("outcome").annotate(Count("id")).order_by())
    outcomes = [Outcome(outcome=name, failed=failed[name], usual_failed=None) for name in sorted(failed)]
    stats = FailureStats(
        channel=channel,
        payments=inside.total(),
        failed=sum(failed.values()),
        usual_failed=None,
        outcomes=sorted(outcomes, key=lambda outcome: -outcome.failed),
        burst=None,
        chance=1,
    )
    slots = Slots(window, begin, USUAL_DAYS)
    if not begin or begin >= window.end or not slots.has_history or not stats.payments:
        return stats
    slots.skip_until(begin)
    history = _History(channel, attempts, slots)
    stats.usual_failed = history.usual(list(history.failures), slots.window)
    for outcome in stats.outcomes:
        outcome.usual_failed = history.usual([outcome.outcome], slots.window)
    if failed:
        stats.burst, stats.chance = _burst(attempts, history, sorted(failed))
    return stats


def _burst(attempts: Attempts, history: _History, outcomes: list[str]) -> tuple[Burst | None, float]:
    """A rise in one outcome can hide among the rest, and a small rise in each can add up, so both are searched."""
    groups = {tuple(outcomes), tuple(one for one in outcomes if one in SYSTEM_ERRORS), *((one,) for one in outcomes)}
    marked = []
    for group in sorted(groups - {()}):
        series = history.of(group)
        peak, chance = series.peak(history.slots.window)
        seen, usual = series.seen(peak), series.usual(peak).mean
        if seen >= max(LEAST_RISE * usual, usual + FEWEST_EXTRA_FAILURES):
            marked.append((chance, usual - seen, peak.start, peak.stop, group))
    if not marked:
        return None, 1
    chance, _, start, stop, group = min(marked)
    chance = float(f"{min(1, chance * len(groups)):.2g}")
    if chance > BURST_CHANCE:
        return None, chance
    risen = _risen(history, outcomes, range(start, stop)) or list(group)
    series = history.of(risen)
    episode = series.whole_episode(series.peak(range(start, stop))[0], history.slots.known)
    return _described(attempts, history, risen, episode, chance), chance


def _risen(history: _History, outcomes: list[str], peak: range) -> list[str]:
    """Most in excess first."""
    excess = {one: history.of([one]).seen(peak) - history.usual([one], peak) for one in outcomes}
    risen = [
        one for one in outcomes if excess[one] >= max(excess.values()) / 10 and history.of([one]).chance(peak) < 0.01
    ]
    return sorted(risen, key=lambda one: -excess[one])


def _described(attempts: Attempts, history: _History, risen: list[str], episode: range, chance: float) -> Burst:
    slots, series = history.slots, history.of(risen)
    start, end = slots.time_of(episode.start), slots.time_of(episode.stop)
    after = range(episode.stop, min(episode.stop + PER_DAY, slots.known.stop))
    failures = attempts.failing_with(risen).between(start, end).failures
    had_it_gone_on = series.total(after) * series.seen(episode) / series.total(episode)
    return Burst(
        start=start,
        end=end,
        payments=series.total(episode),
        failed=series.seen(episode),
        usual_failed=history.usual(risen, episode),
        chance=chance,
        outcomes=[
            Outcome(outcome=one, failed=history.of([one]).seen(episode), usual_failed=history.usual([one], episode))
            for one in risen
        ],
        failed_amount=_worth(failures, attempts.amount),
        **failures.aggregate(merchants=Count(attempts.mid, distinct=True)),
        payments_after=series.total(after),
        failed_after=series.seen(after),
        has_recovered=had_it_gone_on >= series.seen(after) + FEWEST_EXTRA_FAILURES and series.chance(after) > 0.01,
    )


def _worth(failures: QuerySet[Any], amount: str) -> Decimal:
    """Currencies are never added together."""
    coded = present(FailedPayment, "currency_code") if failures.model is FailedPayment else []
    totals: dict[str | None, Decimal] = defaultdict(Decimal)
    for total, *code in failures.values_list(amount, *coded):
        totals[currency_of(next(iter(code), None))] += total or 0
    if others := totals.keys() - {settlement_currency()}:
        note(f"Failed payments in {wording.listed(sorted(map(str, others)))} are left out of the money at stake.")
    return totals[settlement_currency()]
