import multiprocessing
import os
import shutil
from typing import Any, NoReturn

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.utils import timezone

from apps.console.management.commands.serve import DEFAULT_PORT, LOOPBACK, claimable_address, port_number
from apps.core import clock
from apps.simulator.arguments import whole_number
from apps.simulator.demo import faults, home, portal, stories
from apps.simulator.demo.estate import CannotResume, DemoEstate, State
from apps.simulator.demo.running import mosquitto, run_demo
from apps.simulator.live.faults.catalogue import KINDS

START_OVER = "`bin/demo --fresh` throws it away and starts a new one."


class Command(BaseCommand):
    help = "Runs a simulated estate on a fast clock and serves the portal on it, apart from what is configured."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("verb", nargs="?", choices=["inject"], help="put a fault into the demo that is running")
        parser.add_argument("fault", nargs="?", help="leave it out to list them")
        parser.add_argument("--port", type=port_number, help=f"by default {DEFAULT_PORT}, or any that is free")
        parser.add_argument("--fresh", action="store_true", help="throw away the demo that was kept, and start anew")
        parser.add_argument("--seed", type=int, help="another seed gives another estate; by default 1")
        parser.add_argument("--speed", type=whole_number(1, 60), default=20, help="of its clock; by default 20")

    def handle(
        self, verb: str | None, fault: str | None, port: int | None, fresh: bool, seed: int | None, speed: int, **_: Any
    ) -> None:
        if verb and fault:
            try:
                self.stdout.write(faults.inject(fault, home.running_environment()))
            except faults.NotInjected as error:
                raise CommandError(error) from None
        elif verb:
            self.stdout.write("\n".join(f"{name:<22} {kind.summary}" for name, kind in KINDS.items()))
        elif settings.INSIDE_DEMO:
            self._run(_free_port(port), seed, speed)
        else:
            _start_again_in_its_home(_free_port(port), fresh, seed, speed)

    def _run(self, port: int, seed: int | None, speed: int) -> None:
        if state := State.kept_in(settings.DEMO_HOME):
            self.stderr.write("Taking up the demo where it stopped. `bin/demo --fresh` starts a new one…", str)
        else:
            self.stderr.write("Building a simulated estate…", str)
            opening = stories.latest_opening(timezone.now())
            state = State(seed=1 if seed is None else seed, time_zone=settings.TIME_ZONE, opening=opening, now=opening)
        with _build(state) as estate:
            home.write_json(settings.DEMO_EXAMPLES, estate.examples)
            self.stdout.write("\n".join(["", "Logins:", "", *portal.login_lines(), "", ""]))
            self.stdout.write(
                f"The estate is simulated. Its clock says {_time(estate)}, and runs at {speed}× real time."
            )
            if not mosquitto():
                self.stdout.write("Mosquitto is not installed, so sweeps alone will sense it.")
            self.stdout.write("Log in as supervisor, and follow docs/tour.md. It takes ten minutes.\n\n")
            self.stdout.flush()
            run_demo(estate, port, speed)
            self.stderr.write(f"The demo stopped at {_time(estate)} on its clock, and will go on from there.", str)


def _build(state: State) -> DemoEstate:
    """The portal's tables are made on another core meanwhile."""
    preparing = multiprocessing.get_context("fork").Process(target=portal.prepare_portal, daemon=True)
    preparing.start()
    try:
        estate = DemoEstate(settings.DEMO_HOME, state)
    except CannotResume as error:
        raise CommandError(f"{error} {START_OVER}") from None
    preparing.join()
    if preparing.exitcode:
        raise CommandError(f"The demo's portal could not be prepared. {START_OVER}")
    return estate


def _time(estate: DemoEstate) -> str:
    return f"{clock.local(estate.now):%Y-%m-%d %H:%M}"


def _free_port(wanted: int | None) -> int:
    try:
        return claimable_address(LOOPBACK, DEFAULT_PORT if wanted is None else wanted)[1]
    except CommandError:
        if wanted is not None:
            raise
        return claimable_address(LOOPBACK, 0)[1]


def _start_again_in_its_home(port: int, fresh: bool, seed: int | None, speed: int) -> NoReturn:
    if (lock := home.take_lock()) is None:
        raise CommandError("A demo is running already. Stop it first, or give this one its own TILLWATCH_HOME.")
    os.set_inheritable(lock, True)  # held until the demo ends
    (settings.DEMO_HOME / home.ENVIRONMENT_FILE).unlink(missing_ok=True)
    kept = None if fresh else State.kept_in(settings.DEMO_HOME)
    if kept and (seed not in (None, kept.seed) or kept.time_zone != settings.TIME_ZONE):
        raise CommandError(f"The demo that was kept has seed {kept.seed} and time zone {kept.time_zone}. {START_OVER}")
    if not kept and settings.DEMO_HOME.exists():
        shutil.rmtree(settings.DEMO_HOME)
    options = [f"--port={port}", f"--speed={speed}", *([] if seed is None else [f"--seed={seed}"])]
    home.start_again_in(home.demo_environment(), "demo", *options)
