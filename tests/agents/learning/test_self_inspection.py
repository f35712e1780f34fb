import pytest

from apps.agents.actions.approving import approve, reject
from apps.agents.actions.proposing import propose
from apps.investigations.scope.subject import NeedsInput
from apps.policy import breakers, switches
from tests.support.actions import add_template, make_decision, set_mode, settle
from tests.support.inquiries import investigate, scope_of
from tests.support.outcomes import later


def ask(question, user=None):
    with later(60):
        scope = scope_of(question)
        assert scope.kind == "agent"
        return investigate(question, user, **dict(scope))


def kind_of(question):
    try:
        return scope_of(question).kind
    except NeedsInput as doubt:
        return doubt.scope.kind


@pytest.mark.parametrize(
    "question",
    [
        "What made A2 repeat this push?",
        "why didn't the agent act on INC-12?",
        "why didn't the agent act on INC-1234?",
        "why was this blocked?",
        "Why was ACT-7 blocked?",
        "Why did the rollout agent pause it?",
        "Why did A2 push to SN00003 again?",
        "How well is A2 doing?",
        "Why was nothing done about INC-12?",
    ],
)
def test_questions_about_agents_are_routed(shop, question):
    assert scope_of(question).kind == "agent"


@pytest.mark.parametrize(
    "question",
    [
        "INC-4412: why did SN00003 go offline yesterday?",
        "Our agent says SN00003 is offline, why?",
        "Why does the push to SN00003 keep failing?",
        "Why was this payment blocked?",
        "Why did terminals go offline on dec-12?",
        "What changed on Dec-12?",
    ],
)
def test_other_questions_are_left_alone(shop, question):
    assert kind_of(question) != "agent"


def test_a_repeat_after_no_effect(shop):
    first = shop.push()
    shop.log(0, "sent")
    shop.look(15)
    second = shop.push(at=20, reasoning="It was probably lost.")
    shop.log(0, "sent", at=20)
    report = ask(f"What made A2 repeat {second.ref}?")
    assert (report.cause, report.confidence) == ("agent.retry_after_no_effect", "high")
    told = " ".join(claim.text for claim in report.finding)
    assert f"The outcome of {first.ref}: no effect" in told
    assert "probably lost" in told
    vague = ask("What made A2 repeat this push?")
    assert (vague.culprit["action"], vague.confidence) == (second.ref, "medium_high")


def test_repeats_that_were_not_the_agent_s_retry(shop, make_user, estate):
    shop.push()
    shop.log(0, "sent")
    assert "no repeat" in ask("Why did A2 push to SN00000 again?").headline
    shop.log(0, "sent", at=30, triggered_by="cron")
    assert ask("Why did A2 push to SN00000 again?").cause == "agent.tms_repush"
    with later(40):
        settle(approve(shop.push(at=40, by=make_user()), make_user("sam", "supervisor")))
    shop.log(0, "sent", at=40)
    assert ask("Why did A2 push to SN00000 again?").cause == "agent.person_proposed"
    shop.log(0, "sent", at=50, template_id=add_template(estate), version="3")
    assert ask("Why did A2 push to SN00000 again?").cause == "agent.new_target_version"


@pytest.mark.parametrize(
    "cause",
    [
        "shadow_mode",
        "kill_switch",
        "breaker",
        "cap",
        "awaiting_approval",
        "rejected",
        "expired",
        "held",
        "chose_not_to_act",
        "no_decision",
    ],
)
def test_why_the_agent_did_not_act(shop, make_user, settings, cause):
    sam = make_user("sam", "supervisor")
    set_mode("A2", {"shadow_mode": "shadow"}.get(cause, "auto"))
    switches.set_switch(sam, "kill_A2", cause == "kill_switch")
    for _ in range(3 * (cause == "breaker")):
        breakers.record_result("trigger_config_push", shop.incident.fingerprint_key, False)
    if cause == "held":
        settings.TMS_ACTIONS_URL = ""
    if cause == "cap":
        propose(
            make_decision(shop.incident),
            "push_config_to_cohort",
            {"serial_numbers": shop.serials[:30], "template_id": shop.template_id},
        )
    elif cause == "chose_not_to_act":
        make_decision(shop.incident, reasoning="Wait for it to come back.")
    elif cause != "no_decision":
        action = shop.push(confidence=0.5 if cause in ("awaiting_approval", "rejected", "expired") else 0.95)
        if cause == "rejected":
            reject(action, sam, "Not today.")
        settle(hours=3 * (cause == "expired"))
    report = ask(f"Why didn't the agent act on {shop.incident.ref}?")
    assert (report.cause, report.confidence) == (f"agent.{cause}", "high")


def test_an_unknown_reference_is_asked_about(shop):
    assert ask("Why was ACT-99 blocked?").status == "needs_input"


def test_results_are_counted(shop):
    shop.verified([True, True, False])
    shop.push(5, at=40)
    report = ask("How well is A2 doing?")
    assert "2 resolved, 1 no effect and 1 too early" in report.finding[1].text


def test_a_merchant_learns_nothing(shop, make_user):
    action = shop.push(reasoning="A secret.")
    report = ask(f"Why did {action.ref} run?", make_user(merchants=["1"]))
    assert "SN00000" not in report.model_dump_json()
    assert not (report.cause or "").startswith("agent.")
