"""Whatever befalls the cache or the estate, each tool that reads the cache answers as it does without one."""

import errno
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from apps.core import clock
from apps.domains.fleet import tools as fleet
from apps.domains.payments import tools as payments
from apps.domains.settlement import kept
from apps.domains.settlement import tools as settlement
from apps.estate import models as tables
from apps.estate.facts import frames
from apps.estate.facts.extracts import changes
from apps.estate.facts.money.payouts import payouts_between, payouts_on
from apps.estate.facts.reading import Call, during
from apps.queries.cache import folder, sources, survey
from apps.tools import boundary
from tests.support.estates import NOW
from tests.support.traced_payments import pay
from tests.support.trading import MIDS, add_trade, days_ago, serial_of

FIRST_DAY = NOW.date() - timedelta(days=2)
DAYS = {"first_date": FIRST_DAY, "last_date": FIRST_DAY}
READS = (
    (fleet.segment_outage, days_ago(0.2)),
    (fleet.get_outage_impact, days_ago(0.2)),
    (payments.get_response_code_stats, days_ago(2)),
    (payments.get_qr_payment_stats, days_ago(5)),
    (payments.get_payment_failure_segments, days_ago(2)),
    (settlement.get_money_owed, {"skip": 1}),
    (settlement.get_settlement_balance, DAYS),
    (settlement.get_fee_differences, DAYS),
)


@pytest.fixture(autouse=True)
def busy(estate, settings, tmp_path, monkeypatch):
    """It has an outage, declines, a fee that is too high, and a merchant who was paid twice."""
    settings.TILLWATCH_HOME = tmp_path
    monkeypatch.setattr(survey, "STRETCH", 30)
    monkeypatch.setattr(changes, "TOO_RECENT", 0)
    monkeypatch.setattr(frames, "FEWEST_ROWS", 1)
    monkeypatch.setattr(frames, "FEW_KEYS", 0)
    monkeypatch.setattr(kept, "FEWEST_PAYMENTS", 1)
    add_trade(estate, payments=60)
    estate.add_all(tables.StatusLog, [drop(terminal) for terminal in range(1, 5)])
    estate.add(tables.MdrRate, mdr_template_id=1, rate_pct="2.00")
    estate.execute(tables.MerchantMetadata, "UPDATE user_metadata SET mdr_template_id = 1")
    for n, mid in enumerate(MIDS):
        item = {"mdr_amount": 3 if n == 1 else 2, "settlement_mis_id": 1}
        shared = {"mis": None, "file": None} if n else {}
        rows = pay(
            estate, f"0003{n:08}", mid=mid, day=FIRST_DAY, n=n, item=item, payout={"settlement_mis_id": 1}, **shared
        )
    estate.add(tables.PayoutItem, **rows["payout"] | {"id": 99})


def drop(terminal):
    return {"serial_number": serial_of(terminal), "status": "offline", "logged_at": NOW - timedelta(hours=3)}


def answers(user=None, reads=READS):
    caller = boundary.Caller.of(user, "test", rate_limited=False)
    return [boundary.read(tool, arguments, caller).as_json for tool, arguments in reads]


def agreed(*given):
    found = answers(*given)
    with sources.uncached():
        assert found == answers(*given)
    return found


def edit(estate, number):
    """So that every answer changes."""
    estate.add(tables.StatusLog, **drop(6 + number))
    estate.execute(tables.FailedPayment, f"DELETE FROM pos_failed_transaction WHERE id = {15 - number}")
    estate.execute(tables.QrPayment, f"UPDATE cloud_transactions SET status = 'declined' WHERE id > {16 - 4 * number}")
    estate.execute(tables.MisItem, "UPDATE settlement_mis_items SET mdr_amount = mdr_amount + 1 WHERE id = 1")


def test_late_edited_and_purged_rows_are_followed_on_two_hosts(estate, settings, tmp_path_factory):
    homes, before = [settings.TILLWATCH_HOME, tmp_path_factory.mktemp("host")], agreed()
    assert [one["mid"] for one in before[-2]["overpayments"] + before[-1]["differences"]] == [MIDS[-1], MIDS[1]]
    names = {path.parent.name.partition("-")[0] for path in folder.root().glob("*/*.parquet")}
    assert names >= {
        "census",
        "identities",
        "devices",
        "failed_payments",
        "qr_payments",
        "balances",
        "settlement_items",
    }
    for number in range(2):
        settings.TILLWATCH_HOME = homes[1 - number]
        edit(estate, number)
        after = agreed()
        assert all(now != then for now, then in zip(after, before, strict=True))
        before = after


def test_a_changed_mapping_or_a_scope_is_honoured(estate, make_user):
    whole, own = answers(), [READS[1], *READS[2:4], *READS[5:]]
    assert agreed(make_user(merchants=MIDS[:1]), own)[0] != whole[1]
    with estate.mapped('cloud_transactions.values.status = {success = "declined", declined = "success"}'):
        assert agreed()[3] != whole[3]


def test_a_kill_a_full_disk_damage_and_deletion_change_no_answer(estate, monkeypatch):
    def dying(path, body):
        written(path, body[: len(body) // 2])
        patch.setattr(Path, "unlink", lambda *_, **__: None)  # a killed process tidies nothing
        raise SystemExit

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    written, _ = Path.write_bytes, answers()
    edit(estate, 0)
    with sources.uncached():
        expected = answers()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", dying)
        with pytest.raises(SystemExit):
            answers()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        assert answers() == expected
    assert answers() == expected
    for path in folder.root().glob("*/*"):
        path.write_bytes(path.read_bytes()[::-1])
    assert answers() == expected
    shutil.rmtree(folder.root())
    assert answers() == expected


def test_a_sweep_passes_over_only_those_who_were_paid(estate):
    estate.execute(tables.PayoutItem, "DELETE FROM payout_items WHERE id = 99")
    for wrong in ("net_amount = 98", "net_amount = 97"):
        estate.execute(tables.MisItem, f"UPDATE settlement_mis_items SET {wrong} WHERE id = 2")
        with during(Call(None)), clock.stopped_at(NOW):
            found = list(payouts_on([FIRST_DAY]))
        assert found == [one for one in payouts_between(FIRST_DAY, FIRST_DAY) if one.state != "paid"]
    assert [one.mid for one in found] == [MIDS[1]]
