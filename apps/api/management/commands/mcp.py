from contextlib import nullcontext, suppress
from typing import Any

from django.core.management import CommandError, CommandParser
from django.db import connections

from apps.accounts.commands import PortalCommand, add_viewpoint, user_named
from apps.api.mcp import SERVERS
from apps.core import clock


class Command(PortalCommand):
    help = "Serves one set of read tools over MCP, on standard input and output, as the user given by --user."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("server", choices=list(SERVERS))
        add_viewpoint(parser)

    def handle(self, **options: Any) -> None:
        if not (user := user_named(options["user"])):
            raise CommandError("Give --user NAME: each call is scoped and recorded as that user's.")
        if not user.may_read:
            raise CommandError(f"{user.username} has no role, and so may not read.")
        connections.close_all()

        import anyio

        from apps.api.mcp.servers import serve_stdio

        with clock.stopped_at(options["as_of"]) if options["as_of"] else nullcontext(), suppress(KeyboardInterrupt):
            anyio.run(serve_stdio, options["server"], user)
