"""Runs each arm in a child process with databases of its own."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from pydantic import TypeAdapter

from apps.agents.measures.tallies import Tallies, Tally
from apps.simulator.drill.arms import Result
from apps.simulator.drill.terms import Run
from apps.simulator.evaluation.examination import Examination
from apps.simulator.isolation import isolated_environment, run_command

AT_ONCE = 2
IN_MEMORY, ROOM_NEEDED = Path("/dev/shm"), 2**30  # noqa: S108
CHILD = (sys.executable, "-m", "apps.simulator.drill")


def play_all(
    runs: Sequence[Run],
    examination: Examination,
    player: Callable[[Run], Result],
    at_once: int,
    on_result: Callable[[Result], object],
) -> tuple[list[Result], Tallies]:
    """The runs' results, and the investigator's tallies."""
    pool, results = ThreadPoolExecutor(at_once), []
    try:
        playing = pool.map(player, runs)
        examined = pool.submit(_examine, examination)
        for result in playing:
            on_result(result)
            results.append(result)
        return results, examined.result()
    finally:
        pool.shutdown(cancel_futures=True)


def play_or_recall(run: Run, keep: Path | None, store: Path | None) -> Result:
    """Each result is written to `store` as it comes, so that a drill that was cut short can go on."""
    if not store:
        return play_apart(run, keep)
    path = store / f"{run.seed}-{run.arm}-{run.days:g}-{run.terminals}.json"
    if not path.exists():
        store.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_text(play_apart(run, keep).model_dump_json())
        path.with_suffix(".part").replace(path)
    return Result.model_validate_json(path.read_text())


def play_apart(run: Run, keep: Path | None = None) -> Result:
    with _scratch() as folder:
        environment = isolated_environment(folder) | {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"}
        output = run_command(environment, TypeAdapter(Run).dump_json(run).decode(), program=CHILD)
        if keep:
            shutil.copytree(folder, keep / f"{run.seed}-{run.arm}", dirs_exist_ok=True)
    return Result.model_validate_json(output)


def _examine(examination: Examination) -> Tallies:
    with _scratch() as folder:
        marks = [mark for estate in examination.sit(folder) for mark in estate]
    return {
        "right_cause": Tally.of(mark.is_right for mark in marks if mark.case.causes),
        "wrong_at_high": Tally.of(not mark.is_right for mark in marks if mark.confidence == "high"),
        "first_break": Tally.of(mark.is_right for mark in marks if mark.case.kind.startswith("txn/")),
    }


@contextmanager
def _scratch() -> Iterator[Path]:
    has_room = IN_MEMORY.is_dir() and shutil.disk_usage(IN_MEMORY).free > ROOM_NEEDED
    with tempfile.TemporaryDirectory(prefix="tillwatch-drill-", dir=IN_MEMORY if has_room else None) as folder:
        yield Path(folder)
