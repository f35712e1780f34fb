"""Several things said of the same terminals or merchants: "took cards but no QR", "has only offline terminals"."""

from dataclasses import replace

from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.query.negations import negated
from apps.investigations.parsing.query.sentence import Clause, Condition, Sentence, Unfit
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import KEYS

OPEN_A_PREDICATE = (Role.NOT, Role.NO, Role.VERB, Role.HAVING, Role.ALSO)


def split_predicates(sentence: Sentence) -> None:
    """Each is about rows of its own, so that one may hold of some and another of others."""
    for joint in joints_of_predicates(sentence) if sentence.main.name in KEYS else ():
        after = sentence.terms[sentence.terms.index(joint) + 1 :]
        spoken = [sentence.owners[term] for term in after if term in sentence.owners]
        related = [each for each in sentence.clauses.values() if each.dataset is not sentence.main]
        has_a_time = any(term.role is Role.TIME for term in after)
        dataset = spoken[0] if spoken else related[-1].dataset if related and has_a_time else sentence.main
        is_said_before = any(term.span < joint.span and owner is dataset for term, owner in sentence.owners.items())
        if dataset is not sentence.main and is_said_before:
            _split(sentence, sentence.clause_at(joint, dataset), joint, after)


def joints_of_predicates(sentence: Sentence) -> list[Term]:
    is_of_both = any(term.text == "both" for term in sentence.terms)
    return [
        term
        for term, after in zip(sentence.terms, sentence.terms[1:], strict=False)
        if (term.role is Role.THAT and after.role is Role.NOT)
        or (
            term.role is Role.AND
            and (
                is_of_both
                or after.role in OPEN_A_PREDICATE
                or after.text in ("a", "an", "again")
                or (term.text == "but" and after.role is Role.WORD)
            )
        )
    ]


def _split(sentence: Sentence, clause: Clause, joint: Term, after: list[Term]) -> None:
    later = [each for each in clause.conditions if each.term.span > joint.span]
    clause.conditions = [each for each in clause.conditions if each not in later]
    restated = {each.filter.field for each in later}
    if restated and any(term.text == "on" for term in after) and "version" in restated:
        raise Unfit(joint)  # "failed 4.1 and are not on 4.2" turns from upgrades to the terminals themselves
    is_elliptical = all(each.is_named for each in later) and not any(map(sentence.is_a_noun, after))
    understood = [each for each in clause.conditions if is_elliptical and each.filter.field not in restated]
    sentence.add(Clause(clause.dataset, [*map(replace, understood), *later], start=joint.span[0]))


def is_universal(sentence: Sentence, term: Term) -> bool:
    """As in "merchants that only take QR", or "whose terminals are all offline"."""
    before = sentence.terms[: sentence.terms.index(term)]
    is_a_quantifier = term.role is Role.ONLY or (term.role is Role.ALL and term.text != "both") or term.text == "every"
    if not (is_a_quantifier and before) or any(each.role in (Role.PAUSE, Role.STOP) for each in before[-3:]):
        return False
    if sentence.draft.text.precedes(",", term.span):
        return False  # "for gold terminals only, ..."
    if term.role is not Role.ONLY and before[-1].is_preposition:
        return False  # "across all areas"
    is_of_others = any(each.text == "who" or sentence.entity_of(each) for each in before)
    is_listed = not any(each.role in (Role.EXTREME, Role.BY) for each in before)
    return is_listed and (is_of_others or (sentence.main.name in KEYS and len(sentence.clauses) > 1))


def deny_the_rest(sentence: Sentence, term: Term) -> None:
    """They have some such rows, and none of any other kind."""
    for clause in [each for each in sentence.clauses.values() if each.dataset is not sentence.main and each.has]:
        said = [each for each in clause.conditions if each.term.role is not Role.VERB]
        meant = [each for each in said if each.term.span > term.span] or said
        if meant and not sentence.precedes_a_time(term):
            *among, last = meant if len(meant) > 1 else [*(each for each in said if each not in meant), *meant]
            sentence.add(Clause(clause.dataset, [*among, Condition(negated(last.filter, term), last.term)], has=False))
