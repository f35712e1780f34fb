import secrets
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from apps.simulator.arguments import whole_number
from apps.simulator.drill.arms import Result
from apps.simulator.drill.children import AT_ONCE, play_all, play_or_recall
from apps.simulator.drill.results import Results
from apps.simulator.drill.terms import DAYS, QUICK_DAYS, TERMINALS, Arm, Run
from apps.simulator.evaluation.examination import Examination
from apps.simulator.isolation import ChildFailed
from apps.simulator.world.world import TERMINAL_LIMITS

SEEDS, QUESTIONS, QUICK_QUESTIONS = 10, 220, 60


class Command(BaseCommand):
    help = "Runs the agents against the old rules on simulated estates. It touches nothing that is configured."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true")
        parser.add_argument("--quick", action="store_true", help=f"one seed, for {QUICK_DAYS} days")
        parser.add_argument("--seed", type=whole_number(0, 10**12), help="the first; random unless given")
        parser.add_argument("--seeds", type=whole_number(1, 1000), help=f"how many; {SEEDS} unless given")
        parser.add_argument("--days", type=whole_number(1, 60), help=f"{DAYS} unless given")
        parser.add_argument("--terminals", type=whole_number(*TERMINAL_LIMITS), default=TERMINALS)
        parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave each run's databases here")
        parser.add_argument(
            "--results", type=Path, metavar="FOLDER", help="store each result here, and reuse those there"
        )
        parser.add_argument("--learning-seeds", type=whole_number(0, 1000), help="how many also run with learning off")
        parser.add_argument("--at-once", type=whole_number(1, 64), default=AT_ONCE, help="how many runs at a time")

    def handle(self, **options: Any) -> None:
        is_quick = options["quick"]
        first = 1000 + secrets.randbelow(10**6) if options["seed"] is None else options["seed"]
        seeds = range(first, first + (options["seeds"] or (1 if is_quick else SEEDS)))
        days = options["days"] or (QUICK_DAYS if is_quick else DAYS)
        arms = [(seed, arm) for seed in seeds for arm in (Arm.OLD_RULES, Arm.AGENTS)]
        arms += [(seed, Arm.NO_LEARNING) for seed in seeds[: options["learning_seeds"]]]
        runs = [Run(seed, arm, days, options["terminals"]) for seed, arm in arms]
        player = partial(play_or_recall, keep=options["keep"], store=options["results"])
        examination = Examination(first, QUICK_QUESTIONS if is_quick else QUESTIONS)
        try:
            results = Results.of(*play_all(runs, examination, player, options["at_once"], self._tell))
        except (ChildFailed, OSError) as error:
            raise CommandError(str(error)) from None
        self.stdout.write(results.model_dump_json() if options["json"] else "\n".join(results.lines()))

    def _tell(self, result: Result) -> None:
        told = f"Seed {result.run.seed}, {result.run.arm}: {len(result.faults)} faults, {result.seconds:.0f} s"
        self.stderr.write(told, style_func=str)
