"""Questions about payouts, and the incidents that A4 opens for them."""

from datetime import timedelta

import pytest
from django.urls import reverse

from apps.agents.incidents.triage import triage
from apps.agents.models import Incident
from apps.agents.turns.context import TurnContext
from apps.core import clock
from apps.domains.settlement.agent.acting import plan_settlement
from apps.domains.settlement.sweeps.exceptions import EXCEPTIONS
from apps.domains.settlement.sweeps.payouts import PAYOUTS
from apps.estate import models as m
from tests.support.estates import NOW
from tests.support.inquiries import investigate
from tests.support.sweeping import HOUR, change, swept
from tests.support.traced_payments import DAY, pay
from tests.support.users import logged_in

AED, OLD = {"currency_code": "784"}, DAY - timedelta(days=200)
UNCONFIRMED = {"batch": {"status": "transmitted", "confirmed_at": None}, "payout": {"status": "pending"}}


@pytest.mark.parametrize(
    ("planted", "cause", "amount"),
    [
        ({}, "paid", "98.00"),
        ({"payout": {"status": "failed"}}, "payout_failed", "98.00"),
        ({"upto": "item"}, "payout_missing", "98.00"),
        (UNCONFIRMED, "payout_unconfirmed", "98.00"),
        ({"payout": {"payout_amount": 90}}, "amount_mismatch", "8.00"),
        ({"payout": {"payout_amount": 99}}, "amount_mismatch", "1.00"),
        ({"upto": "item", "mis": {"status": "generated"}}, "mis_not_approved", "98.00"),
        ({"upto": "mis", "core": {"risk_hold": True}}, "risk_hold", "100.00"),
    ],
)
def test_a_merchants_day_and_the_whole_run_end_in_the_payments_cause(estate, planted, cause, amount):
    pay(estate, switch=AED, **planted)
    assert investigate(kind="txn", core_id=1).cause == f"txn.{cause}"
    for whose in ({"mid": "M1"}, {}):
        report = investigate(kind="payout", settlement_date=DAY, **whose)
        assert (report.cause, report.confidence) == (f"txn.{cause}", "high")
        assert f"AED {amount}" in report.headline


def test_a_batch_may_be_named_by_the_day_on_which_it_went_out(estate):
    pay(estate, **UNCONFIRMED)
    report = investigate(kind="payout", settlement_date=DAY + timedelta(days=1))
    assert (report.cause, report.confidence) == ("txn.payout_unconfirmed", "medium_high")
    assert "10 Mar 2031" in report.headline


def test_a_day_without_sales_mentions_what_is_owed_for_others(estate):
    estate.add_merchant("M1")
    pay(estate, day=OLD, upto="item")
    report = investigate(kind="payout", mid="M1", settlement_date=DAY)
    assert report.cause == "nothing_unusual"
    assert "98.00 is overdue" in report.context[0].text
    assert investigate(kind="payout", mid="M1").cause == "txn.payout_missing"
    assert investigate(kind="payout", mid="M9", settlement_date=DAY).status == "needs_input"


def test_a_payout_is_found_by_its_bank_reference_within_the_scope(estate, make_user):
    estate.add_merchant("M1", "Quay Books")
    pay(estate, switch=AED, payout={"bank_transfer_ref": "FT1"})
    assert "AED 98.00 to Quay Books (MID M1)" in investigate(kind="payout", bank_reference="ft1").headline
    stranger = make_user(merchants=["M2"])
    assert investigate(user=stranger, kind="payout", bank_reference="FT1").cause == "txn.not_found"


def test_an_unreadable_source_leaves_a_payout_undetermined(estate):
    pay(estate)
    estate.drop(m.PayoutItem)
    assert investigate(kind="payout", mid="M1", settlement_date=DAY).cause == "undetermined"


