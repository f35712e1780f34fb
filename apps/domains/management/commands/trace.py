import csv
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from apps.accounts.commands import PortalCommand, add_viewpoint, user_named
from apps.core import clock, wording
from apps.core.spreadsheets import UnreadableTable, content_of, csv_cell
from apps.domains.payments.disputes import exports
from apps.domains.payments.disputes.answers import Answer, Disputes, answer_disputes
from apps.domains.payments.disputes.dates import DateColumn
from apps.domains.payments.disputes.requests import request_for
from apps.domains.payments.tools import trace_transaction
from apps.domains.settlement.tools import find_payout
from apps.estate.errors import SourceUnavailable
from apps.estate.facts.money.transfers import PayoutRow
from apps.estate.facts.tracing.figures import as_amount
from apps.estate.facts.tracing.findings import Cause
from apps.estate.facts.tracing.results import TraceResult
from apps.tools import boundary

KEY_OPTIONS = {
    "rrn": ("--rrn", "the retrieval reference number"),
    "tid": ("--tid", "the terminal's id at the switch"),
    "auth_number": ("--auth", "the auth code, best with --tid"),
    "stan": ("--stan", "with --tid and --date"),
    "invoice_number": ("--invoice", "with --tid and --date"),
    "core_id": ("--core-id", "the core transaction's id"),
    "date": ("--date", "the payment's day in business time, such as 2031-03-20"),
    "amount": ("--amount", "with --date, --tid, --mid or --last-four; or to choose among payments that share a key"),
    "mid": ("--mid", "the shop, in place of --tid"),
    "reference": ("--reference", "the acquirer's or the scheme's reference"),
    "last_four": ("--last-four", "the card's last four digits, best with --amount, --date, --tid or --mid"),
}


class Command(PortalCommand):
    help = "Follows one payment, or each in a file of disputes, from the switch to the bank."

    def add_arguments(self, parser: CommandParser) -> None:
        for field, (flag, text) in KEY_OPTIONS.items():
            parser.add_argument(flag, dest=field, help=text)
        parser.add_argument("--bank-reference", help="find a payout, by the bank's transfer reference")
        parser.add_argument("--file", type=Path, help="a CSV or xlsx file with a payment in each row")
        parser.add_argument("--date-order", choices=["dmy", "mdy"], help="how to read a date such as 03/04/2031")
        form = parser.add_mutually_exclusive_group()
        form.add_argument("--json", action="store_true", help="one trace a line")
        form.add_argument("--csv", action="store_true", help="each row's own cells, then its cause")
        add_viewpoint(parser)

    def handle(self, **options: Any) -> None:
        user = user_named(options["user"])
        if user and not user.may_read:
            raise CommandError(f"{user.username} has no role that may read the estate.")
        given = {field: str(options[field]) for field in KEY_OPTIONS if options[field] is not None}
        if sum(map(bool, (given, options["file"], options["bank_reference"]))) != 1:
            raise CommandError(
                "Give either --file, --bank-reference, or a payment's key such as --rrn. See --help for the keys."
            )
        caller = boundary.Caller.of(user, "trace", rate_limited=False)
        try:
            with clock.stopped_at(options["as_of"]):
                if given:
                    self._show_one(_trace_one(given, caller, options), options)
                elif options["bank_reference"]:
                    self._show_payout(caller, options)
                else:
                    self._show_many(self._trace_file(caller, options), options)
        except (UnreadableTable, SourceUnavailable, boundary.BadArguments) as error:
            raise CommandError(error) from None

    def _trace_file(self, caller: boundary.Caller, options: dict[str, Any]) -> Disputes:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress

        content = content_of(options["file"])
        console = Console(file=options.get("stderr"), stderr=True)
        bar = Progress("Tracing", BarColumn(), MofNCompleteColumn(), console=console, redirect_stdout=False)
        task = bar.add_task("", total=None)

        def advance(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            bar.start()  # only now, so that a file that is refused gets no bar

        try:
            return answer_disputes(content, caller, order=options["date_order"], on_progress=advance)
        finally:
            if bar.live.is_started:
                bar.stop()

    def _show_many(self, disputes: Disputes, options: dict[str, Any]) -> None:
        if options["csv"]:
            rows = ((row.cells.values(), row.answer) for row in disputes.rows)
            self.stdout.write(exports.as_csv(disputes.header, rows))
        else:
            self._print(exports.as_json_lines(disputes) if options["json"] else exports.as_text_lines(disputes))
        for note in (*disputes.notes, exports.tally(disputes)):
            self.stderr.write(note, style_func=str)

    def _show_one(self, trace: TraceResult, options: dict[str, Any]) -> None:
        if options["json"]:
            self._print([json.dumps(trace.model_dump(mode="json"))])
        elif options["csv"]:
            rrn = trace.payment.rrn if trace.payment else None
            answer = Answer(trace.status, trace.message, trace.cause, trace.first_break, rrn=rrn)
            self.stdout.write(exports.as_csv([], [([], answer)]))
        else:
            self._print(_as_text(trace))

    def _show_payout(self, caller: boundary.Caller, options: dict[str, Any]) -> None:
        found = boundary.read(find_payout, {"bank_reference": options["bank_reference"]}, caller, row_cap=None).result
        payouts = [transfer.payout for transfer in found.transfers]
        if options["json"]:
            self._print([one.model_dump_json() for one in payouts] or [json.dumps({"cause": Cause.NOT_FOUND})])
        elif options["csv"]:
            rows = (PayoutRow.model_fields, *(dict(one).values() for one in payouts))
            csv.writer(self.stdout, lineterminator="\n").writerows(map(csv_cell, row) for row in rows)
        else:
            self._print([found.summary(), *(f"{one.cause}: {one.detail}" for one in payouts)])

    def _print(self, lines: Iterable[str]) -> None:
        self.stdout.write("\n".join(map(wording.printable, lines)))


def _trace_one(given: dict[str, str], caller: boundary.Caller, options: dict[str, Any]) -> TraceResult:
    key, problem, _ = request_for(given, DateColumn([], options["date_order"]))
    if key is None or problem:
        raise CommandError(problem)
    arguments = key._asdict()
    arguments["amount"] = as_amount(arguments.pop("cents"))
    return boundary.read(trace_transaction, arguments, caller).result


def _as_text(trace: TraceResult) -> Iterator[str]:
    yield f"{trace.cause}: {trace.message}" if trace.cause else trace.message
    for one in trace.candidates:
        yield f"  RRN {one.rrn}, STAN {one.stan or 'unknown'}: {one.description}"
    if trace.payment:
        yield from ("", f"RRN {trace.payment.rrn or 'unknown'}: {trace.payment.description}")
        for hop in trace.hops:
            yield f"{'>' if hop.hop is trace.first_break else ' '} {hop.hop:7} {hop.state:11} {hop.detail}"
    if trace.doubts or trace.remarks or trace.notes:
        yield from ("", *trace.doubts, *trace.remarks, *trace.notes)
