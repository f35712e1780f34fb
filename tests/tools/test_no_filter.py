"""A blank, "null" or "all" asks for no filter. Taken as a value it would match nothing, and read as "none"."""

import pytest

from apps.estate import models as tables
from apps.estate.facts.shapes import VERBATIM
from apps.tools.boundary import BadArguments, checked_params
from apps.tools.contract import all_tools
from tests.support.estates import NOW
from tests.support.fleets import MINUTE
from tests.support.inquiries import call

WINDOW = {"start": NOW - 60 * MINUTE, "end": NOW}


@pytest.mark.parametrize("word", ["", "  ", "null", "all", None])
def test_in_every_optional_argument_of_every_tool(word):
    for tool in all_tools().values():
        fields = tool.arguments.model_fields
        kept = {name for name, field in fields.items() if field.is_required() or VERBATIM in field.metadata}
        assert tool.arguments.as_meant(dict.fromkeys(fields, word)).keys() == kept


def test_the_terminals_are_found_and_the_record_shows_no_filter(estate):
    estate.add(tables.Terminal, serial_number="SN1", area="Quay")
    tool, given = all_tools()["find_terminals"], {"area": "", "model": "null", "status": "all"}
    assert [terminal.serial_number for terminal in call(tool, **given).terminals] == ["SN1"]
    assert checked_params(tool, given) == {}


def test_all_outcomes_count_as_failures(estate):
    estate.add_all(tables.FailedPayment, [{"response_code": code, "created_at": NOW - MINUTE} for code in ("05", "91")])
    tool = all_tools()["get_payment_failure_segments"]
    assert [call(tool, outcomes=outcomes, **WINDOW).estate.failed for outcomes in ("all", "91")] == [2, 1]


def test_a_log_can_still_be_searched_for_the_word_null(estate):
    lines = [{"serial_number": "SN1", "logged_at": NOW - MINUTE, "message": text} for text in ("null pointer", "ok")]
    estate.add(tables.Terminal, serial_number="SN1")
    estate.add_all(tables.RemoteLog, lines)
    found = call(all_tools()["search_logs"], contains="null", **WINDOW)
    assert [line.message for line in found.lines] == ["null pointer"]


def test_a_misspelt_argument_is_still_refused(db):
    with pytest.raises(BadArguments, match="aera"):
        checked_params(all_tools()["find_terminals"], {"aera": ""})
