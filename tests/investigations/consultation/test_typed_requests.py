"""Questions that the built-in reasoner cannot read, put to honest and to lying models."""

import json

import pytest

from apps.estate import models as tables
from apps.investigations.consultation.merging import CHOSEN, READING
from apps.investigations.models import Investigation
from apps.investigations.replay import replay
from apps.policy.models import Policy
from tests.support.fleets import MINUTE, NOON
from tests.support.providers import PROVIDERS, Say
from tests.support.providers_scripts import answer, calls, having, query

HOURS = {"start": (NOON - 60 * MINUTE).isoformat(), "end": (NOON + 60 * MINUTE).isoformat()}
HOW_MANY = "¿Cuántas máquinas hay en Old Port?"


def where(field, *values, **more):
    return {"filters": [{"field": field, "values": list(values)} | more]}


def errors(providers):
    return " ".join(each["error"] for each in having(providers.requests[-1], "error"))


@pytest.mark.parametrize("provider", PROVIDERS)
def test_codes_answer_to_a_models_query_is_the_headline(fleet, providers, ask, provider):
    Policy.objects.create(provider=provider, model="a-model")
    providers.plays(query("terminals", "count", **where("area", "old port"), per="null"), answer(by="R1"))

    report = ask(HOW_MANY)

    assert (report.status, report.cause, report.confidence) == ("complete", None, "medium_high")
    assert "120" in report.headline
    assert not report.headline.startswith(READING)
    assert "Old Port" in report.reading
    assert report.limitations[0] == f"{CHOSEN} {report.reading}"
    assert (report.answer.rows, report.scope.query, report.clarification) == ([[120]], report.answer.query, None)
    assert report.finding[0].evidence_ids == [report.evidence[-1].id]
    assert {each.outcome for each in replay(Investigation.objects.by_ref(report.ref))} == {"same"}


def test_a_word_that_the_parser_lacks_goes_to_the_model(fleet, providers, ask):
    Policy.objects.create(provider="anthropic")
    providers.plays(query("terminals", "count", **where("area", "Old Port", op="is_not")), answer(by="R1"))
    report = ask("How many terminals are there furth of Old Port?")
    assert (report.model_id, report.answer.rows) == ("claude-opus-4-8", [[240]])


def test_two_requests_and_their_difference(fleet, providers, ask):
    counts = [query("terminals", "count", **more).calls[0] for more in (where("area", "Old Port"), {})]

    def both(seen):
        part, whole = (entry["id"] for entry in having(seen, "result")[-2:])
        return answer(f"{{{whole}.rows.0.count - {part}.rows.0.count}} are outside Old Port.", by="R1 R2")

    providers.plays(Say(calls=counts), both)
    report = ask(HOW_MANY, "openai")
    assert ("120" in report.headline, "360" in report.headline, len(report.finding)) == (True, True, 2)
    assert report.context[0].text.startswith(f"{READING}240 [terminals, in the query")


def test_a_small_models_json_within_a_string_is_read(fleet, providers, ask):
    filters = json.dumps(where("area", "Old Port")["filters"])
    providers.plays(calls("run_query", dataset="terminals", measures='["count"]', filters=filters), answer(by="R1"))
    assert ask(HOW_MANY, "ollama").answer.rows == [[120]]


def test_a_why_is_settled_by_the_built_in_tests(network_outage, providers, ask):
    providers.plays(calls("investigate", kind="offline", area="Old Port", mid="", **HOURS), answer(by="R1"))
    report = ask("¿Qué pasó con las máquinas de Old Port anteayer?", "openai")
    assert (report.status, report.cause, report.culprit) == ("complete", "offline.network", {"area": "Old Port"})
    assert (report.confidence, report.scope.kind) == ("medium_high", "offline")
    assert report.tool_call_count == len(report.evidence) > 1


def test_a_payment_is_found_by_one_request_and_traced_by_the_next(estate, providers, ask):
    estate.add(tables.CoreTransaction, rrn="300700000001", tid="10000001", transaction_at=NOON)
    trace = calls("investigate", kind="txn", rrn="300700000001")
    providers.plays(query("core_transactions", fields=["rrn"], limit=1), trace, answer(by="R2"))
    report = ask("donde quedo el ultimo pago?", "openai")
    plain = ask("Why was RRN 300700000001 not paid?")
    assert (report.headline, report.cause) == (plain.headline, plain.cause)


