"""What the pages and the API show of merchants' money. A part that cannot be read is None, as in `profiles`."""

from datetime import date

from apps.accounts.models import User
from apps.domains.profiles import NoSuchSubject, Profile, Reader, require_merchant
from apps.domains.settlement.tools import (
    find_payout,
    get_fee_differences,
    get_merchant_settlement_summary,
    get_money_owed,
    get_settlement_balance,
)
from apps.estate.facts.money.balance import Balance
from apps.estate.facts.money.fees import FeeDifferences
from apps.estate.facts.money.totals import MoneyOwed
from apps.estate.facts.money.transfers import Transfers
from apps.estate.facts.settlement.merchants import SettlementSummary
from apps.tools.lookups import get_merchant_risk_profile


class OwedProfile(Profile):
    owed: MoneyOwed | None


def owed(user: User, most: int | None, **wanted: object) -> OwedProfile:
    reader = Reader(user, row_cap=most)
    return OwedProfile(owed=reader.read(get_money_owed, **wanted), unavailable=reader.unavailable)


class BalanceProfile(Profile):
    balance: Balance | None
    fees: FeeDifferences | None


def balance(first: date, last: date, user: User) -> BalanceProfile:
    reader, dates = Reader(user), {"first_date": first, "last_date": last}
    return BalanceProfile(
        balance=reader.read(get_settlement_balance, **dates),
        fees=reader.read(get_fee_differences, **dates),
        unavailable=reader.unavailable,
    )


class Statement(Profile):
    name: str | None
    settled: SettlementSummary | None
    held_back: MoneyOwed | None
    fees: FeeDifferences | None


def statement(mid: str, first: date, last: date, user: User) -> Statement:
    reader, wanted = Reader(user, row_cap=None), {"mid": mid, "first_date": first, "last_date": last}
    require_merchant(mid, user, reader)
    standing = reader.read(get_merchant_risk_profile, mid=mid)
    return Statement(
        name=standing.name if standing else None,
        settled=reader.read(get_merchant_settlement_summary, **wanted),
        held_back=reader.read(get_money_owed, **wanted),
        fees=reader.read(get_fee_differences, **wanted),
        unavailable=reader.unavailable,
    )


class PayoutProfile(Profile):
    found: Transfers | None


def payout(bank_reference: str, user: User) -> PayoutProfile:
    reader = Reader(user)
    found = reader.read(find_payout, bank_reference=bank_reference)
    if found and not found.count:
        raise NoSuchSubject
    return PayoutProfile(found=found, unavailable=reader.unavailable)
