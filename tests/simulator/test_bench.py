import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from apps.simulator.bench.measures import Results, at_least, at_most, p95


def test_it_measures_on_an_estate_of_its_own_and_says_that_a_small_run_proves_nothing(tmp_path, monkeypatch):
    configured = tmp_path / "configured.sqlite3"
    monkeypatch.setenv("DATABASE_URL", f"sqlite:///{configured}")
    output = StringIO()
    options = "--json --quick --sqlite --terminals=200 --seed=1 --only=sweeps"
    call_command("bench", *options.split(), stdout=output, stderr=StringIO())
    results = json.loads(output.getvalue())
    full = next(measure for measure in results["measures"] if measure["name"] == "full sweep")
    assert full["value"] > 0
    assert (full["aim"], full["met"]) == ("at most 10", full["value"] <= 10)
    assert "proves none" in results["setting"][-1]
    assert not configured.exists()


def test_a_miss_is_shown_even_where_rounding_would_hide_it():
    measures = [at_most("slow", 1.5004, "times", 1.5), at_least("quick", 300, "a second", 300)]
    lines = list(Results(quick=False, setting=[], measures=measures, skipped={"mqtt": "no broker"}).lines())
    assert "MISSED: at most 1.5" in lines[1]
    assert "met: at least 300" in lines[2]
    assert lines[3] == "Skipped mqtt: no broker."
    assert (p95(range(1, 101)), p95([1, 9, 2])) == (95, 9)


def test_an_unknown_suite_is_refused():
    with pytest.raises(CommandError, match="There is no suite 'speed'"):
        call_command("bench", "--only=speed")