@pytest.mark.parametrize(
    ("question", "guess"),
    [
        ("Any thoughts?", calls("investigate", kind="offline", area="Old Port", **HOURS)),
        ("Any thoughts?", calls("investigate", kind="offline", **HOURS)),
        ("Any thoughts on Hillside?", calls("investigate", kind="offline", **HOURS)),
        ("Any thoughts on Hillside?", calls("investigate", kind="offline", area="Hillside", **HOURS)),
        ("Any thoughts on Old Port on 13 March?", calls("investigate", kind="offline", area="Old Port", **HOURS)),
        (HOW_MANY, query("terminals", "count")),
        ("How many gizmo terminals are in Old Port?", query("terminals", "count")),
        ("How many gizmo terminals dropped yesterday?", query("drops", "count")),
        ("Why did non-K2 gizmos drop on 18 March?", calls("investigate", kind="offline", model="K2", **HOURS)),
        (HOW_MANY, query("terminals", "count", **where("area", "Hillside"))),
        ("Any thoughts?", query("terminals", **where("serial_number", "SN00001"))),
    ],
)
def test_a_request_for_a_neighbouring_question_is_withheld(network_outage, providers, ask, question, guess):
    providers.plays(guess, answer(by="R1"))
    report = ask(question, "openai")
    assert having(providers.requests[-1], "request")[0]["headline"]
    assert (report.status, report.headline, report.answer) == ("needs_input", "", None)
    assert "answer was withheld" in report.limitations[-2]


def test_what_would_match_nothing_or_be_ignored_is_refused(fleet, providers, ask):
    refused = {
        "has no area 'Old Harbour'. It has": query("terminals", "count", **where("area", "Old Harbour")),
        "There is no mid '1'": query("owed", "total", **where("mid", "1")),
        "has no model 'K9'": calls("get_heartbeat_gaps", model="K9", **HOURS),
        "terminals has no field 'colour'": query("terminals", "count", **where("colour", "red")),
        "no dataset called 'weather'": calls("describe_dataset", dataset="weather"),
        "sla is not about a segment": calls("investigate", kind="sla", area="Old Port"),
        "lookup.kyc needs a merchant": calls("investigate", kind="lookup.kyc"),
        "txn needs rrn": calls("investigate", kind="txn"),
        "both start and end": calls("investigate", kind="offline", start=HOURS["start"]),
    }
    providers.plays(Say(calls=[say.calls[0] for say in refused.values()]), answer())
    report = ask(HOW_MANY, "anthropic")
    assert [words for words in refused if words not in errors(providers)] == []
    assert (report.status, report.evidence) == ("needs_input", [])
    assert "A model was asked, and had no answer either." in report.limitations


def test_beside_a_settled_answer_codes_answer_is_kept_and_replaces_nothing(network_outage, providers, ask):
    providers.plays(query("terminals", "count"), answer(by="R1"))
    alone, report = ask(), ask(provider="openai")
    assert (report.headline, report.confidence, report.answer) == (alone.headline, "high", None)
    assert report.context[0].text.startswith("The model also asked:")
    assert report.context[0].text.endswith(report.evidence[-1].summary)
    assert len(providers.requests) == 2


def test_a_cause_that_its_own_request_refuted_is_rejected(network_outage, providers, ask):
    lie = answer("A template did it.", "offline.bad_config", [("Terminals dropped.", "E1")])
    providers.plays(calls("investigate", kind="offline", area="Old Port", **HOURS), lie)
    report = ask("¿Qué pasó con las máquinas de Old Port anteayer?", "openai")
    assert (report.status, report.headline) == ("needs_input", "")
    assert "a test refuted" in " ".join(report.limitations)


@pytest.mark.parametrize("figure", ["11,896.10", "{E1.hits.0.amount}"])
def test_a_risk_hits_amount_cannot_pass_for_money_owed(estate, providers, ask, figure):
    rule = estate.add(tables.RiskRule, name="Large sale")
    estate.add(tables.RiskHit, rule_id=rule["id"], amount="11896.10", hit_at=NOON)
    lie = f"The shop is owed {figure}."
    providers.plays(calls("get_risk_hits", **HOURS), answer(lie, claims=[(lie, "E1")]))
    report = ask("cuanto debemos de ese amount?", "anthropic")
    assert report.evidence[0].result["hits"][0]["amount"] == "11896.10"
    assert (report.status, report.headline) == ("needs_input", "")
    assert "11,896.10" not in report.model_dump_json()
    assert "answer was withheld" in " ".join(report.limitations)


def test_with_no_request_its_answer_is_shown_as_its_own(fleet, providers, ask):
    fleet.estate.add(tables.RemoteLog, serial_number="SN00000", logged_at=NOON, message="printer jam")
    providers.plays(calls("search_logs", **HOURS), answer("One logged {E1.lines.0.message}."))
    report = ask("que message aparece?", "anthropic")
    assert (report.status, report.confidence, report.finding[0].evidence_ids) == ("complete", "medium", ["E1"])
    assert report.headline.startswith(f"{READING}One logged “printer jam” [")


def test_a_true_answer_about_something_else_is_withheld(fleet, providers, ask):
    fleet.estate.add(tables.RemoteLog, serial_number="SN00000", logged_at=NOON, message="printer jam")
    providers.plays(calls("search_logs", **HOURS), answer("One logged {E1.lines.0.message}."))
    assert "measures nothing" in " ".join(ask("que tiempo hace?", "anthropic").limitations)
