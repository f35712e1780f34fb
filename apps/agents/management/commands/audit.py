from argparse import ArgumentTypeError
from typing import Any

from django.core.management import CommandError, CommandParser

from apps.accounts.commands import PortalCommand, parse_moment
from apps.agents.audit.exporting import export
from apps.agents.audit.head import Head
from apps.agents.audit.verifying import verify
from apps.core import wording


class Command(PortalCommand):
    help = "Check the chain of decisions and actions, or export it with the supervisors' edits."

    def add_arguments(self, parser: CommandParser) -> None:
        commands = parser.add_subparsers(dest="command", required=True)
        checking = commands.add_parser("verify", help="check the chain; exits with 1 if anything was changed")
        checking.add_argument("--head", type=_head, help="a head printed earlier, which the chain must still hold")
        exporting = commands.add_parser("export", help="write the record to standard output")
        exporting.add_argument("--format", choices=["csv", "jsonl"], default="csv")
        exporting.add_argument("--since", type=parse_moment, metavar="ISO8601")
        exporting.add_argument("--until", type=parse_moment, metavar="ISO8601")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["command"] == "verify":
            self._verify(options["head"])
        else:
            for line in export(None, options["format"], options["since"], options["until"]):
                self.stdout.write(line, ending="")

    def _verify(self, earlier_head: Head | None) -> None:
        found = verify(None, earlier_head)
        if found.problems:
            self.stdout.write("\n".join(found.problems))
            raise CommandError("The audit record is not as it was written.")
        if found.head is None:
            self.stdout.write("The chain is empty: nothing has been decided or proposed.")
            return
        self.stdout.write(f"The chain is intact: {wording.count(found.head.number, 'entry', 'entries')}.")
        if not found.compared_with:
            self.stdout.write("No earlier head was at hand, so a loss of its newest entries would not show.")
        self.stdout.write(f"Head: {found.head}")


def _head(text: str) -> Head:
    try:
        return Head.parse(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
