"""Whether a question asks for figures and rows, or for a diagnosis. An order is neither."""

import re
from collections.abc import Sequence
from datetime import timedelta
from enum import Enum, auto

from apps.investigations.parsing.diagnosis.request import is_of_one_payment
from apps.investigations.parsing.earlier import Earlier
from apps.investigations.parsing.grammar import Extreme, Role
from apps.investigations.parsing.lexicon import all_lexicons
from apps.investigations.parsing.orders import refuse_an_order
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.identifiers import PAYMENT_KEYS
from apps.investigations.parsing.readers.window import Window
from apps.investigations.parsing.symptoms import Says, kinds_pointed_to, signs_in
from apps.investigations.parsing.terms import AUXILIARIES, Term, sentences_of, terms_of, tokens_of

FIGURES = (Role.COUNT, Role.AVERAGE, Role.SHARE, Role.TOTAL, Role.PER_STEP, Role.TREND, Role.SORTED, Role.WHICH)


class Form(Enum):
    QUERY = auto()
    EITHER = auto()  # a query, if every word has a place in one
    DIAGNOSIS = auto()


def form_of(draft: Draft, window: Window | None, earlier: Earlier | None) -> Form:  # noqa: C901
    """Raises NeedsInput for an order."""
    tokens = tokens_of(draft)
    terms = terms_of(tokens, all_lexicons())
    roles = {term.role for term in terms}
    kinds, says = kinds_pointed_to(draft, tokens)
    refuse_an_order(draft, tokens, roles)
    wants_figures = any(_asks_for_figures(term, after) for term, after in zip(terms, [*terms[1:], None], strict=True))
    if not earlier and all(term.role in (Role.NAME, Role.TIME) or term.is_silent for term in terms):
        return Form.DIAGNOSIS  # a name alone, of which it is asked what is wanted
    wants_figures |= (
        Role.EXTREME in roles
        and bool({Role.OR, Role.AGAINST} & roles)
        and not re.search(r"than (?:usual|normal|expected|that|it)", draft.text.rest)
    )
    wants_figures |= bool(
        re.match(
            rf"\W*(?:{AUXILIARIES})\b.*\b(?:(?:go|gone|going) up|increased?|decreased?|gr[eo]wn?|rise|improved?)\b",
            draft.text.rest,
        )
    )
    if (
        earlier
        and earlier.query
        and not earlier.is_a_finding
        and Role.ALSO in roles
        and Role.WHY not in roles
        and not draft.mentioned(*PAYMENT_KEYS)
    ):
        return Form.QUERY
    is_a_look_up = says is Says.SYMPTOM and (kinds[0].is_look_up or kinds[0].name == "agent")
    if kinds and kinds[0].name == "infra" and says >= Says.HINT:
        return Form.DIAGNOSIS
    if draft.mentioned(*(key for key in PAYMENT_KEYS if key != "last_four"), "bank_reference") or Role.WHY in roles:
        return Form.DIAGNOSIS
    if says >= Says.NOUN_IN_TROUBLE and re.search(r"\b(?:which|what) (?:step|stage|part)\W*$", draft.text.rest):
        return Form.DIAGNOSIS  # where it went wrong
    if is_of_one_payment(draft) and not (wants_figures and any(term.is_plural and term.meanings for term in terms)):
        return (
            Form.DIAGNOSIS
            if draft.mentioned("amount") or not any(term.is_plural and term.meanings for term in terms)
            else Form.EITHER
        )
    if (
        earlier
        and earlier.query
        and any(term.text in ("they", "them", "those") for term in terms)
        and says is not Says.NOUN_IN_TROUBLE
    ):
        return Form.EITHER
    if is_a_look_up and (_is_plainly_a_look_up(draft, terms, window, kinds[0].name, wants_figures=wants_figures)):
        return Form.DIAGNOSIS
    if says >= Says.HINT and not wants_figures and kinds[0].name.startswith("lookup."):
        return Form.EITHER
    if wants_figures or Role.AMOUNT in {term.role for term in terms if "how" in term.words}:
        is_in_passing = (
            len(sentences_of(terms, Role.PAUSE)) > 1
            and says >= Says.LOOSE_NOUN_IN_TROUBLE
            and not _opens_with_an_ask(terms)
        )
        return (
            Form.EITHER
            if is_in_passing or (is_a_look_up and kinds[0].name in ("agent", "lookup.settlement"))
            else Form.QUERY
        )
    if Role.ANY in roles and re.match(rf"\W*(?:{AUXILIARIES})\b", draft.text.rest) and Role.EXCEPT in roles:
        return Form.QUERY
    if (
        earlier
        and earlier.is_a_finding
        and re.match(r"\W*(?:is|was) it (?:only|just) (?:this|that|the one)", draft.text.rest)
    ):
        return Form.DIAGNOSIS
    if earlier and earlier.query and not earlier.is_a_finding:
        return Form.QUERY if says < Says.NOUN_IN_TROUBLE else Form.EITHER
    if (
        earlier
        and not {Role.THEY, Role.OTHER, Role.AFFECTED, Role.LIST, Role.ANY, Role.BY, Role.WHEN} & roles
        and says < Says.NOUN
        and not any(term.meanings and term.role is Role.WORD for term in terms)
    ):
        return Form.DIAGNOSIS
    if earlier and {Role.THEY, Role.OTHER, Role.AFFECTED} & roles:
        return Form.EITHER
    if (
        says is Says.NOUN
        and kinds[0].name == "payout"
        and window
        and draft.mentioned("mid", "merchant")
        and not re.match(r"\W*(?:what|show|list|when)", draft.text.rest)
        and not any(term.is_plural and term.meanings for term in terms)
    ):
        return Form.DIAGNOSIS
    return (
        Form.DIAGNOSIS
        if (says >= Says.HINT or "going" in draft.text.rest) and _is_a_complaint(draft, tokens, terms, window)
        else Form.EITHER
    )


