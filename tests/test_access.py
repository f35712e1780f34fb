"""Every page, API call, admin page, WebSocket and MCP tool, tried on real records by all who should get nothing.

Who may use what is listed in tests/support/routes.py.
"""
# ruff: noqa: F811

import re
from contextlib import contextmanager
from datetime import date
from functools import cache
from urllib.parse import urlsplit

import anyio
import httpx2
import pytest
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.contrib import admin
from django.db import connection, models, transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve, reverse
from django_q.models import Success
from pydantic_core import to_jsonable_python

from apps.accounts.models import User
from apps.accounts.tokens import issue_token
from apps.agents.models import Action
from apps.api.mcp import SERVERS, proposals
from apps.api.urls import api
from apps.console import sockets
from apps.core.models import Pulse
from apps.tools.contract import all_tools
from apps.tools.models import ToolCall
from config.asgi import application
from tests.support.actions import gateway  # noqa: F401
from tests.support.estates import filler
from tests.support.routes import ADMIN, API, DEAD_ENDS, PAGES, SCOPED, SOCKETS, Route, filled, send
from tests.support.secret_estate import ROWS, arguments_for, keys_of
from tests.support.users import logged_in, with_token
from tests.support.world import MARK, OPEN_HIT, OTHER, OWNER, TEXT, world  # noqa: F401

ACCOUNTS = {
    "no role": {"role": None},
    "operator": {"role": "operator"},
    "integration": {"role": "integration"},
    "auditor": {"role": "auditor"},
    "supervisor": {"role": "supervisor"},
    "superuser": {"role": "supervisor"},
    "another merchant": {"role": "supervisor", "merchants": [OTHER["mid"]]},
    "another merchant's superuser": {"role": "supervisor", "merchants": [OTHER["mid"]]},
    "no merchant": {"merchants": []},
}
EVERYONE = ["anonymous", "bad token", *ACCOUNTS]
PRIVATE = {MARK, *(key for row in range(ROWS) for key in keys_of(1, row).values() if isinstance(key, str))}
WRITE = re.compile(r"(INSERT(?: OR IGNORE| IGNORE)? INTO|UPDATE|DELETE FROM) [\"`](\w+)")
BOOKKEEPING = {"django_session", ToolCall._meta.db_table, Pulse._meta.db_table}
LOGIN_PAGES = ("/accounts/login/", "/admin/login/")


class Person:
    """Uses a session on pages and a token on the API, as people do."""

    def __init__(self, who, make_user, world):
        self.who, self.token = who, "tw_guess" if who == "bad token" else ""
        user = world.owner if who == "owner" else None
        if who in ACCOUNTS:
            user = make_user(re.sub(r"\W", "-", who), **ACCOUNTS[who])
            User.objects.filter(pk=user.pk).update(is_superuser=who.endswith("superuser"))
        self.cookie = ""
        if user:
            self.token, self.cookie = issue_token(user), f"sessionid={logged_in(user).cookies['sessionid'].value}"

    def client(self, url):
        by_token = self.token and (url.startswith("/api/") or not self.cookie)
        headers = {"Authorization": f"Bearer {self.token}"} if by_token else {"Cookie": self.cookie}
        return Client(headers=headers, raise_request_exception=False)

    def attempt(self, route, world):
        """Follows redirects short of the login page, and then undoes everything."""
        client = self.client(route.call.split()[1])
        with _undone() as writes:
            response = send(client, route, world)
            while response.status_code == 302 and not response["Location"].startswith(LOGIN_PAGES):
                response = send(client, Route(f"GET {response['Location'].partition('#')[0]}", None), world)
        response.writes = writes
        return response


@contextmanager
def _undone():
    writes = set()

    def note(execute, sql, *arguments):
        found = WRITE.match(sql)
        if found and found[2] not in BOOKKEEPING and "_used_at" not in sql.partition("=")[0].partition(" SET ")[2]:
            writes.add((found[1].split()[0], found[2]))
        return execute(sql, *arguments)

    with transaction.atomic(), connection.execute_wrapper(note):
        yield writes
        transaction.set_rollback(True)


def leaks(text, sent):
    """What a caller sent may be said back to them."""
    return sorted(secret for secret in PRIVATE if secret in text and secret not in sent)


def is_refusal(response):
    return response.status_code in (302, 401, 403, 404)


