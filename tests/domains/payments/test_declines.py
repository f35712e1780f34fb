from datetime import date, timedelta

import pytest

from apps.core import clock
from apps.estate.models import ApprovedPayment, FailedPayment, QrPayment, Terminal
from tests.support.inquiries import investigate, verdicts

START, END = clock.day_bounds(date(2031, 3, 15))
TERMINALS = 12
BINS = ("400001", "400002", "500003", "500004", "500005")


def sales():
    """Six hours of trade a day. A storm, if any, takes the first four of the day asked about."""
    for day in range(-4, 1):
        for n in range(60 if day else 180):
            at = START + timedelta(days=day, hours=10, seconds=n * (360 if day else 120))
            terminal = n % TERMINALS
            yield n, terminal, at, day == 0 and n < 120


def cards(estate, fails=lambda n, terminal, card_bin: None):
    for n in range(TERMINALS):
        estate.add(Terminal, serial_number=f"S{n}", carrier="Kite" if n % 3 else "Wren")
        estate.register(f"S{n}", f"T{n}", estate.add_merchant(f"M{n}"))
    approved, failed = [], []
    for n, terminal, at, stormy in sales():
        card_bin = BINS[n % len(BINS)]
        code = (stormy and fails(n, terminal, card_bin)) or ("51" if n % 29 == 5 else None)
        row = {"s_tid": f"T{terminal}", "s_mid": f"M{terminal}", "created_at": at, "total_amount": "10.10"}
        (failed if code else approved).append(row | {"masked_card_no": f"{card_bin}******1234", "response_code": code})
    estate.add_all(ApprovedPayment, approved)
    estate.add_all(FailedPayment, failed)


def host_fails(n, terminal, card_bin):
    return n % 7 < 3 and ("91" if n % 7 else "96")


def ask(**scope):
    return investigate(**{"kind": "payments", "start": START, "end": END} | scope)


def test_system_errors_everywhere_are_the_host(any_estate):
    cards(any_estate, host_fails)
    report = ask()
    assert (report.cause, report.culprit, report.confidence) == (
        "payments.host_failure",
        {"response_code": "91"},
        "high",
    )
    assert str(report.money_at_stake.amount) == "525.20"
    assert report.recovery.text.startswith("Failures were back to usual")


@pytest.mark.parametrize(
    ("fails", "cause", "culprit"),
    [
        (lambda n, terminal, card_bin: card_bin == "400002" and "91", "payments.issuer", {"bin": "400002"}),
        (lambda n, terminal, card_bin: terminal % 3 == 0 and "68", "payments.segment", {"carrier": "Wren"}),
        (lambda n, terminal, card_bin: terminal == 4 and "58", "payments.segment", {"merchant_id": "M4"}),
        (lambda n, terminal, card_bin: n % 7 < 3 and "05", "undetermined", {}),
        (lambda n, terminal, card_bin: None, "nothing_unusual", {}),
    ],
)
def test_a_storm_is_told_by_where_it_falls(estate, fails, cause, culprit):
    cards(estate, fails)
    report = ask()
    assert (report.cause, report.culprit) == (cause, culprit)


@pytest.mark.parametrize("subject", [{"mid": "M2"}, {"serial_number": "S2"}, {"segment": {"carrier": "Wren"}}])
def test_a_subject_is_not_blamed_for_the_estates_storm(estate, subject):
    cards(estate, host_fails)
    assert ask(**subject).cause == "payments.host_failure"


def test_a_storm_elsewhere_is_only_mentioned(estate):
    cards(estate, lambda n, terminal, card_bin: terminal % 3 == 0 and "68")
    report = ask(mid="M5")
    assert report.cause == "nothing_unusual"
    assert report.context[0].text.startswith("Elsewhere")


def test_a_limited_user_is_not_told_that_the_fault_was_their_own(estate, make_user):
    cards(estate, lambda n, terminal, card_bin: "91")
    report = ask(user=make_user(merchants=["M2", "M3"]))
    assert report.cause == "undetermined"
    assert verdicts(report)["payments.host_failure"] == verdicts(report)["payments.segment"] == "untested"
    assert '"M4"' not in report.model_dump_json()


def test_declines_that_outlived_the_purged_approvals_are_no_storm(estate):
    cards(estate)
    long_before = START - timedelta(days=20)
    estate.add_all(FailedPayment, [{"response_code": "91", "created_at": long_before + timedelta(hours=9)}] * 20)
    assert ask(start=long_before, end=long_before + timedelta(days=1)).cause == "undetermined"


@pytest.mark.parametrize(
    ("failure", "cause", "culprit"),
    [
        ({"status": "pending"}, "payments.qr_wallet", {}),
        ({"status": "declined", "decline_rule": "night_cap"}, "payments.qr_rule", {"decline_rule": "night_cap"}),
    ],
)
def test_qr_failures_name_their_own_cause(any_estate, failure, cause, culprit):
    rows = [
        {"tid": f"T{terminal}", "merchant_mid": f"M{terminal}", "inserted_at": at, "status": "success"}
        | (failure if stormy and n % 7 < 3 else {})
        for n, terminal, at, stormy in sales()
    ]
    any_estate.add_all(QrPayment, rows)
    report = ask()
    assert (report.cause, report.culprit, report.confidence) == (cause, culprit, "high")
