import secrets
import tempfile
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from apps.llm.messages import Provider
from apps.simulator.arguments import whole_number
from apps.simulator.evaluation.examination import Examination, NoSuchCases
from apps.simulator.evaluation.residency import ProviderRefused, check_provider
from apps.simulator.evaluation.results import Results
from apps.simulator.evaluation.scoring import Mark
from apps.simulator.isolation import ChildFailed

FAMILIES = ("txn", "offline", "push", "rollout", "sla", "risk", "payments", "lookup", "scope")
MODEL_PROVIDERS = [provider.value for provider in Provider if provider != Provider.BUILTIN]
FULL_CASES, QUICK_CASES, QUICK_CASES_WITH_A_MODEL = 600, 110, 8


class Command(BaseCommand):
    help = "Scores the investigator on fresh simulated estates with planted incidents. It reads no configured estate."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true")
        parser.add_argument("--quick", action="store_true", help="about one estate; with a model, a few questions")
        parser.add_argument("--seed", type=whole_number(0, 10**12), help="random unless given")
        parser.add_argument("--cases", type=whole_number(1, 100_000), help=f"{FULL_CASES} unless given")
        parser.add_argument("--only", default="", metavar="KINDS", help=f"by prefix, such as {','.join(FAMILIES)}")
        parser.add_argument("--provider", choices=MODEL_PROVIDERS, help="score a model")
        parser.add_argument("--model", default="")
        parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the estates, questions and reports here")

    def handle(self, **options: Any) -> None:
        examination = _examination(options)
        marks: list[Mark] = []
        try:
            if examination.provider:
                check_provider(examination.provider)
            self.stderr.write(f"Seed {examination.seed}", style_func=str)
            with tempfile.TemporaryDirectory(prefix="tillwatch-evaluate-") as scratch:
                for estate in examination.sit(options["keep"] or Path(scratch)):
                    marks += estate
                    right = sum(mark.is_right for mark in estate)
                    self.stderr.write(f"{_name(estate[0])}: {right} of {len(estate)} right", style_func=str)
        except (ChildFailed, NoSuchCases, ProviderRefused) as error:
            raise CommandError(str(error)) from None
        results = Results.of(examination.seed, marks, has_model=bool(examination.provider))
        self.stdout.write(results.model_dump_json() if options["json"] else "\n".join(results.lines()))


def _name(mark: Mark) -> str:
    dialect = f", {'unmapped' if mark.is_unmapped else 'mapped'} ({'; '.join(mark.dialect)})" if mark.dialect else ""
    return f"Estate {mark.estate}{dialect}"


def _examination(options: dict[str, Any]) -> Examination:
    kinds = tuple(kind.strip() for kind in options["only"].split(",") if kind.strip())
    if unknown := [kind for kind in kinds if kind.partition("/")[0] not in FAMILIES]:
        raise CommandError(f"There is no kind {unknown[0]!r}. Choose from {', '.join(FAMILIES)}.")
    if options["model"] and not options["provider"]:
        raise CommandError("--model needs --provider.")
    quick = QUICK_CASES_WITH_A_MODEL if options["provider"] else QUICK_CASES
    return Examination(
        seed=1000 + secrets.randbelow(10**6) if options["seed"] is None else options["seed"],
        cases=options["cases"] or (quick if options["quick"] else FULL_CASES),
        kinds=kinds or ("",),
        counts_only_kept=bool(options["cases"] or (options["quick"] and options["provider"])),
        provider=options["provider"] or "",
        model=options["model"],
        keeps_estates=bool(options["keep"]),
    )
