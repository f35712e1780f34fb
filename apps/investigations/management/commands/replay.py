import json
from typing import Any

from django.core.management import CommandError, CommandParser

from apps.accounts.commands import PortalCommand, user_named
from apps.core import wording
from apps.core.redaction import redact_text
from apps.investigations.models import Investigation
from apps.investigations.replay import replay

DIFFERS, CANNOT_REPLAY = 1, 2


class Command(PortalCommand):
    help = "Makes a report's reads again and shows what differs. Exits with 1 if anything does."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ref", help="such as INV-305")
        parser.add_argument("--json", action="store_true")
        parser.add_argument("--user", metavar="NAME", help="replay only a report that this user may see")

    def handle(self, **options: Any) -> None:
        user = user_named(options["user"])
        try:
            investigation = Investigation.objects.visible_to(user).by_ref(options["ref"])
        except Investigation.DoesNotExist:
            raise CommandError(
                redact_text(f"There is no report {options['ref']!r}."), returncode=CANNOT_REPLAY
            ) from None
        if investigation.is_running:
            raise CommandError(f"{investigation.ref} is still running.", returncode=CANNOT_REPLAY)
        entries = replay(investigation, user)
        differing = sum(entry.outcome != "same" for entry in entries)
        if options["json"]:
            evidence = [entry.model_dump() for entry in entries]
            self.stdout.write(json.dumps({"ref": investigation.ref, "same": not differing, "evidence": evidence}))
        else:
            for entry in entries:
                self.stdout.write("\n      ".join([f"{entry.id:<4}{entry.tool}: {entry.outcome}", *entry.differences]))
            reads = wording.count(len(entries), "read")
            self.stdout.write(f"{investigation.ref}: {differing or 'none'} of {reads} came out differently.")
        if differing:
            raise SystemExit(DIFFERS)
