"""Files in the forms that banks and finance teams send, each about the same three payments."""

from datetime import time

import pytest

from apps.core import clock
from apps.domains.payments.disputes.answers import answer_disputes
from apps.estate.visibility import WHOLE_ESTATE
from apps.tools.boundary import Caller
from tests.support.cards import CARD
from tests.support.traced_payments import DAY, pay
from tests.support.workbooks import workbook

RRNS = [f"00030000000{n}" for n in (1, 2, 3)]


@pytest.fixture(autouse=True)
def payments(estate, settings):
    """Of 100.00 each, at 01:00 in Dubai on 10 March, which in UTC is the 9th."""
    settings.TIME_ZONE = "Asia/Dubai"
    for n, rrn in enumerate(RRNS, 1):
        switch = {"acquirer_reference_no": f"A77{n}", "currency_code": "784", "masked_card_no": f"401288******188{n}"}
        pay(estate, rrn, f"1000000{n}", f"{n}00", at=clock.at(DAY, time(1)), n=n, switch=switch)


def answered(content):
    content = content.encode() if isinstance(content, str) else content
    return answer_disputes(content, Caller("test", None, WHOLE_ESTATE, rate_limited=False))


def for_each(header, row):
    return answered("\n".join([header, *(row.format(n=n) for n in (1, 2, 3))]))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("MERCHANT CODE,TERMINAL NUMBER,TRANS DATE,APPROV CODE,DOMESTIC AMT", "{n}00,1000000{n},10-Mar-31,'{n},100"),
        ("Case,Acquirer Reference Number,Chargeback Amount", "9{n},A77{n},40.00"),
        ("Reference,Amount", "A77{n},100.00"),
        ("Reference,Amount", "30000000{n},100.00"),
        ("Reference,TID,Auth code", "CB 2031/{n},1000000{n},{n}"),
        ("RRN,ARN", "30000000{n},7412345106900000000000{n}"),
        ("ARN,TID,Txn Date,Amount", "7412345106900000000000{n},1000000{n},2031-03-10,100.00"),
        ("Card Number,Date,Amount", "XXXX XXXX XXXX 188{n},2031-03-10,100.00"),
        ("TID,Card Number,Date,Amount", "1000000{n},**** 5555,2031-03-10,100.00"),
        ("TID,Date (UTC),Amount", "1000000{n},2031-03-09 21:00,100.00"),
        ("TID,Date (UTC),Amount", "1000000{n},2031-03-09,100.00"),
        ("TID,Txn Date,Txn Time GMT,Amount", "1000000{n},2031-03-09,21:00:00,100.00"),
        ("TID,STAN,Date,Time Zone", "1000000{n},10{n},2031-03-09 16:00,America/New_York"),
        ("All times are in UTC\nTID,Date,Amount", "1000000{n},2031-03-09 21:00,100.00"),
        ("TID,Date (+00:00),Amount", "1000000{n},2031-03-09 21:00,100.00"),
        ("TID,Date (Pacific Time),Amount", "1000000{n},2031-03-09 14:00,100.00"),
        ("terminalId,transactionDateUtc,amount", "1000000{n},09-MAR-31 09.00.00.000000 PM,100.00"),
        ("TID,Date,Zone,Amount", "1000000{n},2031-03-09 21:00,UTC,100.00"),
        ("TID,Date,Zone,Amount", "1000000{n},2031-03-10 01:00,North,100.00"),
        ("TID,Date (DD/MM/YYYY),Amount", "1000000{n},10/03/2031,100.00"),
        ("Terminal,Transaction,Auth\nID,Date,Code", "1000000{n},2031-03-10,{n}"),
        ("RRN,Amount\n,(AED)", "RRN: 30000000{n},100.00"),
        ("RRN,Note,TID,Date", '30000000{n},"called\ntwice",1000000{n},10-Mar-31'),
        ("TID,Date,Amount", "1000000{n},2031-03-10,10000"),
        ("TID,Date,Amount", "1000000{n},2031-03-10,100"),
        ("TID,Date,Amount (fils)", "1000000{n},2031-03-10,000000010000"),
        ("RRN,Amount,Currency", "30000000{n},10000,784"),
        ("رقم الجهاز,رمز التفويض", "1000000{n},{n}"),
    ],
)
def test_each_form_finds_its_payments(header, row):
    assert [(one.answer.outcome, one.answer.rrn) for one in for_each(header, row).rows] == [
        ("txn.paid", rrn) for rrn in RRNS
    ]


