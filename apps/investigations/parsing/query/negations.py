"""What a "not", a "no" or an "except" applies to."""

from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.query.sentence import CATALOGUED, Clause, Condition, Sentence, Unfit, as_rows, place
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import MERCHANTS, Field, Type
from apps.queries.query import Filter, Op

PASSED_OVER = (Role.ANY, Role.EVER, Role.NOW, Role.ALL, Role.THEY)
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


def negate(sentence: Sentence, negation: Term) -> None:
    place_of = sentence.words.index(negation)
    following = [t for t in sentence.words[place_of + 1 :] if t.role not in PASSED_OVER]
    verb = sentence.terms[sentence.terms.index(negation) - 1]  # "sold nothing"
    is_its_object = negation.text == "nothing" and verb in sentence.owners and not sentence.is_a_noun(verb)
    after = sentence.beside(negation, 1)
    if not (target := verb if is_its_object else next(iter(following), None)) or (
        after and after.text.startswith("all")
    ):
        raise Unfit(negation)
    sentence.use(negation)
    clause = _clause_of(sentence, negation, target)
    if negation.role is not Role.EXCEPT and _denies_the_rows(sentence, negation, target, clause):
        return
    if target not in sentence.used and not sentence.meaning(target).is_rows:
        as_rows(sentence, target)
    if target not in sentence.used and (fields := sentence.meaning(target).fields) and negation.role is not Role.EXCEPT:
        is_always_there = (fields[0].values and not fields[0].is_open and not fields[0].via) or (
            fields[0].name == clause.dataset.added
        )
        is_of_the_past = negation.text == "no longer" or (negation.text == "never" and fields[0].type is Type.TEXT)
        if is_of_the_past or is_always_there:
            raise Unfit(negation)
        place(sentence, target, Filter(field=fields[0].name, op=Op.EMPTY))
        return
    if not (struck := _struck(sentence, clause, following)):
        raise Unfit(negation)
    for condition in struck:
        condition.filter = negated(condition.filter, negation)
    _keep_to_what_is_known(clause.dataset.field_named(struck[0].filter.field), struck)


def _clause_of(sentence: Sentence, negation: Term, target: Term) -> Clause:
    begun = [each for each in sentence.clauses.values() if 0 < each.start <= negation.span[0]]
    if target.role is Role.TIME and begun:
        return begun[-1]  # "but not in May"
    return sentence.clause_at(target, sentence.owners.get(target, sentence.main))


def _denies_the_rows(sentence: Sentence, negation: Term, target: Term, clause: Clause) -> bool:
    """ "No declines" says that there are no such rows, where "not declined" says what kind they are."""
    earlier = [each for each in sentence.words if each.span < negation.span]
    is_spoken_of = any(
        sentence.meaning(each).is_rows and sentence.owners[each] is clause.dataset and sentence.is_a_noun(each)
        for each in earlier
        if each.span[0] >= clause.start
    )
    if clause.dataset is not sentence.main:
        said = [each.filter.field for each in clause.conditions if each.term is target and not target.mention]
        is_denied = clause.has and not is_spoken_of and all(name in clause.dataset.own for name in said)
        clause.has &= not is_denied
        return is_denied
    meaning = sentence.meaning(target)
    if not (meaning.is_own or (target.mention and target.mention.field in CATALOGUED)):
        return False
    is_of_a_thing = _is_of_a_thing(sentence, negation, target)
    is_of_others = any(
        sentence.entity_of(each) or each.text == "who"
        for each in earlier
        if not (each.text == "who" and sentence.main.name == MERCHANTS)
    )
    if is_of_others and (is_of_a_thing or not is_spoken_of):
        raise Unfit(negation)  # it is of their own dataset, which has a row for those with none
    if is_of_a_thing and not is_spoken_of:
        sentence.wants_none = True
    return sentence.wants_none


def _is_of_a_thing(sentence: Sentence, negation: Term, target: Term) -> bool:
    if sentence.meaning(target).fields and not sentence.meaning(target).conditions:
        return False
    if negation.role is Role.NO:
        earlier = sentence.words[: sentence.words.index(negation)]
        has_an_owner = any(t.role is Role.STEP or t.text == "who" or _is_a_group(sentence, t) for t in earlier)
        has_an_owner = has_an_owner or any(map(sentence.names_an_entity, earlier))
        return negation.text != "without" or has_an_owner  # "sales without QR" leaves some out
    later = sentence.terms[sentence.terms.index(negation) + 1 :]
    articles = (each for each in later[:4] if each.text in ("a", "an", "any"))
    return any(sentence.noun_after(each) for each in articles)


def _is_a_group(sentence: Sentence, term: Term) -> bool:
    return any(each.is_dimension or each.is_key for each in sentence.meaning(term).fields)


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


def _keep_to_what_is_known(of: Field, struck: list[Condition]) -> None:
    """A merchant whom the MMS does not know is not thereby one whose KYC is "not approved"."""
    if len(struck) == 1 and struck[0].filter.op is Op.IS_NOT and of.via and len(of.values) > 2 and not of.is_open:
        others = [value for value in of.values if value not in struck[0].filter.values]
        struck[0].filter = Filter(field=of.name, values=[*others])
