"""A fast path to the webhook's own view, for a storm of small posts.

Django's ASGI handler gives each request a new thread and a new database connection, which cost more than storing an
alert does. This keeps both, and leaves out the middleware that serves only browsers.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest
from django.db import Error, connection, reset_queries
from django.http import HttpResponse
from django.urls import resolve

from apps.accounts.access import bearer_token_middleware
from apps.api.errors import failure
from apps.api.webhooks import cannot_store
from apps.sensors.alerts.payloads import LARGEST_BODY

_threads = ThreadPoolExecutor(2, "webhook")  # so that one large batch does not hold up the small ones


async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
    body, has_more = BytesIO(), True
    while has_more and body.tell() <= LARGEST_BODY:
        message = await receive()
        if message["type"] == "http.disconnect":
            return
        body.write(message.get("body", b""))
        has_more = message.get("more_body", False)
    body.seek(0)
    response = await asyncio.get_running_loop().run_in_executor(_threads, _respond, ASGIRequest(scope, body))
    response["Content-Length"] = len(response.content)
    headers = [(name.encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})


def _respond(request: ASGIRequest) -> HttpResponse:
    reset_queries()
    request.user = AnonymousUser()
    if connection.connection and not connection.is_usable():  # the server has restarted, or dropped an idle connection
        connection.close()
    try:
        request.get_host()
        return bearer_token_middleware(resolve(request.path_info).func)(request)
    except DisallowedHost:
        return failure(400, "This host is not in ALLOWED_HOSTS.")
    except Error as error:
        return cannot_store(error)
