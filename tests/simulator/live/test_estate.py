import sqlite3
from collections import Counter
from contextlib import closing
from datetime import timedelta

import pytest
from django.db.models import DateTimeField, F, Max, Sum

from apps.core import clock
from apps.estate import models as tables
from apps.estate.names import models_by_table
from apps.simulator.live.faults.catalogue import KINDS, USUAL_MIX
from apps.simulator.live.run import OldRules
from tests.support.estates import NOW

DEADLINES = {"due_at", "sla_due_at", "scheduled_at"}


def dump(live):
    with closing(sqlite3.connect(live.urls["tms"].removeprefix("sqlite:///"))) as database:
        return sorted(database.iterdump())


def times_in_the_future(live):
    return [
        (table, column)
        for table, (model, *_) in models_by_table().items()
        if (names := {f.name for f in model._meta.concrete_fields if isinstance(f, DateTimeField)} - DEADLINES)
        for column, latest in model.unscoped.aggregate(*map(Max, names)).items()
        if latest and latest > live.now
    ]


def test_no_fault_shows_anything_before_its_time(live):
    for kind in KINDS:
        live.inject(kind)
        live.run(hours=1, minutes=43)
        assert times_in_the_future(live) == [], kind
    assert all(fault.serials or fault.culprit for fault in live.faults)


def test_the_size_of_the_steps_changes_nothing(start_live):
    coarse, fine = start_live(), start_live()
    for live in (coarse, fine):
        live.draw_faults({kind: 5 * rate for kind, rate in USUAL_MIX.items()})
    coarse.run(days=2)
    fine.run(lambda: None, timedelta(minutes=7), days=2)
    assert len(coarse.faults) > 5
    assert dump(coarse) == dump(fine)


def test_runs_that_act_differently_meet_the_same_luck(start_live):
    def luck(live):
        faults = [(fault.kind, fault.at, fault.serials, fault.culprit) for fault in live.faults]
        first_tries = {(p.device.serial, p.template.id): p.fate for p in reversed(live.parts.pushes.all)}
        new = {key: fate for key, fate in first_tries.items() if key[1] == live.faults[0].culprit["template_id"]}
        return faults, new

    runs = start_live(), start_live(old_rules=OldRules(False, False, False))
    for live in runs:
        live.inject("new_template", NOW + timedelta(hours=3))
        live.draw_faults({kind: 3 * rate for kind, rate in USUAL_MIX.items()})
        live.run(days=5)
    assert len(runs[0].parts.pushes.all) > 2 * len(runs[1].parts.pushes.all)
    assert luck(runs[0]) == luck(runs[1])


def test_the_manual_states_each_rate(settings):
    manual = (settings.BASE_DIR / "docs/simulator.md").read_text()
    for name, kind in KINDS.items():
        assert f"| `{name}` | {kind.per_week:g}{' ‡' * kind.grows_with_fleet} |" in manual


def test_faults_are_drawn_at_their_stated_rate(live):
    live.draw_faults({"memory_plateau": 70, "flapping": 350})  # the second is for 1,000 terminals, and here are 200
    live.run(days=10)
    assert Counter(fault.kind for fault in live.faults) == {
        "memory_plateau": pytest.approx(100, abs=30),
        "flapping": pytest.approx(100, abs=30),
    }


@pytest.mark.parametrize("hour", [0.01, 3.3, 7, 23.99])
def test_a_history_that_ends_at_any_hour_is_settled_once_and_on_time(start_live, hour):
    live = start_live(now=clock.at(NOW.date()) + timedelta(hours=hour))
    assert times_in_the_future(live) == []
    live.step(clock.at(NOW.date() + timedelta(days=2)) + timedelta(hours=20))
    for rows, each in ((tables.Mis, 1), (tables.Checkpoint, 3), (tables.DumpFile, 2)):
        days = Counter(rows.objects.values_list("settlement_date", flat=True))
        assert (len(days), set(days.values())) == (23, {each})
    assert not tables.Checkpoint.objects.exclude(completed_at__lte=F("due_at")).exists()
    settled = tables.CoreTransaction.objects.filter(settlement_status="settled")
    assert sorted(settled.values_list("id", flat=True)) == sorted(
        tables.MisItem.objects.values_list("core_transaction_id", flat=True)
    )
    owed = tables.MisItem.objects.aggregate(total=Sum("net_amount"))["total"]
    paid = tables.PayoutItem.objects.filter(status="paid").aggregate(total=Sum("payout_amount"))["total"]
    assert 0.99 < paid / owed <= 1  # the bank returns a few


def test_a_quiet_week_has_closings_and_sales_like_the_week_before(live):
    live.run(days=7)
    for rows, column in ((tables.StatusLog, "logged_at"), (tables.ApprovedPayment, "created_at")):
        before, after = (
            rows.objects.filter(**{f"{column}__range": (start, start + timedelta(days=7))}).count()
            for start in (NOW - timedelta(days=7), NOW)
        )
        assert after == pytest.approx(before, rel=0.15)
    last_logged = dict(tables.StatusLog.objects.order_by("logged_at", "id").values_list("serial_number", "status"))
    for serial, status, heart in tables.Terminal.objects.values_list("serial_number", "status", "heart"):
        assert status == last_logged.get(serial, "online")
        assert (heart == clock.now()) == (status == "online")


def test_it_runs_alike_on_mariadb(start_live, mariadb):
    def state(urls):
        live = start_live(urls=urls)
        for kind in ("bad_template", "bad_rollout", "exception_spike", "mistuned_rule"):
            live.inject(kind)
        live.run(days=1)
        changing = (tables.Terminal, tables.Push, tables.DeviceUpgrade, tables.ReconException, tables.ObanJob)
        return [list(rows.objects.order_by("id").values()) for rows in changing]

    assert state(None) == state((mariadb.fresh_database("transactions"), mariadb.fresh_database("mms")))
