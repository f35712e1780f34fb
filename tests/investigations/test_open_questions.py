import pytest

from apps.estate.models import Package
from tests.support.inquiries import investigate, scope_of

NO_SYMPTOM = "Old Port was a mess on 18 March"


def test_with_no_symptom_named_the_data_says_what_to_explain(fleet):
    fleet.drop(fleet.where(0.9, area="Old Port"))
    report = investigate(NO_SYMPTOM)
    assert (report.cause, report.confidence) == ("offline.network", "medium_high")
    assert "The question does not say what went wrong, so this follows the data: Going offline." in report.limitations
    assert report.tool_call_count == len(report.evidence)


def test_when_the_data_shows_nothing_the_question_goes_back(fleet):
    report = investigate(NO_SYMPTOM)
    assert (report.status, report.cause, report.finding) == ("needs_input", None, [])


@pytest.mark.parametrize("question", ["Something looks wrong on 18 March", "Any thoughts on terminal SN00001?"])
def test_with_no_subject_or_no_time_nothing_is_guessed(fleet, question):
    fleet.drop(fleet.terminals)
    report = investigate(question)
    assert (report.status, report.evidence) == ("needs_input", [])


def test_a_guess_at_the_kind_of_question_is_never_answered_at_high(fleet):
    report = investigate("What happened in Old Port on 18 March at noon?")
    assert (report.cause, report.confidence) == ("nothing_unusual", "medium_high")


def test_a_symptom_said_of_a_package_is_about_its_rollout(estate):
    estate.add(Package, name="Till", version="9.1")
    assert scope_of("package 1 keeps falling over").kind == "rollout"
    assert scope_of("package 1 made terminals fall over").kind == "offline"
