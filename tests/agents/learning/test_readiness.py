import pytest
from django.core.exceptions import PermissionDenied, ValidationError

from apps.agents.models import Feedback
from apps.agents.outcomes.feedback import judge
from apps.agents.readiness import assessing
from apps.agents.readiness.assessing import PROMOTABLE, readiness_of
from apps.estate import models as tables
from apps.policy.models import Policy
from tests.support.actions import make_decision, make_incident, set_mode
from tests.support.outcomes import later
from tests.support.users import logged_in


def met(agent="A2"):
    with later(120):
        return [criterion.is_met for criterion in readiness_of(agent).criteria]


def shadow_push(shop, serials):
    set_mode("A2", "shadow")
    step = {"tool": "push_config_to_cohort", "params": {"serial_numbers": serials}}
    return make_decision(shop.incident, proposed_actions=[step], reasoning="<b>Push.</b>")


@pytest.mark.parametrize(("chosen", "is_no_worse"), [(slice(20), True), (slice(20, 40), False), (slice(5), None)])
def test_the_agent_s_choice_of_pushes_is_set_beside_the_old_rule_s(shop, chosen, is_no_worse):
    shadow_push(shop, shop.serials[chosen])
    for number in range(40):
        shop.log(number, "acknowledged" if number < 20 else "failed", at=30, applied=False)
    assert met() == [False, None, is_no_worse]
    shop.estate.drop(tables.Push)
    assert met()[2] is None


def test_one_objection_counts_and_meeting_the_bar_promotes_nobody(shop, make_user, monkeypatch):
    monkeypatch.setattr(assessing, "DECISIONS_NEEDED", 5)
    monkeypatch.setattr(assessing, "FEWEST_JUDGED", 5)
    olive, omar, incident = make_user(), make_user("omar"), make_incident(agent="A8")
    decisions = [make_decision(incident) for _ in range(5)]
    for decision in decisions:
        judge(olive, decision, "right")
    for decision in decisions[:2]:
        judge(omar, decision, "wrong")
    assert met("A8") == [True, False, True]
    judge(omar, decisions[0], "right")
    assert readiness_of("A8").is_ready
    assert Policy.of("A8").mode == "shadow"


def test_a_verdict_is_checked_and_redacted(shop, make_user):
    decision, olive = make_decision(shop.incident), make_user()
    for user in (make_user("ava", "auditor"), make_user("max", merchants=["1"])):
        with pytest.raises(PermissionDenied):
            judge(user, decision, "right")
    with pytest.raises(ValidationError):
        judge(olive, decision, "maybe")
    assert "4111111111111111" not in judge(olive, decision, "wrong", "Card 4111111111111111").note


def test_pages(shop, make_user):
    client, decision = logged_in(make_user()), shadow_push(shop, shop.serials[:2])
    for agent in PROMOTABLE:
        assert client.get(f"/agents/readiness/{agent}").status_code == 200
        make_decision(make_incident(shop.serials[:1], agent=agent, condition="terminal.offline"))
    assert client.get("/agents/readiness").text.count("Not met") == len(PROMOTABLE)
    assert client.get("/agents/readiness/A6").status_code == 404
    address = f"/agents/decisions/{decision.ref}/verdict"
    assert client.post(address, {"verdict": "perhaps"}).status_code == 400
    client.post(address, {"verdict": "wrong", "note": "<b>No.</b>"})
    assert Feedback.objects.get().verdict == "wrong"
    page = client.get("/agents/readiness/A2").text
    assert "The TMS made no push." in page
    assert "&lt;b&gt;No." in page
    assert "<b>Push" not in page
    assert logged_in(make_user("max", merchants=["1"])).get("/agents/readiness/A2").status_code == 403
