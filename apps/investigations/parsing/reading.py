"""The readers in their order: each takes what it is sure of before a looser one can."""

import re
from datetime import date
from functools import cache, lru_cache

from apps.investigations.parsing.grammar import grammar
from apps.investigations.parsing.idioms import reword
from apps.investigations.parsing.lexicon import all_lexicons
from apps.investigations.parsing.readers import catalogue, names
from apps.investigations.parsing.readers.calendar import Window
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.identifiers import PAYMENT_KEYS, read_identifiers, set_aside_contacts
from apps.investigations.parsing.readers.numerals import SPELT_OUT, in_figures
from apps.investigations.parsing.readers.text import WORD, Text
from apps.investigations.parsing.readers.thresholds import read_thresholds
from apps.investigations.parsing.readers.window import read_shifts, read_window
from apps.investigations.parsing.readers.words import is_ordinary, respelt
from apps.investigations.parsing.readers.zones import read_zone
from apps.investigations.parsing.symptoms import words_of_kinds
from apps.investigations.scope.directory import Directory

NAMED_PLACES = ("area", "merchant", "carrier", "model", "vendor")
RECORDS = {
    "record": re.compile(r"\b(?:act|dec)-\d{1,9}\b(?!-\d)"),
    "incident": re.compile(r"\b(?:inc-|incident )\d{1,5}\b(?![-/:.]\d)"),
}


def read(question: str, directory: Directory, usual_day: date | None, *, is_query: bool) -> tuple[Draft, Window | None]:
    draft = Draft(spelt_plainly(question, directory), directory, known_words(), is_query=is_query)
    for tag, pattern in RECORDS.items():
        for match in draft.text.find(pattern):
            if draft.text.written(match.span()).startswith("DEC") or not match[0].startswith("dec"):
                draft.text.take(match.span(), tag)
    set_aside_contacts(draft)
    zone = read_zone(draft)
    if needs_names := _may_hold_names(draft.text):
        names.read_whole_names(draft, everyday=False)
    read_thresholds(draft)
    catalogue.read_references(draft)
    read_identifiers(draft)
    catalogue.read_response_codes(draft)
    read_shifts(draft)
    window = read_window(draft, zone, usual_day)
    if needs_names or not draft.mentions:
        names.read_whole_names(draft, everyday=True)
        if not draft.mentioned(*PAYMENT_KEYS) or not draft.mentioned("rrn", "core_id", "tid"):
            names.read_partial_names(draft, NAMED_PLACES)
        names.question_near_misses(draft)
    return draft, window


def spelt_plainly(question: str, directory: Directory) -> Text:
    text = Text(question)

    def is_in_a_name(words: str) -> bool:
        return any(index.containing(words.split()) for index in directory.indexes())

    text.respell(WORD, lambda word: word if _mended(word) == word or is_in_a_name(word) else _mended(word))
    reword(text)
    text.respell(SPELT_OUT, lambda phrase: phrase if is_in_a_name(phrase) else in_figures(phrase))
    return text


@cache
def known_words() -> frozenset[str]:
    books = [grammar().words, words_of_kinds(), *(each.book.words for each in all_lexicons())]
    return frozenset(word for words in books for word in words if word.isalpha())


@lru_cache(maxsize=4096)
def _mended(word: str) -> str:
    return respelt(word, known_words())


def _may_hold_names(text: Text) -> bool:
    """A long number among everyday words is the commonest question, and need not wait for the estate's names."""
    is_plain = text.whole.isascii() and all(map(is_ordinary, WORD.findall(text.whole)))
    return not (is_plain and re.search(r"\d{8}", text.whole)) or bool(
        re.search(r"rule|template|profile|area|\bin\b|\b[a-z]\d", text.whole)
    )
