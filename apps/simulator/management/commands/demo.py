import fcntl
import json
import os
import shutil
from typing import Any, NoReturn

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser, call_command

from apps.accounts.commands import migrate_own_database
from apps.accounts.roles import Role
from apps.accounts.tokens import issue_token
from apps.accounts.users import add_user
from apps.console.management.commands.serve import DEFAULT_PORT, LOOPBACK, claimable_address, port_number
from apps.simulator.isolation import MANAGE, isolated_environment


class Command(BaseCommand):
    help = "Builds a fresh simulated estate and serves the portal on it, apart from whatever is configured."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=port_number, help=f"by default {DEFAULT_PORT}, or any that is free")
        parser.add_argument("--seed", type=int, default=1, help="another seed gives another estate")

    def handle(self, port: int | None, seed: int, **options: Any) -> None:
        port = _free_port(port)
        if not settings.INSIDE_DEMO:
            _start_again_in_an_empty_home(port, seed)
        from apps.simulator.demo_estate import build_demo_estate

        self.stderr.write("Building a simulated estate…", str)
        migrate_own_database()
        settings.DEMO_EXAMPLES.write_text(json.dumps(build_demo_estate(settings.DEMO_HOME, seed)))
        self.stdout.write("\nLogins for this run, each named for its role:\n\n")
        for role in Role:
            user, password = add_user(role.value, role)
            token = f"   API token {issue_token(user)}" if role is Role.INTEGRATION else ""
            self.stdout.write(f"  {user.username:<12} {password}{token}")
        self.stdout.write("\n")
        self.stdout.flush()
        call_command("serve", port=port)


def _free_port(wanted: int | None) -> int:
    try:
        return claimable_address(LOOPBACK, DEFAULT_PORT if wanted is None else wanted)[1]
    except CommandError:
        if wanted is not None:
            raise
        return claimable_address(LOOPBACK, 0)[1]


def _start_again_in_an_empty_home(port: int, seed: int) -> NoReturn:
    lock = os.open(settings.TILLWATCH_HOME / "demo.lock", os.O_CREAT | os.O_WRONLY, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise CommandError(
            "A demo is running already. Stop it first, or give this one its own TILLWATCH_HOME."
        ) from None
    os.set_inheritable(lock, True)  # held until the demo ends
    if settings.DEMO_HOME.exists():
        shutil.rmtree(settings.DEMO_HOME)
    environment = isolated_environment(settings.DEMO_HOME, settings.TIME_ZONE)
    environment |= {"TILLWATCH_ENVIRONMENT": "demo", "TILLWATCH_INSIDE_DEMO": "1"}
    os.execve(MANAGE[0], [*MANAGE, "demo", f"--port={port}", f"--seed={seed}"], environment)  # noqa: S606
