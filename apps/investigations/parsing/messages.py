"""The request for rows or figures within a pasted message, as a plain question."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from apps.core import wording
from apps.investigations.parsing.forms import WHICH_STEP
from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.lexicon import all_lexicons
from apps.investigations.parsing.orders import refuse_an_order
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.identifiers import PAYMENT_KEYS
from apps.investigations.parsing.readers.names import read_names_left_over
from apps.investigations.parsing.readers.text import Span
from apps.investigations.parsing.readers.window import VAGUE
from apps.investigations.parsing.symptoms import signs_in
from apps.investigations.parsing.terms import (
    AUXILIARIES,
    Term,
    opens_a_question,
    sentences_of,
    strange_words,
    terms_of,
    tokens_of,
)
from apps.investigations.scope.subject import Choice, NeedsInput

OPENERS = (Role.COUNT, Role.WHICH, Role.LIST, Role.AVERAGE, Role.TOTAL, Role.SHARE)
NARROWING = (Role.EXCEPT, Role.THRESHOLD, Role.ONLY, Role.SHIFT)
WHOSE = ("merchant", "mid", "serial_number", "tid")
REQUESTING = re.compile(
    r"\b(?:ask\w*(?: for| me| us)?|know|wonder\w*|[ei]nquir\w+|confirm|clarify|advise|needs?|wants?|send|requires?"
    r"|required|requests?|provide|(?:please|pls|kindly|you) share|furnish|circulate|pull|tell me|(?:i|we) (?:get"
    r"|have)|revert with|to have"
    r"|please|pls|kindly|give|find out|check|(?:im|am|are) after|looking for)[^\w¤]*$"
)
QUOTE_OPENS = re.compile(r'[:,] *"')
OCCASIONS = (
    "(?:month|year).end \\w+|meeting|call|review|audit|auditors?|board|deck|slides?|pack|stand.?up|handover"
    "|presentation|newsletter|filing|return|accountant|boss|manager|committee|workshop|huddle|records|books|sheet"
    "|spreadsheet|renewal|visit\\w*|meet|deadline|lunch|leave|window|tomorrow|survey\\w*"
)
# Where a request ends and its reason, or its deadline, begins.
PURPOSE = re.compile(
    rf" (?:so (?:that|we|they|i|he|she|the)|because|(?:as|before) (?:we|i|they)|and i'?(?:ll| had| have)"
    r"|in order to|when you"
    rf"|(?:for|before|ahead of) (?:(?:the|our|my|a|his|her|their|¤+'s?) |(?=\w+ meeting))(?:\w+ ){{0,2}}(?:{OCCASIONS})"
    r"|by (?:eod|cob|end of (?:the )?(?:day|play)))\b"
)
INNER_QUESTION = re.compile(r"\W*(?:how|what|which|who|whose|where|when|is|are|was|were|did|has|have)\b")
SPEAKER = re.compile(r"\b(?:i|im|we|ill|it|its|thanks|thank|wants?|needs?|is|are|will|regards|cheers|no rush)\b")
POINTER = re.compile(
    r"\b(?:there|they|them|their|those|these|it|its|he|she|his|her|(?:that|this) (?:area|model|version|one|rule))\b"
)
ONLY_A_DEADLINE = re.compile(r"\b(?:tomorrow|needs?|wants?|is|do|before|until)\b")  # "Thursday is fine"
THE_ONE_NAMED = re.compile(r"\b(?:the|this|that) (?:merchant|shop|site)(?= (?:had|has|have|took|made)\b)", re.I)
THAT_TIME = re.compile(r"\b(?:that|the) (?:same )?(?:month|week|day|period|date|quarter)\b(?! before| after)|\bthen\b")
EVERYONE = re.compile(r"\b(?:fleet|estate|overall|all (?:our |the )?merchants|merchants)\b")


@dataclass
class Extract:
    question: str
    used: str  # which parts, for the report to say
    is_certain: bool  # that rows or figures are asked for; otherwise the message may be a complaint


def request_in(draft: Draft) -> Extract | None:
    """None if there is no such request, or nothing beside it. Raises NeedsInput if the rest may narrow it."""
    read_names_left_over(draft, strange_words(draft))
    tokens = tokens_of(draft)
    terms = terms_of(tokens, all_lexicons())
    asks_the_cause = any(term.role is Role.WHY for term in terms) or WHICH_STEP.search(draft.text.whole)
    if asks_the_cause or draft.mentioned(*PAYMENT_KEYS, "bank_reference"):
        return None
    sentences = sentences_of(terms)
    if _is_known(terms) and (len(sentences) == 1 or not any(term.role is Role.TIME for term in terms)):
        return None
    found = [(place, *each) for place, sentence in enumerate(sentences) if (each := _request(draft, sentence))]
    if not found:
        return None
    best = max((is_certain, _is_known(part)) for _, part, is_certain in found)
    if not best[0]:
        refuse_an_order(draft, tokens, {term.role for term in terms})
    found = [each for each in found if (each[2], _is_known(each[1])) == best]
    first = found[0][0]
    later = [each for place, each in enumerate(sentences) if place > first and all(place != f[0] for f in found)]
    parts = [*(part for _, part, _ in found), *(each for each in later if _adds_to_it(draft, each))]
    if not any(map(_is_content, parts[0])) and first:  # "We had some declines. How many?"
        parts.insert(0, sentences[first - 1])
    rest = [term for term in terms if not any(term in part for part in parts)]
    is_a_complaint = any(
        each.part in ("trouble", "symptoms", "hints")
        for each in signs_in([t for t in tokens if any(r.span[0] <= t.span[0] < r.span[1] for r in rest)])
    )
    if all(term.is_silent for term in rest) or (is_a_complaint and not best[0]) or _lacks_its_subject(parts, rest):
        return None
    asked = [draft.text.written((part[0].span[0], part[-1].span[1])) for part in parts]
    question, context = _in_context(draft, " ".join(asked), [term for part in parts for term in part], rest)
    quoted = wording.listed(f'"{each[:160]}"' for each in (*asked, *context))
    return Extract(question, f"From the message, these parts were used: {quoted}. The rest was set aside.", best[0])


def _lacks_its_subject(parts: list[list[Term]], rest: list[Term]) -> bool:
    """In "E-17 errors, how many?" what seems to be set aside is what is counted."""
    is_named = any(m.is_rows or m.measures for part in parts for term in part for m in term.meanings.values())
    return not is_named and any(_is_content(term) and term.role is Role.WORD and term.is_plural for term in rest)


def _is_content(term: Term) -> bool:
    return bool(term.meanings and term.role in (Role.WORD, Role.VERB) and term.text not in ("who", "send", "hold"))


def _is_known(terms: Sequence[Term]) -> bool:
    return not any(term.role in (Role.WORD, Role.NOT_HELD) and not term.meanings for term in terms)


def _said(draft: Draft, terms: Sequence[Term]) -> str:
    return draft.text.rest[terms[0].span[0] : terms[-1].span[1]].replace("'", "") if terms else ""


def _request(draft: Draft, sentence: list[Term]) -> tuple[list[Term], bool] | None:
    """With whether its words leave no doubt that it is one."""
    found = []
    for start, is_certain in _starts(draft, sentence):
        part = _up_to_its_purpose(draft, sentence[start:])
        clause = sentences_of(part, Role.PAUSE)[0] if part else []
        has_a_matter = any(
            (_is_content(term) and term.role is Role.WORD) or term.role is Role.NOT_HELD for term in clause
        )
        is_bare = is_certain and "how" in sentence[start].words
        if (has_a_matter or is_bare) and (is_certain or _is_known(part)):
            is_certain |= any(term.role in (*OPENERS, Role.BY) for term in clause)
            found.append(([*_lead(draft, sentence[:start]), *part], is_certain))
    return max(found, key=lambda each: (_is_known(each[0]), each[1]), default=None)


def _starts(draft: Draft, sentence: list[Term]) -> Iterator[tuple[int, bool]]:
    is_put = bool(re.search(r"\?|\b(?:please|pls|plz)\b", _said(draft, sentence)))
    for place, term in enumerate(sentence):
        before = sentence[max(place - 3, 0) : place]
        opens = not before or before[-1].role is Role.PAUSE or all(each.is_silent for each in sentence[:place])
        is_requested = bool(REQUESTING.search(_said(draft, before)))
        if not opens and INNER_QUESTION.match(_said(draft, sentences_of(sentence[:place], Role.PAUSE)[-1])):
            continue
        if term.words[0] == "how" and term.role in (Role.COUNT, Role.AMOUNT):
            yield place, True
        elif term.role in OPENERS[2:] or term.text in ("number of", "count of", "top"):
            if opens or is_requested or before[-1].text in ("the", "our", "a"):
                yield place, True
        elif opens or is_requested:
            is_plain = term.role in OPENERS or term.text in ("top", "rank")
            if is_plain or is_requested or is_put or opens_a_question(sentence[place:]):
                yield place, is_plain


def _lead(draft: Draft, before: list[Term]) -> list[Term]:
    """What stands before a request and says which rows it is of: "for Zone 1, ...", "of those that failed, ..."."""
    if any(QUOTE_OPENS.match(draft.text.whole, term.span[0]) for term in before):
        return []  # it only introduces a request in someone else's words
    for place in range(len(before)):
        lead = before[place:]
        opens = not place or before[place - 1].role is Role.PAUSE
        has_a_matter = any(_is_content(term) or term.role in (Role.NAME, Role.TIME, Role.THRESHOLD) for term in lead)
        is_a_condition = lead[0].role is Role.EXCEPT or lead[0].text in ("of", "among", "out")
        is_a_remark = re.search(rf"\b(?:{OCCASIONS}|i|im|thanks)\b", _said(draft, lead))
        is_a_phrase = _is_known(lead) and not re.search(rf"\b(?:{AUXILIARIES}|wants?|needs?)\b", _said(draft, lead))
        if opens and has_a_matter and not is_a_remark and (is_a_phrase or is_a_condition):
            return lead
    return []


def _up_to_its_purpose(draft: Draft, terms: list[Term]) -> list[Term]:
    if purpose := PURPOSE.search(draft.text.rest, terms[0].span[0], terms[-1].span[1]):
        terms = [term for term in terms if term.span[0] < purpose.start()]
    clauses = sentences_of(terms, Role.PAUSE)
    for place, clause in enumerate(clauses[1:], 1):
        tail = [term for each in clauses[place:] for term in each]
        narrows = any(term.role in (*NARROWING, Role.NAME, Role.BY, Role.EXTREME) for term in tail)
        if SPEAKER.search(_said(draft, clause)) and not narrows and not _is_known(tail):
            return terms[: terms.index(clause[0]) - 1]
    return terms


def _adds_to_it(draft: Draft, sentence: list[Term]) -> bool:
    """As "Card only, please." does after the request."""
    roles = {term.role for term in sentence if term.text != "share"}  # "can someone share?"
    has_a_matter = any((_is_content(term) and term.role is Role.WORD) or term.mention for term in sentence)
    if has_a_matter and roles & {Role.EXCEPT, Role.THRESHOLD, Role.ONLY}:
        return True
    if Role.TIME in roles and all(term.role in (Role.TIME, Role.TIMING) or term.is_silent for term in sentence):
        return not ONLY_A_DEADLINE.search(draft.text.whole, sentence[0].span[0], sentence[-1].span[1])
    edits = roles & {*NARROWING, Role.BY, Role.EXTREME, Role.SORTED, Role.INCLUDING, Role.SHARE, Role.AVERAGE}
    excludes = Role.NOT in roles and (has_a_matter or Role.AMOUNT in roles)
    return bool(edits or excludes) and _is_known(sentence)


def _in_context(draft: Draft, question: str, asked: list[Term], rest: list[Term]) -> tuple[str, list[str]]:
    """With the names and the day that the rest of the message gives, where the request has none of its own."""
    said, own = _said(draft, asked), {term.mention.field for term in asked if term.mention}
    values = {term.mention.value for term in asked if term.mention}
    named = {term.mention.value: term for term in rest if term.mention and term.mention.value not in values}
    context: list[str] = []
    unsure: list[str] = []
    for term in named.values():
        field, written = term.mention.field if term.mention else "", draft.text.written(term.span)
        if field in WHOSE and not own & set(WHOSE) and (POINTER.search(said) or not EVERYONE.search(said)):
            context.append(written)
        elif field not in (*WHOSE, *own, "amount", "masked"):
            (context if POINTER.search(said) else unsure).append(written)
    body, end = question.rstrip(" ?.!,"), "?" * ("?" in question)
    if len(context) == 1 and THE_ONE_NAMED.search(body):
        body = THE_ONE_NAMED.sub(lambda _: context[0], body, count=1)
    else:
        body += "".join(f" for {each}" for each in context)
    if day := _day_beside(draft, asked, rest):
        body, count = THAT_TIME.subn(day, body, count=1)
        body, context = body if count else f"{body} {day}", [*context, day]
    if unsure:
        choices = [Choice(label=each, question=each) for each in (f"{body} for {unsure[0]}{end}", f"{body}{end}")]
        raise NeedsInput(f'The message also names "{unsure[0]}". Is the question about that alone?', choices)
    return f"{body}{end}", context


def _day_beside(draft: Draft, asked: list[Term], rest: list[Term]) -> str:
    is_of_the_present = re.search(r"\b(?:are|is|have we got|do we have)\b(?! the| our)", _said(draft, asked))
    if is_of_the_present or any(term.role in (Role.TIME, Role.NOW, Role.EVER, Role.SHIFT) for term in asked):
        return ""
    days = {
        draft.text.written(_with_its_hours(term, clause))
        for clause in sentences_of(rest, Role.PAUSE)
        if not re.search(rf"\b(?:{OCCASIONS}|need it|due|by|until|starting|happy|hope|thanks)\b", _said(draft, clause))
        or THAT_TIME.search(_said(draft, asked))
        for term in clause
        if term.words[0] in ("<day>", "<length>")
        and term.span < asked[0].span
        and not re.match(rf"today|this$|tomorrow|next|{VAGUE.pattern}", draft.text.whole[slice(*term.span)])
    }
    return " and ".join(sorted(days))


def _with_its_hours(day: Term, clause: list[Term]) -> Span:
    """As in "last night", or "yesterday from 2 to 4pm"."""
    following = takewhile(lambda each: each.words[0] != "<day>", clause[clause.index(day) + 1 :])
    hours = [each for each in following if each.words[0] in ("<part>", "<clock>")]
    return day.span[0], (hours[-1] if hours else day).span[1]
