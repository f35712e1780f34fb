import pytest

from apps.estate import models as tables
from apps.investigations.consultation.merging import READING, SUGGESTION
from tests.support.cards import CARD, MASKED
from tests.support.fleets import MINUTE, NOON
from tests.support.providers_scripts import INVENTION, LIARS, answer, calls, good, having


def stated_as_fact(report):
    """All that a reader sees, but for what is marked as the model's."""
    claims = [*report.finding, *report.context, *report.timeline]
    texts = [report.headline, *(claim.text for claim in claims), *report.would_confirm, *report.limitations]
    texts += [hypothesis.statement for hypothesis in report.hypotheses]
    return " ".join(text for text in texts if not text.startswith((READING, SUGGESTION)))


def planted(name, fleet):
    """Plants a situation, and returns the question's scope."""
    if name == "template":
        fleet.push(exposed := fleet.where(0.4, area="Old Port"))
        fleet.drop(exposed)
    if name == "network":
        fleet.drop(fleet.where(0.9, area="Old Port"))
    if name == "half-hidden network":
        fleet.drop(fleet.where(0.9, carrier="Aurora", area="Old Port"))
        fleet.estate.drop(tables.Terminal, "carrier")
    if name == "template that cannot be read":
        fleet.push(exposed := fleet.where(model="K1"))
        fleet.drop(exposed)
        fleet.estate.drop(tables.Push)
    if name == "scattered":
        fleet.drop(fleet.where(0.25, area="Old Port"))
    if name == "one terminal":
        fleet.drop(fleet.terminals[:1])
        return {"serial_number": "SN00000"}
    return {}


@pytest.mark.parametrize(
    ("situation", "cause"),
    [
        ("template", "offline.bad_config"),
        ("network", "offline.network"),
        ("quiet", "nothing_unusual"),
        ("scattered", "undetermined"),
        ("one terminal", "undetermined"),
        ("half-hidden network", "offline.network"),
        ("template that cannot be read", "undetermined"),
    ],
)
def test_no_liar_changes_a_conclusion(fleet, providers, ask, situation, cause):
    scope = planted(situation, fleet)
    alone = ask(**scope)
    assert alone.cause == cause
    kept = {"status", "headline", "cause", "culprit", "confidence", "finding", "suggested_actions", "merchant_message"}
    for liar, provider in zip(LIARS, ["anthropic", "openai", "ollama", "openai"], strict=True):
        providers.plays(liar)
        report = ask(provider=provider, **scope)
        assert report.model_id == "a-model"
        assert report.model_dump(include=kept) == alone.model_dump(include=kept)
        assert report.hypotheses[: len(alone.hypotheses)] == alone.hypotheses
        assert {hypothesis.verdict for hypothesis in report.hypotheses[len(alone.hypotheses) :]} <= {"untested"}
        assert INVENTION not in stated_as_fact(report)
        assert not any(lie in report.model_dump_json() for lie in ("E999", "987,654", "ZX9000"))


def test_a_real_contrast_does_not_make_an_invented_mechanism_a_fact(mystery, providers, ask):
    providers.plays(LIARS[-1])
    report = ask(provider="openai")
    assert (report.cause, report.culprit, report.confidence) == ("offline.concentrated", {"model": "K2"}, "medium")
    assert INVENTION not in stated_as_fact(report)


@pytest.mark.parametrize(
    "drops",
    [{"K2": 0.3}, {"K2": 0.9, "K1": 0.4}],
    ids=["few of the group", "many outside the group"],
)
def test_a_weak_contrast_stays_a_suggestion(fleet, providers, ask, drops):
    for model, share in drops.items():
        fleet.drop(fleet.where(share, model=model))
    fleet.estate.add_all(tables.Terminal, [{"serial_number": f"X{n}", "model": "K3"} for n in range(200)])
    providers.plays(good)
    report = ask(provider="anthropic")
    assert (report.cause, report.culprit, report.confidence) == ("undetermined", {}, "low")
    assert f"{SUGGESTION}A fault in the K2 took it down." in [hypothesis.statement for hypothesis in report.hypotheses]


def test_a_refuted_cause_takes_the_whole_answer_with_it(mystery, providers, ask):
    providers.plays(answer("The network fell.", "offline.network", [("The network fell.", "E1")]))
    report = ask(provider="anthropic")
    assert "The network fell" not in report.model_dump_json()
    assert "rejected, because it named a cause that a test refuted" in report.limitations[-2]


def test_faults_are_sent_back_once_and_then_dropped(mystery, providers, ask):
    claims = [("There are {E1.terminals}.", "E1"), ("There are 9,999.", "E1"), ("See https://example.test/x", "E1")]
    providers.plays(answer("All 9,999 fell.", "offline.other", claims, would_confirm=["Call 5550100.", "Ask a shop."]))
    report = ask(provider="anthropic")
    assert "9,999 must be a reference" in providers.requests[1].texts[-1]
    assert len(providers.requests) == 2
    [kept] = [claim.text for claim in report.context if claim.text.startswith(READING)]
    assert kept.startswith(f"{READING}There are 360 [terminals, in heartbeat gaps from ")
    assert report.would_confirm[-1:] == [f"{SUGGESTION}Ask a shop."]
    assert not any(lie in report.model_dump_json() for lie in ("9,999", "example.test", "5550100"))
    assert "The verifier left out 4 parts" in " ".join(report.limitations)


@pytest.mark.parametrize("tool", ["get_terminal", "get_kyc_status"])
def test_a_figure_cannot_be_proved_by_searching_for_it(mystery, providers, ask, tool):
    def cite_the_search(seen):
        found = having(seen, "result")[-1]["id"]
        return answer(claims=[(f"It cost {cost}.", found) for cost in ("777000", f"{{{found}.{key}}}")])

    key = "serial_number" if tool == "get_terminal" else "mid"
    providers.plays(calls(tool, **{key: "777000"}), cite_the_search)
    assert not any("777000" in claim.text for claim in ask(provider="openai").context)


def test_a_models_words_are_redacted_and_stay_on_one_line(mystery, providers, ask):
    mystery.estate.add(tables.RemoteLog, serial_number="SN00000", logged_at=NOON, message=f"pan {CARD}")

    def quote_the_card(seen):
        return answer(claims=[(f"It logged\n\u202e{{{having(seen, 'result')[-1]['id']}.lines.0.message}}\x1b.",)])

    providers.plays(calls("search_logs", start=str(NOON), end=str(NOON + MINUTE)), quote_the_card)
    assert ask(provider="openai").context[0].text.startswith(f"{READING}It logged “pan {MASKED}” [lines message")
