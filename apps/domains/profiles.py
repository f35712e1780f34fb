"""What is known of one terminal, merchant, payment, rollout or settlement day, as far as a user may see.

A part that cannot be read is None, and `unavailable` says why. A subject that is hidden does not exist.
"""

from datetime import date, timedelta
from typing import Any

from pydantic import BaseModel

from apps.accounts.models import User
from apps.core import clock
from apps.domains.config.tools import get_config_drift, get_push_history
from apps.domains.payments.tools import get_latest_payments, trace_transaction
from apps.domains.rollouts.tools import get_device_upgrade_history, get_rollout_status, segment_rollout_failures
from apps.domains.settlement.tools import (
    get_exception_clusters,
    get_merchant_settlement_summary,
    get_money_owed,
    get_recon_exceptions,
    get_settlement_jobs,
    get_settlement_timeline,
    get_sla_checkpoint_history,
)
from apps.estate.errors import SourceUnavailable
from apps.estate.facts.config import pushes
from apps.estate.facts.config.drift import ConfigDrift
from apps.estate.facts.fleet import terminals
from apps.estate.facts.merchants import identities, profiles
from apps.estate.facts.money.totals import MoneyOwed
from apps.estate.facts.payments.latest import LatestPayments
from apps.estate.facts.rollouts import progress
from apps.estate.facts.settlement import exceptions, runs
from apps.estate.facts.settlement import merchants as merchant_settlement
from apps.estate.facts.shapes import ROW_CAP, WINDOW_DAYS
from apps.estate.facts.tracing.results import TraceResult
from apps.tools import boundary
from apps.tools.contract import A, R, ReadTool
from apps.tools.lookups import (
    find_terminals,
    get_merchant_mdr_profile,
    get_merchant_risk_profile,
    get_status_items,
    get_terminal,
    get_terminal_status_history,
    resolve_identity,
)

DEVICE_HISTORY = timedelta(days=7)
DEVICE_READINGS = timedelta(days=2)
MERCHANT_DAYS = 14
DAYS_LISTED = 30


class NoSuchSubject(Exception):
    pass


class Reader:
    """One page's reads."""

    def __init__(self, user: User, row_cap: int | None = ROW_CAP) -> None:
        self._caller, self._row_cap = boundary.Caller.of(user, "portal"), row_cap
        self.unavailable: list[str] = []

    def read(self, tool: ReadTool[A, R], **arguments: Any) -> R | None:
        try:
            result = boundary.read(tool, arguments, self._caller, self._row_cap).result
        except boundary.BadArguments:
            raise NoSuchSubject from None
        except SourceUnavailable as failure:
            self._admit(str(failure))
            return None
        self._admit(*result.notes)
        return result

    def _admit(self, *reasons: str) -> None:
        self.unavailable = list(dict.fromkeys([*self.unavailable, *reasons]))


class Profile(BaseModel):
    unavailable: list[str]

    @property
    def is_blank(self) -> bool:
        return all(part is None for name, part in self if name != "unavailable")


class TerminalProfile(Profile):
    terminal: terminals.TerminalDetail | None = None
    identity: identities.Identity | None = None
    history: terminals.StatusHistory | None = None
    readings: terminals.StatusItems | None = None
    drift: ConfigDrift | None = None
    push_history: pushes.PushHistory | None = None
    upgrades: progress.UpgradeHistory | None = None
    payments: LatestPayments | None = None


def terminal(serial_number: str, user: User) -> TerminalProfile:
    reader, now, key = Reader(user), clock.now(), {"serial_number": serial_number}
    found = reader.read(get_terminal, **key)
    identity = reader.read(resolve_identity, **key)
    if not (found and found.terminal) and not (identity and identity.serial_number):
        if found:
            raise NoSuchSubject
        return TerminalProfile(unavailable=reader.unavailable)
    return TerminalProfile(
        terminal=found.terminal if found else None,
        identity=identity,
        history=reader.read(get_terminal_status_history, start=now - DEVICE_HISTORY, end=now, **key),
        readings=reader.read(get_status_items, start=now - DEVICE_READINGS, end=now, **key),
        drift=reader.read(get_config_drift, **key),
        push_history=reader.read(get_push_history, **key),
        upgrades=reader.read(get_device_upgrade_history, **key),
        payments=reader.read(get_latest_payments, tid=identity.tid) if identity and identity.tid else None,
        unavailable=reader.unavailable,
    )


