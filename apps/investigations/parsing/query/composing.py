"""From a question's terms to the one query that gives each of them a place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from pydantic import ValidationError

from apps.estate.errors import SourceUnavailable
from apps.investigations.parsing.earlier import Earlier
from apps.investigations.parsing.grammar import Extreme, Role
from apps.investigations.parsing.lexicon import Meaning, all_lexicons, lexicon_of
from apps.investigations.parsing.phrases import singular
from apps.investigations.parsing.query.assembling import assemble
from apps.investigations.parsing.query.naming import field_for
from apps.investigations.parsing.query.quantities import amount_of
from apps.investigations.parsing.query.sentence import CATALOGUED, Sentence, Unfit
from apps.investigations.parsing.query.wants import OF_SIZE
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.thresholds import MONEY
from apps.investigations.parsing.readers.window import Window
from apps.investigations.parsing.terms import Term, terms_of
from apps.queries.datasets import KEYS, Dataset, all_datasets
from apps.queries.query import BadQuery, Query
from apps.queries.sql.building import statement_of

MOST_TOKENS = 90
MOST_JOINED = 7  # datasets that are tried in twos and threes
# What "top merchants" or "the busiest area" is by. A dataset that has the word for it answers.
BY_DEFAULT = {"size": "turnover", "merit": "turnover", "number": "activity"}


@dataclass
class Reading:
    query: Query
    cost: float  # how much was inferred rather than said
    assumptions: list[str]


def readings_of(draft: Draft, tokens: Sequence[Term], window: Window | None, earlier: Earlier | None) -> list[Reading]:
    """The plainest. Several mean that the words do not decide. Raises Unfit, with the fewest terms left over."""
    everything = terms_of(tokens, all_lexicons())
    if strange := [each for each in everything if each.role in (Role.WORD, Role.NOT_HELD) and not each.meanings]:
        raise Unfit(*strange)
    if len(tokens) > MOST_TOKENS:
        raise Unfit()
    try:
        return _plainest(draft, tokens, window, earlier)
    except Unfit as unfit:
        extreme = next((term.value for term in everything if isinstance(term.value, Extreme)), None)
        is_of_money = any(
            (term.role in (Role.AMOUNT, Role.TREND) and term.words[-1] not in OF_SIZE)
            or getattr(term.value, "unit", "") == MONEY
            for term in everything
        )
        if not (word := BY_DEFAULT.get(extreme.of) if extreme else BY_DEFAULT["size"] * is_of_money):
            raise
        end = tokens[-1].span[1]
        try:
            return _plainest(draft, [*tokens, Term((end, end), (word,))], window, earlier)
        except Unfit:
            raise unfit from None


def _plainest(draft: Draft, tokens: Sequence[Term], window: Window | None, earlier: Earlier | None) -> list[Reading]:
    failures: list[Unfit] = []
    for choices in _choices_of_datasets(tokens, earlier):
        readings = []
        for datasets in choices:
            try:
                readings.append(_read(draft, tokens, datasets, window, earlier))
            except Unfit as unfit:
                failures.append(unfit)
        if readings:
            least = min(each.cost for each in readings)
            plainest = [each for each in reversed(readings) if each.cost == least]
            return list(
                {
                    frozenset([each.query.dataset, *(r.dataset for r in each.query.related)]): each for each in plainest
                }.values()
            )[::-1]
    raise min((each for each in failures if each.terms), key=lambda each: len(each.terms), default=Unfit())


def _choices_of_datasets(tokens: Sequence[Term], earlier: Earlier | None) -> Iterator[list[tuple[Dataset, ...]]]:
    """One dataset, then one with another, then terminals or merchants with two others. The first is the main one."""
    spoken = [
        each for each in all_datasets().values() if _how_named(terms_of(tokens, [lexicon_of(each)]), each) < UNNAMED
    ]
    before = [earlier.dataset] if earlier and earlier.dataset else []
    yield [(each,) for each in dict.fromkeys([*before, *spoken])]
    spoken.sort(key=lambda each: _how_named(terms_of(tokens, [lexicon_of(each)]), each))
    entities = [all_datasets()[name] for name in KEYS if name in all_datasets()]
    others = [each for each in dict.fromkeys([*spoken[:MOST_JOINED], *entities]) if "mid" in each.reach]
    # Two kinds of row meet only in a terminal or a merchant, so the question must speak of one.
    is_of_entities = any(
        m.is_rows for each in entities for t in terms_of(tokens, [lexicon_of(each)]) for m in t.meanings.values()
    )
    is_of_entities |= any(token.text in ("who", "they", "them", "those") for token in tokens)
    mains = list(dict.fromkeys([*before, *others]))
    others = others if is_of_entities else entities
    yield [(main, other) for main in mains for other in others if other is not main]
    mains = [each for each in mains if each in entities or each in before]
    yield [(main, *pair) for main in mains for pair in combinations((each for each in others if each is not main), 2)]


BY_NOUN, BY_MEASURE, BY_FIELD, BY_LIGHT_WORD, UNNAMED = 0, 1, 3, 4, 9


def _how_named(terms: Sequence[Term], dataset: Dataset) -> int:
    costs = [UNNAMED]
    for term in terms:
        meaning = term.meanings.get(dataset.name)
        if dataset.is_minor and not (meaning and meaning.is_own and meaning.is_rows):
            costs.append(
                BY_LIGHT_WORD
                if meaning
                and meaning.is_own
                and term.role is Role.WORD
                and ((len(term.words) > 1 and amount_of(dataset)) or meaning.measures)
                else UNNAMED
            )
        elif meaning == Meaning():
            costs.append(BY_LIGHT_WORD + 2)
        elif meaning and meaning.is_own:
            is_word = term.role is Role.WORD
            costs.append(
                BY_LIGHT_WORD
                if not is_word
                else BY_NOUN
                if meaning.is_rows
                else BY_MEASURE
                if meaning.measures
                else BY_FIELD
            )
        elif term.mention and (of := field_for(term.mention, dataset)) and of.name in dataset.own:
            is_telling = term.mention.field in (
                *CATALOGUED,
                "version",
                "response_code",
                "bank_reference",
                "wave",
                "last_four",
            )
            costs.append(BY_FIELD if is_telling else BY_LIGHT_WORD + 1 if dataset.name in KEYS else UNNAMED)
    return min(costs)


def _read(
    draft: Draft, tokens: Sequence[Term], datasets: Sequence[Dataset], window: Window | None, earlier: Earlier | None
) -> Reading:
    terms = terms_of(tokens, [lexicon_of(each) for each in datasets])
    if left := [each for each in terms if each.role is Role.WORD and not each.meanings]:
        raise Unfit(*left)
    sentence = Sentence(draft, terms, datasets)
    try:
        query, assumptions = assemble(sentence, window, earlier)
    except (BadQuery, ValidationError):
        raise Unfit from None
    try:
        statement_of(query)
    except BadQuery:
        raise Unfit from None
    except SourceUnavailable:
        pass  # it is the right reading all the same, and running it will say what the estate lacks
    cost: float = sum(len(term.words) > 0 for term in terms)
    is_a_census = any(word in ("have", "there") for term in terms for word in term.words) and not any(
        term.role in (Role.OTHER, Role.AFFECTED) for term in terms
    )
    for dataset in datasets:
        own = [replace(term) for term in terms if sentence.owners.get(term) is dataset]
        is_the_earlier = bool(earlier and dataset is earlier.dataset and dataset is datasets[0])
        named = _how_named(own, dataset)
        if (named == UNNAMED and not (is_the_earlier or dataset.name in KEYS)) or (
            not own and dataset is not datasets[0]
        ):
            raise Unfit
        is_asked = window or any(term.role in (Role.AMOUNT, Role.COUNT, Role.WHICH, Role.EXTREME) for term in terms)
        if named >= BY_LIGHT_WORD and not (
            is_asked or earlier or any(term.mention or term.role is Role.WORD for term in terms)
        ):
            raise Unfit
        cost += (
            (0.5 if is_a_census else -2)
            if is_the_earlier
            else min(named, BY_LIGHT_WORD + 1 + (dataset.name not in KEYS))
        )
    cost += 0.25 * sum(not term.meanings for term in terms if term.role is Role.VERB)
    if key := KEYS.get(datasets[0].name):  # what others only reach is plainest in its own dataset
        cost -= 1.5 * any(each.field == key for each in query.filters) * (not query.measures) + 0.2 * (
            len(datasets) == 1
        )
    nouns = {
        singular(each.noun[0]) for each in all_datasets().values() if each not in datasets and each.name not in KEYS
    }
    cost += 3 * sum(
        term.is_plural
        and singular(term.text) in nouns
        and not sentence.meaning(term).is_rows
        and not any(f.is_key for f in sentence.meaning(term).fields)
        for term in terms
    )
    cost += 0.4 * (len(datasets) > 1 and datasets[0].name not in KEYS)
    cost += 0.1 * sum(not sentence.meaning(term).is_own for term in terms if term.meanings)
    return Reading(query, cost, assumptions)
