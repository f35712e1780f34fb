import csv
import json

import pytest
from django.db import connection

from apps.agents.actions.proposing import propose
from apps.agents.audit import head
from apps.agents.models import Action, AuditEntry
from tests.support.actions import make_decision, set_mode, settle
from tests.support.advice import recommend
from tests.support.estates import NOW
from tests.support.users import logged_in


@pytest.fixture
def sam(make_user):
    return logged_in(make_user("sam", role="supervisor"))


def say(browser, word, action, **form):
    return browser.post(f"/agents/actions/{action.ref}/{word}", {"binding": action.binding} | form)


def state_of(action):
    return Action.objects.get(pk=action.pk).state


def test_a_card_shows_what_an_approval_covers(case, sam):
    page = sam.get("/agents/approvals").text
    wanted = ["high impact", "Approve for 30 devices", "95%", "past the cap of 25", "in 60 minutes", "/evidence/E1"]
    assert not [text for text in (*wanted, *case.push.serial_numbers, case.push.binding) if text not in page]
    assert '<span class="count">2<' in page
    assert "The 95% is the agent's confidence that this action will work" in page
    devices = sam.get(f"/agents/actions/{case.push.ref}/devices.csv").content.decode("utf-8-sig").split()
    assert devices == ["serial_number", *case.push.serial_numbers]


@pytest.mark.parametrize("binding", ["", "another"])
def test_an_approval_must_name_what_was_shown(case, sam, binding):
    assert "is not the action that you were shown" in say(sam, "approve", case.push, binding=binding).text
    assert sam.get(f"/agents/actions/{case.push.ref}/approve", {"binding": case.push.binding}).status_code == 405
    assert state_of(case.push) == "awaiting_approval"


def test_the_second_supervisor_is_told_who_was_first(case, sam, make_user):
    assert say(sam, "reject", case.push, note="Not at night.").status_code == 302
    sue = logged_in(make_user("sue", role="supervisor"))
    late = say(sue, "approve", case.push)
    assert (late.status_code, f"sam got there first, and rejected {case.push.ref}" in late.text) == (409, True)
    assert f'id="{case.push.ref}"' not in sue.get("/agents/approvals").text
    assert "rejected by sam" in sue.get("/agents/approvals", {"shown": [case.push.pk, "x"]}).text


@pytest.mark.parametrize("account", [{}, {"role": "auditor"}, {"role": "supervisor", "merchants": ["A1"]}])
def test_only_a_supervisor_of_the_whole_estate_decides(case, estate, make_user, account):
    browser, advice = logged_in(make_user(**account)), recommend(estate)
    assert 'name="note"' not in browser.get("/agents/approvals").text + browser.get("/agents/risk").text
    answers = [say(browser, word, case.push) for word in ("approve", "reject")]
    answers.append(browser.post(f"/agents/risk/{advice.pk}", {"verdict": "agree"}))
    assert {answer.status_code for answer in answers} == {404 if "merchants" in account else 403}
    advice.refresh_from_db()
    assert (state_of(case.push), advice.status) == ("awaiting_approval", "waiting")


def test_a_merchants_user_reads_no_decision_action_or_record(case, make_user):
    browser = logged_in(make_user(role="supervisor", merchants=["A1"]))
    for url in (f"decisions/{case.decision.ref}", f"actions/{case.push.ref}", f"actions/{case.push.ref}/devices.csv"):
        assert browser.get(f"/agents/{url}").status_code == 404
    for url in ("", "decisions", f"approvals?shown={case.push.pk}"):
        assert "&lt;b&gt;" not in browser.get(f"/agents/{url}").text


def test_a_rollback_is_filed_for_another_supervisor(case, sam):
    say(sam, "approve", case.quarantine)
    assert settle(case.quarantine).state == "succeeded"
    assert "Propose a rollback" in sam.get(case.incident.path).text
    page = sam.get(say(sam, "roll-back", case.quarantine).url).text
    assert ("another supervisor must approve it" in page, "/approve" in page) == (True, False)
    assert say(sam, "approve", Action.objects.get(tool="release_template")).status_code == 403


def test_a_shadow_decision_shows_its_model_and_cost(case, sam):
    set_mode("A2", "shadow")
    decision = make_decision(case.incident, provider="ollama", model="small", tokens=1200, cost="0.0312")
    propose(decision, "start_remote_log_session", {"serial_number": case.push.serial_numbers[0]})
    page = sam.get(f"/agents/decisions/{decision.ref}").text
    assert not [
        text for text in ("nothing ran", "small (ollama)", "1,200", "$0.0312", "Shadow only") if text not in page
    ]
    listed = sam.get("/agents/decisions", {"mode": "shadow", "incident": case.incident.ref}).text
    assert (decision.ref in listed, case.decision.ref in listed) == (True, False)
    assert "no such incident" in sam.get("/agents/decisions", {"incident": "INC-0"}).text


def test_a_recommendation_is_decided_once(estate, gateway, sam):
    url = f"/agents/risk/{recommend(estate, '<b>why</b>').pk}"
    assert "&lt;b&gt;why" in sam.get("/agents/risk").text
    assert [sam.post(url, {"verdict": word}).status_code for word in ("", "disagree", "agree")] == [400, 302, 409]


@pytest.mark.parametrize("account", [{}, {"role": "auditor", "merchants": ["A1"]}])
def test_the_record_is_for_auditors_and_supervisors(make_user, account):
    browser = logged_in(make_user(**account))
    answers = (
        browser.get("/agents/audit"),
        browser.post("/agents/audit"),
        browser.get("/agents/audit/export?format=csv"),
    )
    assert {answer.status_code for answer in answers} == {403}
    assert "/agents/audit" not in browser.get("/agents/").text


def test_verifying_finds_a_changed_row_and_a_lost_head(case, sam):
    assert "The chain is intact" in sam.post("/agents/audit", {"earlier": str(head.current())}).text
    assert "a colon and its HMAC" in sam.post("/agents/audit", {"earlier": "7"}).text
    assert "no longer holds the head" in sam.post("/agents/audit", {"earlier": f"99:{'a' * 52}"}).text
    with connection.cursor() as cursor:
        cursor.execute("UPDATE agent_actions SET device_count = 1")
    assert "differs from its last entry" in sam.post("/agents/audit").text


def test_the_export_covers_whole_business_days(case, sam):
    def lines(**query):
        return b"".join(sam.get("/agents/audit/export", query)).decode().splitlines()

    day, entries = NOW.date(), AuditEntry.objects.count()
    assert len(list(csv.DictReader(lines(format="csv", first=day, last=day)))) == entries
    assert [json.loads(line)["source"] for line in lines(format="jsonl")].count("chain") == entries
    assert lines(format="jsonl", last="2001-01-01") == []
    for bad in ({"format": "xml"}, {"format": "csv", "last": "9999-12-31"}, {"format": "csv", "first": "soon"}):
        assert sam.get("/agents/audit/export", bad).status_code == 422
