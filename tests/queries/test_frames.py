"""Outages, declines and files of disputes read the cache too, and must answer as they do without it."""

import shutil
from datetime import timedelta
from random import Random

import pytest
from django.db import connections
from django.test.utils import CaptureQueriesContext

from apps.domains.fleet import tools as fleet
from apps.domains.payments import tools as payments
from apps.domains.payments.disputes.answers import answer_disputes
from apps.domains.rollouts import tools as rollouts
from apps.estate import models as tables
from apps.estate.facts import frames
from apps.estate.facts.cohorts import Cohort
from apps.estate.facts.extracts import changes
from apps.estate.facts.fleet import log
from apps.estate.facts.tracing import gathering, trails
from apps.queries.cache import folder, sources, survey, warming
from apps.queries.cache import frames as kept_frames
from apps.tools import boundary
from tests.support.estates import NOW
from tests.support.traced_payments import pay
from tests.support.trading import MIDS, TERMINALS, add_fleet, add_payment, add_trade, days_ago, serial_of

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
OUTAGES = (fleet.get_heartbeat_gaps, fleet.segment_outage, fleet.get_outage_impact)


@pytest.fixture(autouse=True)
def small_pieces(settings, tmp_path, monkeypatch):
    settings.TILLWATCH_HOME = tmp_path
    monkeypatch.setattr(survey, "STRETCH", 60)
    monkeypatch.setattr(changes, "TOO_RECENT", 0)
    monkeypatch.setattr(frames, "FEWEST_ROWS", 1)
    monkeypatch.setattr(frames, "FEW_KEYS", 0)


def agreed(work):
    answer = work()
    with sources.uncached():
        assert answer == work()
    return answer


def reading(tools, user=None, **arguments):
    caller = boundary.Caller.of(user, "test", rate_limited=False)
    return lambda: [boundary.read(tool, arguments, caller).as_json for tool in tools]


def change(terminal, status, at):
    return {"serial_number": serial_of(terminal), "status": status, "logged_at": at}


@pytest.fixture
def shops(estate):
    """Half of the terminals close each night, and a third dropped together three hours ago."""
    add_fleet(estate, Random(1))
    nights = [(terminal, NOW - days * DAY - 14 * HOUR) for days in range(9) for terminal in range(0, TERMINALS, 2)]
    drops = sorted([*nights, *((terminal, NOW - 3 * HOUR) for terminal in range(4))], key=lambda drop: drop[1])
    rows = [change(one, *then) for one, at in drops for then in (("offline", at), ("online", at + 2 * HOUR))]
    estate.add_all(tables.StatusLog, rows)
    return estate


def test_an_outage_follows_late_edited_and_purged_rows(shops):
    outage = reading(OUTAGES, **days_ago(0.2))
    seen = [agreed(outage)]
    shops.add(tables.StatusLog, **change(7, "offline", NOW - 3 * HOUR))
    seen.append(agreed(outage))
    shops.add(tables.StatusLog, **change(7, "offline", NOW - 30 * DAY))  # so the later row only repeats it
    shops.execute(tables.Terminal, "UPDATE tms_terminals SET area = 'Hill' WHERE id < 5")
    seen.append(agreed(outage))
    shops.execute(tables.StatusLog, "DELETE FROM tms_terminal_status_logs WHERE logged_at < %s", [str(NOW - 5 * DAY)])
    seen.append(agreed(outage))

    assert [gaps["dropped"] for gaps, *_ in seen] == [6, 7, 6, 7]  # two more fell silent with no row in the log
    assert all(later not in seen[:place] for place, later in enumerate(seen))
    assert {path.name.partition("-")[0] for path in folder.root().iterdir()} >= {"census", "status_log"}


def test_a_second_outage_reads_neither_the_fleet_nor_the_log(shops):
    reading(OUTAGES[:2], **days_ago(1))()
    with CaptureQueriesContext(connections["tms"]) as captured:
        gaps, _ = reading(OUTAGES[:2], **days_ago(2, 1))()

    assert gaps["habitual"] == TERMINALS / 2
    assert not [each for each in captured if 'AS "logged_at"' in each["sql"] or 'AS "carrier"' in each["sql"]]


def test_a_scope_or_a_damaged_cache_changes_no_outage(shops, make_user):
    outage = reading(OUTAGES[:1], **days_ago(1))
    whole = outage()
    assert agreed(reading(OUTAGES[:1], make_user(merchants=MIDS[:1]), **days_ago(1))) != whole
    for path in folder.root().glob("*/*.parquet"):
        path.write_bytes(path.read_bytes()[::-1])
    assert outage() == whole
    shutil.rmtree(folder.root())
    assert outage() == whole


