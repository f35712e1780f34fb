import io
import json

import pytest
from django.core.management import call_command

from apps.domains.payments.disputes.cells import BadCell, cents, cleaned, identifier
from apps.domains.payments.disputes.dates import DateColumn
from apps.tools.models import ToolCall
from tests.support.traced_payments import pay


@pytest.mark.parametrize("cell", ["300712935961.0", "300,712,935,961", '="300712935961"', "3.00712935961E+11"])
def test_an_rrn_survives_a_spreadsheet(cell):
    assert identifier("rrn", cleaned(cell)) == "300712935961"


@pytest.mark.parametrize("cell", ["1,234.50", "1.234,50", "AED 1 234.5", "(1234.50)", "1.2345E+03"])
def test_amounts(cell):
    assert cents(cell) == 123450


@pytest.mark.parametrize("cell", ["10/03/2031", "10.3.31 14:05", "10-Mar-31", "March 10", "20310310", "47917"])
def test_dates(estate, cell):
    assert str(DateColumn([cell, "25/02/2031"]).day(cell)) == "2031-03-10"


def test_a_spreadsheets_error_is_no_amount():
    with pytest.raises(BadCell, match="not a number"):
        cents("#DIV/0!")


def test_day_and_month_are_not_guessed():
    with pytest.raises(BadCell, match="day or its month first"):
        DateColumn(["10/03/2031"]).day("10/03/2031")


def test_each_row_comes_back_in_order_redacted_and_within_scope(estate, make_user, tmp_path):
    pay(estate)
    pay(estate, rrn="000300000002", mid="M2", n=2)
    make_user("mo", merchants=["M1"])
    rows = ["300000001;;;4012888888881881", "3.00713E+11;;;", ";10000001;1;=1+1", "300000002;;;"]
    (file := tmp_path / "d.csv").write_text("\n".join(["Disputes", "", "RRN #;Terminal ID;Auth Code;Note", *rows]))

    def run(form):
        call_command("trace", "--file", file, form, "--user", "mo", stdout=(out := io.StringIO()), stderr=io.StringIO())
        return out.getvalue()

    answers = [json.loads(line) for line in run("--json").splitlines()]
    assert [answer["cause"] for answer in answers] == ["txn.paid", None, "txn.paid", "txn.not_found"]
    assert "scientific notation" in answers[1]["message"]
    assert answers[0]["cells"]["Note"] == "401288******1881"
    assert ToolCall.objects.get().params["rows"] == 4
    assert ",'=1+1,txn.paid," in run("--csv")
