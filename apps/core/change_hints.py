"""Hints that something stored has changed. They carry no data, and whoever misses one finds the change by looking."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import partial

from asgiref.sync import async_to_sync
from django.conf import settings
from django.db import transaction

log = logging.getLogger(__name__)

LAYER = "hints"  # not "default", which every consumer would join and then die with when Redis does
POLL_SECONDS = 0.25
POLL_SECONDS_WITH_HINTS = 3.0
REST_SECONDS_AFTER_FAILURE = 30

_resting_until = 0.0


def hint(group: str) -> None:
    if LAYER in settings.CHANNEL_LAYERS:
        transaction.on_commit(partial(_send, group))


async def moments_to_look(group: str) -> AsyncGenerator[None]:
    """Yields at once, at each hint, and at intervals. Close it with `contextlib.aclosing`."""
    hinted = asyncio.Event()
    listener = asyncio.create_task(_listen(group, hinted))
    try:
        while True:
            hinted.clear()
            yield
            with suppress(TimeoutError):
                await asyncio.wait_for(hinted.wait(), POLL_SECONDS if listener.done() else POLL_SECONDS_WITH_HINTS)
    finally:
        listener.cancel()


def _send(group: str) -> None:
    from channels.layers import get_channel_layer
    from redis import RedisError

    global _resting_until
    if time.monotonic() < _resting_until:
        return
    try:
        async_to_sync(get_channel_layer(LAYER).group_send)(group, {"type": "hint"})
    except (RedisError, OSError) as error:
        _resting_until = time.monotonic() + REST_SECONDS_AFTER_FAILURE
        log.warning("Redis takes no hints, so pages will update more slowly: %s", error)


async def _listen(group: str, hinted: asyncio.Event) -> None:
    if LAYER not in settings.CHANNEL_LAYERS:
        return
    from channels.layers import get_channel_layer
    from redis import RedisError

    layer = get_channel_layer(LAYER)
    channel = await layer.new_channel()
    try:
        await layer.group_add(group, channel)
        try:
            while True:
                hinted.set()  # the first covers whatever changed before joining
                await layer.receive(channel)
        finally:
            await layer.group_discard(group, channel)
    except (RedisError, OSError) as error:
        log.warning("Redis gives no hints, so stored progress is followed: %s", error)
        hinted.set()
