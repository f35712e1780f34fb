from datetime import timedelta

import pytest

from apps.domains.config.tools import get_config_drift, get_push_outcome_stats, get_template_delivery
from apps.estate import models as tables
from tests.support.deployments import DAMAGED, PUSHED_AT, Deployments, serial
from tests.support.estates import NOW
from tests.support.inquiries import call, investigate, verdicts

ASKED = serial(0)
TAKES, REFUSES, SILENT, WAITS = ["acknowledged"], ["failed"] * 3, ["sent"] * 3, ["pending"]
OFFLINE = {"status": "offline", "heart": PUSHED_AT - timedelta(hours=2)}


def with_history(estate, changes=None):
    fleet = Deployments(estate, changes=changes)
    fleet.usual_pushes()
    return fleet


@pytest.fixture
def fleet(estate):
    return with_history(estate)


def alone(own, others=TAKES):
    return lambda terminal: own if terminal["serial_number"] == ASKED else others


def on_old_firmware(terminal):
    return REFUSES if terminal["firmware_version"].startswith("7.0.") else TAKES


def report_storage(estate, text, serial_number=ASKED, at=PUSHED_AT):
    estate.add(
        tables.StatusItem, serial_number=serial_number, item_key="free_storage_mb", item_value=text, reported_at=at
    )


def answer(**scope):
    report = investigate(kind="push", **(scope or {"serial_number": ASKED}))
    return report.cause, report.culprit, report.confidence


@pytest.mark.parametrize(
    ("replies", "options", "cause", "culprit"),
    [
        (lambda _: REFUSES, {"checksum": DAMAGED}, "push.corrupt_artifact", {"template_id": 2}),
        (lambda _: REFUSES, {}, "push.bad_template", {"template_id": 2}),
        (on_old_firmware, {}, "push.incompatible", {"firmware_band": "7.0"}),
        (lambda _: WAITS, {}, "push.queue_stuck", {}),
        (lambda _: TAKES, {"applies": lambda _: False}, "push.not_applied", {}),
        (alone(["failed", "acknowledged"]), {}, "nothing_unusual", {}),
    ],
)
def test_a_wide_fault_is_found_however_it_is_asked_about(any_estate, replies, options, cause, culprit):
    fleet = with_history(any_estate)
    fleet.push(fleet.template(), replies, **options)
    for scope in ({"serial_number": ASKED}, {"template_id": 2}, {"config_type": "parameter"}):
        assert answer(**scope) == (cause, culprit, "high")


def test_a_bad_template_comes_with_its_diff_and_those_affected(fleet):
    fleet.push(fleet.template(), lambda _: REFUSES)
    report = investigate(kind="push", serial_number=ASKED)
    assert 'limit from "1" to "2"' in report.finding[-1].text
    assert report.affected.count == 240


def test_a_checksum_matches_in_any_letter_case(fleet, estate):
    fleet.push(fleet.template(), lambda _: REFUSES)
    estate.execute(tables.ConfigFile, "UPDATE config_file_versions SET checksum = upper(checksum)")
    assert answer()[0] == "push.bad_template"


@pytest.mark.parametrize("checksum", [None, "n/a"])
def test_without_checksums_the_file_and_its_content_cannot_be_told_apart(fleet, checksum):
    fleet.push(fleet.template(), lambda _: REFUSES, checksum=checksum)
    report = investigate(kind="push", serial_number=ASKED)
    assert report.cause == "undetermined"
    assert verdicts(report)["push.corrupt_artifact"] == verdicts(report)["push.bad_template"] == "untested"


@pytest.mark.parametrize(
    ("reading", "expected"),
    [
        ("7", ("push.storage_full", {}, "high")),
        ("15 MB", ("push.storage_full", {}, "medium")),
        ("80", ("undetermined", {}, "low")),
        ("low", ("undetermined", {}, "low")),
    ],
)
def test_free_storage_is_set_against_the_file(fleet, estate, reading, expected):
    fleet.push(fleet.template(size=12_000_000), alone(REFUSES))
    report_storage(estate, "1", at=PUSHED_AT - timedelta(days=30))
    report_storage(estate, reading)
    assert answer() == expected


def test_a_terminals_own_fault_leads_beside_a_wide_one(fleet, estate):
    fleet.push(fleet.template(size=12_000_000), on_old_firmware)
    for number in (0, 4):
        report_storage(estate, "500" if number else "3", serial(number))
    assert answer() == ("push.storage_full", {}, "medium_high")
    assert answer(serial_number=serial(4))[0] == "push.incompatible"


def test_a_segment_that_is_merely_short_of_room(fleet, estate):
    fleet.push(fleet.template(size=12_000_000), on_old_firmware)
    for number in range(4, 60, 4):
        report_storage(estate, "3", serial(number))
    assert answer(template_id=2)[0] == "push.storage_full"
    assert answer()[2] != "high"


def test_a_terminal_outside_the_segment_is_not_put_down_to_it(fleet):
    fleet.push(fleet.template(), lambda t: REFUSES if t["serial_number"] == serial(1) else on_old_firmware(t))
    assert answer(serial_number=serial(1))[0] == "undetermined"
    assert answer(serial_number=serial(2)) == ("nothing_unusual", {}, "high")


@pytest.mark.parametrize("others", [TAKES, REFUSES])
def test_an_offline_terminal(estate, others):
    fleet = with_history(estate, {0: OFFLINE})
    fleet.push(fleet.template(), alone(SILENT, others))
    assert answer() == ("push.device_offline", {}, "high")