def test_a_question_leaves_a_large_log_to_the_background_task(shops, monkeypatch):
    monkeypatch.setattr(kept_frames, "MOST_STRETCHES", 1)
    monkeypatch.setattr(warming, "FEWEST_ROWS", 100)
    outage = reading(OUTAGES[:1], **days_ago(1))
    before = outage()
    assert not list(folder.root().glob("status_log-*/*"))
    warming.warm(daily=False)
    assert list(folder.root().glob("status_log-*/*"))
    assert outage() == before


def test_a_drop_is_a_change_to_offline_however_far_off_the_rows_beside_it_lie(estate):
    random, start, end = Random(3), NOW - 20 * DAY, NOW - 18 * DAY
    hours = [hours * sign for hours in (0, 1, 23, 24, 25, 47, 48, 100, 216, 217, 300) for sign in (1, -1)]
    rows = [
        change(random.randrange(40), random.choice(["offline", "online"]), start + DAY + random.choice(hours) * HOUR)
        for _ in range(200)
    ]
    estate.add_all(tables.StatusLog, rows)
    expected = []
    for row in (row for row in rows if row["status"] == "offline" and start <= row["logged_at"] < end):
        serial, at = row["serial_number"], row["logged_at"]
        own = sorted((each for each in rows if each["serial_number"] == serial), key=lambda each: each["logged_at"])
        if [each["status"] for each in own if each["logged_at"] < at][-1:] != ["offline"]:
            returns = [each["logged_at"] for each in own if each["status"] == "online" and each["logged_at"] >= at]
            expected.append((serial, at, min(returns, default=None)))

    def found():
        terminals, *times = log.changes_to_offline(start, end, Cohort())
        return list(zip(frames.texts(terminals), *map(frames.moments, times), strict=True))

    assert len(expected) > 10
    assert agreed(found) == expected


def test_declines_follow_late_and_edited_payments(estate):
    add_trade(estate, payments=100)
    declines = reading((payments.get_response_code_stats, payments.get_payment_failure_segments), **days_ago(2))
    before = agreed(declines)
    add_payment(estate, "5", NOW - DAY)
    estate.execute(tables.ApprovedPayment, "DELETE FROM pos_transaction WHERE id BETWEEN 30 AND 50")

    assert agreed(declines) != before
    assert agreed(reading([payments.get_response_code_stats], mid=MIDS[0], bin="411111", **days_ago(3)))[0]["payments"]


def test_the_usual_failure_of_upgrades_counts_each_terminal_once(estate):
    random = Random(5)
    for package in range(1, 7):
        estate.add(tables.Package, name="Pay", version=f"1.{package}", inserted_at=NOW - package * DAY)
        tries = [
            {"package_id": package, "serial_number": serial_of(random.randrange(40)), "status": "installed"}
            | {"update_result": random.choice(["success"] * 8 + ["failed", None])}
            | {"pushed_time": random.choice([None, NOW - HOUR, NOW - 2 * HOUR])}
            for _ in range(50)
        ]
        estate.add_all(tables.DeviceUpgrade, tries)
    [norm] = agreed(reading([rollouts.get_rollout_norm], package_id=1))

    assert 0 < norm["usual"]["failed"] < norm["usual"]["total"] < 5 * 40
    assert list(folder.root().glob("upgrades-*/*"))


def test_many_disputes_are_traced_as_a_few_are(estate, monkeypatch):
    for module in (gathering, trails):
        monkeypatch.setattr(module, "MANY", 1)
    pay(estate)
    pay(estate, rrn="000300000002", n=2, upto="switch", switch={"approval_code": "AB12"})

    def causes():
        disputes = answer_disputes(b"TID,Auth code\n10000001,1\n10000001,ab12\n10000002,1", boundary.Caller("test"))
        return [str(row.answer.cause) for row in disputes.rows]

    assert agreed(causes) == ["txn.paid", "txn.not_in_dump", "txn.not_found"]
    estate.execute(tables.MisItem, "UPDATE settlement_mis_items SET net_amount = 97")
    assert agreed(causes)[0] == "txn.amount_mismatch"
    assert list(folder.root().glob("settlement_items_net_by_mid-*/*"))
    assert list(folder.root().glob("approved_payments-*/*"))