class MerchantProfile(Profile):
    standing: profiles.RiskProfile | None
    rates: profiles.MdrProfile | None
    fleet: terminals.Terminals | None
    payouts: merchant_settlement.SettlementSummary | None
    open_exceptions: exceptions.Exceptions | None
    owed: MoneyOwed | None
    payments: LatestPayments | None


def require_merchant(mid: str, user: User, reader: Reader) -> None:
    if user.mids is not None and mid not in user.mids:
        raise NoSuchSubject
    identity = reader.read(resolve_identity, mid=mid)
    if identity and not identity.mid:
        raise NoSuchSubject


def merchant(mid: str, user: User) -> MerchantProfile:
    reader = Reader(user)
    require_merchant(mid, user, reader)
    days = _last_days(MERCHANT_DAYS) | {"mid": mid}
    return MerchantProfile(
        standing=reader.read(get_merchant_risk_profile, mid=mid),
        rates=reader.read(get_merchant_mdr_profile, mid=mid),
        fleet=reader.read(find_terminals, mid=mid),
        payouts=reader.read(get_merchant_settlement_summary, **days),
        open_exceptions=reader.read(get_recon_exceptions, unresolved_only=True, mid=mid, **_last_days(WINDOW_DAYS)),
        owed=reader.read(get_money_owed, mid=mid),
        payments=reader.read(get_latest_payments, mid=mid),
        unavailable=reader.unavailable,
    )


class AreaProfile(Profile):
    fleet: terminals.Terminals | None


def area(name: str, user: User) -> AreaProfile:
    reader = Reader(user)
    fleet = reader.read(find_terminals, area=name)
    if fleet and not fleet.total:
        raise NoSuchSubject
    return AreaProfile(fleet=fleet, unavailable=reader.unavailable)


class PaymentProfile(Profile):
    trace: TraceResult | None


def payment(rrn: str, user: User, tid: str | None = None, day: date | None = None) -> PaymentProfile:
    reader = Reader(user)
    start, end = clock.day_bounds(day) if day else (None, None)
    trace = reader.read(trace_transaction, rrn=rrn, tid=tid, start=start, end=end)
    if trace and not (trace.payment or trace.candidates) and trace.searched_everywhere:
        raise NoSuchSubject
    return PaymentProfile(trace=trace, unavailable=reader.unavailable)


class RolloutProfile(Profile):
    package: progress.PackageStatus | None = None
    failures: progress.RolloutSegments | None = None


def rollout(package_id: int, user: User) -> RolloutProfile:
    reader = Reader(user)
    status = reader.read(get_rollout_status, package_id=package_id)
    if status is None:
        return RolloutProfile(unavailable=reader.unavailable)
    if not status.packages:
        raise NoSuchSubject
    [package] = status.packages
    is_comparable = package.failures.failed and user.mids is None
    failures = reader.read(segment_rollout_failures, package_id=package_id) if is_comparable else None
    return RolloutProfile(package=package, failures=failures, unavailable=reader.unavailable)


class RolloutList(Profile):
    packages: list[progress.PackageStatus] | None


def recent_rollouts(user: User) -> RolloutList:
    reader = Reader(user)
    status = reader.read(get_rollout_status)
    return RolloutList(packages=status.packages if status else None, unavailable=reader.unavailable)


class DayProfile(Profile):
    timeline: runs.SettlementTimeline | None
    jobs: runs.SettlementJobs | None
    clusters: exceptions.ExceptionClusters | None


def settlement_day(day: date, user: User) -> DayProfile:
    if not date(1971, 1, 1) <= day <= clock.today():
        raise NoSuchSubject
    reader = Reader(user)
    return DayProfile(
        timeline=reader.read(get_settlement_timeline, settlement_date=day),
        jobs=reader.read(get_settlement_jobs, settlement_date=day) if user.mids is None else None,
        clusters=reader.read(get_exception_clusters, first_date=day, last_date=day),
        unavailable=reader.unavailable,
    )


class DayList(Profile):
    history: runs.CheckpointHistory | None


def recent_days(user: User) -> DayList:
    reader = Reader(user)
    history = reader.read(get_sla_checkpoint_history, **_last_days(DAYS_LISTED))
    return DayList(history=history, unavailable=reader.unavailable)


def _last_days(count: int) -> dict[str, Any]:
    return {"first_date": clock.today() - timedelta(days=count), "last_date": clock.today() - timedelta(days=1)}
