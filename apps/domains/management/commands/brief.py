from typing import Any

from django.core.management import CommandParser

from apps.accounts.commands import PortalCommand, add_viewpoint, user_named
from apps.core import clock, wording
from apps.domains.overview.tools import brief_for


class Command(PortalCommand):
    help = "Says what needs someone now, what happened since the last shift, and what the agents did."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        add_viewpoint(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        with clock.stopped_at(options["as_of"]):
            brief = brief_for(user_named(options["user"]))
        lines = [brief.model_dump_json()] if options["json"] else map(wording.printable, brief.as_text().split("\n"))
        self.stdout.write("\n".join(lines))
