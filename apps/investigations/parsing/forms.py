"""Whether a question asks for figures and rows, or for a diagnosis."""

import re
from collections.abc import Callable
from datetime import timedelta
from enum import Enum, auto
from itertools import pairwise

from apps.investigations.parsing.diagnosis.leftovers import SUBJECTS
from apps.investigations.parsing.diagnosis.request import OF_A_STATUS, PROPOSED, is_of_one_payment
from apps.investigations.parsing.earlier import Earlier
from apps.investigations.parsing.grammar import Extreme, Role
from apps.investigations.parsing.lexicon import all_lexicons
from apps.investigations.parsing.orders import refuse_an_order
from apps.investigations.parsing.readers.calendar import Window
from apps.investigations.parsing.readers.draft import ASIDE, Draft
from apps.investigations.parsing.readers.identifiers import PAYMENT_KEYS
from apps.investigations.parsing.symptoms import Says, kinds_pointed_to, signs_in
from apps.investigations.parsing.terms import AUXILIARIES, Term, opens_a_question, sentences_of, terms_of, tokens_of
from apps.queries.datasets import KEYS

FIGURES = (Role.COUNT, Role.AVERAGE, Role.SHARE, Role.TOTAL, Role.PER_STEP, Role.TREND, Role.SORTED, Role.WHICH)
OPEN_A_REQUEST = (*FIGURES, Role.LIST, Role.AMOUNT, Role.WHEN, Role.EXTREME)
WEAK_EXTREMES = ("last", "latest", "first", "more", "less", "recent", "recently", "newest", "lower", "main", "min")
FINITE = re.compile(rf"\b(?:{AUXILIARIES}|went|died|fails|keeps?|kept|wont|cant|couldnt|wasnt|werent|never|stopped)\b")
RELATIVE_CLAUSE = re.compile(
    r"\W*(?!what|this|is )(?:[\w¤-]+ ){0,3}\w+s (?:(?:in|on|at|of) ¤+ )?(?:that|which|who|whose|with|without|where)\b"
    r"|\W*(?:\w+ ){1,5}that'?s\b|\W*anything (?:that|which)\b"
)
OF_HEALTH = re.compile(
    r"\b(?:outages?(?! this| last)|incident|storm|spike|problems?|issues?|healthy|ok|okay|safe|"
    r"on time(?! (?:%|perc|rate))|all ?right|smoothly|normal\W*$|wrong with|an? (?:\w+ )?delay)"
)
MOVED = re.compile(r"\b(?:tank|dip|shot|spik|high\b|low\b|plung|collaps|jump|soar|fell\b|dropp|through the roof)")
ASKS_THE_CAUSE = re.compile(r"\b(?:caus\w+|reasons?|in common|culprit|blame|fault|going\W*$|(?:step|stage|part)\W*$)")
RELATIVE = re.compile(r"\b(?:that|which|who|whose|where)\b|(?<=s) (?:the|we|weve) ")
GOING_ON = re.compile(r"\b(?!pending|missing|outstanding|age?ing|a?waiting|\w+thing)\w+ing\b")
A_LOT = re.compile(r"\b(?:a (?:ton|lot|load|flood|heap)|tons|lots|loads|heaps) of\b")
WHICH_STEP = re.compile(r"\b(?:which|what) (?:step|stage|part)\W*$")
WHAT_DID_IT = re.compile(r"\W*what (?:took|knocked|brought|sent) .{1,60}\b(?:off ?line|down|out)\b")


class Form(Enum):
    QUERY = auto()
    EITHER = auto()  # a query, if every word has a place in one
    DIAGNOSIS = auto()


