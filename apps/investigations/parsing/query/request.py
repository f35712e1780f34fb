"""A question as a query, or a question back that shows what was understood and what was not."""

import re
from collections.abc import Sequence
from dataclasses import replace

from apps.core import wording
from apps.investigations.parsing.diagnosis.leftovers import not_held, quoted
from apps.investigations.parsing.earlier import Earlier
from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.lexicon import all_lexicons
from apps.investigations.parsing.phrases import singular
from apps.investigations.parsing.query.carrying import is_elliptical, state_fields
from apps.investigations.parsing.query.composing import Reading, readings_of
from apps.investigations.parsing.query.naming import question_names
from apps.investigations.parsing.query.sentence import Unfit
from apps.investigations.parsing.query.stored_values import read_stored_values
from apps.investigations.parsing.readers import names, unknown
from apps.investigations.parsing.readers.calendar import Window
from apps.investigations.parsing.readers.catalogue import read_latest_release
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.identifiers import read_unknown_numbers
from apps.investigations.parsing.readers.words import is_ordinary
from apps.investigations.parsing.terms import Term, strange_words, terms_of, tokens_of
from apps.investigations.scope.subject import NOT_UNDERSTOOD, Choice, NeedsInput, Scope
from apps.queries.datasets import all_datasets
from apps.queries.query import Query
from apps.queries.sentences.reading import reading_of

MOST_CHOICES = 4
ASKING = (
    Role.COUNT,
    Role.WHICH,
    Role.LIST,
    Role.WHAT,
    Role.TOTAL,
    Role.AVERAGE,
    Role.SHARE,
    Role.EXTREME,
    Role.COMPARE,
)
POINTING_BACK = (Role.THEY, Role.THAT, Role.OTHER, Role.ALSO, Role.SHIFT, Role.AFFECTED)


def query_of(draft: Draft, window: Window | None, earlier: Earlier | None) -> Scope:
    """Raises NeedsInput."""
    read_latest_release(draft)
    names.read_names_left_over(draft, strange_words(draft))
    read_stored_values(draft, strange_words(draft))
    read_unknown_numbers(draft, of_payment=False)
    question_names(draft)
    tokens = _with_trades_as_merchants(draft, tokens_of(draft), earlier)
    if draft.doubts:
        raise NeedsInput(str(draft.doubts[0]).strip(), draft.doubts[0].choices)
    try:
        readings = _fresh_or_following(draft, tokens, window, earlier)
    except Unfit as unfit:
        raise _question_back(draft, tokens, window, earlier, unfit) from None
    if len(readings) > 1:
        nouns = [all_datasets()[each.query.dataset].noun[1] for each in readings[:MOST_CHOICES]]
        choices = [
            Choice(label=reading_of(each.query), question=f"{noun.capitalize()}: {draft.text.original}")
            for each, noun in zip(readings, nouns, strict=False)
        ]
        raise NeedsInput(f"{NOT_UNDERSTOOD} about: {wording.listed(dict.fromkeys(nouns), 'or')}?", choices)
    return Scope.of_query(readings[0].query).model_copy(
        update={"assumptions": [*draft.scope.assumptions, *readings[0].assumptions]}
    )


def _with_trades_as_merchants(draft: Draft, tokens: list[Term], earlier: Earlier | None) -> list[Term]:
    """ "Restaurants" is a category, and in "how many restaurants" also the merchants that are in it."""
    terms = terms_of(tokens, all_lexicons())
    is_an_edit = earlier and not any(term.role in (*ASKING, Role.ANY) for term in terms)
    if is_an_edit or any(term.role is Role.AGAINST for term in terms):
        return tokens
    if any(singular(token.text) in ("merchant", "shop", "category") for token in tokens):
        return tokens
    for place, term in enumerate(terms):
        if term.mention and term.mention.field == "category":
            before = next((each for each in reversed(terms[:place]) if each.text not in ("the", "our")), None)
            after = next(iter(terms[place + 1 :]), None)
            is_an_adjective = after and after.role is Role.WORD and not draft.text.whole[: term.span[1]].endswith("s")
            if is_an_adjective or (before and (before.is_preposition or before.role in (Role.AGAINST, Role.VERB))):
                return tokens
            noun = "merchants" if draft.text.whole[term.span[1] - 1] == "s" else "merchant"
            return sorted([*tokens, Term((term.span[1], term.span[1]), (noun,))], key=lambda each: each.span)
    return tokens


