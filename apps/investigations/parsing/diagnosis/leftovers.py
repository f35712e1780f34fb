"""The check that a trace or a "why" has dropped no word. What else a message says is set aside, and told."""

import re
from collections.abc import Sequence

from apps.core import wording
from apps.investigations.parsing.diagnosis.subjects import SEGMENT
from apps.investigations.parsing.grammar import Extreme, Role
from apps.investigations.parsing.phrases import singular
from apps.investigations.parsing.readers.draft import Draft, Mention
from apps.investigations.parsing.readers.text import Span
from apps.investigations.parsing.readers.thresholds import MONEY, Threshold
from apps.investigations.parsing.readers.words import is_ordinary
from apps.investigations.parsing.symptoms import Sign, signs_in
from apps.investigations.parsing.terms import Term, opens_a_question, sentences_of, terms_of, tokens_of
from apps.investigations.scope.kinds import Kind
from apps.investigations.scope.subject import NOT_UNDERSTOOD, Choice

MOST_QUOTED = 6
ONE_SUBJECT = ("serial_number", "tid", "mid", "rule_id", "package_id", "template_id")
FALL_IN_TRADE = re.compile(
    r"\bwhy (?:\S+ ){1,4}(?P<what>sales|takings|turnover|revenue) (?:\S+ ){0,2}(?:down|up|low|high|drop|fall|fell|dip)"
)
OF_A_PAYMENT = ("chargebacks and disputes", "refunds", "tips")
SUBJECTS = ("terminal", "device", "machine", "merchant", "shop", "payment", "transaction", "area")


def account_for(draft: Draft, kind: Kind, *, is_follow_up: bool) -> None:
    if kind.name == "infra":
        return  # its topic reads the names of alerts, which no lexicon has, and says which it did not find
    tokens = tokens_of(draft)
    signs, terms = signs_in(tokens), terms_of(tokens)
    clauses = sentences_of(terms, Role.PAUSE)
    unknown, set_aside = list[Term](), list[Term]()
    for clause in clauses:
        is_the_question = opens_a_question(clause) or any(term.role is Role.WHY for term in clause)
        is_the_question &= any(_is_used(term, signs) for term in clause)
        is_the_question |= is_follow_up and len(clauses) == 1
        narrowing, strange = _left_over(draft, kind, clause, signs, is_the_question=is_the_question)
        # Around one named subject, a message's other words are its story.
        is_strict = (
            is_the_question
            and kind.name != "txn"
            and not (len(clauses) > 1 and any(getattr(draft.scope, name) for name in ONE_SUBJECT))
        )
        unknown += [*narrowing, *(strange if is_strict else ())]
        set_aside += () if is_strict else strange
    if fall := FALL_IN_TRADE.search(draft.text.rest):
        draft.doubt(
            f"No test explains a change in {fall['what']}. Compare two periods, or ask about declines or an outage."
        )
    if kind.is_look_up:
        unknown += [term for term in terms if term.mention and _is_another_kinds(draft, term.mention, kind)]
    if _is_only_denied(draft, kind, signs):
        draft.doubt(f"{NOT_UNDERSTOOD}? The question says what did not go wrong, and not what did.")
    if unknown:
        spans = [term.span for term in unknown]
        without = Choice(
            label=f"Ask without {quoted(draft, spans)}", question=draft.text.rewritten(dict.fromkeys(spans, ""))
        )
        draft.doubt(f"{NOT_UNDERSTOOD}? This was not understood here: {quoted(draft, spans)}.", [without])
    elif len(clauses) > 2 or set_aside:
        _tell_what_was_used(draft, terms, signs, kind, set_aside)


def _left_over(
    draft: Draft, kind: Kind, clause: Sequence[Term], signs: Sequence[Sign], *, is_the_question: bool
) -> tuple[list[Term], list[Term]]:
    """The terms that would narrow the subject, and the words that nobody knows."""
    narrowing, strange = list[Term](), list[Term]()
    for place, term in enumerate(clause):
        after = clause[place + 1 :]
        if draft.is_aside(term.span) or _is_covered(term, signs):
            continue
        if _would_narrow(draft, kind, term, after):
            narrowing.append(term)
        elif term.role is Role.NOT_HELD and _is_asked_for(term, clause, is_the_question=is_the_question):
            draft.doubt(not_held(term))
        elif term.role is Role.WORD and not is_ordinary(term.text):
            (narrowing if after and singular(after[0].text) in SUBJECTS else strange).append(term)
    return narrowing, strange


