from typing import Any

from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, CommandParser

from apps.accounts.commands import PortalCommand, add_viewpoint, parse_moment, user_named
from apps.core import clock, wording
from apps.domains import baselines
from apps.domains.baselines import DAYS, BaselineRefused, Summary
from apps.estate.errors import SourceUnavailable

QUICK_DAYS = 7


class Command(PortalCommand):
    help = "Measures the estate over a window, and stores or compares the result."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true")
        length = parser.add_mutually_exclusive_group()
        length.add_argument("--quick", action="store_true", help=f"{QUICK_DAYS} days")
        length.add_argument("--days", type=int, help=f"{DAYS} unless given")
        length.add_argument("--start", type=parse_moment, metavar="ISO8601")
        parser.add_argument("--end", type=parse_moment, metavar="ISO8601", help="now unless given")
        what = parser.add_mutually_exclusive_group()
        what.add_argument("--save", metavar="NAME", help="store it")
        what.add_argument("--show", metavar="NAME", help="a stored one, in place of measuring")
        what.add_argument("--list", action="store_true", help="the stored ones")
        parser.add_argument("--against", metavar="NAME", help="a stored one to compare with")
        add_viewpoint(parser)

    def handle(self, **options: Any) -> None:
        try:
            with clock.stopped_at(options["as_of"]):
                if options["list"]:
                    self._list(options)
                else:
                    summary = _summary(options)
                    self.stdout.write(summary.model_dump_json() if options["json"] else "\n".join(summary.lines()))
        except (BaselineRefused, PermissionDenied, SourceUnavailable) as error:
            raise CommandError(str(error)) from None

    def _list(self, options: dict[str, Any]) -> None:
        for each in baselines.stored(user_named(options["user"])):
            line = f"{each.name}  {wording.period(each.start, each.end)}"
            self.stdout.write(Summary.of(each).model_dump_json() if options["json"] else line)


def _summary(options: dict[str, Any]) -> Summary:
    user = user_named(options["user"])
    before = None if options["against"] is None else baselines.named(user, options["against"])
    if options["show"] is not None:
        return Summary.of(baselines.named(user, options["show"]), before)
    days = QUICK_DAYS if options["quick"] else DAYS if options["days"] is None else options["days"]
    window = baselines.window_of(options["start"], options["end"], days)
    if options["save"] is None:
        return Summary.of(baselines.measure(user, window), before)
    return Summary.of(baselines.take(user, options["save"], window), before)