def _fresh_or_following(
    draft: Draft, tokens: Sequence[Term], window: Window | None, earlier: Earlier | None
) -> list[Reading]:
    """A whole question with its own subject and time starts afresh, even in a conversation."""
    if not (earlier and (earlier.query or earlier.named)):
        return readings_of(draft, tokens, window, None)
    terms = [term for term in terms_of(tokens, all_lexicons()) if term.role is not Role.FILLER or term.meanings]
    if earlier.alike and any(term.role is Role.OTHER for term in terms):
        earlier = replace(earlier, is_of_others=True)
    leans = (
        is_elliptical(terms)
        or any(term.role in POINTING_BACK for term in terms)
        or (terms and terms[0].role in (Role.AND, Role.ONLY, Role.EXCEPT, Role.BY))
    )
    has_a_subject = any(
        m.is_rows or m.measures for term in terms if term.role is Role.WORD for m in term.meanings.values()
    )
    has_a_verb = any(term.role in (Role.VERB, Role.HAVING, Role.LIST, Role.COUNT) for term in terms) or window
    if (
        not leans
        and has_a_subject
        and has_a_verb
        and any(term.role in (*ASKING, Role.AMOUNT, Role.ANY) for term in terms)
    ):
        try:
            fresh = readings_of(draft, tokens, window, None)
            if len(fresh) == 1 and _stands_alone(fresh[0].query, earlier, has_time=window is not None):
                return fresh
        except Unfit:
            pass
    return readings_of(draft, tokens, window, earlier)


def _stands_alone(query: Query, earlier: Earlier, *, has_time: bool) -> bool:
    if query.dataset == "owed" and earlier.query and any(each.field == "mid" for each in earlier.query.filters):
        return bool(query.filters or query.group_by)
    is_same = bool(earlier.query and earlier.query.dataset == query.dataset)
    if all_datasets()[query.dataset].time and query.dataset != "owed":
        is_of_a_state = (
            not is_same
            and any(each.field in state_fields(all_datasets()[query.dataset]) for each in query.filters)
            and not (earlier.query and earlier.query.window)
        )
        return is_of_a_state or (has_time and not (is_same and not query.filters and not query.measures))
    return (
        not is_same and (bool(query.filters or query.related) or query.dataset == "owed") and not earlier.is_a_finding
    )


def _question_back(
    draft: Draft, tokens: Sequence[Term], window: Window | None, earlier: Earlier | None, unfit: Unfit
) -> NeedsInput:
    if absent := next((term for term in unfit.terms if term.role is Role.NOT_HELD), None):
        return NeedsInput(not_held(absent))
    if any(term.role is Role.WORD and not term.meanings and not is_ordinary(term.text) for term in unfit.terms):
        unknown.question_strange_words(
            draft, ("area", "merchant", "carrier", "model", "vendor", "rule"), has_subject=False
        )
        if draft.doubts and draft.doubts[0].choices:
            return draft.doubts[0]
    spans = [term.span for term in unfit.terms if term.span[0] < term.span[1]]
    if not spans:
        return NeedsInput(f"{NOT_UNDERSTOOD}? Say what to count or list, such as terminals, payments or payouts.")
    problem = f"{NOT_UNDERSTOOD}? This was not understood here, or is not held: {quoted(draft, spans)}."
    rest = [token for token in tokens if not any(start <= token.span[0] < end for start, end in spans)]
    has_time = any(token.role is Role.TIME for token in rest)
    try:
        nearest = readings_of(draft, rest, window if has_time else None, earlier)[:1] if rest else []
    except Unfit:
        nearest = []
    question = re.sub(r" ([,.?])", r"\1", draft.text.rewritten(dict.fromkeys(spans, "")))
    choices = [Choice(label=reading_of(each.query), question=question) for each in nearest]
    return NeedsInput(problem + "".join(f" The rest reads as: {choice.label}" for choice in choices), choices)
