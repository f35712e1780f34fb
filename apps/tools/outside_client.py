"""One short conversation with an outside MCP server, bounded in time and size."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

import anyio
import httpx2
from django.conf import settings
from django.core.exceptions import ValidationError
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, Tool

from apps.estate.errors import SourceUnavailable
from apps.tools.models import OutsideServer, check_address

MOST_BYTES = 1_000_000

T = TypeVar("T")


def list_tools(server: OutsideServer) -> list[Tool]:
    async def every_page(client: Client) -> list[Tool]:
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        return tools

    return _Conversation(server).hold(every_page)


def call_tool(server: OutsideServer, name: str, arguments: dict[str, Any]) -> CallToolResult:
    return _Conversation(server).hold(lambda client: client.call_tool(name, arguments))


class _Conversation:
    def __init__(self, server: OutsideServer) -> None:
        self.server, self.bytes_left = server, MOST_BYTES
        self.failure = "cannot be reached, or does not speak MCP"
        self.deadline: anyio.CancelScope

    def hold(self, talk: Callable[[Client], Awaitable[T]]) -> T:
        """Raises SourceUnavailable, in our own words: the server's are not to be trusted."""
        try:
            check_address(self.server.url)
            return anyio.run(self._hold, talk)
        except ValidationError as error:
            raise SourceUnavailable(f"The outside server {self.server} may not be used: {error.messages[0]}") from None
        except Exception as error:  # the client raises errors of many kinds, most of them in groups
            raise SourceUnavailable(f"The outside server {self.server} {self.failure}.") from error

    async def _hold(self, talk: Callable[[Client], Awaitable[T]]) -> T:
        token = os.environ.get(self.server.token_variable)
        http = httpx2.AsyncClient(
            headers={"Accept-Encoding": "identity"} | ({"Authorization": f"Bearer {token}"} if token else {}),
            event_hooks={"response": [self._admit]},
            max_redirects=0,
            timeout=None,  # one deadline covers the whole conversation
            trust_env=False,
        )
        with anyio.move_on_after(settings.ESTATE_QUERY_SECONDS) as self.deadline:
            transport = streamable_http_client(self.server.url, http_client=http)
            async with http, Client(transport, validate_tool_results=False) as client:
                return await talk(client)
        if anyio.current_time() >= self.deadline.deadline:
            self.failure = "passed its time limit"
        raise TimeoutError

    async def _admit(self, response: httpx2.Response) -> None:
        if response.is_redirect:
            await self._end("redirects, and no redirect is followed")
        if response.status_code in (401, 403):
            await self._end(f"refused Tillwatch; check {self.server.token_variable}")
        if response.headers.get("Content-Encoding", "identity") != "identity":
            await self._end("compressed its answer, which hides its size")
        response.stream = _Metered(response.stream, self._count)

    async def _count(self, size: int) -> None:
        self.bytes_left -= size
        if self.bytes_left < 0:
            await self._end(f"sent more than {MOST_BYTES:,} bytes")

    async def _end(self, failure: str) -> None:
        """By cancelling, since the client would take an error as a reason to try again."""
        self.failure = failure
        self.deadline.cancel()
        await anyio.lowlevel.checkpoint()


class _Metered(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, count: Callable[[int], Awaitable[None]]) -> None:
        self._stream, self._count = stream, count

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            await self._count(len(chunk))
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