class Phrasing:
    """How a question is put."""

    def __init__(self, draft: Draft, window: Window | None, earlier: Earlier | None) -> None:
        self.draft, self.window, self.earlier, self.rest = draft, window, earlier, draft.text.rest
        self.tokens = tokens_of(draft)
        self.terms = terms_of(self.tokens, all_lexicons())
        self.roles = {term.role for term in self.terms}
        self.words = [term for term in self.terms if term.role is Role.WORD]
        self.signs = signs_in(self.tokens)
        kinds, self.says = kinds_pointed_to(draft, self.tokens)
        self.kind = kinds[0] if kinds else None
        self.kind_name = self.kind.name if self.kind else ""
        self.is_a_look_up = bool(
            self.kind and self.says is Says.SYMPTOM and (self.kind.is_look_up or self.kind_name == "agent")
        )
        self.follows_a_query = bool(earlier and earlier.query and not earlier.is_a_finding)
        self.has_a_plural = any(term.is_plural and term.meanings for term in self.terms)
        self.is_yes_or_no = bool(re.match(rf"\W*(?:{AUXILIARIES})\b", self.rest))
        self.opening = next((t for t in self.terms if t.role not in (Role.FILLER, Role.PAUSE, Role.AND)), None)
        main_clause = RELATIVE.split(self.rest.replace("'", ""))[0]
        self.has_a_verb = bool(FINITE.search(main_clause))
        self.figures = [
            each for each, after in zip(self.terms, [*self.terms[1:], None], strict=True) if _is_a_figure(each, after)
        ]
        self.wants_figures = bool(self.figures) or self._compares() or self._names_a_rate()

    def has(self, *roles: Role) -> bool:
        return not self.roles.isdisjoint(roles)

    def opens_with(self, pattern: str) -> bool:
        return bool(re.match(rf"\W*(?:{pattern})\b", self.rest))

    def asks_more_than_a_status(self) -> bool:
        """That of a terminal's push, payout or replacement is not the terminal's own."""
        if self.kind_name not in OF_A_STATUS:
            return False
        own = [each.span for each in self.signs if each.kind is self.kind]
        others = [
            term
            for term in self.words
            if not any(start <= term.span[0] < end for start, end in own)
            and not self.draft.is_aside(term.span)
            and not any(each.is_rows for name, each in term.meanings.items() if name in KEYS)
        ]
        is_one_clause = len(sentences_of(self.terms, Role.PAUSE)) == 1  # the other words of a message are its story
        return any(
            (is_one_clause and not term.meanings)
            or (
                any(each.is_rows or each.conditions for each in term.meanings.values())
                and KEYS.keys().isdisjoint(term.meanings)
            )
            for term in others
        )

    def picks_out_rows(self) -> bool:
        """As "... the hits that are on hold" does, whatever verb comes before it."""
        if self.has(Role.WHY) or ASKS_THE_CAUSE.search(self.rest) or len(sentences_of(self.terms)) > 1:
            return False
        rows = [term for term in self.words if any(each.is_rows for each in term.meanings.values())][:1]
        return any(
            term.is_plural and self.draft.text.precedes("(?:that|which) (?:are|were|have|had)", term.span)
            for term in rows
            if not FINITE.search(self.rest[: term.span[0]].replace("would like", ""))
        )

    def _compares(self) -> bool:
        if re.search(r"than (?:usual|normal|expected|that|it)", self.rest):
            return False
        is_a_change = re.search(
            r"\b(?:(?:go|gone|going) up|increased?|decreased?|gr[eo]wn?|rise|improved?)\b", self.rest
        )
        is_a_change = is_a_change or re.search(r"\b(?:up|down) against\b", self.rest)
        return (self.has(Role.EXTREME) and self.has(Role.OR, Role.AGAINST)) or bool(self.is_yes_or_no and is_a_change)

    def _names_a_rate(self) -> bool:
        """ "Decline rate today" asks for it, where "the decline rate jumped" wants to know why."""
        is_named = any(term.words[-1] in ("rate", "rates", "ratio") and len(term.words) > 1 for term in self.words)
        return is_named and not (MOVED.search(self.rest) or OF_HEALTH.search(self.rest))


