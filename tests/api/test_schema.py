"""The API against its own OpenAPI schema. For a long run: FUZZ_EXAMPLES=300 pytest tests/api/test_schema.py"""
# ruff: noqa: F811

import os
import re

import schemathesis
from django.core import signals
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from django.urls import resolve
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from apps.accounts.tokens import issue_token
from apps.api.urls import api
from tests.support.actions import gateway  # noqa: F401
from tests.support.routes import API, filled
from tests.support.users import with_token
from tests.support.world import world  # noqa: F401

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 4))
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
WITH_PAIRS = ("/api/v1/overview/fleet", "/api/v1/disputes")  # schemathesis cannot check an answer against prefixItems


def real_parameters(world):
    """By operation, so that generated bodies and filters also meet records that exist."""
    matches = [resolve(filled(route.call, world).split()[1].partition("?")[0]) for route in API]
    return {match.route.replace("path:", "").translate(str.maketrans("<>", "{}")): match.kwargs for match in matches}


def test_schemathesis_finds_no_server_error(world):
    headers, real, found = {"Authorization": f"Bearer {issue_token(world.chief)}"}, real_parameters(world), {}
    signals.request_started.disconnect(close_old_connections)  # as Django's test client does
    signals.request_finished.disconnect(close_old_connections)
    try:
        schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", get_wsgi_application(), headers=headers)
        for operation in (each.ok() for each in schema.get_all_operations()):
            fuzz(operation, headers, real[operation.path[1:]], found)
    finally:
        signals.request_started.connect(close_old_connections)
        signals.request_finished.connect(close_old_connections)
    assert not found, "\n\n".join(f"{label}: {fault}" for label, fault in found.items())


def fuzz(operation, headers, real, found):
    modes = schemathesis.GenerationMode if EXAMPLES > 10 else [schemathesis.GenerationMode.POSITIVE]

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in modes), st.booleans())
    def run(case, is_invented):
        if not is_invented:
            case.path_parameters = dict(real)
        with transaction.atomic():
            response = case.call(headers=headers)
            transaction.set_rollback(True)
        try:
            case.validate_response(response, checks=CHECKS[:-1] if operation.path.startswith(WITH_PAIRS) else CHECKS)
        except schemathesis.errors.FailureGroup as failures:
            sent = (case.path_parameters, case.query, case.body)
            found[operation.label] = f"{failures.exceptions[0]!s:.500} {sent!r:.500}"

    run()


def test_classes_of_one_name_keep_their_own_schemas():
    schemas = api.get_openapi_schema()["components"]["schemas"]

    def statuses(name):
        return schemas[re.search(r"schemas/(\w+)", str(schemas[name]["properties"]["status"]))[1]]["enum"]

    assert "needs_input" in statuses("Report")
    assert "agreed" in statuses("RiskAdvice")


def test_every_list_takes_each_of_its_filters_and_refuses_bad_ones(world):
    """A filter that names no column fails only when it is given, which a few random calls may never do."""
    client, real, schema = with_token(world.chief), real_parameters(world), api.get_openapi_schema()
    samples = {"string": "a", "integer": 1, "boolean": True, "date-time": "2031-03-20T09:00:00Z"}
    tried = 0
    for path, calls in schema["paths"].items():
        shapes = {each["name"]: each["schema"] for each in calls.get("get", {}).get("parameters", [])}
        if "offset" not in shapes:
            continue
        url = path.format(**real[path[1:]])
        assert client.get(url, {"limit": 201}).status_code == 422, url
        for name in shapes.keys() - real[path[1:]].keys():
            shape = shapes[name].get("anyOf", shapes[name].get("allOf", [shapes[name]]))[0]
            shape = schema["components"]["schemas"].get(shape.get("$ref", "").rpartition("/")[2], shape)
            value = shape["enum"][0] if "enum" in shape else samples[shape.get("format", shape["type"])]
            expected = 404 if name in ("incident", "decision", "action", "parent") else 200
            assert client.get(url, {name: value}).status_code == expected, (url, name)
            assert client.get(url, {name: "a\0"}).status_code == 422, (url, name)
            tried += 1
    assert tried > 90