def could_be_a_diagnosis(draft: Draft, earlier: Earlier | None) -> bool:
    """Of what made no query. A request for rows or figures must not be answered with a cause instead."""
    tokens = tokens_of(draft)
    kinds, says = kinds_pointed_to(draft, tokens)
    terms = terms_of(tokens, all_lexicons())
    first = next((term for term in terms if term.role not in (Role.FILLER, Role.PAUSE, Role.AND)), None)
    if (
        says is Says.SYMPTOM
        and (kinds[0].is_look_up or kinds[0].name in ("agent", "payout"))
        and (draft.mentions or not kinds[0].subjects)
    ):
        return True
    if first and (first.role in (*FIGURES, Role.LIST, Role.AMOUNT, Role.WHEN, Role.EXTREME) or first.text == "who"):
        return (
            says < Says.NOUN and not any(term.meanings and term.role is Role.WORD for term in terms) and not earlier
        ) or first.text in ("find", "look up")
    if earlier and earlier.query and not earlier.is_a_finding:
        return says >= Says.HINT
    is_narrowed = any(term.role in (Role.THRESHOLD, Role.BY, Role.AVERAGE) for term in terms)
    if says <= Says.NOUN and is_narrowed:
        return False
    return says not in (Says.NOUN, Says.LOOSE_NOUN) or not (first and first.role is Role.WHAT)


def _asks_for_figures(term: Term, after: Term | None) -> bool:
    if term.role is Role.COUNT:
        return (
            term.text not in ("number", "#", "count", "frequency")
            or not after
            or after.role not in (Role.NAME, Role.NUMBER, Role.TIME)
        )
    if term.role is Role.COMPARE:
        return term.words[0] in ("break", "breakdown", "broken", "compare", "distribution")
    if term.role is Role.BY and after and after.text in ("status", "state"):
        return True
    if term.role is Role.BY:
        return term.text not in ("every", "each", "by") or bool(
            after
            and (
                (after.role is Role.STEP and term.text != "every")
                or (after.role is Role.WORD and any(m.fields for m in after.meanings.values()) and term.text != "every")
            )
        )
    if isinstance(term.value, Extreme):
        return term.text not in (
            "last",
            "latest",
            "first",
            "more",
            "less",
            "recent",
            "recently",
            "newest",
            "lower",
            "main",
            "min",
        )
    if term.role is Role.SHARE:
        return term.text != "%"
    return term.role in FIGURES or (term.role is Role.LIST and term.text in ("list", "list of"))


