import json
from argparse import ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from apps.accounts.commands import PortalCommand, add_viewpoint, user_named
from apps.investigations import service
from apps.investigations.models import Investigation
from apps.investigations.rendering.markdown import as_markdown
from apps.investigations.report import Report


class Command(PortalCommand):
    help = "Answers a question about the estate, with cited evidence."

    def add_arguments(self, parser: CommandParser) -> None:
        asked = parser.add_mutually_exclusive_group(required=True)
        asked.add_argument("question", nargs="?")
        asked.add_argument("--file", type=Path, help="a question a line, in UTF-8")
        form = parser.add_mutually_exclusive_group()
        form.add_argument("--json", action="store_true", help="one report a line")
        form.add_argument("--markdown", action="store_true")
        parser.add_argument(
            "--follow-up", metavar="REF", help="keep what this report's scope has and the question lacks"
        )
        parser.add_argument("--provider", type=_name(32), default="", help="turn a model on, in place of the policy's")
        parser.add_argument("--model", type=_name(128), default="")
        add_viewpoint(parser)

    def handle(self, **options: Any) -> None:
        user = user_named(options["user"])
        if user and not user.may_ask:
            raise CommandError(f"{user.username} has no role that may start an investigation.")
        try:
            parent = service.find(options["follow_up"], user) if options["follow_up"] else None
        except Investigation.DoesNotExist:
            raise CommandError(f"There is no report {options['follow_up']!r}.") from None
        for question in _lines_of(options["file"]) if options["file"] else [options["question"]]:
            investigation = service.open_investigation(
                question,
                user,
                as_of=options["as_of"],
                parent=parent,
                provider=options["provider"],
                model=options["model"],
            )
            self.stdout.write(self._rendered(service.run_now(investigation), options) + "\n")
            self.stdout.flush()

    def _rendered(self, report: Report, options: dict[str, Any]) -> str:
        if options["json"]:
            return json.dumps(report.model_dump(mode="json"))  # as ASCII, so that no character can split the line
        if options["markdown"]:
            return as_markdown(report)
        from apps.investigations.rendering.terminal import as_text

        return as_text(report, in_colour=options["force_color"] or (self.stdout.isatty() and not options["no_color"]))


def _name(longest: int) -> Callable[[str], str]:
    def checked(text: str) -> str:
        if len(text) > longest or not text.isprintable():
            raise ArgumentTypeError(f"a name is up to {longest} printable characters")
        return text

    return checked


def _lines_of(path: Path) -> list[str]:
    """Bytes that are not UTF-8 survive as surrogates, so that only their own line is refused."""
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            lines = [line.removesuffix("\n") for line in file]
    except OSError as error:
        raise CommandError(f"{path} cannot be read: {error.strerror}.") from None
    if not lines:
        raise CommandError(f"{path} holds no question.")
    return lines
