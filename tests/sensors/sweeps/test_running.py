from dataclasses import replace

import pytest
from django.db import connections

from apps.core import clock, periodic
from apps.core.models import Routine
from apps.domains.fleet.sweeps.silence import SILENCE
from apps.estate import models as tables
from apps.estate.errors import EstateDown
from apps.sensors import observing
from apps.sensors.models import Cursor, Observation, StandingCondition
from apps.sensors.sweeps.contract import all_sweeps
from apps.sensors.sweeps.running import run_sweep
from tests.support.estates import NOW, reading
from tests.support.sweeping import HOUR, MINUTE, latest, swept


@pytest.fixture
def dark(estate):
    estate.add_merchant("770000000000001")
    return estate.add(
        tables.Terminal, serial_number="A", status="offline", heart=NOW, area="Hill", merchant_id="770000000000001"
    )


def stored():
    return [list(model.objects.values()) for model in (Cursor, StandingCondition, Observation)]


def test_a_crash_while_storing_leaves_nothing_and_the_next_run_tells_it(dark, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(observing, "store", lambda rows: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run_sweep(SILENCE)
    assert (Cursor.objects.get().revision, StandingCondition.objects.count()) == (0, 0)
    assert swept(SILENCE) == ["+terminal.offline A"]
    assert (latest().mid, latest().attributes["area"]) == ("770000000000001", "Hill")


def test_of_two_runs_at_once_one_is_dropped(dark):
    def overtaken(look):
        SILENCE.look(look)
        run_sweep(SILENCE)

    assert run_sweep(replace(SILENCE, look=overtaken)) == 0
    assert (Observation.objects.count(), StandingCondition.objects.count()) == (1, 1)


def test_a_database_that_is_down_moves_and_clears_nothing(dark, tmp_path):
    swept(SILENCE)
    before = stored()
    with reading({"tms": f"sqlite:///{tmp_path}/gone"}), pytest.raises(EstateDown):
        swept(SILENCE, NOW + HOUR)
    assert stored() == before


def test_the_switch_being_down_does_not_hide_an_outage(dark, tmp_path):
    with reading({"jpos": f"sqlite:///{tmp_path}/gone"}):
        assert swept(SILENCE) == ["+terminal.offline A"]
    assert latest().mid == ""


def test_a_missing_table_stops_only_its_own_sweep(estate, dark, monkeypatch):
    sweeps = [task for task in periodic.all_tasks() if task.name.startswith("sweep.")]
    monkeypatch.setattr(periodic, "all_tasks", lambda: sweeps)
    estate.drop(tables.StatusItem)
    assert len(periodic.run_due()) == len(all_sweeps())
    assert list(Routine.objects.exclude(failure="").values_list("name", flat=True)) == ["sweep.clocks"]
    assert latest().kind == "terminal.offline"


def test_sweeps_that_find_no_change_write_nothing(dark, django_assert_num_queries, django_assert_max_num_queries):
    for sweep in all_sweeps():
        run_sweep(sweep)
    with (
        clock.stopped_at(NOW + MINUTE),
        django_assert_num_queries(len(all_sweeps())),
        django_assert_max_num_queries(2 * len(all_sweeps()), connection=connections["tms"]),
    ):
        assert not any(map(run_sweep, all_sweeps()))