def form_of(phrasing: Phrasing) -> Form:
    """The first rule that has an opinion decides. Raises NeedsInput for an order."""
    refuse_an_order(phrasing.draft, phrasing.tokens, phrasing.roles)
    rules: list[Callable[[Phrasing], Form | None]] = [_by_its_subject, _as_a_look_up, _by_its_figures, _as_a_follow_up]
    if not (form := next(filter(None, (rule(phrasing) for rule in rules)), None)):
        form = Form.DIAGNOSIS if _is_of_one_days_payout(phrasing) or _is_a_complaint(phrasing) else Form.EITHER
    return Form.QUERY if _says_more_than_a_topic(phrasing) else form


def _says_more_than_a_topic(phrasing: Phrasing) -> bool:
    """A complaint may be told in any words. An enquiry that asks no cause must have none that its topic ignores."""
    draft, window = phrasing.draft, phrasing.window
    if phrasing.has(Role.WHY) or ASKS_THE_CAUSE.search(phrasing.rest) or WHAT_DID_IT.match(phrasing.rest):
        return False
    if draft.mentioned(*PAYMENT_KEYS, "bank_reference", "amount") or re.search(r"\b\d{6,}\b", phrasing.rest):
        return False
    if phrasing.kind_name in ("infra", "agent", "brief") or PROPOSED.search(phrasing.rest):
        return False
    if phrasing.is_a_look_up and phrasing.kind_name.startswith("lookup.") and _is_plainly_a_look_up(phrasing):
        return False
    is_dated = window and window.end - window.start <= timedelta(hours=25) and phrasing.says >= Says.NOUN_IN_TROUBLE
    if len(sentences_of(phrasing.terms)) > 1 or (OF_HEALTH.search(phrasing.rest) and draft.mentions):
        return False
    asides = [each.span() for each in ASIDE.finditer(draft.text.whole) if each.start()]
    own = [
        each.span
        for each in phrasing.signs
        if each.kind and (each.kind is phrasing.kind or phrasing.kind_name == "changes")
    ]
    troubles = [each.span for each in phrasing.signs if each.kind is None]
    ignored = [
        term
        for term in phrasing.words
        if not any(start < term.span[1] and term.span[0] < end for start, end in (*own, *asides))
        and not any(start <= term.span[0] and term.span[1] <= end for start, end in troubles)
        and not any(each.is_rows for name, each in term.meanings.items() if name in KEYS)
        and term.text not in SUBJECTS
    ]
    if is_dated and not phrasing.is_a_look_up:  # of some event, unless it names other rows
        ignored = [term for term in ignored if any(m.is_rows for m in term.meanings.values()) and not draft.mentions]
    if any(opens_a_question(clause) for clause in sentences_of(phrasing.terms, Role.PAUSE)[:1]):
        return bool(ignored and phrasing.kind)
    is_told = phrasing.has_a_verb or GOING_ON.search(phrasing.rest) or draft.mentioned("serial_number", "tid", "mid")
    ends_in_trouble = any(end >= len(phrasing.rest.rstrip(" .!?")) for _, end in troubles)  # "failure rate high"
    is_a_complaint = (ends_in_trouble and (draft.mentions or window)) or A_LOT.search(phrasing.rest)
    return not (is_told or is_a_complaint) and any(term.meanings for term in ignored)


def could_be_a_diagnosis(phrasing: Phrasing) -> bool:
    """Of what made no query. A request for rows or figures must never be answered with a cause instead."""
    kind, opening = phrasing.kind, phrasing.opening
    is_understood = any(term.meanings for term in phrasing.words) or phrasing.says >= Says.NOUN
    if kind and phrasing.is_a_look_up and (phrasing.draft.mentions or not kind.subjects or "fleet" in kind.subjects):
        return not (phrasing.window and kind.name in ("lookup.mdr", "lookup.kyc"))  # they know only the present
    if (opening and opening.text in ("find", "look up")) or re.search(r"\b\d{9,12}\b", phrasing.rest):
        return True
    if _asks_for_rows(phrasing):
        return not (is_understood or phrasing.earlier or phrasing.has(Role.NOT_HELD))  # it will be asked about
    if phrasing.follows_a_query:
        return phrasing.says >= Says.HINT
    goes_on = phrasing.earlier and (phrasing.says < Says.NOUN or phrasing.kind_name == phrasing.earlier.scope.kind)
    return bool(goes_on) or _speaks_of_trouble(phrasing) or not (is_understood or phrasing.has(Role.NOT_HELD))


