from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from apps.accounts.commands import PortalCommand, add_viewpoint, user_named
from apps.investigations import service


class Command(PortalCommand):
    help = "Answers a question about the estate, with cited evidence."

    def add_arguments(self, parser: CommandParser) -> None:
        asked = parser.add_mutually_exclusive_group(required=True)
        asked.add_argument("question", nargs="?")
        asked.add_argument("--file", type=Path, help="a question a line")
        parser.add_argument("--json", action="store_true", help="one report a line")
        parser.add_argument("--provider", default="")
        parser.add_argument("--model", default="")
        add_viewpoint(parser)

    def handle(self, **options: Any) -> None:
        user = user_named(options["user"])
        questions = options["file"].read_text("utf-8-sig").splitlines() if options["file"] else [options["question"]]
        for question in questions:
            investigation = service.open_investigation(
                question, user, as_of=options["as_of"], provider=options["provider"], model=options["model"]
            )
            self.stdout.write(service.run_now(investigation).model_dump_json())
