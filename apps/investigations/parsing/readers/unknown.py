"""What seems to name a subject, but names none here. To ignore it would answer about more than was meant."""

import re
from collections.abc import Sequence

from apps.investigations.parsing.grammar import grammar
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.names import (
    DEVICES,
    PLACED,
    Run,
    has_label,
    is_open,
    is_placed,
    readings_of,
    runs_of_words,
    span_of,
    unknown_name,
)
from apps.investigations.parsing.readers.words import is_ordinary

MOST_STRANGE_WORDS = 8  # each costs a search for near misses
PREDICATE = "is|was|went|are|down|offline"
# By the field that each would name. P1 is a priority.
LABELLED = {
    "rule": re.compile(r"\bthe (?!(?:risk|fraud|same|new|group) rule)(?P<name>[a-z]+(?:[ -][a-z]+)?)(?: risk)? rule\b"),
    "": re.compile(r"\b(?P<name>(?!p[0-4]\b)[a-z]{1,2}-?\d{1,4}[a-z]?|(?:terminal|device|merchant) #?\d{1,3})\b"),
}


def question_labels(draft: Draft) -> None:
    for field, pattern in LABELLED.items():
        if match := next(draft.text.find(pattern), None):
            unknown_name(draft, match.span("name"), field)


def question_strange_words(draft: Draft, fields: Sequence[str], *, has_subject: bool) -> None:
    text = draft.text
    runs = [
        run
        for run in runs_of_words(draft, longest=3)
        if not all(is_ordinary(token[0]) or grammar().meanings([token[0]]) for token in run)
    ]
    strange = [run[0] for run in runs if len(run) == 1 and not draft.is_aside(run[0].span())][:MOST_STRANGE_WORDS]
    wanted = [field for field in fields if is_open(draft, field) and not (has_subject and field == "merchant")]
    strange = list({word[0]: word for word in reversed(strange)}.values())[::-1]
    for word in strange:
        if _offer_near_misses(draft, word, [run for run in runs if word in run], wanted, has_subject):
            return
    alike = {token for run in runs for token in run if token in strange or text.is_capitalised(token.span())}
    for word in strange:
        span = span_of(max((run for run in runs if word in run and set(run) <= alike), key=len))
        labelled = [field for field in wanted if has_label(draft, span, field)]
        if not has_subject and (labelled or is_placed(draft, span) or text.precedes(PREDICATE, span)):
            unknown_name(draft, span, labelled[0] if labelled else "")
            return
        if text.written(span)[0].isupper() and (text.follows(PLACED, span) or text.precedes(DEVICES, span)):
            draft.assume(f"{draft.quote(span)} names nothing that narrows this question, and was left aside.")


def _offer_near_misses(
    draft: Draft, word: re.Match[str], runs: list[Run], fields: list[str], has_subject: bool
) -> bool:
    pointed_at = is_placed(draft, word.span()) or any(has_label(draft, word.span(), field) for field in fields)
    for run in sorted(runs, key=lambda run: -len(run)) if pointed_at or not has_subject else ():
        words = [token[0] for token in run]
        near = [name for index in draft.directory.indexes(fields) for name in index.near(words) if name.field in fields]
        # Among thousands of merchants, almost any word is near one.
        if near := [name for name in near if name.field != "merchant"] or (near if pointed_at or len(run) > 1 else []):
            draft.ask(f"Nothing here is called {draft.quote(span_of(run))}.", span_of(run), readings_of(near))
            return True
    return False
