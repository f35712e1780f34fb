"""The check that a query answers the question that was asked, and not a neighbouring one.

It looks at the finished query and at the words, and knows nothing of how the one was made from the other.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from apps.investigations.parsing.grammar import Extreme, Role
from apps.investigations.parsing.query.predicates import is_universal, joints_of_predicates
from apps.investigations.parsing.query.quantities import amount_of, is_a_quantity
from apps.investigations.parsing.query.sentence import CATALOGUED, IDLE, TIMES_AND_DAYS, Sentence, Unfit
from apps.investigations.parsing.query.wants import COUNT
from apps.investigations.parsing.readers.thresholds import Threshold
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import KEYS, MERCHANTS, TERMINALS, Aggregate, Measure, Type
from apps.queries.query import Op, Query
from apps.queries.sql.rows import shared_key

HARMLESS = (*IDLE, Role.AND, Role.THEY, Role.THAT, Role.EVER, Role.WHAT, Role.ALL, Role.ANY, Role.NOW)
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
OF_EVENTS = {"times", "often", "frequently"}


def check(sentence: Sentence, query: Query) -> None:
    """Raises Unfit, with the terms that the query does not honour."""
    left = [term for term in sentence.unused() if term.role not in HARMLESS]
    left = left or [term for term in sentence.terms if not RULES.get(term.role, _is_idle)(sentence, term, query)]
    if left := left or [term for rule in OF_THE_WHOLE for term in rule(sentence, query)]:
        raise Unfit(*left)
    if _says_nothing(sentence, query):
        raise Unfit


def _measures(sentence: Sentence, query: Query) -> list[Measure]:
    return [sentence.main.measure_named(name) for name in query.measures]


def _fields_meant(sentence: Sentence, noun: Term) -> set[str]:
    meaning = sentence.meaning(noun)
    names = {each.name for each in meaning.fields}
    if meaning.is_rows and (key := KEYS.get(sentence.owners[noun].name)):
        names.add(key)
    return names | ({"tid"} if KEYS[TERMINALS] in names else set())


def _is_idle(sentence: Sentence, term: Term, query: Query) -> bool:
    return True


def _is_counted_by_a_measure(sentence: Sentence, noun: Term, query: Query) -> bool:
    meaning, measures = sentence.meaning(noun), _measures(sentence, query)
    if any(map(is_a_quantity, meaning.fields)):
        return True
    if any(each.aggregate is Aggregate.DISTINCT and each.field in _fields_meant(sentence, noun) for each in measures):
        return True
    is_its_rows = sentence.owners[noun] is sentence.main and bool(meaning.is_rows or meaning.measures)
    return is_its_rows and any(each.aggregate is Aggregate.COUNT for each in measures)


def _counts_its_noun(sentence: Sentence, count: Term, query: Query) -> bool:
    """ "How many terminals" counts terminals, whatever other nouns follow."""
    noun = sentence.noun_after(count)
    if not noun or not noun.is_plural or noun.role is Role.STEP or OF_EVENTS & set(count.words):
        return bool(query.measures or query.fields or noun) or "how" not in count.words
    if query.count_groups and "how" in count.words:
        return not _fields_meant(sentence, noun).isdisjoint(query.group_by)
    return query.count_groups or _is_counted_by_a_measure(sentence, noun, query)


def _limits_its_noun(sentence: Sentence, term: Term, query: Query) -> bool:
    """In "over 10 hits" and "the most hits" it is hits that are counted."""
    is_of_a_number = (isinstance(term.value, Threshold) and not term.value.unit) or (
        isinstance(term.value, Extreme) and term.value.of == "number" and term.text in ("most", "fewest")
    )
    phrase, noun = sentence.phrase_after(term), sentence.noun_after(term)
    if not _is_of_its_antecedent(sentence, term, query) or _is_each_ones_own(sentence, term, query):
        return False
    if _ranks_other_things(sentence, term, query):
        return False
    if not (is_of_a_number and noun and noun.is_plural and noun.role is not Role.STEP and query.measures):
        return True
    if any(each.is_preposition for each in sentence.between(term, phrase[0])) or _is_as_good_as_a(term):
        return True
    is_a_sum = any(each.aggregate is Aggregate.SUM for each in sentence.meaning(noun).measures)
    return is_a_sum or _is_counted_by_a_measure(sentence, noun, query)


def _is_each_ones_own(sentence: Sentence, term: Term, query: Query) -> bool:
    """ "Merchants whose smallest payment was..." asks of each one's, and not of the smallest of all."""
    before = sentence.terms[: sentence.terms.index(term)][-1:]
    if not isinstance(term.value, Extreme) or query.measures:
        return False
    is_of_rows = term.value.of == "time" and sentence.meaning(sentence.noun_after(term)).is_rows
    return any(each.text == "whose" for each in before) or bool(is_of_rows and sentence.antecedent_of(term))