def _is_another_kinds(draft: Draft, mention: Mention, kind: Kind) -> bool:
    """A look-up of what changed in the fleet does not say when one template did."""
    what = mention.field.removesuffix("_id")
    return what in ("template", "rule") and what not in kind.subjects and not draft.is_aside(mention.span)


def _is_asked_for(term: Term, clause: Sequence[Term], *, is_the_question: bool) -> bool:
    """ "Give me the card number of RRN 1" is no trace, though "chargeback on RRN 1" is."""
    before = clause[: clause.index(term)]
    is_its_object = all(
        each.role in (Role.FILLER, Role.VERB, Role.LIST, Role.WHAT) or each.text == "who" for each in before
    )
    is_of_one = any(each.text in ("for", "of") for each in clause[len(before) :])
    return (is_the_question and not is_ordinary(term.words[0])) or (
        is_its_object and is_of_one and term.value not in OF_A_PAYMENT
    )


def not_held(term: Term) -> str:
    return f"Tillwatch holds nothing on {term.value}, so it cannot answer that."


def quoted(draft: Draft, spans: Sequence[Span]) -> str:
    return wording.listed(dict.fromkeys(draft.quote(span) for span in spans[:MOST_QUOTED]))


def _is_covered(term: Term, signs: Sequence[Sign]) -> bool:
    return term.role in (Role.WORD, Role.NOT_HELD) and any(s.span[0] <= term.span[0] < s.span[1] for s in signs)


def _is_used(term: Term, signs: Sequence[Sign]) -> bool:
    return term.role in (Role.NAME, Role.TIME) or any(s.kind and s.span[0] <= term.span[0] < s.span[1] for s in signs)


def _would_narrow(draft: Draft, kind: Kind, term: Term, after: Sequence[Term]) -> bool:
    """It picks out some of the terminals, payments or times, in a way that a topic cannot."""
    following = next((each for each in after if each.role is not Role.FILLER), None)
    if isinstance(threshold := term.value, Threshold):
        is_an_estimate = (
            not threshold.unit
            and bool(after)
            and (any(each.is_plural for each in after[:3]) or after[0].text == "of" or after[0].role is Role.NAME)
        )
        is_of_one = kind.name in ("txn", "sla", "payout", "agent") or bool(draft.scope.serial_number)
        is_how_bad = threshold.unit not in ("", MONEY) and (is_of_one or threshold.unit in ("%", "times"))
        return not (is_an_estimate or is_how_bad)
    if term.role is Role.EXCEPT:
        is_excluded = following and (following.words[0].strip("<>") in SEGMENT)
        return bool(
            following
            and not is_excluded
            and (
                following.role in (Role.NAME, Role.TIME)
                or (term.text not in ("non", "ignoring") and following.role is Role.WORD)
            )
        )
    if isinstance(term.value, Extreme) and term.value.of in ("size", "merit"):
        return bool(following and (singular(following.text) in SUBJECTS or following.role is Role.NUMBER))
    return False


def _is_only_denied(draft: Draft, kind: Kind, signs: Sequence[Sign]) -> bool:
    own = [
        sign
        for sign in signs
        if sign.kind is kind and sign.part in ("symptoms", "hints") and not draft.is_aside(sign.span)
    ]
    denied = [sign for sign in own if sign.is_denied]
    return (
        bool(denied)
        and not kind.is_look_up
        and kind.name != "agent"
        and all(
            sign.is_denied
            or (
                any(sign.span[0] <= d.span[0] < sign.span[1] or sign.is_within(d) for d in denied)
                and sign.part == "hints"
            )
            for sign in own
        )
    )


def _tell_what_was_used(
    draft: Draft, terms: Sequence[Term], signs: Sequence[Sign], kind: Kind, set_aside: Sequence[Term]
) -> None:
    main = [sign for sign in signs if sign.kind is kind and sign.part != "details" and not sign.is_denied]
    used = [term.span for term in terms if term.role in (Role.NAME, Role.TIME)]
    used += [sign.span for sign in main if not any(map(sign.is_within, main)) and sign.span not in used][:1]
    if used:
        draft.assume(f"From the message, these parts were used: {quoted(draft, sorted(used))}. The rest was set aside.")
    draft.scope.is_partly_read = bool(set_aside) and kind.name != "txn"
