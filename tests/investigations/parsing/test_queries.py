"""Each line of the table is a conversation, then after `=>` the query that its last question becomes."""

from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from apps.core import clock
from apps.estate import models as tables
from apps.investigations.parsing.parser import parse
from apps.investigations.parsing.readers.words import respelt
from apps.investigations.parsing.reading import known_words
from apps.investigations.scope.subject import NeedsInput
from apps.queries.datasets import Aggregate, Measure, all_datasets, where
from apps.queries.sentences.reading import reading_of
from tests.support.inquiries import scope_of

pytestmark = pytest.mark.usefixtures("named_estate")
LINES = (Path(__file__).parent / "tables" / "queries.txt").read_text("utf-8").splitlines()
TABLE = [line.split(" => ") for line in LINES if " => " in line]
WHYS = [
    "why did terminals in Zone 1 go offline yesterday",
    "why were payments declined in Harbour on 3 March",
    "why did rule 2 flag payments on Monday",
]


def last_of(conversation):
    scopes = []
    for question in conversation.split(" >> "):
        scopes.append(scope_of(question, *scopes))
    return scopes[-1]


def short(query):
    def tests(filters):
        return [f"{each.field} {each.op} {'|'.join(map(str, each.values))}".strip() for each in filters]

    def during(window):
        edges = (window.start, window.end) if window else ()
        return "..".join(f"{clock.local(edge):%m-%d}" if edge else "" for edge in edges)

    related = [
        " ".join(filter(None, ["with" if each.has else "no", each.dataset, *tests(each.filters), during(each.window)]))
        for each in query.related
    ]
    parts = [
        *(query.dataset, *query.measures, *tests(query.filters), *related, during(query.window)),
        *(f"by {name}" for name in [*query.group_by, query.per] if name),
        *(f"having {each}" for each in tests(query.having)),
        *(f"share {each}" for each in tests(query.share)),
        *(f"{'most' if each.descending else 'least'} {each.by}" for each in query.order),
        query.compare and f"against {during(query.compare)}",
        query.limit and f"first {query.limit}",
    ]
    return ", ".join(filter(None, parts))


@pytest.mark.parametrize(("conversation", "expected"), TABLE)
def test_query(conversation, expected):
    if expected.startswith("ask "):
        with pytest.raises(NeedsInput, match=expected[4:]):
            last_of(conversation)
    else:
        assert short(last_of(conversation).query) == expected


def request_of(question):
    try:
        return scope_of(question).model_dump(exclude={"assumptions"})
    except NeedsInput:
        return None


def additions(question, random):
    """The question with a negation, a threshold, a shift of its date, or a word that nobody knows."""
    words = question.rstrip("?").split()
    nouns = [n for n, word in enumerate(words) if word in ("terminals", "payments", "merchants", "payouts", "hits")]
    names = [
        n for n, word in enumerate(words) if word in ("Zone", "Harbour", "Aurora") and words[n - 1] in ("in", "on")
    ]
    days = [n for n, word in enumerate(words) if word in ("yesterday", "Monday") or words[n : n + 2] == ["3", "March"]]
    changes = [(n, random.choice(["zorbled", "vintage", "plinth"])) for n in nouns]
    changes += [(n + 1, f"over AED {random.randrange(100, 900)}") for n in nouns]
    changes += [(n - 1, "not") for n in names]
    changes += [(n, random.choice(["the day before", "two days before", "the week before"])) for n in days]
    changes += [(len(words), random.choice(["excluding Old Town", "except Verito"]))]
    return [" ".join([*words[:place], added, *words[place:]]) for place, added in changes]


def test_an_added_word_never_leaves_the_request_unchanged():
    random = Random(13)
    asked = [question for question, expected in TABLE if ">>" not in question and not expected.startswith("ask ")]
    pairs = [(question, changed) for question in [*asked, *WHYS] for changed in additions(question, random)]
    before = {question: request_of(question) for question, _ in pairs}
    assert len(pairs) > 80
    assert None not in before.values()
    assert [changed for question, changed in pairs if request_of(changed) == before[question]] == []


def test_a_new_measure_can_be_asked_about(monkeypatch):
    payments = all_datasets()["payments"]
    leakage = Measure("leakage", Aggregate.SUM, "Lost.", ("lost trade",), "amount", where(outcome="stuck"))
    monkeypatch.setitem(all_datasets(), "payments", replace(payments, measures=[*payments.measures, leakage]))
    query = scope_of("top 3 areas by lost trade yesterday").query
    assert short(query) == "payments, leakage, 03-19..03-20, by area, most leakage, first 3"


def test_what_was_understood_is_offered_as_a_choice():
    with pytest.raises(NeedsInput, match='"vintage"') as raised:
        scope_of("how many vintage terminals are in Harbour")
    [choice] = raised.value.choices
    assert reading_of(scope_of(choice.question).query) == choice.label


def test_a_message_says_which_parts_were_used():
    scope = scope_of("Dear team, the auditors are here. What were sales at Joe's Diner yesterday? Ring 050 123 4567")
    assert short(scope.query) == "payments, sales, mid is 770000000000011, 03-19..03-20"
    assert "What were sales at Joe's Diner yesterday" in " ".join(scope.assumptions)


@pytest.mark.parametrize(
    ("question", "kind", "then"),
    [
        ("How many terminals are offline and how many holds are there?", "query", "how many holds are there?"),
        ("Which merchants were hit by the Harbour outage on 3 March?", "offline", "Which merchants affected"),
        ("Why did Harbour go dark yesterday, and was it the push?", "offline", ""),
    ],
)
def test_a_second_question_is_kept_for_after_the_first(question, kind, then):
    request = parse(question)
    assert (request.scope.kind, request.then) == (kind, then)


@pytest.mark.parametrize(
    ("question", "start", "end"),
    [
        ("declines from 10pm yesterday until 6 this morning", "19 22:00", "20 06:00"),
        ("declines yesterday morning till about 1", "19 00:00", "19 13:00"),
        ("Lots of grumbling from shops yesterday evening. How many payments were declined?", "19 17:00", "20 00:00"),
    ],
)
def test_each_time_keeps_its_own_part_of_the_day(question, start, end):
    window = scope_of(question).query.window
    assert [f"{clock.local(edge):%d %H:%M}" for edge in (window.start, window.end)] == [start, end]


@pytest.mark.parametrize(
    "question", ["how many pushes failed with a checksum mismatch", "count the pushes refused for checksum mismatch"]
)
def test_words_that_the_estate_stores_can_be_quoted(estate, question):
    for error in ("E17: checksum mismatch", "E40: storage full"):
        estate.add(tables.Push, status="failed", error_message=error)
    assert short(scope_of(question).query) == "pushes, count, error is E17: checksum mismatch, status is failed"


@pytest.mark.parametrize("word", ["exceeding", "computed", "annually", "checkout", "congested", "cheaper", "auction"])
def test_an_english_word_is_never_taken_for_a_slip(word):
    assert respelt(word, known_words()) == word