def _asks_for_rows(phrasing: Phrasing) -> bool:
    opening = phrasing.opening
    if opening and (opening.role in (*OPEN_A_REQUEST, Role.NOT_HELD) or opening.text == "who"):
        return True
    if (
        phrasing.opens_with("how long")
        or (phrasing.opens_with("what|whats") and phrasing.has(Role.AMOUNT))
        or phrasing.opens_with("what did")
    ):
        return True
    if OF_HEALTH.search(phrasing.rest):
        return False
    is_narrowed = (phrasing.says <= Says.NOUN or phrasing.is_yes_or_no) and phrasing.has(
        Role.THRESHOLD, Role.BY, Role.AVERAGE
    )
    is_of_any = phrasing.opens_with(rf"(?:(?:{AUXILIARIES}) (?:there |we \w+ )?)?(?:any|all|every|no)") and (
        phrasing.has_a_plural or not phrasing.draft.mentions
    )
    is_a_question = len(sentences_of(phrasing.terms, Role.PAUSE)) == 1
    return is_narrowed or (is_a_question and (is_of_any or bool(RELATIVE_CLAUSE.match(phrasing.rest))))


def _speaks_of_trouble(phrasing: Phrasing) -> bool:
    """More than by naming a thing that can go wrong, as "the latest reversal" or a rule's name does."""
    rest = phrasing.rest
    if OF_HEALTH.search(rest) or re.search(r"\b(?:on track|in common|going|than usual|way (?:up|down))\b", rest):
        return True
    nouns = [t.span for t in phrasing.terms if t.mention or any(m.is_rows or m.measures for m in t.meanings.values())]
    signs = [each for each in phrasing.signs if each.part in ("trouble", "symptoms", "hints")]
    is_more = any(not any(start <= each.span[0] and each.span[1] <= end for start, end in nouns) for each in signs)
    is_told = (
        FINITE.search(rest)
        or "ing " in rest
        or (phrasing.draft.mentions and len(sentences_of(phrasing.terms, Role.PAUSE)) > 2)
    )
    return is_more or bool(phrasing.says >= Says.HINT and is_told)


def _by_its_subject(phrasing: Phrasing) -> Form | None:
    draft = phrasing.draft
    if not phrasing.earlier and all(term.role in (Role.NAME, Role.TIME) or term.is_silent for term in phrasing.terms):
        return Form.DIAGNOSIS  # a name alone, of which it is asked what is wanted
    keys = [key for key in PAYMENT_KEYS if key != "last_four"]
    if draft.mentioned(*keys, "bank_reference") or phrasing.has(Role.WHY) or WHAT_DID_IT.match(phrasing.rest):
        return Form.DIAGNOSIS
    if phrasing.follows_a_query and phrasing.has(Role.ALSO) and not draft.mentioned("last_four"):
        return Form.QUERY
    if phrasing.says >= Says.NOUN and WHICH_STEP.search(phrasing.draft.text.whole):
        return Form.DIAGNOSIS  # where it went wrong
    if phrasing.kind_name == "infra" and phrasing.says >= Says.HINT:
        return Form.QUERY if phrasing.wants_figures and phrasing.says is Says.HINT else Form.DIAGNOSIS
    if is_of_one_payment(draft) and not (phrasing.wants_figures and phrasing.has_a_plural):
        return Form.DIAGNOSIS if draft.mentioned("amount") or not phrasing.has_a_plural else Form.EITHER
    points_back = any(term.text in ("they", "them", "those") for term in phrasing.terms)
    if phrasing.earlier and phrasing.earlier.query and points_back and phrasing.says is not Says.NOUN_IN_TROUBLE:
        return Form.EITHER
    return None


def _as_a_look_up(phrasing: Phrasing) -> Form | None:
    if phrasing.is_a_look_up and _is_plainly_a_look_up(phrasing):
        return Form.DIAGNOSIS
    if phrasing.says >= Says.HINT and not phrasing.wants_figures and phrasing.kind_name.startswith("lookup."):
        return Form.EITHER
    return None