def _ranks_other_things(sentence: Sentence, term: Term, query: Query) -> bool:
    """ "Terminals of our biggest merchants" and "upgrades of the last three releases" would each take two queries."""
    noun = sentence.noun_after(term)
    if not (isinstance(term.value, Extreme) and noun):
        return False
    meaning = sentence.meaning(noun)
    if term.text in ("top", "best") and query.group_by and sentence.beside(term, 1) is noun and not noun.is_plural:
        is_a_label = any(each.role is Role.WORD for each in sentence.terms[sentence.terms.index(noun) + 1 :][:1])
        if sentence.names_an_entity(noun) and not is_a_label:  # "the top merchant" is one, and "top merchant areas" not
            return _fields_meant(sentence, noun).isdisjoint(query.group_by)
    if term.value.of == "time":
        is_a_group = any(of.is_key or (of.is_dimension and noun.is_plural) for of in meaning.fields[:1])
        return bool(query.order) and is_a_group and not meaning.is_rows
    before = (each for each in sentence.words if each.span < term.span and each.is_plural)
    is_second = any(sentence.names_an_entity(each) and not set(each.words) & set(noun.words) for each in before)
    return term.value.of != "number" and noun.is_plural and is_second and sentence.names_an_entity(noun)


def _is_as_good_as_a(term: Term) -> bool:
    return isinstance(term.value, Threshold) and term.value.is_at_least_one


def _is_of_its_antecedent(sentence: Sentence, term: Term, query: Query) -> bool:
    """In "sales of merchants that have over 10 terminals" a second query would have to find the merchants."""
    noun = sentence.antecedent_of(term)
    is_of_rows = any(each.term is term for clause in sentence.clauses.values() for each in clause.conditions)
    if not noun or is_of_rows or _is_as_good_as_a(term) or not query.measures:
        return True
    is_the_head = not any(sentence.is_a_noun(each) for each in sentence.terms[: sentence.terms.index(noun)][:-2])
    return is_the_head and not _fields_meant(sentence, noun).isdisjoint(query.group_by)


def _names_its_noun(sentence: Sentence, which: Term, query: Query) -> bool:
    """ "Which merchants" is answered with merchants."""
    noun = sentence.noun_after(which)
    if not noun or noun.role is Role.STEP or sentence.meaning(noun).measures:
        return True
    meant = _fields_meant(sentence, noun)
    if query.measures:
        return not meant.isdisjoint(query.group_by) or bool(query.count_groups)
    is_its_rows = sentence.meaning(noun).is_rows and sentence.owners[noun] is sentence.main
    return is_its_rows or not meant.isdisjoint(query.fields or sentence.main.shown)


def _lists_its_noun(sentence: Sentence, term: Term, query: Query) -> bool:
    noun = sentence.noun_after(term)
    is_of_others = noun and sentence.meaning(noun).is_rows and sentence.owners[noun] is not sentence.main
    return not is_of_others or _names_its_noun(sentence, term, query)


def _asks_of_the_verb(sentence: Sentence, what: Term, query: Query) -> bool:
    """ "What did the shops take" is not answered with the shops."""
    after = sentence.terms[sentence.terms.index(what) + 1 :]
    if not (after and after[0].text in ("do", "does", "did", "have", "has") and sentence.main.name in KEYS):
        return True
    is_its_subject = any(term.mention and term.mention.field in ("mid", "merchant") for term in after)
    return bool(query.fields) or (is_its_subject and sentence.main.name == TERMINALS)


def _is_of_the_main_rows(sentence: Sentence, term: Term, query: Query) -> bool:
    """ "The average spend" is a figure of payments, and no mere condition on merchants."""
    noun = sentence.noun_after(term)
    if term.role is Role.SHARE and sentence.entity_of(noun) and query.share:  # of all of them, or of those sent it
        return any(each.mention and each.mention.field in (*CATALOGUED, "version") for each in sentence.terms)
    if term.role is Role.AVERAGE and any(
        each.text == "than" for each in sentence.terms[: sentence.terms.index(term)][-2:]
    ):
        return False
    if (
        term.role is Role.AMOUNT
        and term.words[0] == "how"
        and not (query.measures or query.fields or amount_of(sentence.main))
    ):
        return False
    if term.text == "volume" and not query.measures:
        return False
    meaning = sentence.meaning(noun)
    is_a_figure = meaning.measures or (meaning.is_rows and term.role is Role.AVERAGE)
    return not (noun and is_a_figure) or sentence.owners[noun] is sentence.main


