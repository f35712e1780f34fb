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