def test_an_offline_area(estate):
    fleet = with_history(estate, {number: OFFLINE | {"area": "Island"} for number in range(50)})
    fleet.push(fleet.template(), lambda terminal: SILENT if terminal["area"] == "Island" else TAKES)
    assert answer(segment={"area": "Island"}) == ("push.device_offline", {}, "high")
    assert answer(segment={"area": "Hill"})[0] == "nothing_unusual"


@pytest.mark.parametrize(("hours", "cause"), [(-1, "push.device_offline"), (-9, "undetermined")])
def test_a_terminal_that_is_back_was_offline_only_if_the_times_agree(fleet, estate, hours, cause):
    fleet.push(fleet.template(), alone(SILENT))
    for status, after in (("offline", hours), ("online", hours + 5)):
        estate.add(tables.StatusLog, serial_number=ASKED, status=status, logged_at=PUSHED_AT + timedelta(hours=after))
    assert answer()[0] == cause


def test_an_old_version_proves_nothing_without_a_later_heartbeat(estate):
    fleet = with_history(estate, {0: {"heart": PUSHED_AT}})
    fleet.push(fleet.template(), lambda _: TAKES, applies=lambda _: False)
    assert answer()[0] == "undetermined"


@pytest.mark.parametrize("status", ["pending", "sent", "acknowledged"])
def test_a_push_of_minutes_ago_is_not_late(fleet, status):
    fleet.push(fleet.template(at=NOW - timedelta(minutes=4)), lambda _: [status], applies=lambda _: False)
    assert answer()[0] == answer(template_id=2)[0] == "nothing_unusual"


def test_a_push_that_was_never_queued(fleet):
    fleet.push(fleet.template(), alone([]))
    assert answer() == ("push.queue_stuck", {}, "medium")


def test_the_most_specific_active_template_is_the_target(fleet):
    own, other = fleet.template(model="P1"), fleet.template("3", model="T9")
    fleet.template("4", at=NOW)
    [target] = call(get_config_drift, serial_number=ASKED).targets
    assert target.template.template_id == own["id"]
    assert answer(serial_number=ASKED, template_id=other["id"])[0] == "nothing_unusual"


def test_the_type_that_is_behind_is_found_and_keys_are_only_reported(estate):
    fleet = with_history(estate, {0: {"keys_config_version": "1"}})
    fleet.push(fleet.template(), lambda _: TAKES)
    keys = fleet.template(config_type="keys_config", name="Keys", content={"zmk": "0123456789ABCDEF"})
    fleet.push(keys, lambda _: REFUSES)
    report = investigate(kind="push", serial_number=ASKED)
    assert (report.cause, report.culprit) == ("push.bad_template", {"template_id": keys["id"]})
    assert [action.risk_tier for action in report.suggested_actions] == ["T4"]
    assert "0123456789ABCDEF" not in report.model_dump_json()
    assert answer(serial_number=ASKED, config_type="parameter")[0] == "nothing_unusual"


def test_a_window_picks_the_template_pushed_in_it(fleet):
    then = NOW - timedelta(days=10)
    earlier = fleet.template("1.5", at=then, is_active=False)
    fleet.push(earlier, lambda _: REFUSES)
    fleet.push(fleet.template(), lambda _: TAKES)
    window = {"start": then - timedelta(hours=1), "end": then + timedelta(hours=23)}
    assert answer(serial_number=ASKED, **window)[:2] == ("push.bad_template", {"template_id": earlier["id"]})
    assert answer(**window)[:2] == ("push.bad_template", {"template_id": earlier["id"]})


def test_a_merchants_one_straggler_is_explained(estate):
    fleet = with_history(estate, {0: OFFLINE})
    estate.add_merchant("M0")
    fleet.push(fleet.template(), alone(SILENT))
    assert answer(mid="M0")[0] == "push.device_offline"


def test_outcomes_count_each_terminal_once_at_its_furthest_stage(any_estate):
    fleet = Deployments(any_estate, 6)
    tries = [TAKES, ["failed", "acknowledged"], ["sent", "failed"], ["sent", "pending"], WAITS, TAKES]
    replies = dict(zip(map(serial, range(6)), tries, strict=True))
    fleet.push(fleet.template(), lambda t: replies[t["serial_number"]], applies=lambda t: t["serial_number"] != ASKED)
    [stats] = call(get_push_outcome_stats, start=PUSHED_AT, end=NOW).templates
    for row in (stats, call(get_template_delivery, template_id=1)):
        assert (row.terminals, row.pushes, row.under_way) == (6, 9, 0)
        assert (row.accepted, row.not_applied, row.refused, row.unanswered, row.unsent) == (2, 1, 1, 1, 1)


def test_a_limited_user_gets_no_verdict_that_needs_the_fleet(fleet, estate, make_user):
    estate.add_merchant("M0")
    fleet.push(fleet.template(), lambda _: REFUSES)
    report = investigate(kind="push", serial_number=ASKED, user=make_user(merchants=["M0"]))
    assert verdicts(report)["push.bad_template"] == verdicts(report)["push.incompatible"] == "untested"
    assert serial(4) not in report.model_dump_json()
    assert "240" not in " ".join(entry.summary for entry in report.evidence)


def test_missing_readings_cost_only_their_own_hypothesis(fleet, estate):
    fleet.push(fleet.template(), on_old_firmware)
    estate.drop(tables.StatusItem)
    report = investigate(kind="push", serial_number=ASKED)
    assert (report.cause, verdicts(report)["push.storage_full"]) == ("push.incompatible", "untested")
