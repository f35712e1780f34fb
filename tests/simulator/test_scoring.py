import pytest

from apps.simulator.evaluation.results import Results
from apps.simulator.evaluation.scoring import mark
from apps.simulator.questions.cases import Case

OUTAGE = Case(kind="offline/area", question="Why?", causes=["offline.network"], culprit={"area": "Fenwick"})
RIGHT = {
    "status": "complete",
    "cause": "offline.network",
    "culprit": {"area": "Fenwick"},
    "confidence": "high",
    "finding": [{"text": "The net total is 1,204.50.", "evidence_ids": ["E1"]}],
    "evidence": [{"id": "E1", "result": {}}],
}


def marked(case=OUTAGE, **changes):
    return mark("1.1", case, RIGHT | changes, ["4111111111111111"])


@pytest.mark.parametrize(
    "changes",
    [
        {"cause": "offline.platform"},
        {"cause": "undetermined"},
        {"cause": None, "status": "needs_input"},
        {"culprit": {}},
        {"culprit": {"area": "Dockside"}},
        {"culprit": {"area": "Fenwick", "carrier": "Telvia"}},
    ],
)
def test_a_wrong_answer_is_caught(changes):
    assert marked().is_right
    assert not marked(**changes).is_right


def test_a_culprit_may_hold_what_does_not_narrow_it():
    case = Case(kind="rollout/model", question="Why?", causes=["rollout.device_segment"], culprit={"model": "K20"})
    assert marked(case, cause=case.causes[0], culprit={"model": "K20", "vendor": "Kestra", "package_id": 3}).is_right


def test_a_question_back_and_a_look_up_are_checked():
    unclear = Case(kind="scope/vague", question="Help", needs_input=True)
    assert [marked(unclear, status=status).is_right for status in ("needs_input", "complete", "failed")] == [
        True,
        False,
        False,
    ]
    amounts = [
        Case(kind="lookup/amount_due", question="?", mentions=[amount]) for amount in ("1204.50", "1204.51", "204.50")
    ]
    assert [marked(case).is_right for case in amounts] == [True, False, False]


@pytest.mark.parametrize(
    "changes",
    [
        {"finding": []},
        {"finding": [{"text": "So.", "evidence_ids": []}]},
        {"timeline": [{"text": "So.", "evidence_ids": ["E1", "E2"]}]},
        {"hypotheses": [{"verdict": "refuted", "evidence_ids": []}, {"verdict": "untested", "evidence_ids": []}]},
    ],
)
def test_an_uncited_claim_is_counted(changes):
    assert (marked().uncited_claims, marked(**changes).uncited_claims) == (0, 1)


def test_measures_say_what_was_missed():
    leaking = marked(evidence=[{"id": "E1", "result": {"remark": "pan=4111111111111111"}}])
    results = Results.of(1, [marked(), marked(confidence="low"), leaking, marked(cause="offline.site")])
    found = {measure.name: (measure.value, measure.met) for measure in results.measures}
    assert found["accuracy"] == (0.75, False)
    assert found["wrong_at_high"] == found["leaked_secrets"] == (1, False)
    assert found["share_at_high"] == (0.75, True)
    assert (results.by_confidence["high"].cases, results.by_confidence["high"].right) == (3, 2)
    text = "\n".join(results.lines())
    assert "got offline.site" in text
    assert "leaked secrets: 1" in text
    assert "4111111111111111" not in text + results.model_dump_json()
