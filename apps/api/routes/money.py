"""Money owed, whether settlement adds up, merchants' statements, and payouts."""

from django.http import HttpResponse
from ninja import Field, Path, Query
from ninja.errors import HttpError

from apps.accounts.access import UserRequest
from apps.api.inputs import Input, Key
from apps.api.routing import Routes, a_file
from apps.core import clock
from apps.core.downloads import csv_download
from apps.domains.settlement import pages
from apps.domains.settlement.owed import COLUMNS, as_rows
from apps.domains.settlement.tools import get_money_owed
from apps.estate.facts.money.totals import MoneyOwed, OwedItem
from apps.estate.facts.settlement.days import Days
from apps.tools import boundary

router = Routes(tags=["money"])


class Whose(Input):
    mid: Key | None = None


class Wanted(Whose):
    cause: str | None = Field(default=None, examples=["txn.payout_failed"])


class Period(Days):
    """Settlement dates, both included, 90 days apart at most."""


class _Items:
    """For the paging to slice and then count, since a large estate's items are too many to fetch for one page."""

    def __init__(self, request: UserRequest, wanted: Wanted) -> None:
        self._caller, self._wanted, self._count = boundary.Caller.of(request.user, "api"), dict(wanted), 0

    def __getitem__(self, part: slice) -> list[OwedItem]:
        most = part.stop and part.stop - part.start
        owed = boundary.read(get_money_owed, self._wanted | {"skip": part.start}, self._caller, most).result
        if owed.gaps:
            raise HttpError(503, " ".join(owed.gaps))
        self._count = owed.item_count
        return owed.items

    def __len__(self) -> int:
        return self._count


@router.get("/owed", response=list[OwedItem])
def list_owed(request: UserRequest, wanted: Query[Wanted]) -> _Items:
    """Money overdue to merchants, the oldest first. It answers 503 rather than give a list that may lack items."""
    return _Items(request, wanted)


@router.get("/owed/summary", response=MoneyOwed)
def get_owed_summary(request: UserRequest, whose: Query[Whose]) -> MoneyOwed:
    """The totals, by currency, cause, age and merchant."""
    return boundary.read(get_money_owed, {"mid": whose.mid}, boundary.Caller.of(request.user, "api")).result


@router.get("/owed.csv", **a_file("text/csv"))
def download_owed(request: UserRequest, wanted: Query[Wanted]) -> HttpResponse:
    """Every item, as a file."""
    return csv_download(f"owed-{clock.today()}.csv", COLUMNS, as_rows(_Items(request, wanted)[0:]))


@router.get("/balance", response=pages.BalanceProfile)
def get_balance(request: UserRequest, period: Query[Period]) -> pages.BalanceProfile:
    """Each settlement day's balance, payouts for too much, and fees that differ from the contract's rate."""
    return pages.balance(*period.dates, request.user)


@router.get("/statements/{path:mid}", response=pages.Statement)
def get_statement(request: UserRequest, mid: Path[Key], period: Query[Period]) -> pages.Statement:
    """A merchant's sales, fees, VAT, payouts with their bank references, and what is held back."""
    return pages.statement(mid, *period.dates, request.user)


@router.get("/payouts/{path:bank_reference}", response=pages.PayoutProfile)
def get_payout(request: UserRequest, bank_reference: Path[Key]) -> pages.PayoutProfile:
    """The payout that has this transfer reference."""
    return pages.payout(bank_reference, request.user)