def _gives_a_time(sentence: Sentence, when: Term, query: Query) -> bool:
    is_of_times = any(sentence.main.type_of(each) in TIMES_AND_DAYS for each in _measures(sentence, query))
    return not query.measures or is_of_times or bool(query.per and query.order)


def _follows_what_it_is_of(sentence: Sentence, rate: Term, query: Query) -> bool:
    """ "The reversal rate" is a share, and "the rate card" is not."""
    after = sentence.terms[sentence.terms.index(rate) + 1 :][:1]
    return not (
        query.share
        and after
        and after[0].role is Role.WORD
        and not sentence.meaning(sentence.beside(rate, -1)).conditions
    )


def _has_a_present(sentence: Sentence, now: Term, query: Query) -> bool:
    """A log has no "right now", unless it is asked for what is still in some state."""
    is_in_a_state = any(each.field in sentence.main.own for each in (*query.filters, *query.share)) or query.group_by
    is_timeless = not sentence.main.time or sentence.main.name == "owed" or now.text in ("still", "current")
    return bool(now in sentence.used or is_timeless or query.window or is_in_a_state)


def _has_a_past(sentence: Sentence, ever: Term, query: Query) -> bool:
    return bool(sentence.main.time or query.related)


def _is_of_each(sentence: Sentence, by: Term, query: Query) -> bool:
    """ "The top merchant in each area" is no single ranking, and "when did each last drop" no single row."""
    after = next(iter(sentence.terms[sentence.terms.index(by) + 1 :]), None)
    if after and after.role is Role.FILLER and after not in sentence.owners and after.text in IDLE_NOUNS:
        return False
    if by.words[-1] not in ("each", "every", "per"):
        noun = sentence.noun_after(by)
        is_a_band = not sentence.meaning(noun).measures and any(map(is_a_quantity, sentence.meaning(noun).fields))
        if is_a_band and query.measures and not query.group_by:  # "by age" asks for bands of it
            return False
        is_ranked = any(term.role is Role.EXTREME for term in sentence.terms)
        return not (is_ranked and noun and sentence.meaning(noun).measures) or sentence.owners[noun] is sentence.main
    is_ranked = any(term.role is Role.EXTREME and term.span < by.span for term in sentence.terms)
    return query.limit != 1 and not (is_ranked and len(query.group_by) + bool(query.per) > 1)


def _points_at_something(sentence: Sentence, that: Term, query: Query) -> bool:
    """ "The same model" and "the same days" say that two things are alike, which no query tests."""
    return "same" not in that.words or that in sentence.used or not sentence.noun_after(that)


RULES: dict[Role, Callable[[Sentence, Term, Query], bool]] = {
    Role.COUNT: _counts_its_noun,
    Role.THRESHOLD: _limits_its_noun,
    Role.EXTREME: _limits_its_noun,
    Role.WHICH: _names_its_noun,
    Role.WHAT: _asks_of_the_verb,
    Role.WHEN: _gives_a_time,
    Role.RATE: _follows_what_it_is_of,
    Role.NOW: _has_a_present,
    Role.EVER: _has_a_past,
    Role.BY: _is_of_each,
    Role.THAT: _points_at_something,
    Role.LIST: _lists_its_noun,
    **dict.fromkeys((Role.AVERAGE, Role.SHARE, Role.TOTAL, Role.AMOUNT), _is_of_the_main_rows),
}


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
    worked_out = {each.field for each in _measures(sentence, query) if each.aggregate in (Aggregate.SUM, Aggregate.AVG)}
    return list(named) if worked_out and worked_out.isdisjoint(named.values()) else []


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


def _says_nothing(sentence: Sentence, query: Query) -> bool:
    """Each merchant has one MID, and nothing both has some rows and has none."""
    distinct = {each.field for each in _measures(sentence, query) if each.aggregate is Aggregate.DISTINCT}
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
    return [term for term in sentence.words if term.text == "how long" and others]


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
    if not subject or KEYS[MERCHANTS] not in _fields_meant(sentence, subject):
        return False
    adjective = sentence.beside(subject, -1)  # "gold merchants" are those of the gold terminals
    return not (adjective and adjective.mention and sentence.main.name == TERMINALS)


OF_THE_WHOLE: list[Callable[[Sentence, Query], Iterable[Term]]] = [
    _figures_left_out,
    _objects_not_held,
    _adjectives_astray,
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
