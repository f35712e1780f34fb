"""Parsers with no property-based test of their own. Any input gives a result, or the refusal that callers expect."""

import io
import json
from contextlib import suppress
from datetime import timedelta

import httpx
import openpyxl
import pytest
from django.core.exceptions import ImproperlyConfigured, ValidationError
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.core.spreadsheets import Layout, Limits, UnreadableTable, parse_tables
from apps.domains.payments.disputes.answers import answer_disputes
from apps.estate.errors import SourceUnavailable
from apps.estate.mapping import load as load_mapping
from apps.estate.visibility import WHOLE_ESTATE
from apps.playbooks import terms
from apps.sensors.prometheus.client import Grid, Prometheus, QueryFailed
from apps.tools.boundary import Caller
from tests.support.estates import NOW

PIECES = "0 1 12 31 99 2031 9999 e E+ - / . , : ( ) = ' \" ; AED Mar T Z +99 ٣ ² nan inf 300712935961 \0".split(" ")  # noqa: SIM905
CELLS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
WORDS = st.sampled_from([*terms.NAMED_FACTS, *terms.COUNTED_FACTS, "at_least", "at_most", "[!", "*"])
ANY = st.recursive(
    st.none() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def workbook():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["rrn", "amount"], ["300712935961", 12.5]):
        book.active.append(row)
    book.save(saved)
    return saved.getvalue()


@given(st.lists(st.tuples(CELLS, CELLS, CELLS, CELLS).map("\t".join), max_size=6))
def test_disputes(estate, rows):
    content = "\n".join(["rrn\ttid\tdate\tamount", *rows]).encode()
    with suppress(UnreadableTable):
        answered = answer_disputes(content, Caller("test", None, WHOLE_ESTATE, rate_limited=False))
        assert len(answered.rows) <= len(rows)


@settings(max_examples=15)
@given(st.integers(4, 5000), st.binary(min_size=1, max_size=4))
def test_damaged_workbooks(workbook, place, damage):
    with suppress(UnreadableTable):
        damaged = workbook[:place] + damage + workbook[place + len(damage) :]
        [table] = parse_tables(damaged, Layout(lambda row: "rrn" in row, lambda header, row: True), Limits()).tables
        assert table.header == ["rrn", "amount"]


@settings(max_examples=60)
@given(st.lists(st.tuples(st.floats() | ANY, st.floats().map(str) | ANY), max_size=2))
def test_prometheus_replies(values):
    body = json.dumps({"status": "success", "data": {"result": [{"metric": {}, "values": values}]}})
    transport = httpx.MockTransport(lambda request: httpx.Response(200, text=body))
    with (
        httpx.Client(base_url="http://127.0.0.1", transport=transport) as http,
        suppress(QueryFailed, SourceUnavailable),
    ):
        assert len(Prometheus(http).series("up", Grid(NOW, timedelta(minutes=1), 5))[""]) == 5


@given(st.dictionaries(WORDS, ANY, max_size=2) | ANY)
def test_preconditions(preconditions):
    with suppress(ValidationError):
        terms.validate_preconditions(preconditions)
        facts = dict.fromkeys(terms.NAMED_FACTS, "a") | dict.fromkeys(terms.COUNTED_FACTS, 1)
        assert terms.holds(preconditions, facts) in (True, False)


@settings(max_examples=40)
@given(st.binary(max_size=20) | st.sampled_from([b"[", b"{a=", b"9"]).map(lambda piece: b"a=" + piece * 5000))
def test_names_files(tmp_path, content):
    (path := tmp_path / "names.toml").write_bytes(b"[unknown]\n" + content)
    with pytest.raises(ImproperlyConfigured):
        load_mapping(path)
