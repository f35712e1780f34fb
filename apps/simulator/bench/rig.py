"""Builds the estates and a portal, and runs each suite in a process that can reach nothing else."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from datetime import timedelta
from pathlib import Path

from pydantic import TypeAdapter

from apps.core import clock
from apps.estate.names import models_by_own_name
from apps.simulator.bench.measures import Measure
from apps.simulator.bench.plan import Estate, Plan
from apps.simulator.bench.servers import MariaDB, NotInstalled
from apps.simulator.isolation import ChildFailed, estate_urls, isolated_environment, run_command
from apps.simulator.questions.cases import Paper

LACKS_A_PROGRAM = 69  # the child's status; sysexits.h calls it EX_UNAVAILABLE
STILL = ("queries", "investigations", "disputes")  # for these the clock stands where the estates end
HEAD_START = timedelta(minutes=10)  # for the rest it runs, with the whole fleet silent already


class Rig:
    """Estates live in `store` and are reused; everything else lives in `scratch`. With no server, all is SQLite."""

    def __init__(self, store: Path, scratch: Path, server: MariaDB | None, say: Callable[[str], None]) -> None:
        self._store, self._scratch, self._server, self._say = store, scratch, server, say
        self._is_clock_running = False
        self._portal = {"DATABASE_URL": server.fresh("portal")} if server else {}
        run_command(isolated_environment(scratch) | self._portal, "migrate", "--skip-checks")

    def estate(self, terminals: int, seed: str) -> Estate:
        folder = self._store / f"{'mariadb' if self._server else 'sqlite'}-{terminals}"
        folder.mkdir(exist_ok=True)
        names, paper_file = (f"transactions_{terminals}", f"mms_{terminals}"), folder / "cases.json"
        urls = tuple(map(self._server.url, names)) if self._server else estate_urls(folder)
        environment = isolated_environment(self._scratch) | self._portal
        environment |= dict(zip(("TMS_DATABASE_URL", "MMS_DATABASE_URL"), urls, strict=True))
        if not paper_file.exists():
            self._say(f"Building an estate of {terminals:,} terminals")
            for half_built in folder.iterdir():
                half_built.unlink()
            if self._server:
                for name in names:
                    self._server.fresh(name)
            paper_file.write_text(child(environment, "build", seed, str(terminals)), "utf-8")
        paper = Paper.model_validate_json(paper_file.read_bytes())
        environment |= {
            "TIME_ZONE": paper.time_zone,
            "TILLWATCH_CLOCK_FILE": str(self._scratch / f"clock-{terminals}.json"),
        }
        environment["ESTATE_NAMES_FILE"] = str(self._mapping())
        return Estate(terminals=terminals, paper=paper, environment=environment)

    def _mapping(self) -> Path:
        """Nothing writes to these estates while the clock runs on, so they would soon be refused as stale."""
        file = self._scratch / "mapping.toml"
        file.write_text("".join(f'{table}.trust = ["freshness"]\n' for table in models_by_own_name()), "utf-8")
        return file

    def run(self, suite: str, plan: Plan) -> list[Measure]:
        """Raises NotInstalled or ChildFailed."""
        self._say(f"Timing {suite}, at a load of {os.getloadavg()[0]:.1f}")
        environment, plan_file = plan.large.environment, self._scratch / "plan.json"
        clock_file, as_of = Path(environment["TILLWATCH_CLOCK_FILE"]), plan.large.paper.as_of
        if not self._is_clock_running:
            self._is_clock_running = suite not in STILL
            start = as_of + HEAD_START * self._is_clock_running
            clock.set_pace(clock_file, environment["TMS_DATABASE_URL"], start, int(self._is_clock_running))
            small = plan.small.environment
            clock.set_pace(Path(small["TILLWATCH_CLOCK_FILE"]), small["TMS_DATABASE_URL"], plan.small.paper.as_of, 0)
        plan_file.write_text(plan.model_dump_json(), "utf-8")
        return TypeAdapter(list[Measure]).validate_json(child(environment, suite, str(plan_file)))


def child(environment: Mapping[str, str], *arguments: str) -> str:
    command = [sys.executable, "-m", "apps.simulator.bench.child", *arguments]
    child = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", check=False)
    if child.returncode:
        last_words = child.stderr.strip().rpartition("\n")[2]
        raise (NotInstalled if child.returncode == LACKS_A_PROGRAM else ChildFailed)(last_words)
    return child.stdout
