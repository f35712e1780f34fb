from datetime import timedelta

from apps.agents.actions.approving import reject
from apps.agents.models import Action
from apps.estate import models as tables
from apps.investigations.models import Investigation
from apps.policy import learned
from tests.support.deployments import DAMAGED, PUSHED_AT, serial
from tests.support.estates import NOW
from tests.support.incidents import IncidentFactory

PUSH, COHORT, REBUILD = "trigger_config_push", "push_config_to_cohort", "regenerate_config_artifact"


def test_an_offline_terminal_is_pushed_when_it_returns_and_not_before(desk):
    desk.behind({1: ["sent"]}, {1: {"status": "offline", "heart": PUSHED_AT - timedelta(hours=1)}})
    assert "offline terminal to come back" in desk.turn().reasoning
    desk.tick(1)
    assert not desk.proposed
    assert desk.incident.turns.count() == 2
    desk.set_status(1, "online")
    desk.tick(2)
    assert desk.done == [(PUSH, serial(1))]
    assert desk.incident.turns.filter(reason="returned", state="decided").exists()


def test_a_refused_push_is_retried_by_the_learned_cooldown_and_count_and_then_goes_to_a_person(desk):
    incident = desk.behind({1: ["failed"]})
    learned.set_value("push_cooldown_minutes", incident.fingerprint_key, 40)
    learned.set_value("push_retries", incident.fingerprint_key, 2)
    desk.turn()
    desk.answer(1, "failed", 0)
    desk.turn(39)
    assert len(desk.done) == 1
    desk.tick(40)
    desk.answer(1, "failed", 40)
    assert len(desk.done) == 2
    assert not desk.escalations
    desk.turn(200)
    assert len(desk.done) == 2
    assert "every push that is allowed" in desk.escalations
    first, second = Action.objects.order_by("pk")
    assert first.confidence > second.confidence


def test_a_few_damaged_files_get_a_rebuild_then_one_canary_then_the_rest(desk):
    desk.behind(dict.fromkeys(range(4), ()))
    for number in range(4):
        desk.answer(number, "failed", -60, DAMAGED)
    desk.turn()
    assert desk.done == [(REBUILD, None)]
    desk.tick(1)
    desk.answer(0, "sent", 1)
    desk.tick(2)
    assert desk.done[1:] == [(PUSH, serial(0))]
    desk.answer(0, "acknowledged", 3)
    desk.tick(6)
    assert desk.done[2:] == [(PUSH, serial(number)) for number in (1, 2, 3)]


def test_a_file_that_is_still_damaged_after_its_rebuild_is_pushed_no_further(desk):
    desk.behind(dict.fromkeys(range(120), ("failed",)), checksum=DAMAGED)
    desk.turn()
    for number in range(3):
        desk.answer(number, "failed", 1, DAMAGED)
    desk.turn(30)
    assert desk.done == [(REBUILD, None)]
    assert "still refused" in desk.escalations


def test_a_bad_template_is_not_pushed_even_to_a_terminal_that_never_had_it(desk, make_user):
    desk.behind(dict.fromkeys(range(119), ("failed",)) | {119: []})
    assert desk.turn().hypothesis == "push.bad_template"
    assert desk.proposed == [("quarantine_template", 0, "awaiting_approval")]
    reject(Action.objects.get(), make_user("sam", "supervisor"), "Its author is mending it.")
    desk.turn(90)
    assert desk.proposed == [("quarantine_template", 0, "rejected")]


def test_an_incompatible_model_is_left_out_and_the_other_stragglers_are_pushed(desk):
    desk.behind(dict.fromkeys(range(2, 117, 3), ("failed",)) | {119: [], 0: ["sent"]})
    desk.turn()
    assert desk.done == [(PUSH, serial(0))]
    assert "model T9 are left out" in desk.escalations


def test_full_storage_goes_to_a_person_and_is_pushed_once_it_is_freed(desk):
    desk.behind({1: ["failed"]})
    reading = {"serial_number": serial(1), "item_key": "free_storage_mb"}
    desk.estate.add(tables.StatusItem, **reading, item_value="0.1", reported_at=PUSHED_AT - timedelta(hours=1))
    assert desk.turn().hypothesis == "push.storage_full"
    assert not desk.proposed
    assert "free storage" in desk.escalations
    desk.estate.add(tables.StatusItem, **reading, item_value="80", reported_at=NOW + timedelta(minutes=5))
    desk.turn(10)
    assert desk.done == [(PUSH, serial(1))]


def test_a_stuck_queue_gets_no_more_pushes(desk):
    desk.behind(dict.fromkeys(range(120), ("pending",)))
    desk.turn()
    assert not desk.proposed
    assert "queue is stuck" in desk.escalations


def test_an_acknowledged_push_is_not_repeated(desk):
    desk.behind({1: ["acknowledged"]})
    assert desk.turn().hypothesis == "push.not_applied"
    assert PUSH not in [tool for tool, _, _ in desk.proposed]
    assert "reboot" in desk.escalations


def test_keys_are_only_reported(desk):
    desk.behind({1: ["sent"]}, template={"config_type": "keys_config"})
    desk.turn()
    assert not desk.proposed
    assert "key custodians" in desk.escalations


def test_many_lost_pushes_go_as_a_cohort_within_the_cap(desk):
    desk.behind(dict.fromkeys(range(40), ("sent",)))
    assert "the rest follow for approval" in desk.turn().reasoning
    desk.turn(1)
    assert list(Action.objects.order_by("pk").values_list("tool", "device_count", "tier")) == [
        (COHORT, 25, "T2"),
        (COHORT, 15, "T3"),
    ]
    assert [len(request.body["serial_numbers"]) for request in desk.gateway.effects] == [25]


def test_one_refusal_of_the_rebuilt_file_does_not_make_a_bad_template(desk):
    desk.behind(dict.fromkeys(range(120), ("failed",)), checksum=DAMAGED)
    desk.turn()
    for number, status in enumerate(["failed", "acknowledged", "acknowledged"]):
        desk.answer(number, status, 1)
    assert desk.turn(12).hypothesis == "push.corrupt_artifact"
    assert [tool for tool, _, _ in desk.proposed] == [REBUILD, COHORT]


def test_a_template_that_another_incident_blames_for_an_outage_is_not_pushed(desk):
    desk.behind({1: ["sent"]})
    body = {"cause": "offline.bad_config", "confidence": "high", "culprit": {"template_id": desk.template_id}}
    report = Investigation.objects.create(as_of=NOW, status="complete", cause=body["cause"], body=body)
    IncidentFactory().investigations.add(report)
    assert desk.turn().investigation_ref == report.ref
    assert desk.proposed == [("quarantine_template", 0, "awaiting_approval")]