def _is_plainly_a_look_up(phrasing: Phrasing) -> bool:
    """Its topic says more than a query would, and all that is asked."""
    draft, kind = phrasing.draft, phrasing.kind_name
    if kind in ("lookup.settlement", "lookup.difference"):
        return bool(draft.mentions)
    if phrasing.wants_figures or phrasing.opens_with("whose|who owns") or phrasing.asks_more_than_a_status():
        return False
    if kind in ("agent", "changes", "brief"):
        is_of_a_rule = re.search(r"\brules?\b", phrasing.rest) or draft.mentioned("rule", "rule_id")
        return kind == "agent" or not (is_of_a_rule or (phrasing.earlier and "rule_id" in phrasing.earlier.named))
    if phrasing.window or phrasing.has(Role.AMOUNT, Role.NO, Role.EXCEPT, Role.BY):
        return False
    own = [each.span for each in phrasing.signs if each.kind is phrasing.kind]
    others = [
        term
        for term in phrasing.words
        if term.meanings
        and not any(
            start <= term.span[0] < end and (term.span[1] <= end or kind != "lookup.merchant") for start, end in own
        )
    ]
    if not draft.mentions:
        return not others and len(phrasing.words) < 2
    return all(any(m.is_rows or m.conditions for m in term.meanings.values()) and not term.is_plural for term in others)


def _by_its_figures(phrasing: Phrasing) -> Form | None:
    if phrasing.opens_with("(?:when was the |the )?last time") or phrasing.picks_out_rows():
        return Form.QUERY
    if phrasing.wants_figures or any(term.role is Role.AMOUNT and "how" in term.words for term in phrasing.terms):
        is_a_look_up = phrasing.is_a_look_up and phrasing.kind_name in ("agent", "lookup.settlement")
        return Form.EITHER if is_a_look_up or _are_in_passing(phrasing) else Form.QUERY
    if phrasing.is_yes_or_no and phrasing.has(Role.ANY) and phrasing.has(Role.EXCEPT):
        return Form.QUERY
    return None


def _are_in_passing(phrasing: Phrasing) -> bool:
    """As in "our biggest shop is down, please check", which asks for no ranking."""
    clauses = sentences_of(phrasing.terms, Role.PAUSE)
    if phrasing.says < Says.LOOSE_NOUN_IN_TROUBLE or len(clauses) < 2 or not phrasing.figures:
        return False
    for clause in (each for each in clauses if set(each) & set(phrasing.figures)):
        is_asked = any(term.role in (Role.WHICH, Role.LIST, Role.WHAT) or "how" in term.words for term in clause)
        is_a_statement = FINITE.search(" ".join(term.text for term in clause)) or any(
            each.kind is None and clause[0].span[0] <= each.span[0] < clause[-1].span[1] for each in phrasing.signs
        )
        if is_asked or not is_a_statement:
            return False
    return True


def _as_a_follow_up(phrasing: Phrasing) -> Form | None:
    if not (earlier := phrasing.earlier):
        return None
    if earlier.is_a_finding and phrasing.opens_with("(?:is|was) it (?:only|just) (?:this|that|the one)"):
        return Form.DIAGNOSIS
    if phrasing.follows_a_query:
        return Form.QUERY if phrasing.says < Says.NOUN_IN_TROUBLE else Form.EITHER
    if phrasing.has(Role.THEY, Role.OTHER, Role.AFFECTED):
        return Form.EITHER
    asks_anew = phrasing.has(Role.LIST, Role.ANY, Role.BY, Role.WHEN) or any(t.meanings for t in phrasing.words)
    return None if asks_anew or phrasing.says >= Says.NOUN else Form.DIAGNOSIS


