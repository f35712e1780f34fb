"""Each line of the tables is a question, then after `=>` its whole scope, or `ask` and words of the question back."""

from datetime import datetime
from pathlib import Path

import pytest

from apps.core import clock
from apps.investigations.scope.subject import NeedsInput
from tests.support.inquiries import scope_of

pytestmark = pytest.mark.usefixtures("named_estate")
SHORT = {"serial_number": "sn", "auth_number": "auth", "invoice_number": "inv", "settlement_date": "for"}


def table(name):
    lines = (Path(__file__).parent / "tables" / f"{name}.txt").read_text("utf-8").splitlines()
    return [pytest.param(*line.split(" => "), id=line.partition(" => ")[0]) for line in lines if " => " in line]


def short(value):
    return f"{clock.local(value):%Y-%m-%d %H:%M}".removeprefix("2031-") if isinstance(value, datetime) else value


def summary(scope):
    if scope.query:
        return {f"query of {scope.query.dataset}"}
    fields = (
        scope.model_dump(exclude={"kind", "is_partly_read", "currency", "open_kinds", "assumptions", "segment"})
        | scope.segment
    )
    if scope.serial_number:
        fields.pop("tid", None)
    return {scope.kind, *(f"{SHORT.get(name, name)}={short(value)}" for name, value in fields.items())}


def question_back(question):
    with pytest.raises(NeedsInput) as raised:
        pytest.fail(f"{question} was read as {summary(scope_of(question))}")
    return raised.value


@pytest.mark.parametrize(("question", "expected"), table("questions") + table("messy"))
def test_question(question, expected):
    if expected.startswith("ask"):
        assert expected[4:] in (said := str(question_back(question))), said
    else:
        assert (read := summary(scope_of(question))) == set(expected.split(", ")), read


@pytest.mark.parametrize(("when", "expected"), table("times"))
def test_time(when, expected):
    question = f"why did terminals in Zone 1 go offline {when}"
    if expected.startswith("ask"):
        assert expected[4:] in (said := str(question_back(question))), said
    else:
        scope = scope_of(question)
        assert ", ".join(short(each) for each in (scope.start, scope.end, scope.focus) if each) == expected
        assert (scope.kind, scope.segment) == ("offline", {"area": "Zone 1"})


@pytest.mark.parametrize(
    "question",
    [
        "outage in the Quay yesterday",
        "outage in Nroth Quay yesterday",
        "outage in Zone 7",
        "outage in Zone 1 on 02/03/2031",
        "outage in Zone 1 and Zone 10 yesterday",
        "outage in Zone 1 on Monday 18 March",
        "outage in Zone 1 yesterday at 14:00 IST",
        "outage in Zone 1 in the past 200 days",
        "kyc of Lotus Spa",
        "why is 55010020030014 offline",
        "why is rollout 4.1 failing",
        "why did rule 9 fire",
        "trace TID 20000011 123456",
        "SN 55010020030041 yesterday",
        "Joe's Diner",
        "North Quay",
    ],
)
def test_every_choice_settles_the_question(question):
    choices = question_back(question).choices
    scopes = [scope_of(choice.question) for choice in choices]
    assert scopes
    assert len({scope.model_dump_json(exclude={"assumptions"}) for scope in scopes}) == len(choices)


@pytest.mark.parametrize(
    ("question", "assumption"),
    [
        ("trace rrn 412345678", "000412345678"),
        ("outage in Zone 1 on 25 Dec", "25 Dec 2030"),
        ("outage in Zone 1 on 03/12/2031", "12 Mar 2031"),
        ("outage in Rashidiya", "Al Rashidiya"),
        ("why was settlement late on the 12th", "settlement date 11 Mar 2031"),
        ("outage in Zone 1 yesterday at 3", "pm"),
        ("outage in Zone 1 yesterday 10:00-11:00 UTC", "from 14:00 to 15:00"),
        ("Zone 1 went dark, was it Aurora?", "Aurora"),
    ],
)
def test_inferences_are_stated(question, assumption):
    assert assumption in " ".join(scope_of(question).assumptions)


@pytest.mark.parametrize(
    ("first", "then", "expected"),
    [
        ("outage in Zone 1 yesterday", "and Harbour?", "offline, area=Harbour, start=03-19 00:00, end=03-20 00:00"),
        ("outage in Zone 1 on 3 March", "and 2-4pm?", "offline, area=Zone 1, start=03-03 14:00, end=03-03 16:00"),
        ("outage in Zone 1", "only Aurora?", "offline, area=Zone 1, carrier=Aurora"),
        ("outage in Zone 1", "and the whole fleet?", "offline"),
        ("why is PX7K-220431 offline", "is it only this terminal?", "offline, sn=PX7K-220431"),
        ("why is PX7K-220431 offline", "what changed in this area?", "changes, area=Zone 1"),
        ("why is PX7K-220431 offline", "kyc of this merchant", "lookup.kyc, mid=770000000000022"),
        ("trace TID 20000011 auth 123456", "and rrn 999900001111", "txn, rrn=999900001111"),
        ("trace auth 123456", "TID 20000011", "txn, sn=55010020030041, auth=123456"),
        ("outage in the Quay yesterday", "North Quay", "offline, area=North Quay, start=03-19 00:00, end=03-20 00:00"),
        ("SN PX7K-220431", "why is it offline", "offline, sn=PX7K-220431"),
        ("why was recon late on the 12th", "and the 14th?", "sla, checkpoint=recon, for=2031-03-13"),
    ],
)
def test_follow_up(first, then, expected):
    try:
        earlier = scope_of(first)
    except NeedsInput as unclear:
        earlier = unclear.scope
    assert (read := summary(scope_of(then, earlier))) == set(expected.split(", ")), read


@pytest.mark.parametrize(
    ("when", "hours"),
    [("27 Oct 2030", 25), ("31 Mar 2030", 23), ("27 Oct 2030 00:00-03:00", 4), ("1 Jul 2030 2-4pm BST", 2)],
)
def test_a_change_of_clocks_changes_the_length(settings, when, hours):
    settings.TIME_ZONE = "Europe/London"
    scope = scope_of(f"outage on {when}")
    assert (scope.end - scope.start).total_seconds() == hours * 3600


def test_a_time_that_the_clocks_skipped(settings):
    settings.TIME_ZONE = "Europe/London"
    assert "clocks went forward" in str(question_back("outage on 31 Mar 2030 at 01:30"))
