"""What is stored, sent as it changes to whoever may read it: a report's progress, and hints for the live pages."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import aclosing
from typing import Any
from urllib.parse import urlsplit

from channels.auth import AuthMiddlewareStack
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from channels.routing import URLRouter
from channels.security.websocket import AllowedHostsOriginValidator, WebsocketDenier
from django.contrib.sessions.backends.db import SessionStore
from django.core.exceptions import ObjectDoesNotExist
from django.db import Error
from django.template.loader import render_to_string
from django.urls import path, re_path

from apps.accounts.models import User
from apps.accounts.signing_in import sessions
from apps.agents.models.incidents import FEED_GROUP, Incident
from apps.console import revisions
from apps.core import change_hints
from apps.investigations import service

log = logging.getLogger(__name__)


class Follower(AsyncJsonWebsocketConsumer):  # type: ignore[misc]
    """Each message is the whole state so far, so one that is missed, or a reload, loses nothing."""

    rest_seconds: float = 0  # after each look
    following: asyncio.Task[None] | None = None

    def hint_group(self, user: User, **route: str) -> str:
        """Raises DoesNotExist for what the user may not read, as `update_since` does."""
        raise NotImplementedError

    def update_since(self, revision: object, user: User, **route: str) -> dict[str, Any] | None:
        raise NotImplementedError

    async def connect(self) -> None:
        try:
            group = await self._ask(self.hint_group) if self._is_from_our_page() else None
        except ObjectDoesNotExist:
            group = None
        if group is None:
            await self.close()
            return
        await self.accept()
        self.following = asyncio.create_task(self._follow(group))

    async def disconnect(self, code: int) -> None:
        if self.following:
            self.following.cancel()

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """The page has nothing to say."""

    async def _follow(self, group: str) -> None:
        sent = None
        try:
            async with aclosing(change_hints.moments_to_look(group)) as moments:
                async for _ in moments:
                    if update := await self._ask(self.update_since, sent):
                        sent = update["revision"]
                        await self.send_json(update)
                        if update.get("finished"):
                            break
                    await asyncio.sleep(self.rest_seconds)
        except ObjectDoesNotExist:
            pass
        except Error as error:
            log.error("Progress cannot be read: %s", error)
        await self.close()

    @database_sync_to_async  # type: ignore[untyped-decorator]
    def _ask(self, question: Callable[..., Any], *arguments: object) -> Any:
        """User and session are read anew at each look, since either can end or narrow while the socket is open."""
        user = User.objects.get(pk=self.scope["user"].pk)
        session = SessionStore(self.scope["session"].session_key)
        if not user.may_read or sessions.has_lapsed(session) or sessions.owes_second_factor(session, user):
            raise User.DoesNotExist
        return question(*arguments, user, **self.scope["url_route"]["kwargs"])

    def _is_from_our_page(self) -> bool:
        """ALLOWED_HOSTS says nothing of ports, and a page on another port of this host is sent our cookies too."""
        headers = dict(self.scope["headers"])
        return bool(urlsplit(headers[b"origin"]).netloc == headers.get(b"host"))


class ProgressConsumer(Follower):
    def hint_group(self, user: User, **route: str) -> str:
        return service.find(route["ref"], user).hint_group

    def update_since(self, revision: object, user: User, **route: str) -> dict[str, Any] | None:
        investigation = service.find(route["ref"], user)
        if investigation.revision == revision:
            return None
        context = {"investigation": investigation, "report": investigation.report()}
        html = render_to_string("investigations/_progress.html", context) if investigation.is_running else ""
        return {"revision": investigation.revision, "finished": not investigation.is_running, "html": html}


class ChangeConsumer(Follower):
    """Says only that one incident, or any of the user's work, has changed. The page then reads itself again."""

    rest_seconds = 1  # so that a storm costs each page one reading a second at most

    def hint_group(self, user: User, **route: str) -> str:
        return Incident.objects.visible_to(user).by_ref(route["ref"]).hint_group if route else FEED_GROUP

    def update_since(self, revision: object, user: User, **route: str) -> dict[str, Any] | None:
        latest = revisions.of_incident(route["ref"], user) if route else revisions.of_work(user)
        return None if latest == revision else {"revision": latest}


routes = [
    path("agents/investigations/<slug:ref>/progress", ProgressConsumer.as_asgi()),
    path("agents/incidents/<slug:ref>/changes", ChangeConsumer.as_asgi()),
    path("agents/changes", ChangeConsumer.as_asgi()),
    re_path("", WebsocketDenier.as_asgi()),
]
application = AllowedHostsOriginValidator(AuthMiddlewareStack(URLRouter(routes)))
