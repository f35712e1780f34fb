"""Words that quote what the estate stores, such as a device's error or a method of verification."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from apps.estate import standing
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.extracts.shapes import Computed
from apps.investigations.parsing.lexicon import lexicon_of
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.names import runs_of_words, span_of
from apps.investigations.parsing.readers.text import Span
from apps.investigations.parsing.terms import terms_of, tokens_of
from apps.investigations.scope import name_index
from apps.investigations.scope.name_index import Name
from apps.queries.datasets import Dataset, all_datasets
from apps.queries.engine import table_of
from apps.queries.query import Order, Query

MOST_VALUES = 200
LONGEST_QUOTE = 6  # words
LONG_WORD = 9  # letters; a longer one may end a dotted name, such as that of a worker


def read_stored_values(draft: Draft, strange: Sequence[Span]) -> None:
    """Only of words that mean nothing else, since it reads the estate."""
    runs = [run for run in runs_of_words(draft, LONGEST_QUOTE) if any(_holds(span_of(run), each) for each in strange)]
    if not runs:
        return
    stored = [
        (name, _words_of(name.value)) for dataset in _likely_datasets(draft, strange) for name in _values_of(dataset)
    ]
    for run in sorted(runs, key=lambda run: -len(run)):
        span, words = span_of(run), _words_of(" ".join(token[0] for token in run))
        fitting = [name for name, own in stored if _is_quoted(words, own)]
        if len({name.field for name in fitting}) == 1 and "¤" not in draft.text.rest[slice(*span)]:
            draft.mention(span, fitting)


def _holds(span: Span, other: Span) -> bool:
    return span[0] <= other[0] < span[1]


def _words_of(text: str) -> list[str]:
    return [word.replace("license", "licence").removesuffix("s") for word in name_index.tokens_of(text)]


def _is_quoted(words: list[str], stored: list[str]) -> bool:
    """Whole, in any order; or as two or more words that stand together in it; or as the last part of a dotted name."""
    is_a_part = len(words) > 1 and f" {' '.join(words)} " in f" {' '.join(stored)} "
    is_its_end = len(words) == 1 and len(words[0]) > LONG_WORD and words == stored[-1:]
    return sorted(words) == sorted(stored) or is_a_part or is_its_end


def _likely_datasets(draft: Draft, strange: Sequence[Span]) -> Iterator[Dataset]:
    """A large one is read only if the question names it, and one that no cache keeps also for a long word."""
    tokens, has_a_long_word = tokens_of(draft), any(end - start > LONG_WORD for start, end in strange)
    for dataset in all_datasets().values():
        if any(each.is_quoted for each in dataset.fields):
            meanings = (term.meanings.get(dataset.name) for term in terms_of(tokens, [lexicon_of(dataset)]))
            is_read_afresh = isinstance(dataset.rows, Computed) and not dataset.rows.watches
            is_slow = dataset.kept_warm or (is_read_afresh and not has_a_long_word)
            if not is_slow or any(each and each.is_rows for each in meanings):
                yield dataset


def _values_of(dataset: Dataset) -> Iterator[Name]:
    commonest = [Order(by="count", descending=True)]
    for of in (each for each in dataset.fields if each.is_quoted):
        query = Query(dataset=dataset.name, measures=["count"], group_by=[of.name], order=commonest, limit=MOST_VALUES)
        with suppress(SourceUnavailable), standing.watching(), explaining_failures():
            values = [str(row[0]) for row in table_of(query)[1]]
            yield from (Name(of.name, value, value) for value in values)