def faults(person, route, world):
    audience = route.audience
    if person.who in audience.served[1:]:
        return
    response = person.attempt(route, world)
    if person.who in audience.served:
        if response.status_code >= 300 and audience.narrowed[-1:] != ("bad token",):
            yield f"is no sound call: {response.status_code} {response.text[:200]}"
        if f"<b>{MARK}" in response.text and response["Content-Type"].startswith("text/html"):
            yield "shows text as markup"
        return
    sent = filled(route.call, world) + str(filled(route.body, world)) + (MARK if "file" in route.body else "")
    if shown := leaks(response.text, sent):
        yield f"shows {shown}"
    is_narrowed = person.who in audience.narrowed
    if response.status_code >= 500 or not (is_narrowed or is_refusal(response)):
        yield f"answers {response.status_code}"
    makes_their_own = is_narrowed and not route.call.startswith("GET")
    if changes := [write for write in response.writes if not (makes_their_own and write[0] == "INSERT")]:
        yield f"writes {changes}"


def all_routes(patterns, prefix=""):
    for pattern in patterns:
        route = URLResolver._join_route(prefix, str(pattern.pattern))
        yield from all_routes(pattern.url_patterns, route) if isinstance(pattern, URLResolver) else [route]


@cache
def admin_of(label):
    return next(page for model, page in admin.site._registry.items() if model._meta.label == label)


def a_row_of(model):
    """The world's, or else one with fillers."""
    if row := model._default_manager.order_by("pk").first():
        return row
    values = {"success": model is Success, "id": model.__name__} if hasattr(model, "success") else {}
    for field in model._meta.concrete_fields:
        if not (field.null or field.has_default() or field.auto_created or field.name in values):
            is_text = isinstance(field, models.CharField | models.TextField)
            value = MARK if is_text else [] if isinstance(field, models.JSONField) else filler(field)
            values[field.name] = a_row_of(field.related_model) if field.is_relation else value
    return model._default_manager.create(**values)


def admin_urls(label):
    """Its pages but for those with a line of their own."""
    page = admin_of(label)
    start, pk = reverse(f"admin:{label.lower().replace('.', '_')}_changelist"), a_row_of(page.model).pk
    ends = [str(pattern.pattern) for pattern in page.urls if "<int:" not in str(pattern.pattern)]
    return [start + re.sub(r"<.*>", str(pk), end) for end in ends]


def test_every_route_has_its_line(world):
    calls = [filled(route.call, world).split() for route in PAGES + API]
    urls = [url for _, url in calls] + DEAD_ENDS + [url for label in ADMIN for url in admin_urls(label)]
    assert set(all_routes(get_resolver().url_patterns)) - {resolve(urlsplit(url).path).route for url in urls} == set()

    def operation(url):
        return re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", "/" + resolve(urlsplit(url).path).route)

    offered = {(method.upper(), path) for path, item in api.get_openapi_schema()["paths"].items() for method in item}
    assert offered - {(method, operation(url)) for method, url in calls} == set()

    def socket_route(path):
        return next(route for route in sockets.routes if route.pattern.match(filled(path, world)[1:]))

    assert set(sockets.routes) == set(map(socket_route, SOCKETS))


@pytest.mark.parametrize("who", [*EVERYONE, "owner"])
def test_pages_and_the_api(who, world, make_user):
    person = Person(who, make_user, world)
    routes = [route for route in PAGES + API if who != "owner" or who in route.audience.served]
    found = [f"{route.call} {fault}" for route in routes for fault in faults(person, route, world)]
    found += [f"GET {url} {fault}" for url in DEAD_ENDS for fault in stray(person, f"GET {url}", world)]
    # A method that has no line must get nobody anything.
    listed = {route.call for route in PAGES}
    for route in PAGES if who in ("anonymous", "auditor", "another merchant") else ():
        method, url = route.call.split()
        call = f"{'GET' if method == 'POST' else 'POST'} {url}"
        if call not in listed and not (who in route.audience.served and url.startswith("/admin/")):
            found += [f"{call} {fault}" for fault in stray(person, call, world, route.body)]
    assert not found, "\n".join(found)


def stray(person, call, world, body=None):
    response = person.attempt(Route(call, None, body or {}), world)
    if response.status_code >= 500:
        yield f"answers {response.status_code}"
    if response.writes:
        yield f"writes {response.writes}"
    if person.who != "auditor" and (shown := leaks(response.text, filled(call, world) + str(filled(body, world)))):
        yield f"shows {shown}"


