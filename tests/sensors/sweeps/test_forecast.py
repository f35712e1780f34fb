import os
from datetime import date

import pytest

from apps.simulator.faults import sla
from apps.simulator.generator import generate, write_script
from apps.simulator.world.world import Blueprint
from tests.support.estates import NOW, sqlite_urls
from tests.support.settlement_runs import replay


@pytest.mark.parametrize("seed", os.environ.get("FORECAST_SEEDS", "3").split(","))
def test_misses_are_warned_of_in_time_and_with_their_cause(seed, estate, tmp_path, settings):
    days = int(os.environ.get("FORECAST_DAYS", "30"))
    blueprint = Blueprint(seed, terminals=400, days=days, time_zone=settings.TIME_ZONE, now=NOW)
    generate(blueprint, *sqlite_urls(tmp_path), sla.FAULTS)
    counts, causes = replay(tmp_path / "transactions.sqlite3", tmp_path / "estate/transactions.sqlite3")

    script, incidents = write_script(blueprint, sla.FAULTS)
    planted = {script.world.calendar.date_of(incident.day - 1): incident.causes[0] for incident in incidents}
    named = {date.fromisoformat(day): cause for day, cause in causes.items() if cause}
    wrong = {day: cause for day, cause in named.items() if day in planted and planted[day] != cause}
    print(f"\nseed {seed}: {dict(counts)}; {len(named)} causes named, wrongly: {wrong}")
    assert counts["recon", "in time"] == counts["recon", "missed"] >= 3
    assert counts["recon", "false"] == 0
    assert counts["mis_generated", "in time"] == counts["mis_generated", "missed"]
    assert len(named) >= 3
    assert not wrong
