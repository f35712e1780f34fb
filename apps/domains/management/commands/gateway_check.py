import json
from dataclasses import asdict
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from apps.domains.gateway_check import check
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.fleet.terminals import known_serials
from apps.policy import switches
from apps.policy.admission import has_gateway
from apps.policy.models import Switch
from apps.tools.gateway.client import Unreachable


class Command(BaseCommand):
    help = "Try the action gateway against its contract, and list the tools that it offers."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--terminal", metavar="SERIAL", help="a test terminal")
        parser.add_argument("--touch", action="store_true", help="send real calls to that terminal, and to no other")
        parser.add_argument("--json", action="store_true")

    def handle(self, **options: Any) -> None:
        if not has_gateway():
            raise CommandError("Set TMS_ACTIONS_URL to the gateway that is to be tried.")
        try:
            with explaining_failures():
                findings = check(_test_terminal(options["terminal"]) if options["touch"] else None)
        except (Unreachable, SourceUnavailable) as failure:
            raise CommandError(str(failure)) from None
        lines = (f"{each.name:28}{each.result:13}{each.detail}".rstrip() for each in findings)
        self.stdout.write(json.dumps({"checks": list(map(asdict, findings))}) if options["json"] else "\n".join(lines))
        if failed := [each.name for each in findings if each.result == "failed"]:
            raise CommandError(f"The gateway does not keep the contract: {', '.join(failed)}.")


def _test_terminal(serial: str | None) -> str:
    if not serial:
        raise CommandError("--touch needs --terminal, the serial number of a test terminal.")
    if Switch.Name.KILL_ALL in switches.thrown():
        raise CommandError("The kill switch for all agents is on, so no terminal is touched.")
    if serial not in known_serials([serial]):
        raise CommandError("The TMS has no terminal with that serial number.")
    return serial
