"""Pages and the API go to Django, WebSockets to Channels, and /mcp/ to the MCP servers."""

import os
import warnings
from importlib import import_module
from typing import Any

from django.core.asgi import get_asgi_application

from config.bodies import limit_bodies

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# WhiteNoise streams files synchronously. They are small, and Django reads them in a thread.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

limit_bodies()
pages = get_asgi_application()
sockets = import_module("apps.console.sockets").application  # needs the apps that the line above loaded


async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
    if scope["type"] == "websocket":
        await sockets(scope, receive, send)
    elif scope["path"].startswith("/mcp/"):
        await import_module("apps.api.mcp.http").application(scope, receive, send)  # slow to import, and often unused
    elif (scope["method"], scope["path"]) == ("POST", "/api/v1/webhooks/alertmanager"):
        await import_module("apps.api.webhook_lane").application(scope, receive, send)
    else:
        await pages(scope, receive, send)
