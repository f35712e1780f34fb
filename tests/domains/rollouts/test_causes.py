from datetime import timedelta

import pytest

from apps.domains.rollouts.tools import get_rollout_status
from apps.estate import models as tables
from tests.support.deployments import Deployments, serial
from tests.support.estates import NOW
from tests.support.inquiries import call, investigate, verdicts


def with_history(estate, usual=0.02):
    """Most earlier rollouts were bad."""
    fleet = Deployments(estate, 600)
    for days_ago, rate in ((30, 0), (35, 0.3), (40, 0.2), (45, 0.4), (50, 0)):
        fleet.rollout(fleet.failing("installing", rate), days_ago=days_ago, usual=usual, version=f"4.{days_ago}")
    return fleet


@pytest.fixture
def fleet(estate):
    return with_history(estate)


def answer(**scope):
    report = investigate(kind="rollout", **scope)
    return report.cause, report.culprit, report.confidence


def test_one_model_is_named_before_its_vendor(any_estate):
    fleet = with_history(any_estate)
    report = investigate(kind="rollout", package_id=fleet.rollout(fleet.failing("installing", 0.5, model="T9")))
    assert (report.cause, report.culprit, report.confidence) == ("rollout.device_segment", {"model": "T9"}, "high")
    assert [action.risk_tier for action in report.suggested_actions] == ["T2", "T3"]
    listed = next(entry for entry in report.evidence if entry.id == report.affected.evidence_id)
    assert len(listed.result[report.affected.field]) == report.affected.count > 80


@pytest.mark.parametrize(
    ("step", "rate", "where", "cause"),
    [
        ("installing", 0.5, {"vendor": "Pico"}, "rollout.device_segment"),
        ("installing", 0.2, {"model": "P1"}, "rollout.device_segment"),
        ("downloading", 0.5, {"carrier": "Net2"}, "rollout.delivery"),
        ("downloading", 0.8, {"area": "Hill", "carrier": "Net2"}, "rollout.delivery"),
    ],
)
def test_a_segment(fleet, step, rate, where, cause):
    assert answer(package_id=fleet.rollout(fleet.failing(step, rate, **where))) == (cause, where, "high")


@pytest.mark.parametrize("step", ["installing", "downloading"])
def test_even_failures_blame_the_package(fleet, step):
    package = fleet.rollout(fleet.failing(step, 0.15))
    assert answer(package_id=package) == ("rollout.package", {"package_id": package}, "high")


def test_a_package_sent_to_one_model_is_blamed_with_a_caveat(fleet):
    package = fleet.rollout(fleet.failing("installing", 0.4), to=lambda terminal: terminal["model"] == "P1")
    report = investigate(kind="rollout", package_id=package)
    assert (report.cause, report.confidence) == ("rollout.package", "medium_high")
    assert any("sent only to model P1" in text for text in report.limitations)


def test_a_package_sent_almost_only_to_the_failing_model_is_not_blamed_with_confidence(fleet):
    package = fleet.rollout(
        fleet.failing("installing", 0.25, model="P1"),
        to=lambda terminal: terminal["model"] == "P1" or terminal["serial_number"] < serial(15),
    )
    assert answer(package_id=package)[2] == "medium"


@pytest.mark.parametrize("usual", [0.02, 0.12])
def test_the_estates_own_rate_is_nothing_unusual_and_pending_is_no_failure(estate, usual):
    fleet = with_history(estate, usual)
    assert answer(package_id=fleet.rollout(fleet.failing("pending", 0.4), usual=usual))[0] == "nothing_unusual"


def test_of_two_faults_the_larger_leads_and_a_terminal_gets_its_own(fleet):
    def fails_at(terminal):
        return "downloading" if terminal["carrier"] == "Net0" else "installing" if terminal["model"] == "T9" else None

    package = fleet.rollout(fails_at, usual=0)
    report = investigate(kind="rollout", package_id=package)
    assert (report.cause, report.confidence) == ("rollout.device_segment", "medium_high")
    assert verdicts(report)["rollout.delivery"] == "supported"
    assert answer(serial_number=serial(0)) == ("rollout.delivery", {"carrier": "Net0"}, "high")
    assert answer(serial_number=serial(2)) == ("rollout.device_segment", {"model": "T9"}, "high")
    assert answer(serial_number=serial(1)) == ("nothing_unusual", {}, "high")
    assert answer(package_id=package, segment={"model": "P1", "carrier": "Net1"})[0] == "nothing_unusual"


