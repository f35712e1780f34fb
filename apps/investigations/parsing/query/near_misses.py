"""Ways in which a query that uses every word can still be of a neighbouring question."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.query.predicates import is_universal, joints_of_predicates
from apps.investigations.parsing.query.sentence import Sentence
from apps.investigations.parsing.query.wants import COUNT
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import KEYS, MERCHANTS, TERMINALS, Aggregate, Measure, Type
from apps.queries.query import Op, Query
from apps.queries.sql.rows import shared_key

IDLE_NOUNS = {
    "data",
    "customers",
    "information",
    "stuff",
    "things",
    "output",
    "use",
    "guys",
    "side",
    "level",
    "state",
    "status",
}
PAYING = {"pay", "pays", "paying", "paid", "owe", "owing"}


def measures_of(sentence: Sentence, query: Query) -> list[Measure]:
    return [sentence.main.measure_named(name) for name in query.measures]


def fields_meant(sentence: Sentence, noun: Term) -> set[str]:
    meaning = sentence.meaning(noun)
    names = {each.name for each in meaning.fields}
    if meaning.is_rows and (key := KEYS.get(sentence.owners[noun].name)):
        names.add(key)
    return names | ({"tid"} if KEYS[TERMINALS] in names else set())


def _figures_left_out(sentence: Sentence, query: Query) -> list[Term]:
    """A question about fees must not be answered from the gross."""
    named = {
        term: measure.field
        for term in sentence.words
        for measure in sentence.meaning(term).measures[:1]
        if term.role is Role.WORD and measure.field and not measure.where and sentence.owners[term] is sentence.main
    }
    first, *rest = sentence.terms
    if rest and rest[0].text in ("of", "for") and sentence.meaning(first).measures and first not in named:
        return [first] if sentence.owners[first] is not sentence.main else []  # "sales of merchants that ..."
    worked_out = {
        each.field for each in measures_of(sentence, query) if each.aggregate in (Aggregate.SUM, Aggregate.AVG)
    }
    is_totalled = any(sentence.noun_after(each) in named for each in sentence.words if each.text == "total")
    is_totalled = is_totalled and not any(term.is_plural for term in named)
    return (
        list(named)
        if (worked_out or (is_totalled and query.measures)) and worked_out.isdisjoint(named.values())
        else []
    )


def _states_out_of_time(sentence: Sentence, query: Query) -> Iterator[Term]:
    """Another dataset's rows reach only their terminal's present state, which "was offline on Monday" is not."""
    for each in sentence.clauses[sentence.main.name].conditions if query.window else ():
        holder, field = sentence.main.reach[each.filter.field]
        if holder is not sentence.main and field.type is Type.FLAG and each.term in sentence.words:
            is_present = any(term.role is Role.NOW or term.text in ("are", "that are") for term in sentence.terms)
            if not (is_present or sentence.entity_of(sentence.noun_after(each.term))):
                yield each.term


def _objects_not_held(sentence: Sentence, query: Query) -> Iterator[Term]:
    """ "Data" and "customers" are idle in most places, but not as what is counted."""
    for ask, noun in pairwise(sentence.terms):
        is_idle = noun.role is Role.FILLER and not noun.meanings and noun.text in IDLE_NOUNS
        if is_idle and ask.words[0] in ("how", "which") and not sentence.noun_after(ask):
            yield noun


def says_nothing(sentence: Sentence, query: Query) -> bool:
    """Each merchant has one MID, and nothing both has some rows and has none."""
    distinct = {each.field for each in measures_of(sentence, query) if each.aggregate is Aggregate.DISTINCT}
    had = [each.model_copy(update={"has": True}) for each in query.related]
    is_one_each = query.measures == [COUNT] and query.group_by == [sentence.main.shown[0]] and not sentence.main.time
    pinned = {each.field for each in query.filters if each.op is Op.IS and len(each.values) == 1} - set(KEYS.values())
    return (
        is_one_each or not distinct.isdisjoint({*query.group_by, *pinned}) or any(had.count(each) > 1 for each in had)
    )


def _adjectives_astray(sentence: Sentence, query: Query) -> Iterator[Term]:
    """In "standard pricing" it is the pricing that is standard, and not the terminals."""
    for term, noun in pairwise(sentence.terms):
        dataset = sentence.owners.get(noun)
        if not (dataset and dataset.name not in KEYS and sentence.meaning(noun).is_rows and sentence.is_a_noun(noun)):
            continue
        said = (each for clause in sentence.clauses.values() for each in clause.conditions if each.term is term)
        if any(each.filter.field not in dataset.reach for each in said):
            yield term


def _deeds_taken_for_states(sentence: Sentence, query: Query) -> list[Term]:
    """Terminals to which "we never sent" a template have no push of it, not one that is still unsent."""
    pairs = pairwise(term for term in sentence.terms if term.text not in ("have", "had"))
    denied = [verb for subject, verb in pairs if subject.text in ("we", "weve") and verb.words[0] in ("never", "not")]
    return [verb for verb in denied if len(verb.words) > 1 and any(map(sentence.names_an_entity, sentence.terms))]


def _datasets_that_add_nothing(sentence: Sentence, query: Query) -> list[Term]:
    """A word that two datasets share is no reason to require rows of the second."""
    idle = {each.dataset for each in query.related if each.has and not (each.filters or each.window)} - set(KEYS)
    words = [term for term, owner in sentence.owners.items() if owner.name in idle]
    return words if all(sentence.meaning(term).fields for term in words) else []


def _absences_astray(sentence: Sentence, query: Query) -> Iterator[Term]:
    """ "On the latest push" does not say that a terminal is up to date."""
    for term, noun in pairwise(sentence.terms):
        is_open = sentence.meaning(term).is_absence and term.words[-2:-1] in (("the",), ("their",))
        if is_open and noun.role is Role.WORD and sentence.owners[term].name not in noun.meanings:
            yield term


def _payees_that_are_no_merchants(sentence: Sentence, query: Query) -> Iterator[Term]:
    """What is paid to a carrier or a vendor is not what its terminals take."""
    for verb, name in pairwise(sentence.terms):
        is_a_supplier = name.mention and name.mention.field in ("carrier", "vendor")
        if is_a_supplier and verb.text in PAYING and not sentence.entity_of(sentence.noun_after(name)):
            yield verb


def _states_for_events(sentence: Sentence, query: Query) -> list[Term]:
    """Terminals that went offline in the night may be back, so their present state does not tell."""
    pairs = pairwise(sentence.terms) if query.dataset == TERMINALS and query.window else ()
    return [
        state for verb, state in pairs if verb.text in ("went", "gone", "go") and state.words[0] in ("offline", "down")
    ]


def _totals_of_one(sentence: Sentence, query: Query) -> list[Term]:
    """ "The most paid in one batch" ranks batches, and not payouts."""
    pairs = pairwise(sentence.terms) if query.order and not query.measures else ()
    keys = ((one, other) for one, other in pairs if any(of.is_key for of in sentence.meaning(other).fields))
    return [key for one, key in keys if one.text in ("one", "single") and not sentence.meaning(key).is_rows]


def _lengths_of_other_rows(sentence: Sentence, query: Query) -> list[Term]:
    """ "How long does a terminal take to answer a push" is not how long it has been offline."""
    others = {each.dataset.name for each in sentence.clauses.values()} - {sentence.main.name, *KEYS}
    is_an_age = sentence.main.length == "age" and any(term.text in ("take", "takes") for term in sentence.terms)
    return [term for term in sentence.words if term.text == "how long" and (others or is_an_age)]


def _quantifiers_left_out(sentence: Sentence, query: Query) -> list[Term]:
    """Merchants that took only QR, or both cards and QR, are not all those that took some."""
    is_of_entities = any(sentence.entity_of(term) for term in sentence.terms) or sentence.main.name in KEYS
    both = [term for term in sentence.terms if term.text in ("both", "again") and is_of_entities]
    universal = [term for term in sentence.terms if is_universal(sentence, term)]
    is_of_one_row = len(query.related) + (sentence.main.name not in KEYS) < 2 and sentence.main.name != TERMINALS
    return [*both * is_of_one_row, *universal * all(each.has for each in query.related)]


def _predicates_run_together(sentence: Sentence, query: Query) -> list[Term]:
    """In "hit rule 1 but never rule 2", no one row is meant to be both."""
    main = sentence.clauses[sentence.main.name]
    for joint in joints_of_predicates(sentence):
        before = {each.filter.field for each in main.conditions if each.term.span < joint.span}
        after = {each.filter.field for each in main.conditions if each.term.span > joint.span}
        has_a_subject = any(sentence.entity_of(term) and term.span < joint.span for term in sentence.terms)
        if has_a_subject and before & after & sentence.main.own.keys():
            return [joint]
    return []


def _rows_of_someone_else(sentence: Sentence, query: Query) -> list[Term]:
    """ "Payments of merchants that have a hold" are not holds, and their link is the merchant, not the terminal."""
    nouns = [term for term in sentence.words if sentence.meaning(term).is_rows or sentence.meaning(term).measures]
    borrowed = [term for term in nouns[:1] if not sentence.meaning(term).is_own]
    if borrowed and any(sentence.antecedent_of(term) for term in nouns[1:]):
        return borrowed
    linked = (
        each.dataset for each in sentence.clauses.values() if each.dataset.name not in (sentence.main.name, *KEYS)
    )
    by_terminal = [each for each in linked if shared_key(sentence.main, each) != KEYS[MERCHANTS]]
    return [term for term in nouns if sentence.owners[term] in by_terminal and _is_said_of_merchants(sentence, term)]


def _is_said_of_merchants(sentence: Sentence, term: Term) -> bool:
    subject = next((t for t in reversed(sentence.words) if t.span < term.span and sentence.names_an_entity(t)), None)
    if not subject or KEYS[MERCHANTS] not in fields_meant(sentence, subject):
        return False
    adjective = sentence.beside(subject, -1)  # "gold merchants" are those of the gold terminals
    return not (adjective and adjective.mention and sentence.main.name == TERMINALS)


OF_THE_WHOLE: list[Callable[[Sentence, Query], Iterable[Term]]] = [
    _figures_left_out,
    _objects_not_held,
    _adjectives_astray,
    _absences_astray,
    _payees_that_are_no_merchants,
    _deeds_taken_for_states,
    _datasets_that_add_nothing,
    _lengths_of_other_rows,
    _states_for_events,
    _totals_of_one,
    _states_out_of_time,
    _quantifiers_left_out,
    _predicates_run_together,
    _rows_of_someone_else,
]
