"""From a question's terms to the one query that gives each of them a place."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, pairwise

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
from apps.investigations.parsing.readers.calendar import Window
from apps.investigations.parsing.readers.draft import Draft, Mention
from apps.investigations.parsing.readers.thresholds import MONEY, Threshold
from apps.investigations.parsing.terms import Term, terms_of
from apps.queries.datasets import KEYS, MERCHANTS, TERMINALS, Dataset, all_datasets
from apps.queries.query import BadQuery, Query
from apps.queries.sql.building import statement_of

MOST_TOKENS = 90
LEAST_SUM = 1000  # a smaller bare number may as well be a count
MOST_JOINED = 7  # datasets that are tried in twos and threes
# What "top merchants" or "the busiest area" is by. A dataset that has the word for it answers.
BY_DEFAULT = {"size": "turnover", "merit": "turnover", "number": "activity", "change": "turnover", "faults": "drops"}

# What it costs to take a question to be about a dataset, by how the question names it.
BY_NOUN, BY_MEASURE, BY_FIELD, BY_LIGHT_WORD, BY_LOOSE_WORD, UNNAMED = 0, 1, 3, 4, 6, 9
TELLING = (*CATALOGUED, "version", "response_code", "bank_reference", "wave", "last_four")


@dataclass
class Reading:
    query: Query
    cost: float  # how much was inferred rather than said
    assumptions: list[str]
    terms: int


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
        if not (word := _what_goes_unsaid(everything)) or _is_of_something_else(everything, earlier):
            raise
        end = tokens[-1].span[1]
        try:
            return _plainest(draft, [*tokens, Term((end, end), (word,))], window, earlier)
        except Unfit:
            raise unfit from None


def _what_goes_unsaid(terms: Sequence[Term]) -> str:
    """What "top merchants", "did over 50k" or "how big is the fleet" is of."""
    extremes = (term.value for term in terms if isinstance(term.value, Extreme))
    if extreme := min(extremes, key=lambda each: each.of == "size", default=None):  # "the flakiest, top 20"
        return BY_DEFAULT.get(extreme.of, "")
    for term, after in zip(terms, [*terms[1:], None], strict=True):
        is_a_sum = isinstance(term.value, Threshold) and (
            term.value.unit == MONEY
            or (not term.value.unit and term.value.figures[0] >= LEAST_SUM and not (after and after.meanings))
        )
        if (
            is_a_sum
            or term.text == "volume"
            or (term.role in (Role.AMOUNT, Role.TREND) and term.words[-1] not in OF_SIZE)
        ):
            return BY_DEFAULT["size"]
    return TERMINALS if any(term.words[-1] in ("fleet", "estate") for term in terms) else ""


def _is_of_something_else(terms: Sequence[Term], earlier: Earlier | None) -> bool:
    """Sales are not taken for granted where other rows are spoken of, or were."""
    if earlier and earlier.query and not any(term.meanings for term in terms):
        return earlier.query.dataset not in ("payments", MERCHANTS)
    spoken = {name for term in terms for name, each in term.meanings.items() if each.is_rows and each.is_own}
    if earlier and earlier.query and any(term.role is Role.THEY for term in terms):
        spoken.add(earlier.query.dataset)
    has_own_money = any(amount_of(all_datasets()[name]) for name in spoken)
    return (has_own_money and "payments" not in spoken) or any(term.role is Role.AFFECTED for term in terms)


def _plainest(draft: Draft, tokens: Sequence[Term], window: Window | None, earlier: Earlier | None) -> list[Reading]:
    failures, readings, fewest_terms = list[Unfit](), list[Reading](), len(terms_of(tokens, all_lexicons()))
    for choices in _choices_of_datasets(tokens, earlier):
        had_some = bool(readings)
        for datasets in choices:
            try:
                readings.append(_read(draft, tokens, datasets, window, earlier))
            except Unfit as unfit:
                failures.append(unfit)
        # One that takes "gone offline" apart may yet lose to one of two datasets, which has the whole phrase.
        if had_some or any(each.terms <= fewest_terms for each in readings):
            break
    if not readings:
        raise min((each for each in failures if each.terms), key=lambda each: len(each.terms), default=Unfit())
    least = min(each.cost for each in readings)
    plainest = (each for each in reversed(readings) if each.cost == least)
    distinct = {frozenset([each.query.dataset, *(r.dataset for r in each.query.related)]): each for each in plainest}
    return list(distinct.values())[::-1]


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
    is_of_entities |= any(each in entities for each in before)
    mains = list(dict.fromkeys([*before, *others]))
    others = others if is_of_entities else entities
    yield [(main, other) for main in mains for other in others if other is not main]
    mains = [each for each in mains if each in entities or each in before]
    yield [(main, *pair) for main in mains for pair in combinations((each for each in others if each is not main), 2)]


def _how_named(terms: Sequence[Term], dataset: Dataset) -> int:
    return min((_cost_of_naming(term, dataset) for term in terms), default=UNNAMED)


def _cost_of_naming(term: Term, dataset: Dataset) -> int:
    if term.mention:
        return _cost_of_a_name(term.mention, dataset)
    meaning, is_word = term.meanings.get(dataset.name), term.role is Role.WORD
    if not (meaning and meaning.is_own):
        return BY_LOOSE_WORD if meaning == Meaning() and not dataset.is_minor else UNNAMED
    if dataset.is_minor and not meaning.is_rows:
        is_telling = (len(term.words) > 1 and amount_of(dataset)) or meaning.measures
        return BY_LIGHT_WORD if is_word and is_telling else UNNAMED
    if not is_word:
        return BY_LIGHT_WORD
    return BY_NOUN if meaning.is_rows else BY_MEASURE if meaning.measures else BY_FIELD


def _cost_of_a_name(mention: Mention, dataset: Dataset) -> int:
    of = field_for(mention, dataset)
    if not of or of.name not in dataset.own:
        return UNNAMED
    if of.is_quoted or (dataset.is_minor and of.is_key and of.name == dataset.shown[0]):
        return BY_FIELD - 1
    if dataset.is_minor:
        return UNNAMED
    return BY_FIELD if mention.field in TELLING else BY_LIGHT_WORD + 1 if dataset.name in KEYS else UNNAMED


def _read(
    draft: Draft, tokens: Sequence[Term], datasets: Sequence[Dataset], window: Window | None, earlier: Earlier | None
) -> Reading:
    terms = terms_of(tokens, [lexicon_of(each) for each in datasets])
    if left := [each for each in terms if each.role is Role.WORD and not each.meanings]:
        raise Unfit(*left)
    if torn := _nouns_torn_apart(terms):
        raise Unfit(*torn)
    sentence = Sentence(draft, terms, datasets)
    try:
        query, assumptions = assemble(sentence, window, earlier)
        with suppress(SourceUnavailable):  # it is the right reading all the same, and will say what the estate lacks
            statement_of(query)
    except (BadQuery, ValidationError):
        raise Unfit from None
    _require_to_be_named(sentence, datasets, earlier)
    cost = sum(_cost_of_choosing(sentence, each, window, earlier) for each in datasets)
    return Reading(query, cost + _cost_of_words(sentence, datasets, query), assumptions, len(terms))


def _require_to_be_named(sentence: Sentence, datasets: Sequence[Dataset], earlier: Earlier | None) -> None:
    """A stray word, as "kind" is in "kinds of readings", does not make the question one about exceptions."""
    main = sentence.main
    if main.name in KEYS or (earlier and earlier.dataset is main):
        return
    own = [term for term in sentence.terms if sentence.owners.get(term) is main]
    has_its_plural = any(sentence.meaning(term).is_rows and term.is_plural for term in own)
    if main.needs_words and not has_its_plural and all(t.mention for t in own if not sentence.meaning(t).fields):
        raise Unfit(*own)
    said = [*(term.text for term in sentence.terms), *(earlier.named if earlier else ())]
    if main.needs_words and not any(main.needs_words in each for each in said):
        raise Unfit(*(term for term in own if sentence.meaning(term).is_rows))
    if _how_named(own, main) <= BY_MEASURE:
        return
    is_of_a_payment = "rrn" in main.own and main.name != "payments" and "payments" in all_datasets()
    if is_of_a_payment and not all(term.mention for term in own) and all(_is_a_payments_word(term) for term in own):
        raise Unfit(*own)  # "QR" alone is said of payments, and not of their exceptions
    others = [each for each in datasets[1:] if each.name not in KEYS]
    if any(sentence.owners.get(term) in others and sentence.meaning(term).is_rows for term in sentence.terms):
        raise Unfit(*own)
    if borrowed := [t for t in own if any(of.values and of.name not in main.own for of in sentence.meaning(t).fields)]:
        raise Unfit(*borrowed)  # "contracts not approved" are the merchants' own
    for term, after in pairwise(sentence.terms):  # "duplicate serials"
        is_its_value = sentence.meaning(term).is_own and sentence.meaning(term).conditions
        if is_its_value and sentence.entity_of(after) and not term.text.endswith("ed"):
            raise Unfit(term)


def _is_a_payments_word(term: Term) -> bool:
    return bool(term.mention or lexicon_of(all_datasets()["payments"]).meaning_of(term.words, exactly=False))


def _nouns_torn_apart(terms: Sequence[Term]) -> list[Term]:
    """ "Core transactions" are not some other rows that have a core id and a transaction."""
    nouns = {each.noun[1].lower() for each in all_datasets().values()}
    return [term for pair in pairwise(terms) if f"{pair[0].text} {pair[1].text}" in nouns for term in pair]


def _cost_of_choosing(sentence: Sentence, dataset: Dataset, window: Window | None, earlier: Earlier | None) -> float:
    terms, is_an_entity = sentence.terms, dataset.name in KEYS
    own = [term for term in terms if sentence.owners.get(term) is dataset]
    named = _how_named(own, dataset)
    if earlier and dataset is earlier.dataset and dataset is sentence.main:
        is_of_its_terminal = named == UNNAMED and {"is", "it"} <= {term.text for term in terms}
        return -2 if not _turns_to_its_subject(sentence, named) else BY_LOOSE_WORD if is_of_its_terminal else 0.5
    if (named == UNNAMED and not is_an_entity) or (not own and dataset is not sentence.main):
        raise Unfit
    is_asked = window or any(term.role in (Role.AMOUNT, Role.COUNT, Role.WHICH, Role.EXTREME) for term in terms)
    if named >= BY_LIGHT_WORD and not (is_asked or earlier or any(t.mention or t.role is Role.WORD for t in terms)):
        raise Unfit
    is_of_the_same = any(term.role is Role.THEY for term in terms) and dataset is sentence.main
    if earlier and named > BY_MEASURE and not is_an_entity and (is_of_the_same or any(t.text == "it" for t in terms)):
        raise Unfit  # a stray word is no reason to change the subject
    return min(named, BY_LIGHT_WORD + 1) if is_an_entity else min(named, BY_LOOSE_WORD)


def _turns_to_its_subject(sentence: Sentence, named: int) -> bool:
    """After a terminal's pushes, "what firmware is it on?" and "how many do they have?" are not about pushes."""
    words = {word for term in sentence.terms for word in term.words}
    if any(term.role in (Role.OTHER, Role.AFFECTED) for term in sentence.terms):
        return False
    return (
        bool({"have", "there"} & words)
        or " are in " in sentence.draft.text.rest
        or (named == UNNAMED and "is" in words and "it" in words)
    )


def _cost_of_words(sentence: Sentence, datasets: Sequence[Dataset], query: Query) -> float:
    """Longer phrases are plainer, and so are words that are the dataset's own."""
    terms, main = sentence.terms, sentence.main
    cost = len(terms) + 0.25 * sum(not term.meanings for term in terms if term.role is Role.VERB)
    cost += 0.1 * sum(not sentence.meaning(term).is_own for term in terms if term.meanings)
    cost += 0.3 * sum(each.field == "app_version" and each.field not in main.own for each in query.filters)
    if key := KEYS.get(main.name):  # what others only reach is plainest in its own dataset
        is_one = any(each.field == key for each in query.filters) and not query.measures
        cost -= 1.5 * is_one + 0.2 * (len(datasets) == 1)
        cost -= 0.05 * (key == "mid" and any(term.text == "who" for term in terms))
    else:
        cost += 0.4 * (len(datasets) > 1)
    nouns = {
        singular(each.noun[0]) for each in all_datasets().values() if each not in datasets and each.name not in KEYS
    }
    strays = (sentence.meaning(term) for term in terms if term.is_plural and singular(term.text) in nouns)
    return cost + 3 * sum(not (each.is_rows or any(of.is_key for of in each.fields)) for each in strays)