def _opens_with_an_ask(terms: Sequence[Term]) -> bool:
    first = next((term for term in terms if term.role not in (Role.FILLER, Role.PAUSE)), None)
    return bool(first and first.role in (*FIGURES, Role.AMOUNT, Role.LIST, Role.WHAT, Role.EXTREME, Role.EXCEPT))


def _is_plainly_a_look_up(
    draft: Draft, terms: Sequence[Term], window: Window | None, kind: str, *, wants_figures: bool
) -> bool:
    """Its topic says more than a query would, and all that is asked."""
    roles = {term.role for term in terms}
    if kind in ("lookup.settlement", "lookup.difference"):
        return bool(draft.mentions)
    if kind == "agent":
        return not wants_figures
    if kind in ("changes", "brief"):
        return (
            not wants_figures
            and not any("rule" in term.words or "rules" in term.words for term in terms)
            and not draft.mentioned("rule", "rule_id")
        )
    if (
        wants_figures
        or window
        or {Role.AMOUNT, Role.NO, Role.EXCEPT, Role.BY} & roles
        or (not draft.mentions and sum(term.role is Role.WORD for term in terms) > 1)
    ):
        return False
    signs = signs_in(tokens_of(draft))
    others = [
        t
        for t in terms
        if t.role is Role.WORD
        and t.meanings
        and not any(
            s.kind
            and s.kind.name == kind
            and s.span[0] <= t.span[0]
            and (t.span[1] <= s.span[1] or kind != "lookup.merchant")
            and t.span[0] < s.span[1]
            for s in signs
        )
    ]
    return all(
        any(m.is_rows or m.conditions for m in term.meanings.values()) and not term.is_plural for term in others
    ) and bool(draft.mentions or not others)


def _is_a_complaint(draft: Draft, tokens: Sequence[Term], terms: Sequence[Term], window: Window | None) -> bool:
    """ "Zone 1 went dark" wants its cause, where "failed payouts" and "any drops today?" want their rows."""
    roles, rest = {term.role for term in terms}, draft.text.rest
    if re.match(r"\W*(?:[\w¤]+ ){0,3}\w+s (?:that|which|who|with|without|where)\b", rest):
        return False
    if re.search(r"\b(?:outages?|incident|storm|spike|problems?|issues?|healthy|ok|okay|safe|on time)\b", rest):
        return True
    if re.match(r"\W*how(?:'?s| is| are| did| has)\b.*\b(?:going|doing|go|gone|coming along|progressing)\W*$", rest):
        return not window
    if (
        draft.mentioned("serial_number", "tid")
        and not {Role.ANY, Role.LIST, Role.WHEN, Role.WHAT, Role.THRESHOLD} & roles
    ):
        return any(sign.kind is None for sign in signs_in(tokens)) or not any(
            term.is_plural for term in terms if term.role is Role.WORD
        )
    if {Role.ANY, Role.LIST, Role.THRESHOLD, Role.WHEN, Role.RATE, Role.AMOUNT, Role.AGAINST} & roles or re.match(
        r"\W*(?:what|whats|who|how|are all|were all)\b", rest
    ):
        return bool(re.search(r"\b(?:money|funds)\b", rest) and Role.NOT in roles) or bool(
            re.search(r"\b(?:tank|dip|shot|spik|high|low\b|drop(?:ped|s)\b.*rate|rate.*drop)", rest)
            and Role.RATE in roles
        )
    words = [term for term in terms if term.role is Role.WORD]
    is_finite = any(
        re.fullmatch(rf"{AUXILIARIES}|went|fails|keeps?|kept|wont|cant|couldnt|wasnt|never|not|stopped", token.words[0])
        for token in tokens
    )
    is_going_on = any(
        term.words[0].endswith("ing")
        and term.text not in ("pending", "missing", "outstanding", "ageing", "aging", "waiting")
        and term is not words[0]
        for term in words
    )
    has_plural = any(term.is_plural for term in words)
    is_timed = bool(window and window.end - window.start < timedelta(hours=12))
    is_of_terminals = any(each in rest for each in ("offline", "down", "drop", "dark", "dead"))
    is_of_a_rollout = (
        bool(draft.mentioned("package", "package_id", "version")) and words[0].text != "failed" if words else False
    )
    return is_finite or is_of_a_rollout or is_going_on or not has_plural or (is_timed and is_of_terminals)
