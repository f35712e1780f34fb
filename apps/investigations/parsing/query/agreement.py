"""The check that a query answers the question that was asked, and not a neighbouring one.

It looks at the finished query and at the words, and knows nothing of how the one was made from the other.
"""

from collections.abc import Callable

from apps.investigations.parsing.grammar import Extreme, Role
from apps.investigations.parsing.query.near_misses import (
    IDLE_NOUNS,
    OF_THE_WHOLE,
    fields_meant,
    measures_of,
    says_nothing,
)
from apps.investigations.parsing.query.quantities import amount_of, is_a_quantity
from apps.investigations.parsing.query.sentence import CATALOGUED, IDLE, TIMES_AND_DAYS, Sentence, Unfit
from apps.investigations.parsing.readers.thresholds import Threshold
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import KEYS, TERMINALS, Aggregate
from apps.queries.query import Query

HARMLESS = (*IDLE, Role.AND, Role.THEY, Role.THAT, Role.EVER, Role.WHAT, Role.ALL, Role.ANY, Role.NOW)
OF_EVENTS = {"times", "often", "frequently"}


def check(sentence: Sentence, query: Query) -> None:
    """Raises Unfit, with the terms that the query does not honour."""
    left = [term for term in sentence.unused() if term.role not in HARMLESS]
    left = left or [term for term in sentence.terms if not RULES.get(term.role, _is_idle)(sentence, term, query)]
    if left := left or [term for rule in OF_THE_WHOLE for term in rule(sentence, query)]:
        raise Unfit(*left)
    if says_nothing(sentence, query):
        raise Unfit


def _is_idle(sentence: Sentence, term: Term, query: Query) -> bool:
    return True


def _is_counted_by_a_measure(sentence: Sentence, noun: Term, query: Query) -> bool:
    meaning, measures = sentence.meaning(noun), measures_of(sentence, query)
    if any(map(is_a_quantity, meaning.fields)):
        return True
    if any(each.aggregate is Aggregate.DISTINCT and each.field in fields_meant(sentence, noun) for each in measures):
        return True
    # Each merchant has one contract, so counting those counts merchants.
    is_one_each = sentence.main.name in KEYS and any(of.values and of.via for of in meaning.fields[:1])
    is_one_each = is_one_each and any(each.field == meaning.fields[0].name for each in query.filters)
    is_its_rows = sentence.owners[noun] is sentence.main and bool(meaning.is_rows or meaning.measures or is_one_each)
    return is_its_rows and any(each.aggregate is Aggregate.COUNT for each in measures)


def _counts_its_noun(sentence: Sentence, count: Term, query: Query) -> bool:
    """ "How many terminals" counts terminals, whatever other nouns follow."""
    noun = sentence.noun_after(count)
    if not noun or not noun.is_plural or noun.role is Role.STEP or OF_EVENTS & set(count.words):
        return bool(query.measures or query.fields or noun) or "how" not in count.words
    if query.count_groups and "how" in count.words:
        return not fields_meant(sentence, noun).isdisjoint(query.group_by)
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
            return fields_meant(sentence, noun).isdisjoint(query.group_by)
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
    return is_the_head and not fields_meant(sentence, noun).isdisjoint(query.group_by)


def _names_its_noun(sentence: Sentence, which: Term, query: Query) -> bool:
    """ "Which merchants" is answered with merchants."""
    noun = sentence.noun_after(which)
    if not noun or noun.role is Role.STEP or sentence.meaning(noun).measures:
        return True
    meant = fields_meant(sentence, noun)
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
    is_a_breakdown = query.group_by and any(term.text in ("look like", "compare", "split") for term in after)
    return bool(query.fields or is_a_breakdown) or (is_its_subject and sentence.main.name == TERMINALS)


def _is_of_the_main_rows(sentence: Sentence, term: Term, query: Query) -> bool:
    """ "The average spend" is a figure of payments, and no mere condition on merchants."""
    noun = sentence.noun_after(term)
    if term.role is Role.SHARE and sentence.entity_of(noun) and query.share:  # of all of them, or of those sent it
        return any(each.mention and each.mention.field in (*CATALOGUED, "version") for each in sentence.terms)
    if term.role is Role.SHARE and noun and sentence.names_an_entity(noun) and query.share:
        return sentence.owners[noun] is sentence.main
    before = sentence.terms[: sentence.terms.index(term)]
    if term.role is Role.AVERAGE and any(each.text == "than" for each in before[-2:]):
        return bool(query.group_by) and any(each.role is Role.AVERAGE for each in before)  # one mean against another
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
    is_of_times = any(sentence.main.type_of(each) in TIMES_AND_DAYS for each in measures_of(sentence, query))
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
    is_timeless = not sentence.main.time or sentence.main.name == "owed" or now.text == "current"
    if now.text == "still":  # of rows that are in no state, it would count those long closed
        return bool(is_timeless or is_in_a_state or query.any_of or query.related)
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
        is_a_kind = (
            noun and not noun.is_plural and sentence.meaning(noun).is_rows and not sentence.meaning(noun).measures
        )
        if (
            is_a_kind
            and not sentence.meaning(noun).conditions
            and by.text == "by"
            and not (query.group_by or query.per or query.order or query.related)
        ):
            return False
        is_ranked = any(term.role is Role.EXTREME for term in sentence.terms)
        return not (is_ranked and noun and sentence.meaning(noun).measures) or sentence.owners[noun] is sentence.main
    is_ungrouped = query.measures and not (query.group_by or query.per)
    if by.text == "per" and is_ungrouped and sentence.names_an_entity(after or by):
        return False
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
