import io
import json
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command

from apps.agents.models import Finding
from apps.estate import models as tables
from tests.support.actions import add_template, make_incident
from tests.support.estates import NOW
from tests.support.users import logged_in

DAY, MINUTE = timedelta(days=1), timedelta(minutes=1)


def baseline(*arguments):
    out = io.StringIO()
    call_command("baseline", "--json", *arguments, stdout=out)
    return {each["name"]: each for each in json.loads(out.getvalue())["measures"]}


def deliver(estate, at, model, **tries):
    """A terminal's tries are 30 minutes apart. One called `lagging` does not apply what it acknowledges."""
    template_id = add_template(estate, model=model, inserted_at=at)
    for name, statuses in tries.items():
        version = "2" if "acknowledged" in statuses and name != "lagging" else "1"
        terminal = {"serial_number": model + name, "model": model, "parameter_config_version": version}
        estate.add_all(tables.Terminal, [terminal])
        for place, status in enumerate(statuses):
            times = {"inserted_at": at + 30 * place * MINUTE, "answered_at": at + (30 * place + 2) * MINUTE}
            estate.add(tables.Push, serial_number=model + name, template_id=template_id, status=status, **times)


def test_an_empty_estate_has_no_data_and_meets_nothing(estate):
    assert all(e["value"] is None and e["met"] is None and e["why_no_data"] for e in baseline("--quick").values())


def test_deliveries_are_measured_and_compared(estate):
    taken = ["acknowledged"]
    deliver(estate, NOW - 20 * DAY, "A", one=taken, two=["failed", *taken], no=["failed"] * 3, lagging=taken * 2)
    deliver(estate, NOW - 3 * DAY, "B", one=taken, two=taken)
    deliver(estate, NOW - 5 * MINUTE, "C", too_young=["sent"])
    before = baseline("--end", (NOW - 10 * DAY).isoformat(), "--save", "before")
    assert (before["on_target"]["value"], before["on_target"]["met"]) == (0.5, None)
    assert before["drift_minutes"]["value"] == (2 + 32 + 1440 + 1440) / 4
    assert (before["pushes_acknowledged"]["value"], before["futile_pushes"]["value"]) == (3 / 8, 5 / 4)
    after = baseline("--quick", "--against", "before")
    assert [after["on_target"][key] for key in ("value", "aim", "met", "change")] == [1, 0.8, True, "+50.0 points"]
    assert (after["futile_pushes"]["value"], after["futile_pushes"]["met"]) == (0, True)
    assert baseline("--show", "before") == before


def test_a_warning_counts_only_if_it_came_in_time(estate):
    incident = make_incident()
    for days, notice, lateness in [(1, 30, 5), (2, 29, 5), (3, 40, -5)]:
        due = NOW - days * DAY
        times = {"due_at": due, "completed_at": due + lateness * MINUTE}
        estate.add(tables.Checkpoint, settlement_date=due.date(), checkpoint="recon", **times)
        about = {"condition": "checkpoint.at_risk", "subject_ref": str(due.date()), "qualifier": "recon"}
        Finding.objects.create(incident=incident, raised_at=due - notice * MINUTE, **about)
    found = baseline()
    assert (found["misses_warned"]["value"], found["false_warnings"]["value"]) == (1 / 2, 1 / 3)


def test_a_missing_table_costs_only_its_measure(estate):
    deliver(estate, NOW - 3 * DAY, "A", one=["acknowledged"])
    estate.execute(tables.ReconException, "DROP TABLE reconciliation_exceptions")
    found = baseline()
    assert found["on_target"]["value"] == 1
    assert "reconciliation_exceptions" in found["exceptions_in_time"]["why_no_data"]


@pytest.mark.parametrize("given", ["--days=0", "--days=9999999999", "--save=A B", "--against=none", "--save=taken"])
def test_bad_input_is_refused(estate, given):
    baseline("--save=taken")
    with pytest.raises(CommandError):
        baseline(given)


def test_the_page_takes_and_compares_for_those_who_may(estate, make_user):
    deliver(estate, NOW - 3 * DAY, "A", one=["acknowledged"])
    supervisor, operator = logged_in(make_user("sam", "supervisor")), logged_in(make_user())
    form = {"name": "start", "days": "7"}
    assert operator.post("/agents/measures/take", form).status_code == 403
    assert supervisor.post("/agents/measures/take", form).status_code == 302
    page = operator.get("/agents/measures?show=start&against=start").text
    assert "+0.0 points" in page
    assert "No report was rated." in page
    assert operator.get("/agents/measures?show=other").status_code == 404
    assert logged_in(make_user("mia", merchants=["1"])).get("/agents/measures").status_code == 403
