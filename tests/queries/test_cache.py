"""A cache must never change an answer, so each test compares with the estate read afresh."""

import errno
import shutil
import time
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from django.db import connections
from django.test.utils import CaptureQueriesContext

from apps.core import clock
from apps.estate import models as tables
from apps.estate import standing
from apps.estate.facts.extracts import changes, money
from apps.estate.facts.money.owed import still_owed
from apps.queries import progress
from apps.queries.cache import folder, pieces, sources, survey, warming
from tests.support.cards import CARD
from tests.support.estates import NOW
from tests.support.traced_payments import pay
from tests.support.trading import MIDS, add_payment, add_trade, ask, days_ago, serial_of

SALES = {"dataset": "payments", "measures": ["count", "sales"], "group_by": ["mid", "model"], "window": days_ago(30)}
TOTAL = {"dataset": "payments", "measures": ["count", "sales"]}


@pytest.fixture(autouse=True)
def small_pieces(settings, tmp_path, monkeypatch):
    settings.TILLWATCH_HOME = tmp_path / "it's [a] home"
    settings.TILLWATCH_HOME.mkdir()
    monkeypatch.setattr(survey, "STRETCH", 20)
    monkeypatch.setattr(sources, "FEWEST_ROWS", 1)
    monkeypatch.setattr(warming, "FEWEST_ROWS", 1)


@pytest.fixture
def trade(estate, monkeypatch):
    monkeypatch.setattr(changes, "TOO_RECENT", 0)  # a file's time has nanoseconds
    add_trade(estate, payments=60)
    return estate


def agreed(query=TOTAL, user=None):
    answer = ask(user=user, **query)
    with sources.uncached():
        assert answer == ask(user=user, **query)
    return answer.rows


def kept(pattern="*/*.parquet"):
    return sorted(folder.root().glob(pattern))


def edit(estate, statement):
    estate.execute(tables.ApprovedPayment, statement)


@contextmanager
def reads_of(table):
    with CaptureQueriesContext(connections["jpos"]) as captured:
        yield (found := [])
    found += [query["sql"] for query in captured if table in query["sql"] and "total_amount" in query["sql"]]


def test_late_edited_and_purged_rows_are_followed(any_estate):
    add_trade(any_estate, payments=60)
    seen = [agreed(SALES)]
    for change in (
        lambda: add_payment(any_estate, "77.70", NOW - timedelta(days=9)),
        lambda: edit(
            any_estate, "UPDATE pos_transaction SET total_amount = total_amount + 1 WHERE id BETWEEN 21 AND 30"
        ),
        lambda: edit(any_estate, "DELETE FROM pos_transaction WHERE id <= 25"),
        lambda: any_estate.execute(tables.Terminal, "UPDATE tms_terminals SET model = 'M3' WHERE id < 5"),
    ):
        change()
        seen.append(agreed(SALES))
        assert seen[-1] not in seen[:-1]
    assert len(kept("approved_payments-*/*.parquet")) == 3  # of four, since the first has been purged


def test_a_repeated_question_reads_no_payment_and_a_new_one_only_the_newest(trade, monkeypatch):
    monkeypatch.setattr(survey, "ALWAYS_COMPARED", 0)
    ask(**TOTAL)
    with reads_of('"pos_transaction"') as again:
        ask(**TOTAL, group_by=["channel"])
    before = kept("approved_payments-*/*.parquet")
    add_payment(trade, "5")
    ask(**TOTAL)

    assert again == []
    assert [pq.read_metadata(path).num_rows for path in set(kept("approved_payments-*/*.parquet")) - set(before)] == [1]


def test_in_a_large_table_an_edit_that_new_rows_hide_is_owned_up_to_and_then_found(trade, monkeypatch):
    monkeypatch.setattr(survey, "ALWAYS_COMPARED", 0)
    ask(**TOTAL)
    edit(trade, "UPDATE pos_transaction SET total_amount = 1 WHERE id < 9")
    agreed()  # alone, it is found at once
    edit(trade, "UPDATE pos_transaction SET total_amount = 2 WHERE id < 9")
    add_payment(trade, "5")

    assert "an edit to an older row since" in ask(**TOTAL).notes[0]
    later = time.time() + survey.TRUSTED_FOR + 1
    monkeypatch.setattr(time, "time", lambda: later)
    agreed()