@pytest.mark.parametrize("rrn", ["000300000091", "TBC", "3.00713E+11", "", "000300000002"])
def test_one_bad_cell_is_set_aside_and_named(rrn):
    [row] = answered(f"RRN,TID,Auth code,Date,Amount\n{rrn},10000001,000001,2031-03-10,100.00").rows
    assert (row.answer.outcome, row.answer.rrn) == ("txn.paid", RRNS[0])
    assert "The RRN" in row.answer.message
    assert "set aside" in row.answer.message


@pytest.mark.parametrize(
    "content",
    [
        "Type,RRN,Amount\nD,300000001,100.00\nD,300000002,100.00\nT,2,200.00",
        "TID,Auth\n10000001,1\n10000002,2\nTotal,200000",
        "RRN\n300000001\nPage 1 of 2\nDisputes in March\nRRN\n300000002\nPage 2 of 2",
        "TID,Date,Amount\n10000001,2031-03-09 21:00,100.0\n10000002,2031-03-09 21:00,100.0\nAll times are in UTC",
    ],
)
def test_what_stands_around_the_rows_is_named_and_not_traced(content):
    disputes = answered(content)
    assert (disputes.tally(), "Passed over" in disputes.notes[0]) == ([("txn.paid", 2)], True)


@pytest.mark.parametrize(("cells", "named"), [("10000009,1", "TID"), ("10000001,9", "auth code")])
def test_a_mistyped_terminal_or_code_is_no_missing_payment(cells, named):
    [row] = answered(f"TID,Auth,STAN,Date,Amount\n{cells},101,2031-03-10,100.00").rows
    assert (row.answer.status, row.answer.rrn) == ("contradicted", RRNS[0])
    assert f"The {named} given does not fit" in row.answer.message


def test_an_amount_alone_does_not_overrule_an_rrn():
    [row] = answered("RRN,TID,Date,Amount\n000300000091,10000001,2031-03-10,100.00").rows
    assert row.answer.outcome == "txn.not_found"


@pytest.mark.parametrize(
    ("column", "cells", "named"),
    [
        ("Amount", "99.00", "amount"),
        ("Chargeback Amount", "101.00", "amount"),
        ("Amount", "USD 100.00", "currency"),
        ("Amount", "KWD 5.125", "KWD 5.125"),
        ("MID", "200", "MID"),
        ("TID,Amount", "10000009,100.00", "TID"),
    ],
)
def test_a_row_that_contradicts_its_payment_is_not_counted_as_paid(column, cells, named):
    disputes = answered(f"RRN,{column}\n{RRNS[0]},{cells}")
    assert disputes.tally() == [("contradicted", 1)]
    assert named in disputes.rows[0].answer.message


@pytest.mark.parametrize("reference", ["T5892910043{n}", "9100{n}", "CB 2031/{n}"])
def test_another_systems_references_are_not_missing_payments(reference):
    rows = for_each("Reference,Date,Amount", f"{reference},2031-03-10,100.00").rows
    assert {(row.answer.status, "no known kind" in row.answer.message) for row in rows} == {("unreadable", True)}


def test_a_reference_among_known_ones_may_be_a_missing_payment():
    assert answered("Reference\nA771\nA779").tally() == [("txn.paid", 1), ("txn.not_found", 1)]


def test_one_row_does_not_settle_the_unit():
    [row] = answered("TID,Date,Amount\n10000001,2031-03-10,10000").rows
    assert (row.answer.status, "minor units" in row.answer.message) == ("unreadable", True)


def test_sheets_with_different_columns_come_back_as_one_table():
    sheets = {"Visa": [["RRN", "CVV"], [RRNS[0], "739"]], f"{CARD}": [["TID", "Auth", "RRN"], [10000002, 2]]}
    disputes = answered(workbook(sheets))
    assert disputes.header == ["RRN", "CVV", "TID", "Auth"]
    assert [(row.line, row.answer.rrn) for row in disputes.rows] == [(2, RRNS[0]), (2, RRNS[1])]
    assert list(disputes.rows[1].cells.values()) == ["", "", "10000002", "2"]
    assert [secret for secret in (CARD, "739") if secret in repr(disputes)] == []


@pytest.mark.parametrize("column", ["ARN", "Acquirer Reference Number", "Acquirer Ref. No.", "Reference (ARN)"])
def test_finances_references_come_back_whole_and_no_card_data_does(column):
    reference = "24543216320816711661098"
    [row] = answered(f"RRN,{column},CVV (3 digits)\n{RRNS[0]},{reference},739").rows
    assert list(row.cells.values())[:2] == [RRNS[0], reference]
    assert "739" not in repr(row)
    assert CARD not in repr(answered(f"{column}\n{CARD}\n{CARD}2912739"))


def test_a_second_list_beside_the_first_is_named():
    assert "Column 3" in answered(f"RRN,,RRN\n{RRNS[0]},,{RRNS[1]}").notes[0]
