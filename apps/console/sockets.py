"""A report's progress, as it is stored, sent to whoever may read the report."""

import asyncio
import logging
from contextlib import aclosing
from typing import Any
from urllib.parse import urlsplit

from channels.auth import AuthMiddlewareStack
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from channels.routing import URLRouter
from channels.security.websocket import AllowedHostsOriginValidator, WebsocketDenier
from django.db import Error
from django.template.loader import render_to_string
from django.urls import path, re_path

from apps.accounts.models import User
from apps.core import pushes
from apps.investigations import service
from apps.investigations.models import Investigation

log = logging.getLogger(__name__)


class ProgressConsumer(AsyncJsonWebsocketConsumer):  # type: ignore[misc]
    """Each message is the whole state so far, so one that is missed, or a reload, loses nothing."""

    following: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        investigation = await database_sync_to_async(self._readable)() if self._is_from_our_page() else None
        if investigation is None:
            await self.close()
            return
        await self.accept()
        self.following = asyncio.create_task(self._follow(investigation.hint_group))

    async def disconnect(self, code: int) -> None:
        if self.following:
            self.following.cancel()

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """The page has nothing to say."""

    async def _follow(self, group: str) -> None:
        sent = None
        try:
            async with aclosing(pushes.moments_to_look(group)) as moments:
                async for _ in moments:
                    if update := await database_sync_to_async(self._update_since)(sent):
                        sent = update["revision"]
                        await self.send_json(update)
                        if update["finished"]:
                            break
        except Investigation.DoesNotExist:
            pass
        except Error as error:
            log.error("Progress cannot be read: %s", error)
        await self.close()

    def _update_since(self, revision: int | None) -> dict[str, Any] | None:
        if (investigation := self._readable()) is None:
            raise Investigation.DoesNotExist
        if investigation.revision == revision:
            return None
        context = {"investigation": investigation, "report": investigation.report()}
        html = render_to_string("investigations/_progress.html", context) if investigation.is_running else ""
        return {"revision": investigation.revision, "finished": not investigation.is_running, "html": html}

    def _readable(self) -> Investigation | None:
        """Asked anew at each look, since an account can be closed or narrowed while its socket is open."""
        user = User.objects.filter(pk=self.scope["user"].pk).first()
        if user is None or not user.may_read:
            return None
        try:
            return service.find(self.scope["url_route"]["kwargs"]["ref"], user)
        except Investigation.DoesNotExist:
            return None

    def _is_from_our_page(self) -> bool:
        """ALLOWED_HOSTS says nothing of ports, and a page on another port of this host is sent our cookies too."""
        headers = dict(self.scope["headers"])
        return bool(urlsplit(headers[b"origin"]).netloc == headers.get(b"host"))


routes = [
    path("agents/investigations/<slug:ref>/progress", ProgressConsumer.as_asgi()),
    re_path("", WebsocketDenier.as_asgi()),
]
application = AllowedHostsOriginValidator(AuthMiddlewareStack(URLRouter(routes)))
