import os
import platform
import secrets
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from apps.simulator.arguments import whole_number
from apps.simulator.bench.measures import Results
from apps.simulator.bench.plan import Plan
from apps.simulator.bench.rig import Rig
from apps.simulator.bench.servers import BUFFER_POOL, NotInstalled, mariadb
from apps.simulator.isolation import ChildFailed
from apps.simulator.world.world import TERMINAL_LIMITS

# In the order in which they run, on one portal that fills as they go.
SUITES = ("queries", "investigations", "disputes", "start", "sweeps", "asking", "alerts", "pages", "mqtt", "memory")
FULL = {"terminals": 100_000, "rounds": 3, "soak": 1200}
QUICK = {"terminals": 5000, "rounds": 1, "soak": 15}


class Command(BaseCommand):
    help = "Times Tillwatch against its aims, on simulated estates and servers of its own. It reads nothing configured."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true")
        parser.add_argument("--quick", action="store_true", help="a twentieth of the size, and a short soak")
        parser.add_argument("--only", default=",".join(SUITES), metavar="SUITES", help=f"of {','.join(SUITES)}")
        parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build the estates here, or reuse those here")
        parser.add_argument("--seed", type=whole_number(0, 10**12), help="of new estates; random unless given")
        parser.add_argument("--draw", type=whole_number(0, 10**6), default=0, help="other questions, keys and months")
        parser.add_argument("--save", type=Path, metavar="FILE", help="write the JSON here after each suite")
        parser.add_argument("--terminals", type=whole_number(*TERMINAL_LIMITS), help="of the large estate")
        parser.add_argument("--rounds", type=whole_number(1, 100), help="of each comparison")
        parser.add_argument("--soak", type=whole_number(5, 10**6), metavar="SECONDS", help="how long memory is watched")
        parser.add_argument("--sqlite", action="store_true", help="in place of MariaDB")

    def handle(self, **options: Any) -> None:
        wanted = {name.strip() for name in options["only"].split(",")}
        if unknown := sorted(wanted - set(SUITES)):
            raise CommandError(f"There is no suite {unknown[0]!r}. Choose from {', '.join(SUITES)}.")
        options |= {name: options[name] or usual for name, usual in (QUICK if options["quick"] else FULL).items()}
        signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # so that its servers stop too
        try:
            with ExitStack() as stack:
                results = self._run([suite for suite in SUITES if suite in wanted], options, stack)
        except (ChildFailed, OSError) as error:
            raise CommandError(str(error)) from None
        self.stdout.write(results.model_dump_json() if options["json"] else "\n".join(results.lines()))
        if results.failed:
            raise CommandError(f"These could not be measured: {', '.join(results.failed)}.")

    def _run(self, suites: list[str], options: dict[str, Any], stack: ExitStack) -> Results:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tillwatch-bench-")))
        store = (options["keep"] or scratch).resolve()
        store.mkdir(parents=True, exist_ok=True)
        results, server = Results(quick=options["quick"], setting=[]), None
        try:
            server = None if options["sqlite"] else stack.enter_context(mariadb(store))
        except NotInstalled as lack:
            results.skipped["MariaDB"] = f"{lack}, so SQLite stands in"
        rig = Rig(store, scratch, server, lambda news: self.stderr.write(news, style_func=str))
        seed = str(secrets.randbelow(10**6) if options["seed"] is None else options["seed"])
        large = rig.estate(options["terminals"], seed)
        small = rig.estate(max(large.terminals // 10, TERMINAL_LIMITS[0]), large.paper.seed)
        sizes = {"rounds": options["rounds"], "soak_seconds": options["soak"], "draw": options["draw"]}
        plan, loads = Plan(folder=scratch, small=small, large=large, **sizes), []
        for suite in suites:
            loads.append(os.getloadavg()[0])
            try:
                results.measures += (measures := rig.run(suite, plan))
                if options["verbosity"] > 1:
                    self.stderr.write(
                        "\n".join(Results(quick=False, setting=[], measures=measures).lines()), style_func=str
                    )
            except NotInstalled as lack:
                results.skipped[suite] = str(lack)
            except ChildFailed as failure:
                results.failed[suite] = str(failure)
            results.setting = _setting(plan, loads, is_mariadb=bool(server))
            if options["save"]:
                options["save"].write_text(results.model_dump_json(), "utf-8")
        return results


def _setting(plan: Plan, loads: list[float], *, is_mariadb: bool) -> list[str]:
    large, small = plan.large, plan.small
    database = f"MariaDB with a buffer pool of {BUFFER_POOL}" if is_mariadb else "SQLite"
    cores = f"{os.cpu_count()} {platform.machine()} cores"
    lines = [
        f"Simulated estates of {large.terminals:,} and {small.terminals:,} terminals (seed {large.paper.seed}).",
        f"{database}; {cores} at a load of {min(loads):.1f} to {max(loads):.1f}.",
    ]
    if large.terminals < FULL["terminals"]:
        lines.append("This is a smaller run. The aims are set for 100,000 terminals, so it proves none.")
    return lines
