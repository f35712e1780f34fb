import csv
import json
from collections.abc import Iterator
from typing import Any

from django.core.management import CommandError, CommandParser

from apps.accounts.commands import PortalCommand, add_viewpoint, user_named
from apps.core import clock, wording
from apps.core.spreadsheets import csv_cell
from apps.domains.settlement.owed import COLUMNS, as_rows, money_owed
from apps.estate.errors import SourceUnavailable
from apps.estate.facts.money.currency import priced
from apps.estate.facts.money.totals import MoneyOwed
from apps.tools import boundary


class Command(PortalCommand):
    help = "Lists the money that is overdue to merchants, however old. Exits 1 if a source could not be trusted."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--mid", help="only this merchant's")
        form = parser.add_mutually_exclusive_group()
        form.add_argument("--json", action="store_true", help="an item a line")
        form.add_argument("--csv", action="store_true", help="an item a row")
        add_viewpoint(parser)

    def handle(self, **options: Any) -> None:
        user = user_named(options["user"])
        if user and not user.may_read:
            raise CommandError(f"{user.username} has no role that may read the estate.")
        try:
            with clock.stopped_at(options["as_of"]):
                owed = money_owed(boundary.Caller.of(user, "owed", rate_limited=False), options["mid"])
        except (SourceUnavailable, boundary.BadArguments) as error:
            raise CommandError(error) from None
        if options["csv"]:
            rows = (map(csv_cell, row) for row in (COLUMNS, *as_rows(owed.items)))
            csv.writer(self.stdout, lineterminator="\n").writerows(rows)
        elif options["json"]:
            for item in owed.items:
                self.stdout.write(json.dumps(item.model_dump(mode="json")))
        else:
            self.stdout.write("\n".join(map(wording.printable, _as_text(owed))))
        for note in owed.notes:
            if note not in owed.gaps:
                self.stderr.write(note, style_func=str)
        if owed.gaps:
            raise CommandError(" ".join(["More may be owed than is listed.", *owed.gaps]))


def _as_text(owed: MoneyOwed) -> Iterator[str]:
    yield owed.summary()
    for groups in (owed.by_cause, owed.by_age) if owed.items else ():
        yield ""
        for group in groups:
            yield f"{group.name:24} {priced(group.amount, group.currency):>20}  {wording.count(group.items, 'item')}"
    yield from [""] if owed.items else []
    for item in owed.items:
        what = f"RRN {item.rrn or 'unknown'}" if item.kind == "payment" else "payout"
        amount = priced(item.amount, item.currency)
        yield f"{item.settlement_date}  {item.mid or 'MID unknown':15} {amount:>18}  {item.cause:22}  {what}"
