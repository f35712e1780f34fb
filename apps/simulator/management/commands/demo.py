import fcntl
import json
import os
import shutil
from typing import Any, NoReturn

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from apps.accounts.commands import migrate_own_database
from apps.accounts.roles import Role
from apps.accounts.tokens import issue_token
from apps.accounts.users import add_user
from apps.console.management.commands.serve import DEFAULT_PORT, LOOPBACK, claimable_address, port_number
from apps.core import wording
from apps.simulator.arguments import whole_number
from apps.simulator.isolation import MANAGE, isolated_environment

ADDRESS_FILE = "live.json"


class Command(BaseCommand):
    help = "Runs a fresh simulated estate on a fast clock and serves the portal on it, apart from what is configured."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("verb", nargs="?", choices=["inject"], help="put a fault into the demo that is running")
        parser.add_argument("fault", nargs="?", help="leave it out to list them")
        parser.add_argument("--port", type=port_number, help=f"by default {DEFAULT_PORT}, or any that is free")
        parser.add_argument("--seed", type=int, default=1, help="another seed gives another estate")
        parser.add_argument("--speed", type=whole_number(1, 60), default=20, help="of its clock; by default 20")

    def handle(self, verb: str | None, fault: str | None, port: int | None, seed: int, speed: int, **_: Any) -> None:
        if verb:
            self.stdout.write(_inject(fault) if fault else _list_of_faults())
        elif settings.INSIDE_DEMO:
            self._run(_free_port(port), seed, speed)
        else:
            _start_again_in_an_empty_home(f"--port={_free_port(port)}", f"--seed={seed}", f"--speed={speed}")

    def _run(self, port: int, seed: int, speed: int) -> None:
        from apps.simulator.demo_estate import build_demo_estate, set_demo_policies
        from apps.simulator.demo_show import mosquitto, run_show

        self.stderr.write("Building a simulated estate…", str)
        migrate_own_database()
        set_demo_policies()
        estate, examples = build_demo_estate(settings.DEMO_HOME, seed)
        settings.DEMO_EXAMPLES.write_text(json.dumps(examples))
        self.stdout.write("\nLogins for this run, each named for its role:\n\n")
        for role in Role:
            user, password = add_user(role.value, role)
            token = f"   API token {issue_token(user)}" if role is Role.INTEGRATION else ""
            self.stdout.write(f"  {user.username:<12} {password}{token}")
        self.stdout.write(f"\nThe estate is simulated, and its clock runs at {speed}× real time.")
        if not mosquitto():
            self.stdout.write("Mosquitto is not installed, so sweeps alone will sense it.")
        self.stdout.write("Faults come by themselves. `bin/demo inject` lists those that you can add.\n\n")
        self.stdout.flush()
        with estate:
            run_show(estate, port, speed, settings.DEMO_HOME / ADDRESS_FILE)


def _list_of_faults() -> str:
    from apps.simulator.live.faults.catalogue import KINDS

    return "\n".join(f"{name:<22} {kind.summary}" for name, kind in KINDS.items())


def _inject(fault: str) -> str:
    import httpx

    from apps.simulator.live.faults.catalogue import KINDS

    if fault not in KINDS:
        raise CommandError(f"There is no fault called {fault!r}. `bin/demo inject` lists them.")
    if (lock := _take_lock()) is not None:  # so an address that was left behind is no longer the demo's
        os.close(lock)
        raise CommandError("No demo is running. Start one with bin/demo.")
    try:
        live = json.loads((settings.DEMO_HOME / ADDRESS_FILE).read_text())
        headers = {"Authorization": f"Bearer {live['token']}"}
        reply = httpx.post(f"{live['url']}/faults/{fault}", headers=headers, trust_env=False, timeout=30)
        done = reply.raise_for_status().json()
    except (FileNotFoundError, httpx.HTTPError):
        raise CommandError("The demo is not answering. If it is still starting, try again shortly.") from None
    serials = done["serials"]
    facts = [wording.count(len(serials), "terminal")] if len(serials) > 1 else [f"terminal {each}" for each in serials]
    facts += [f"{name.replace('_', ' ')} {value}" for name, value in done["culprit"].items()]
    return f"Injected {fault}: {', '.join(facts)}. {KINDS[fault].summary}"


def _free_port(wanted: int | None) -> int:
    try:
        return claimable_address(LOOPBACK, DEFAULT_PORT if wanted is None else wanted)[1]
    except CommandError:
        if wanted is not None:
            raise
        return claimable_address(LOOPBACK, 0)[1]


def _take_lock() -> int | None:
    """None if a demo holds it."""
    lock = os.open(settings.TILLWATCH_HOME / "demo.lock", os.O_CREAT | os.O_WRONLY, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        return None
    return lock


def _start_again_in_an_empty_home(*options: str) -> NoReturn:
    if (lock := _take_lock()) is None:
        raise CommandError("A demo is running already. Stop it first, or give this one its own TILLWATCH_HOME.")
    os.set_inheritable(lock, True)  # held until the demo ends
    if settings.DEMO_HOME.exists():
        shutil.rmtree(settings.DEMO_HOME)
    environment = isolated_environment(settings.DEMO_HOME, settings.TIME_ZONE)
    environment |= {"TILLWATCH_ENVIRONMENT": "demo", "TILLWATCH_INSIDE_DEMO": "1"}
    environment["TILLWATCH_CLOCK_FILE"] = str(settings.DEMO_HOME / "clock.json")
    os.execve(MANAGE[0], [*MANAGE, "demo", *options], environment)  # noqa: S606
