import io
import json
from datetime import date

import pytest
from django.core.management import call_command

from apps.core import clock
from apps.core.spreadsheets.cells import BadCell
from apps.domains.payments.disputes import amounts
from apps.domains.payments.disputes.amounts import AmountColumn, currency_in
from apps.domains.payments.disputes.cells import cleaned, identifier, last_four
from apps.domains.payments.disputes.dates import DateColumn
from apps.tools.models import ToolCall
from tests.support.traced_payments import pay


@pytest.mark.parametrize("cell", ["300712935961.0", "300,712,935,961", '="300712935961"', "3.00712935961E+11"])
def test_an_rrn_survives_a_spreadsheet(cell):
    assert identifier("rrn", cleaned(cell)) == "300712935961"


@pytest.mark.parametrize(
    ("cell", "ending"),
    [("401288******1881", "1881"), ("XXXX-XXXX-XXXX-0042", "0042"), ("42", "0042"), ("VISA", None), ("4.01E+15", None)],
)
def test_a_cards_last_digits(cell, ending):
    assert last_four(cell) == ending


def cents(monkeypatch, decimals, cell, *others):
    monkeypatch.setattr(amounts, "decimals", lambda: decimals)
    return AmountColumn([cell, *others]).cents(cell, currency_in(cell))


@pytest.mark.parametrize(
    "cell", ["1,234.50", "1.234,50", "AED 1 234.5", "(1234.50)", "1.2345E+03", "1'234.50 DR", "Dhs.1234.5", "1234٫50"]
)
def test_amounts(monkeypatch, cell):
    assert cents(monkeypatch, 2, cell) == 123450


@pytest.mark.parametrize(
    ("decimals", "cells", "expected"),
    [
        (3, ["KWD 5.125"], 5125),
        (3, ["12.340"], 12340),
        (3, ["5,125", "1.200,500"], 5125),
        (3, ["5,125", "1,200.500"], 5125000),
        (2, ["KWD 5.120"], 512),
        (2, ["KD 5.120"], 512),
        (2, ["EUR 5.125"], 512500),
        (2, ["JPY 5,120"], 512000),
        (2, ["5,125"], 512500),
        (2, ["1,250", "3.50"], 125000),
        (2, ["1.250", "3,50"], 125000),
        (2, ["1.250", "3.50"], 125),
        (2, ["1,23,456.00"], 12345600),
    ],
)
def test_the_currency_or_the_column_says_what_a_separator_marks(monkeypatch, decimals, cells, expected):
    assert cents(monkeypatch, decimals, *cells) == expected


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("KWD 5.125", "KWD 5.125, has more decimals"),
        ("5.125", "thousands or decimals"),
        ("1,250", "thousands or decimals"),
        *[(cell, "not a number") for cell in ("#DIV/0!", "1.2k", "10.03.2031", "5 of 9", "12.50 13.50")],
    ],
)
def test_an_amount_is_not_guessed(monkeypatch, cell, reason):
    with pytest.raises(BadCell, match=reason):
        cents(monkeypatch, 2, cell)


@pytest.mark.parametrize(
    "cell",
    ["10/03/2031", "10.3.31 14:05", "10-Mar-31", "March 10", "20310310", "47917", "20310310140500", "1930910400"],
)
def test_dates(estate, cell):
    assert DateColumn([cell, "25/02/2031"]).window(cell) == clock.day_bounds(date(2031, 3, 10))


@pytest.mark.parametrize(
    ("cell", "zone", "day"),
    [
        ("2031-03-10 23:30 UTC+04:00", "", 10),
        ("10 Mar 2031 23:30 (GMT+4)", "", 10),
        ("Mon Mar 10 2031 23:30:00 GMT+0400", "", 10),
        ("2031-03-10 18:30 UTC-04:00", "", 11),
        ("2031-03-10T20:30:00Z", "Asia/Dubai", 11),
        ("2031-03-10 8:30 PM", "UTC", 11),
        ("47917.9", "UTC", 11),
        ("2031-03-10 00:30", "(UTC+05:30) Chennai", 9),
        ("2031-03-10 00:30", "Asia/Tokyo", 9),
    ],
)
def test_a_time_in_a_zone_falls_on_our_day(estate, settings, cell, zone, day):
    settings.TIME_ZONE = "Asia/Dubai"
    assert DateColumn([]).window(cell, zone) == clock.day_bounds(date(2031, 3, day))


@pytest.mark.parametrize(
    ("cell", "reason"),
    [("10/03/2031", "day or its month first"), ("2031-03-10 10:00 CST", "zone"), ("2031-03-10 10:00 XYZ", "zone")],
)
def test_a_date_is_not_guessed(estate, cell, reason):
    with pytest.raises(BadCell, match=reason):
        DateColumn([cell]).window(cell)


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