@pytest.mark.parametrize(
    ("planted", "kind"),
    [({"payout": {"status": "failed"}}, "failed"), ({"payout": None}, "missing"), (UNCONFIRMED, "unconfirmed")],
)
def test_an_unpaid_payout_of_any_age_is_an_incident_until_the_money_arrives(estate, planted, kind):
    rows = pay(estate, day=OLD, switch=AED, **planted)
    assert swept(PAYOUTS) == [f"+payout.{kind} {OLD}"]
    triage()
    incident = Incident.objects.get()
    assert (incident.money, incident.merchants) == ({"AED": "98.00"}, 1)
    plan = plan_settlement.plan(TurnContext(incident))
    assert (plan.hypothesis, plan.steps) == (f"txn.payout_{kind}", [])
    assert plan.escalations

    batch = estate.add(m.PayoutBatch, status="transmitted", transmitted_at=NOW)
    own = {"settlement_mis_id": rows["mis"]["id"], "merchant_mid": "M1", "payout_batch_id": batch["id"]}
    again = estate.add(m.PayoutItem, **own, status="pending", payout_amount=98)
    if "payout" in rows:
        change(estate, m.PayoutItem, rows["payout"], status="failed")
    assert swept(PAYOUTS, NOW + HOUR) == []
    change(estate, m.PayoutItem, again, status="paid")
    change(estate, m.PayoutBatch, batch, status="confirmed")
    assert swept(PAYOUTS, NOW + 2 * HOUR) == [f"-payout.{kind} {OLD}"]
    for hours in (2, 4):
        with clock.stopped_at(NOW + hours * HOUR):
            triage()
    assert not Incident.objects.get().is_active


def test_a_merchant_sees_its_payouts_incident_while_it_is_about_nobody_else(estate, make_user):
    rows = pay(estate, switch=AED, payout={"status": "failed"})
    swept(PAYOUTS)
    triage()
    path = Incident.objects.get().path
    own, other = (logged_in(make_user(mid, merchants=[mid])) for mid in ("M1", "M2"))
    assert ("AED 98.00" in own.get(path).text, other.get(path).status_code) == (True, 404)

    estate.add(m.MisItem, **rows["item"] | {"id": 2, "merchant_mid": "M2", "core_transaction_id": 2})
    estate.add(m.PayoutItem, **rows["payout"] | {"id": 2, "merchant_mid": "M2"})
    for hours, money in ((1, "196.00"), (2, "98.00")):
        swept(PAYOUTS, NOW + hours * HOUR)
        with clock.stopped_at(NOW + hours * HOUR):
            triage()
        assert Incident.objects.get().money == {"AED": money}
        assert {client.get(path).status_code for client in (own, other)} == {404}
        change(estate, m.PayoutItem, rows["payout"], status="paid")


def test_a_merchant_sees_its_own_part_of_a_payout_that_failed_for_several(estate, make_user):
    rows = pay(estate, switch=AED, payout={"status": "failed"})
    estate.add(m.MisItem, **rows["item"] | {"id": 2, "merchant_mid": "M2", "core_transaction_id": 2, "net_amount": 55})
    estate.add(m.PayoutItem, **rows["payout"] | {"id": 2, "merchant_mid": "M2", "payout_amount": 55})
    user = make_user(merchants=["M1"])
    report = investigate(user=user, kind="payout", settlement_date=DAY)
    assert (report.cause, report.money_at_stake.amount) == ("txn.payout_failed", 98)
    for path in (reverse("panel-owed"), reverse("owed")):
        page = logged_in(user).get(path, follow=True).text
        assert ("AED 98.00" in page, "55.00" in page or "153.00" in page) == (True, False), path


def test_an_old_payout_that_the_bank_returns_is_noticed_within_a_day(estate):
    payout = pay(estate, day=OLD)["payout"]
    assert swept(PAYOUTS) == []
    change(estate, m.PayoutItem, payout, status="failed")
    assert [seen for hours in range(4, 25, 4) for seen in swept(PAYOUTS, NOW + hours * HOUR)] == [
        f"+payout.failed {OLD}"
    ]


def test_overdue_exceptions_of_any_age_are_sized_by_their_payments(estate):
    core = pay(estate, day=OLD, upto="mis", switch=AED)["core"]["id"]
    dump = estate.add(m.SwitchDumpRecord, amount="7.50", settlement_date=OLD)["id"]
    links = [(core, None), (core, None), (None, dump)]
    case = {"settlement_date": OLD, "status": "open", "merchant_mid": "M1"}
    estate.add_all(m.ReconException, [case | {"core_transaction_id": a, "switch_dump_record_id": b} for a, b in links])
    assert swept(EXCEPTIONS) == [f"+exceptions.ageing {OLD}"]
    triage()
    incident = Incident.objects.get()
    assert (incident.money, incident.severity) == ({"AED": "107.50"}, "medium")
    assert "overdue" in incident.title