def test_a_late_reversal_finds_its_payment_and_an_edit_parts_them(trade):
    seen, paid = [agreed()], tables.ApprovedPayment.objects.values().get(id=25)
    keys = {name: paid[name] for name in ("s_tid", "s_mid", "reference_no", "total_amount")}
    trade.add(tables.Reversal, **keys, status="COMPLETED", created_at=NOW)
    seen.append(agreed())
    edit(trade, "UPDATE pos_transaction SET reference_no = '77' WHERE id = 25")

    assert agreed() == seen[0] != seen[1]
    assert kept("approved_payments_in_reversals-*/*.parquet")


def test_a_changed_mapping_clock_or_scope_is_honoured(trade, make_user):
    whole = agreed()
    assert agreed(user=make_user(merchants=MIDS[:1])) != whole
    assert agreed(SALES, user=make_user("nobody", merchants=["1"])) == []
    with clock.stopped_at(NOW - timedelta(days=5)):
        assert agreed() != whole
    with trade.mapped('cloud_transactions.values.status = {success = "declined", declined = "success"}'):
        assert agreed() != whole
    assert agreed() == whole


def test_a_source_that_turns_unsound_is_refused_though_it_is_cached(trade):
    agreed()
    trade.execute(tables.QrPayment, "UPDATE cloud_transactions SET status = 'gelukt'")

    with pytest.raises(standing.Unsound, match="cloud_transactions"):
        ask(**TOTAL)


def test_two_hosts_each_follow_what_the_other_has_seen(trade, settings, tmp_path):
    homes = [settings.TILLWATCH_HOME, tmp_path]
    for turn in range(4):
        settings.TILLWATCH_HOME = homes[turn % 2]
        edit(trade, f"UPDATE pos_transaction SET total_amount = {turn + 1} WHERE id < 9")
        agreed()


