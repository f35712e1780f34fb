"""What a "not", a "no" or an "except" applies to."""

from dataclasses import replace

from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.lexicon import Meaning
from apps.investigations.parsing.query.sentence import CATALOGUED, Clause, Condition, Sentence, Unfit, as_rows, place
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import KEYS, Field
from apps.queries.query import Filter, Op

OPPOSITES = {
    Op.IS: Op.IS_NOT,
    Op.OVER: Op.AT_MOST,
    Op.UNDER: Op.AT_LEAST,
    Op.EMPTY: Op.NOT_EMPTY,
    Op.CONTAINS: Op.LACKS,
}


OPPOSITES |= {opposite: op for op, opposite in OPPOSITES.items()}


def negated(wanted: Filter, term: Term) -> Filter:
    if wanted.op not in OPPOSITES:
        raise Unfit(term)
    if wanted.values == [True] and wanted.op is Op.IS and isinstance(wanted.values[0], bool):
        return Filter(field=wanted.field, values=[False])
    return wanted.model_copy(update={"op": OPPOSITES[wanted.op]})


def negate(sentence: Sentence, negation: Term) -> None:  # noqa: C901
    following = sentence.words[sentence.words.index(negation) + 1 :]
    following = [each for each in following if each.role not in (Role.ANY, Role.EVER, Role.NOW, Role.ALL)]
    if not following:
        raise Unfit(negation)
    sentence.use(negation)
    target = following[0]
    others = [each for each in sentence.clauses.values() if each.dataset is not sentence.main]
    if target.role is Role.TIME and negation.role is not Role.EXCEPT and len(others) == 1 and others[0].has:
        sentence.clauses["none"] = Clause(others[0].dataset, others[0].conditions, has=False)  # "but not in May"
        return
    dataset = sentence.owners.get(target, sentence.main)
    clause = sentence.clauses[dataset.name]
    earlier = sentence.words[: sentence.words.index(negation)]
    is_spoken_of = any(sentence.meaning(each).is_rows and sentence.owners[each] is dataset for each in earlier)
    joint = sentence.beside(negation, -1)
    is_a_second_thing = any(
        sentence.meaning(each).is_own
        and sentence.owners[each] is dataset
        and not (each is joint and not sentence.is_a_noun(each))
        for each in earlier
    )
    is_a_second_thing &= negation.role is Role.NO or bool(
        negation.role is Role.NOT and joint and joint.role is Role.AND and not is_spoken_of
    )
    if (
        is_a_second_thing
        and sentence.meaning(target).is_own
        and not sentence.meaning(target).fields
        and dataset.name not in KEYS
    ):
        if dataset is sentence.main and any(map(sentence.entity_of, earlier)):
            raise Unfit(negation)
        if dataset is not sentence.main:  # "traded, but took no QR": some of its rows, and none of others
            later = [each for each in clause.conditions if each.term.span > negation.span]
            clause.conditions = [each for each in clause.conditions if each not in later]
            sentence.clauses[f"no {dataset.name}"] = Clause(dataset, later, has=False)
            return
    if negation.role is not Role.EXCEPT and not is_spoken_of:
        if dataset is not sentence.main and clause.has:
            clause.has = False
            return
        is_of_rows = sentence.meaning(target).is_own or (target.mention and target.mention.field in CATALOGUED)
        if is_of_rows and any(map(sentence.entity_of, earlier)):
            raise Unfit(negation)  # "merchants with no declines" are not those with other payments
    if target not in sentence.used and not sentence.meaning(target).is_rows:
        as_rows(sentence, target)
    if target not in sentence.used and (fields := sentence.meaning(target).fields) and negation.role is not Role.EXCEPT:
        place(sentence, target, Filter(field=fields[0].name, op=Op.EMPTY))
        return
    if not (struck := _struck(sentence, clause, following)):
        raise Unfit(negation)
    for condition in struck:
        condition.filter = negated(condition.filter, negation)
    _keep_to_what_is_known(dataset.field_named(struck[0].filter.field), struck)


def _struck(sentence: Sentence, clause: Clause, following: list[Term]) -> list[Condition]:
    """The first condition after a negation, past its label, with those of its field that are listed with it."""
    struck: list[Condition] = []
    for distance, term in enumerate(following):
        here = [each for each in clause.conditions if each.term is term]
        if len(here) == 1 and (not struck or here[0].filter.field == struck[0].filter.field):
            struck += here
        elif (
            here
            or (struck and term.role not in (Role.AND, Role.OR, Role.NOT) and term not in sentence.used)
            or (not struck and (term not in sentence.used or distance > 1 or not sentence.meaning(term).fields))
            or (struck and term.role is Role.NOT and term.text != "nor")
        ):
            break
        elif term.text == "nor":
            sentence.use(term)
    return struck


def is_universal(sentence: Sentence, term: Term) -> bool:
    """As in "merchants that only take QR", or "whose terminals are all offline"."""
    place = sentence.terms.index(term)
    before, after = sentence.terms[:place], sentence.terms[place + 1 :]
    if not before or before[-1].role in (Role.PAUSE, Role.STOP, Role.AND) or before[-1].is_preposition:
        return False
    is_of_others = any(each.text == "who" or sentence.entity_of(each) for each in before)
    is_of_others |= sentence.main.name in KEYS and len(sentence.clauses) > 1
    is_said_of_them = term.role is Role.ONLY or before[-1].role in (Role.VERB, Role.HAVING)
    meaning = sentence.meaning(next((each for each in after if each.role is Role.WORD), None))
    is_a_state = bool(meaning.conditions and meaning.is_own) or meaning == Meaning()
    return is_of_others and is_said_of_them and is_a_state and any(each in sentence.owners for each in after)


def deny_the_rest(sentence: Sentence, term: Term) -> None:
    """They have some such rows, and none of any other kind."""
    for clause in [each for each in sentence.clauses.values() if each.dataset is not sentence.main]:
        later = [each for each in clause.conditions if each.term.span > term.span and each.term.role is Role.WORD]
        if len(later) == 1 and clause.has:
            other = replace(later[0], filter=negated(later[0].filter, term))
            sentence.clauses[f"no other {clause.dataset.name}"] = Clause(clause.dataset, [other], has=False)


def _keep_to_what_is_known(of: Field, struck: list[Condition]) -> None:
    """A merchant whom the MMS does not know is not thereby one whose KYC is "not approved"."""
    if len(struck) == 1 and struck[0].filter.op is Op.IS_NOT and of.via and len(of.values) > 2 and not of.is_open:
        others = [value for value in of.values if value not in struck[0].filter.values]
        struck[0].filter = Filter(field=of.name, values=[*others])
