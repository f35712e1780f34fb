import json
from datetime import time, timedelta
from io import StringIO

import pytest
from django.core.management import call_command

from apps.core import clock
from apps.estate import models as m
from tests.support.estates import reading
from tests.support.inquiries import investigate, verdicts
from tests.support.traced_payments import DAY, pay

RRN = "000300000001"


def traced(*arguments):
    call_command("trace", *arguments, "--json", stdout=(out := StringIO()))
    return json.loads(out.getvalue())


@pytest.mark.parametrize("hour", [time(0, 0, 30), time(23, 59, 30)])
def test_a_payment_near_midnight_belongs_to_its_business_day(estate, hour):
    pay(estate, rrn="000300000009", n=9, day=DAY - timedelta(days=9))  # so that the records cover the day before
    pay(estate, at=clock.at(DAY, hour), upto="file")
    by_invoice = ["--tid", "10000001", "--invoice", "201", "--date"]
    assert traced(*by_invoice, str(DAY))["cause"] == "txn.not_in_dump"
    for other_day in (DAY - timedelta(days=1), DAY + timedelta(days=1)):
        assert traced(*by_invoice, str(other_day))["cause"] == "txn.not_found"


@pytest.mark.parametrize(
    "key",
    [
        ["--rrn", "300000001"],
        ["--core-id", "1"],
        ["--tid", "10000001", "--auth", "1"],
        ["--tid", "10000001", "--stan", "101", "--date", str(DAY)],
    ],
)
def test_the_command_gives_each_hop_by_any_key(estate, key):
    pay(estate, payout={"status": "failed"})
    trace = traced(*key)
    assert (trace["cause"], trace["first_break"]) == ("txn.payout_failed", "payout")
    assert [(hop["hop"], hop["state"]) for hop in trace["hops"]][3:5] == [("mis", "present"), ("payout", "blocked")]


def test_a_row_sent_twice_in_the_dump_is_still_one_payment(estate):
    dump = pay(estate)["dump"]
    estate.add(m.SwitchDumpRecord, **dump | {"id": 99, "core_transaction_id": None})
    assert traced("--rrn", RRN)["cause"] == "txn.paid"


def test_without_the_switch_a_paid_payment_is_not_certain(estate, tmp_path):
    pay(estate)
    with reading({"jpos": f"sqlite:///{tmp_path}/absent.db"}):
        report = investigate(kind="txn", rrn=RRN)
    assert report.confidence != "high"
    assert report.cause != "txn.not_found"


def test_a_missing_column_leaves_only_its_causes_untested(estate):
    pay(estate, payout={"payout_amount": 50})
    estate.drop(m.PayoutItem, "payout_amount")
    report = investigate(kind="txn", rrn=RRN)
    assert (verdicts(report)["txn.amount_mismatch"], verdicts(report)["txn.not_in_dump"]) == ("untested", "refuted")
    assert report.confidence != "high"
