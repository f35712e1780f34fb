"""Builds a whole estate from a blueprint: the world, its routine, its faults, their rows, and the questions."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from apps.simulator.faults.incident import Incident
from apps.simulator.faults.planting import ALL_FAULTS, plant
from apps.simulator.faults.stage import Fault
from apps.simulator.isolation import isolated_environment, run_command
from apps.simulator.questions.cases import Paper, ask_about
from apps.simulator.script import Script
from apps.simulator.storage import EstateWriter
from apps.simulator.traffic.history import record_history
from apps.simulator.traffic.routine import write_routine
from apps.simulator.world.secrets import SECRETS
from apps.simulator.world.world import Blueprint, create_world

PAPER_FILE = "cases.json"


def write_script(blueprint: Blueprint, faults: Sequence[Fault] = ALL_FAULTS) -> tuple[Script, list[Incident]]:
    script = Script(create_world(blueprint))
    write_routine(script)
    return script, plant(script, faults)


def generate(blueprint: Blueprint, transactions_url: str, mms_url: str, faults: Sequence[Fault] = ALL_FAULTS) -> Paper:
    """Into two empty databases, SQLite or MySQL."""
    script, incidents = write_script(blueprint, faults)
    with EstateWriter(transactions_url, mms_url) as writer:
        record_history(script, writer)
    world = script.world
    return Paper(
        seed=blueprint.seed,
        as_of=datetime.fromtimestamp(world.calendar.now, UTC),
        time_zone=world.calendar.zone.key,
        secrets=list(SECRETS),
        cases=list(ask_about(world, (incident for incident in incidents if incident.is_fair()))),
    )


def generate_apart(folder: Path, seed: str, *options: str) -> Paper:
    """Runs `simulate` in a child process, where no ESTATE_NAMES_FILE has renamed the tables."""
    run_command(isolated_environment(folder), "simulate", folder, f"--seed={seed}", *options)
    return Paper.model_validate_json((folder / PAPER_FILE).read_bytes())