def test_a_lone_failure_outside_the_segment_is_not_put_down_to_it(fleet):
    fleet.rollout(lambda t: "installing" if t["model"] == "T9" or t["serial_number"] == serial(0) else None)
    assert answer(serial_number=serial(0)) == ("nothing_unusual", {}, "medium")


def test_one_failing_wave(fleet):
    package = fleet.rollout(
        lambda t: "installing" if t["serial_number"] in map(serial, range(0, 40, 7)) else None, usual=0
    )
    assert answer(package_id=package, wave=2)[0] == "nothing_unusual"
    assert answer(package_id=package, wave=1)[0] == "rollout.package"


def test_with_no_package_named_the_worst_of_the_window_is_taken(fleet):
    bad = fleet.rollout(fleet.failing("installing", 0.3), days_ago=3)
    fleet.rollout(version="5.1")
    assert answer() == ("rollout.package", {"package_id": bad}, "medium_high")
    assert answer(start=NOW - timedelta(days=90), end=NOW - timedelta(days=80))[0] == "nothing_unusual"


def test_an_unknown_package_gets_a_question_back(fleet):
    assert investigate(kind="rollout", package_id=99).status == "needs_input"


def test_a_package_is_found_by_version(fleet):
    package = fleet.rollout(fleet.failing("pending", 1, model="T9"), usual=0)
    [found] = call(get_rollout_status, version="v5.0").packages
    assert (found.package_id, found.succeeded, found.under_way, found.state) == (package, 400, 200, "running")
    assert [wave.sent for wave in found.waves] == [40, 560]


def test_a_missing_attribute_costs_only_itself(fleet, estate):
    package = fleet.rollout(fleet.failing("installing", 0.5, model="P2"))
    estate.drop(tables.Terminal, "tier")
    assert answer(package_id=package)[:2] == ("rollout.device_segment", {"model": "P2"})


def test_a_missing_attribute_may_hide_a_segment(fleet, estate):
    package = fleet.rollout(fleet.failing("downloading", 0.6, carrier="Net1"))
    estate.drop(tables.Terminal, "carrier")
    report = investigate(kind="rollout", package_id=package)
    assert verdicts(report)["rollout.delivery"] == "untested"
    assert report.confidence != "high"


def test_failures_among_terminals_of_unknown_carrier_are_not_called_even_with_confidence(fleet, estate):
    package = fleet.rollout(fleet.failing("downloading", 0.6, carrier="Net1"))
    estate.execute(tables.Terminal, "UPDATE tms_terminals SET carrier = NULL WHERE carrier = 'Net1'")
    assert answer(package_id=package)[2] == "medium"


def test_a_limited_user_learns_nothing_of_other_merchants(fleet, estate, make_user):
    estate.add_merchant("M0")
    package = fleet.rollout(fleet.failing("installing", 1))
    report = investigate(kind="rollout", package_id=package, user=make_user(merchants=["M0"]))
    assert set(verdicts(report).values()) == {"untested"}
    assert "meant for 4 terminals" in report.finding[0].text


def test_upgrades_that_wait_are_not_said_to_have_gone_out(estate):
    fleet = Deployments(estate, 100)
    package = fleet.rollout(lambda terminal: "pending" if terminal["serial_number"] >= serial(40) else None, usual=0)
    table = tables.DeviceUpgrade._meta.db_table
    estate.execute(tables.DeviceUpgrade, f"UPDATE {table} SET pushed_time = NULL WHERE status = 'pending'")
    told = investigate(kind="rollout", package_id=package).model_dump_json(exclude={"evidence"})
    assert "is meant for 100 terminals" in told
    assert "The 60 still waiting or under way" in told
    assert "went out" not in told