@pytest.mark.parametrize("writes", [0, 3, 6])
def test_a_kill_in_the_middle_of_a_write_leaves_nothing_wrong(trade, monkeypatch, writes):
    def dying(path, body):
        if next(left, None) is None:
            written(path, body[: len(body) // 2])
            patch.setattr(Path, "unlink", lambda *_, **__: None)  # a killed process tidies nothing
            raise SystemExit
        written(path, body)

    written, left = Path.write_bytes, iter(range(writes))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", dying)
        with pytest.raises(SystemExit):
            ask(**TOTAL)

    assert kept("*/*.draft")
    agreed()


def test_on_a_full_disk_the_estate_is_read_instead(trade, monkeypatch, caplog):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = agreed()
    add_payment(trade, "5")
    monkeypatch.setattr(Path, "write_bytes", full)

    assert agreed() != before
    assert "No space left" in caplog.text


def test_a_damaged_or_deleted_cache_is_made_again(trade):
    expected = agreed()
    for pattern in ("*/*.parquet", "*/*.json"):
        for path in kept(pattern):
            body = bytearray(path.read_bytes())
            body[len(body) // 10] ^= 1
            path.write_bytes(body)
        assert ask(**TOTAL).rows == expected
    shutil.rmtree(folder.root())
    assert ask(**TOTAL).rows == expected
    assert kept()


def test_a_cache_that_is_deleted_under_a_query_is_made_again(trade, monkeypatch):
    def vanishing(*arguments):
        monkeypatch.setattr(pieces.Keeper, "files_of", files_of)
        files = files_of(*arguments)
        shutil.rmtree(folder.root())
        return files

    files_of = pieces.Keeper.files_of
    monkeypatch.setattr(pieces.Keeper, "files_of", vanishing)
    agreed()


def test_warming_goes_on_where_it_stopped_and_keeps_no_card_number(trade):
    edit(trade, f"UPDATE pos_transaction SET masked_card_no = '{CARD}'")
    trade.execute(tables.Push, f"UPDATE parameter_push_logs SET error_message = 'card {CARD}'")

    assert not warming.warm(seconds=0)
    assert warming.warm()
    with reads_of('"pos_transaction"') as reads:
        ask(**TOTAL)
    assert reads == []
    texts = [str(pq.read_table(path).to_pylist()) for path in kept()] + [path.read_text() for path in kept("*/*.json")]
    assert any(CARD[:6] in text for text in texts)
    assert not any(CARD[:12] in text for text in texts)


def test_a_cold_question_shows_its_progress(trade):
    with progress.reported((said := []).append, every=0):
        ask(**TOTAL)

    assert "Reading approved payments: part 2 of 3." in said


def log(estate, days, status):
    estate.add(tables.StatusLog, serial_number=serial_of(1), status=status, logged_at=NOW - timedelta(days=days))


def test_drops_follow_a_late_return_an_edit_and_the_clock(estate):
    drops = {"dataset": "drops", "fields": ["at", "back_at", "minutes"]}
    estate.add(tables.Terminal, serial_number=serial_of(1), status="offline", heart=NOW - timedelta(days=12))
    log(estate, 12.5, "online"), log(estate, 12, "offline")
    seen = [agreed(drops)]
    log(estate, 1, "online")
    estate.execute(tables.Terminal, "UPDATE tms_terminals SET heart = NULL, status = 'online'")
    seen.append(agreed(drops))
    with clock.stopped_at(NOW - timedelta(days=2)):
        seen.append(agreed(drops))
    estate.execute(tables.StatusLog, "DELETE FROM tms_terminal_status_logs WHERE id = 3")

    assert [row[2] / 1440 for (row,) in seen] == [12, 11, 10]
    assert agreed(drops) == seen[0]
    assert kept("drops-*/*.parquet")


def test_money_owed_follows_a_late_payout_and_a_deadline_that_passes(estate, monkeypatch, settings):
    settings.CURRENCY = "AED"
    owed, made = {"dataset": "owed", "measures": ["sum:amount"], "group_by": ["cause"]}, NOW - timedelta(days=6)
    day, keys = clock.local(made).date(), {"merchant_mid": MIDS[0], "rrn": "1", "tid": "70000000"}
    estate.add(
        tables.CoreTransaction, **keys, amount=100, source_type="pos", settlement_status="settled", transaction_at=made
    )
    run = made + timedelta(days=1)
    estate.add(tables.Mis, settlement_date=day, status="approved", generated_at=run, approved_at=run)
    estate.add(tables.MisItem, **keys, settlement_mis_id=1, core_transaction_id=1, gross_amount=100, net_amount=98)
    assert agreed(owed) == [["txn.payout_missing", "AED", "98.00"]]

    estate.add(tables.PayoutBatch, status="transmitted", inserted_at=NOW, transmitted_at=NOW)
    payout = {"payout_batch_id": 1, "settlement_mis_id": 1, "payout_amount": 98, "status": "pending"}
    estate.add(tables.PayoutItem, **payout, merchant_mid=MIDS[0])
    assert agreed(owed) == []
    with clock.stopped_at(NOW + timedelta(hours=25)):
        assert agreed(owed) == [["txn.payout_unconfirmed", "AED", "98.00"]]

    monkeypatch.setattr(pieces, "WORTH_WAITING_FOR", -1)
    with clock.stopped_at(NOW + timedelta(hours=25, minutes=5)):
        assert "Some days are as they stood at" in ask(**owed).notes[-1]


def test_of_an_old_day_only_what_it_has_owed_is_looked_at_again(estate, monkeypatch):
    day, owed = clock.local(NOW).date() - timedelta(days=9), {"dataset": "owed", "measures": ["count"]}
    pay(estate, day=day)
    pay(estate, rrn="000300000002", mid="M2", n=2, day=day, upto="dump", file=None)
    assert agreed(owed) == [[1]]
    later = estate.add(tables.Mis, settlement_date=clock.today(), status="generated", generated_at=NOW)
    item = {"merchant_mid": "M2", "core_transaction_id": 2, "gross_amount": 100, "net_amount": 98}
    estate.add(tables.MisItem, settlement_mis_id=later["id"], **item)

    def watched(day, *ends):
        revisited[day] = ends
        return still_owed(day, *ends)

    revisited = {}
    monkeypatch.setattr(money, "still_owed", watched)
    assert ask(**owed).rows == [[0]]
    assert revisited[day] == ({"000300000002"}, set())
    agreed(owed)

    estate.execute(tables.MisItem, f"DELETE FROM settlement_mis_items WHERE settlement_mis_id = {later['id']}")
    assert agreed(owed) == [[1]]