def _is_of_one_days_payout(phrasing: Phrasing) -> bool:
    """ "Joe's Diner payout 27/11??" wants to know what became of it."""
    window = phrasing.window
    return bool(
        (phrasing.kind_name, phrasing.says) == ("payout", Says.NOUN)
        and window
        and window.end - window.start <= timedelta(hours=25)
        and phrasing.draft.mentioned("mid", "merchant")
        and not (phrasing.opens_with("what|show|list|when") or phrasing.has_a_plural or phrasing.has(Role.AMOUNT))
    )


def _is_a_complaint(phrasing: Phrasing) -> bool:
    """ "Zone 1 went dark" wants its cause, where "failed payouts" and "any drops today?" want their rows."""
    rest = phrasing.rest
    if RELATIVE_CLAUSE.match(rest) or (phrasing.says < Says.LOOSE_NOUN and "going" not in rest):
        return False
    if OF_HEALTH.search(rest):
        return True
    if re.match(r"\W*how(?:'?s| is| are| did| has)\b.*\b(?:going|doing|go|gone|coming along|progressing)\W*$", rest):
        return not phrasing.window
    if (
        phrasing.says < Says.HINT
        or phrasing.opens_with("how long|(?:did|has) (?:anyone|someone|every)")
        or re.search(r"\b(?:at all|ever)\b", rest)
    ):
        return False
    asks_for_rows = phrasing.has(Role.ANY, Role.LIST, Role.WHEN, Role.THRESHOLD)
    if phrasing.draft.mentioned("serial_number", "tid") and not (asks_for_rows or phrasing.has(Role.WHAT)):
        return any(each.kind is None for each in phrasing.signs) or not any(t.is_plural for t in phrasing.words)
    if (
        asks_for_rows
        or phrasing.has(Role.RATE, Role.AMOUNT, Role.AGAINST)
        or phrasing.opens_with("what|whats|who|how|are all|were all")
    ):
        is_unpaid = re.search(r"\b(?:money|funds)\b", rest) and phrasing.has(Role.NOT)
        return bool(is_unpaid or (phrasing.has(Role.RATE) and MOVED.search(rest)))
    return _is_a_statement(phrasing)


def _is_a_statement(phrasing: Phrasing) -> bool:
    """Rather than a name for some rows, as "terminals not on 4.1.0" is."""
    words, window = phrasing.words, phrasing.window
    is_going_on = any(GOING_ON.fullmatch(term.words[0]) for term in words[1:])
    is_denied = any(
        one.role is Role.NOT and other.role in (Role.WORD, Role.VERB) for one, other in pairwise(phrasing.terms)
    )
    is_of_the_present = (
        phrasing.kind_name == "offline" and not window and phrasing.terms[0].text in ("offline", "everything")
    )
    if phrasing.has_a_verb or is_going_on or not (is_of_the_present or any(term.is_plural for term in words)):
        return True
    is_of_a_rollout = phrasing.draft.mentioned("package", "package_id", "version") and words[0].text != "failed"
    is_timed = window and window.end - window.start < timedelta(hours=12)
    is_sudden = is_timed and re.search(r"offline|down|dropp|dark|dead", phrasing.rest)
    is_denied &= not phrasing.has(Role.NOW)  # "terminals not online now"
    return bool(is_sudden or is_denied or (is_of_a_rollout and not phrasing.has(Role.NOT)))


def _is_a_figure(term: Term, after: Term | None) -> bool:
    match term.role:
        case Role.COUNT if term.text in ("number", "#", "count", "frequency"):
            return not after or after.role not in (Role.NAME, Role.NUMBER, Role.TIME)
        case Role.COMPARE:
            return term.words[0] in ("break", "breakdown", "broken", "compare", "distribution", "cross")
        case Role.BY if term.text in ("every", "each", "by"):
            is_a_field = after and after.role is Role.WORD and any(m.fields for m in after.meanings.values())
            is_a_group = after and (is_a_field or after.role is Role.STEP or after.text in ("status", "state"))
            return bool(is_a_group) and term.text != "every"
        case Role.EXTREME:
            return isinstance(term.value, Extreme) and term.text not in WEAK_EXTREMES
        case Role.SHARE:
            return term.text != "%"
    return term.role in (*FIGURES, Role.BY) or term.text in ("list", "list of")
