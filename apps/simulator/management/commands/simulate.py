from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from apps.accounts.commands import parse_moment
from apps.simulator.arguments import time_zone_name, whole_number
from apps.simulator.generator import PAPER_FILE, generate
from apps.simulator.isolation import ESTATE_FILES, estate_urls
from apps.simulator.world.world import DAY_LIMITS, TERMINAL_LIMITS, Blueprint


class Command(BaseCommand):
    help = "Writes a simulated estate, and questions with their right answers, into a folder."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path)
        parser.add_argument("--seed", default="1", help="whatever is not given below is drawn from it")
        parser.add_argument("--terminals", type=whole_number(*TERMINAL_LIMITS))
        parser.add_argument("--days", type=whole_number(*DAY_LIMITS))
        parser.add_argument("--time-zone", type=time_zone_name)
        parser.add_argument("--as-of", type=parse_moment, metavar="ISO8601", help="when its history ends")

    def handle(self, folder: Path, **options: Any) -> None:
        if any((folder / name).exists() for name in (*ESTATE_FILES, PAPER_FILE)):
            raise CommandError(f"{folder} already holds an estate. Name another folder.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise CommandError(f"{folder} cannot be used: {error.strerror}.") from None
        blueprint = Blueprint(
            options["seed"], options["terminals"], options["days"], options["time_zone"], options["as_of"]
        )
        paper = generate(blueprint, *estate_urls(folder))
        (folder / PAPER_FILE).write_text(paper.model_dump_json(indent=1), "utf-8")
        self.stdout.write(
            f"Wrote {folder}. Read it with TIME_ZONE={paper.time_zone} and --as-of {paper.as_of.isoformat()}"
        )
