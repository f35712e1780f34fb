"""Streamable HTTP at /mcp/{server}. No Django middleware runs here, so this checks host, origin and token itself."""

from django.conf import settings
from django.http.request import split_domain_port, validate_host
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from apps.accounts.tokens import bearer_token, user_for_token
from apps.api.mcp import SERVERS
from apps.api.mcp.servers import server_for, with_database

LARGEST_REQUEST = 64 * 1024


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    respond = await _responder(scope["path"].removeprefix("/mcp/").removesuffix("/"), Headers(scope=scope))
    await respond(scope, receive, send)


async def _responder(name: str, headers: Headers) -> ASGIApp:
    if not _is_ours(headers.get("host", "")):
        return _refusal(421, "This host is not in ALLOWED_HOSTS.")
    if "origin" in headers and not _is_ours(headers["origin"].partition("://")[2]):
        return _refusal(403, "Pages of other sites may not call this.")
    token = bearer_token(headers.get("authorization", ""))
    user = await with_database(user_for_token, token) if token else None
    if not user:
        return _refusal(401, "Send a live token as Authorization: Bearer TOKEN.", {"WWW-Authenticate": "Bearer"})
    if not await with_database(lambda: user.may_read):
        return _refusal(403, "Your account has no role.")
    if name not in SERVERS:
        return _refusal(404, f"The servers are {', '.join(f'/mcp/{server}' for server in SERVERS)}.")

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        # One for each request: daphne sends no lifespan event to start a shared one, and any process can then answer.
        manager = StreamableHTTPSessionManager(
            server_for(name, user), json_response=True, stateless=True, max_request_body_size=LARGEST_REQUEST
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    return serve


def _is_ours(authority: str) -> bool:
    domain = split_domain_port(authority)[0]
    return bool(domain) and validate_host(domain, settings.ALLOWED_HOSTS)


def _refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)
