"""Payouts that failed, are missing, are unconfirmed or are for the wrong amount, however old."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from decimal import Decimal

from apps.core import clock
from apps.estate.facts.money.currency import settlement_currency
from apps.estate.facts.money.payouts import MerchantPayout, payouts_on, payouts_version, settled_days
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import LONGEST_REST, Condition, Key, Look, Sweep

# An MIS that is not approved is a missed checkpoint, and is reported as that.
KINDS = {
    "failed": Kind.PAYOUT_FAILED,
    "missing": Kind.PAYOUT_MISSING,
    "unconfirmed": Kind.PAYOUT_UNCONFIRMED,
    "wrong_amount": Kind.PAYOUT_WRONG,
}
RECENT = timedelta(days=7)
TURNS = timedelta(days=1) // LONGEST_REST  # in which the older days are each read once


def _look(look: Look) -> None:
    standing = {date.fromisoformat(key.subject_ref) for key in look.standing}
    days = [day for day in settled_days() if day in standing or _is_due_a_look(day, look)]
    alike: dict[Key, list[tuple[MerchantPayout, Decimal]]] = defaultdict(list)
    for payout in payouts_on(days):
        for kind, amount in _wrongs(payout):
            alike[Key(kind, payout.settlement_date.isoformat())].append((payout, amount))
        if payout.state in ("on_its_way", "unknown"):  # it may have been sent again, but it has not arrived
            look.keep(Key(kind, payout.settlement_date.isoformat()) for kind in KINDS.values())
    for key, some in alike.items():
        total, mids = sum(amount for _, amount in some), {payout.mid for payout, _ in some}
        data = {"amount": str(total), "currency": settlement_currency() or "", "merchants": len(mids)}
        since = min(payout.since or look.now for payout, _ in some)
        whose = {"mid": min(mids) if len(mids) == 1 else None}
        stage = f"{total} {whose['mid']}" if whose["mid"] else str(total)
        look.find(Condition(key, SubjectType.SETTLEMENT_DAY, since, data | whose, stage=stage))


def _wrongs(payout: MerchantPayout) -> Iterator[tuple[Kind, Decimal]]:
    if payout.owed and payout.state in KINDS:
        yield KINDS[payout.state], payout.owed
    if payout.excess:
        yield Kind.PAYOUT_WRONG, payout.excess


def _is_due_a_look(day: date, look: Look) -> bool:
    """A bank can return an old payout, so the older days take turns, and none waits more than a day."""
    if look.last_at is None or clock.local(look.last_at).date() - day <= RECENT:
        return True
    last, now = _turn(look.last_at), _turn(look.now)
    return (day.toordinal() - last - 1) % TURNS < now - last


def _turn(moment: datetime) -> int:
    return int(moment.timestamp() // LONGEST_REST.total_seconds())


PAYOUTS = Sweep("payouts", timedelta(minutes=5), lambda now: payouts_version(clock.local(now).date() - RECENT), _look)