@pytest.mark.parametrize("who", ["anonymous", "operator", "auditor", "supervisor", "superuser", SCOPED[1]])
def test_the_admin(who, world, make_user):
    person, found = Person(who, make_user, world), []
    for label, (readers, writers) in ADMIN.items():
        urls, page = admin_urls(label), admin_of(label)
        listing = min(urls, key=len)
        shown = [listing, next(url for url in urls if url.endswith("/change/"))]
        for url in shown if who in readers.served else [listing] if who in readers.narrowed else urls:
            found += [f"GET {url} {fault}" for fault in faults(person, Route(f"GET {url}", readers), world)]
        if who in writers.served:
            continue
        for url in urls:
            if url.endswith(("/change/", "/delete/", "/password/")) or ("/add/" in url and who not in readers.narrowed):
                response = person.attempt(Route(f"POST {url}", None, {"post": "yes"}), world)
                if response.writes or not (is_refusal(response) or who in readers.narrowed):
                    found.append(f"POST {url} answers {response.status_code}, and writes {response.writes}")
        for action in ["delete_selected", *(getattr(each, "__name__", each) for each in page.actions or ())]:
            chosen = {"action": action, "_selected_action": a_row_of(page.model).pk, "post": "yes"}
            if writes := person.attempt(Route(f"POST {listing}", None, chosen), world).writes:
                found.append(f"{action} on {listing} writes {writes}")
    assert not found, "\n".join(found)


@async_to_sync
async def first_message(path, person):
    headers = {"host": "127.0.0.1", "origin": "http://127.0.0.1", "cookie": person.cookie}
    socket = WebsocketCommunicator(
        application, path, [(name.encode(), text.encode()) for name, text in headers.items()]
    )
    message = await socket.receive_from(30) if (await socket.connect(30))[0] else None
    await socket.disconnect()
    return message


@pytest.mark.django_db(transaction=True)
def test_sockets(world, make_user):
    for person in [Person(who, make_user, world) for who in EVERYONE]:
        for path, audience in SOCKETS.items():
            message = first_message(filled(path, world), person)
            assert (message is not None) == (person.who in audience.served + audience.narrowed), (person.who, path)
            assert person.who in audience.served or not leaks(message or "", "")


def over_mcp(person, server, method, **params):
    async def post():
        headers = {"Authorization": f"Bearer {person.token}".strip(), "Accept": "application/json, text/event-stream"}
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(application), base_url="http://localhost") as http:
            call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": to_jsonable_python(params)}
            return await http.post(f"/mcp/{server}", json=call, headers=headers)

    return anyio.run(post)


def proposal_for(tool):
    """Aimed at the owner's terminal or rows, or else at what belongs to the whole estate."""
    aims = OWNER | {"serial_numbers": [OWNER["serial_number"]], "template_id": 1, "rollout_id": 1, "seconds": 30}
    aims |= {
        "settlement_date": date(2031, 3, 17),
        "version": "1.0",
        "group_name": "1",
        "reason": TEXT,
        "hit_id": OPEN_HIT,
    }
    schema = tool.arguments.model_json_schema()
    usual = {name: field.get("enum", [OWNER["core_id"]])[0] for name, field in schema["properties"].items()}
    return {name: aims.get(name, usual[name]) for name in schema.get("required", ())}


@pytest.mark.django_db(transaction=True)
def test_mcp_tools(world, make_user):
    """The tools are those that the servers list, so a new one is tried without a line."""
    people = {who: Person(who, make_user, world) for who in EVERYONE}
    actions, found = Action.objects.count(), []
    for server in SERVERS:
        for who, status in {"anonymous": 401, "bad token": 401, "no role": 403}.items():
            for method in ("tools/list", "tools/call"):
                assert over_mcp(people[who], server, method, name="get_terminal").status_code == status
        for name in (
            tool["name"] for tool in over_mcp(people["operator"], server, "tools/list").json()["result"]["tools"]
        ):
            if tool := proposals.offered(server).get(name):
                tool.arguments.model_validate(arguments := proposal_for(tool))
                for who in ("auditor", "another merchant"):
                    answer = over_mcp(people[who], server, "tools/call", name=name, arguments=arguments)
                    if not answer.json()["result"]["isError"] or leaks(answer.text, str(arguments)):
                        found.append(f"{name} answers {who}: {answer.text[:300]}")
                continue
            required, *keyed = arguments_for(all_tools()[name], merchants=[1])
            for arguments in [required, *keyed[:2]]:
                answer = over_mcp(people["another merchant"], server, "tools/call", name=name, arguments=arguments)
                if shown := leaks(answer.text, str(arguments)):
                    found.append(f"{name} shows {shown}")
    assert not found, "\n".join(found)
    assert Action.objects.count() == actions
    control = over_mcp(people["operator"], "tms", "tools/call", name="find_terminals", arguments={"mid": OWNER["mid"]})
    assert leaks(control.text, OWNER["mid"])


def test_a_token_opens_pages_and_outranks_a_cookie(world):
    page = f"/agents/investigations/{world.report}"
    assert MARK in with_token(world.owner).get(page).text
    assert logged_in(world.owner).get(page, headers={"Authorization": "Bearer no"}).status_code == 401


def test_an_expired_session_reloads_the_page_rather_than_a_panel(client, db):
    assert client.get("/agents/panels/fleet", headers={"HX-Request": "true"})["HX-Refresh"] == "true"
