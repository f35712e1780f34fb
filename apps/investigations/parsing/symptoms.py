"""Which kind of "why" a question's words point to. What says more overrules what says less; nothing is added up."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.phrases import Phrasebook, expanded
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.text import Span
from apps.investigations.parsing.terms import Term, terms_of
from apps.investigations.scope.kinds import Kind, all_kinds

NOT = "<not>"
NEGATIONS = frozenset(
    expanded(
        """
        not, never, no, none, without, isnt, arent, wasnt, werent, didnt, doesnt, dont, hasnt, havent, hadnt, wont,
        cant, cannot, couldnt, wouldnt, no longer, (unable|refuses|refusing|refused|fail|fails|failed|failing|yet) to,
        stop, stops, stopped, quit, ceased
        """
    )
)
UNSAID = frozenset(
    """
    the a an any all be been being is are was were has have had its their our his her my even yet still able to we
    us they them it s really properly suddenly keep keeps kept of do does did so many being getting got gets anymore
    """.split()  # noqa: SIM905
)
TROUBLE = f"""
    {NOT}, fail, failure, stuck, stall, error, reject, rejection, refuse, broke, broken, break, wrong, problem, issue,
    trouble, bad, badly, block, hang, hung, pending, slow, bomb, (blow|blew) up, blow, blew, blown, fallout, tank,
    bounce, choke, struggle, loop, time out, timeout, mismatch, skip, late, delay, breach, miss, overdue, overran,
    overrun, slip, behind, (held|hold) up, holdup, so long, die, died, dying, crash, ran over, ignore, mess, ancient,
    stale, outdated, out of (date|sync), drift, lag, old, older, spike, surge, storm, flood, swamp, crazy, nuts, mad,
    haywire, through roof, off charts, berserk, wild, noisy, shot up, jump, soar, dip, plunge, collapse, slump,
    short, shortfall, unpaid, underpaid, lower, less, high, red, healthy, ok, okay, safe, on time, deadline,
    fault, faulty, bug, glitch,
    (play|act) up, weird, strange, odd, unusual, abnormal, disaster, non compliant, noncompliant, corrupt, should,
    lots, loads, ton, too, poor, awful, terrible, halt, pull, waiting, chase
"""


class Says(IntEnum):
    NOTHING = 0
    LOOSE_NOUN = 1
    NOUN = 2
    HINT = 3
    LOOSE_NOUN_IN_TROUBLE = 4
    NOUN_IN_TROUBLE = 5
    SYMPTOM = 6


@dataclass(frozen=True)
class Sign:
    span: Span
    kind: Kind | None  # none for a word of trouble
    part: str  # of the kind's declaration
    value: tuple[str, str] | None = None  # a detail's field and value
    is_denied: bool = False  # "it is not offline"

    def is_within(self, other: "Sign") -> bool:
        return other.span != self.span and other.span[0] <= self.span[0] and self.span[1] <= other.span[1]


@cache
def _book(kinds: tuple[Kind, ...]) -> Phrasebook[tuple[Kind | None, str, tuple[str, str] | None]]:
    book = Phrasebook[tuple[Kind | None, str, tuple[str, str] | None]]()

    def said(phrases: str) -> list[str]:
        return [" ".join(word for word in phrase if word not in UNSAID) for phrase in expanded(phrases)]

    book.add(said(TROUBLE), (None, "trouble", None))
    for kind in kinds:
        for part in ("symptoms", "facts", "nouns", "loose_nouns", "hints"):
            book.add(said(getattr(kind, part)), (kind, part, None))
        for name, values in kind.details.items():
            for value, phrases in values.items():
                book.add(said(phrases), (kind, "details", (name, value)))
    return book


def words_of_kinds() -> set[str]:
    return _book(tuple(all_kinds().values())).words


def signs_in(tokens: Sequence[Term]) -> list[Sign]:
    book, words, signs = _book(tuple(all_kinds().values())), _reduced(tokens), []
    for first in range(len(words)):
        for last in range(first, min(first + book.longest, len(words))):
            span = words[first][1][0], words[last][1][1]
            is_denied = first > 0 and words[first - 1][0] == NOT and words[first - 1][2]
            is_denied |= first > 1 and words[first - 2][0] == NOT and words[first - 1][0] in ("go", "gone")
            phrase = [word for word, _, _ in words[first : last + 1]]
            signs += [Sign(span, *meaning, is_denied) for meaning in book.meanings(phrase, every_form=True)]
    return signs


def _reduced(tokens: Sequence[Term]) -> list[tuple[str, Span, bool]]:
    """Each word that counts, with whether it is a plain "not"."""
    words: list[tuple[str, Span, bool]] = []
    for place, token in enumerate(tokens):
        word, after = token.words[0], tuple(each.words[0] for each in tokens[place + 1 : place + 2])
        if (word, *after) in NEGATIONS or (word,) in NEGATIONS:
            is_plain = word.endswith(("not", "nt", "never"))
            words.append(
                (NOT, (token.span[0], tokens[place + ((word, *after) in NEGATIONS and bool(after))].span[1]), is_plain)
            )
        elif word in ("is", "are") and (place == 0 or tokens[place - 1].role in (Role.STOP, Role.PAUSE)):
            words.append(("<is>", token.span, False))
        elif word not in UNSAID and not (words and token.span[0] < words[-1][1][1]):
            words.append((word, token.span, False))
    return words


def kinds_pointed_to(draft: Draft, tokens: Sequence[Term]) -> tuple[list[Kind], Says]:
    """In the order in which they are spoken of. Several mean a tie. An aside counts only if nothing else does."""
    signs = signs_in(tokens)
    main = [sign for sign in signs if not (draft.is_aside(sign.span) or draft.is_aside((sign.span[1] - 1, 0)))]
    whys = [term.span for term in terms_of(tokens) if term.role is Role.WHY]
    asks_why = bool(whys)
    main = [each for each in main if not (each.kind and any(a <= each.span[0] and each.span[1] <= b for a, b in whys))]
    kinds, says = _strongest(draft, main, asks_why=asks_why)
    if says <= Says.LOOSE_NOUN and main != signs and (beside := _strongest(draft, signs, asks_why=asks_why))[1] > says:
        return beside[0], min(beside[1], Says.HINT)
    return kinds, says


def _strongest(draft: Draft, signs: list[Sign], *, asks_why: bool) -> tuple[list[Kind], Says]:
    troubles = [sign for sign in signs if sign.kind is None]
    signs = [sign for sign in signs if sign.kind and sign.part != "details" and _has_its_subject(draft, sign.kind)]
    if draft.mentioned("serial_number", "tid", "mid", "merchant"):
        signs = [sign for sign in signs if sign.kind and (sign.kind.subjects or sign.kind.name == "agent")] or signs
    ranked = {}
    for sign in signs:
        is_troubled = any(each.span != sign.span and not (each.is_within(sign)) for each in troubles)
        is_troubled |= sign.part != "facts" and any(each.part == "hints" and each.kind is sign.kind for each in signs)
        ranked[sign] = {
            "symptoms": Says.NOTHING if sign.is_denied and sign.kind and not sign.kind.is_look_up else Says.SYMPTOM,
            "facts": Says.NOTHING if asks_why or is_troubled else Says.SYMPTOM,
            "nouns": Says.NOUN_IN_TROUBLE if is_troubled else Says.NOUN,
            "loose_nouns": Says.LOOSE_NOUN_IN_TROUBLE if is_troubled else Says.LOOSE_NOUN,
            "hints": Says.NOTHING if sign.is_denied else Says.HINT,
        }[sign.part]
    standing = [sign for sign in signs if ranked[sign]]
    standing = [sign for sign in standing if not any(map(sign.is_within, standing))]
    best = max((ranked[sign] for sign in standing), default=Says.NOTHING)
    leading = sorted((sign for sign in standing if ranked[sign] == best), key=lambda sign: sign.span[0])
    kinds = list(dict.fromkeys(sign.kind for sign in leading if sign.kind))
    if len(kinds) > 1 and best is Says.SYMPTOM:  # "what did A2 do about the outage", "did the rule change?"
        kinds = (
            [kind for kind in kinds if kind.name == "agent"]
            or [k for k in kinds if k.subjects and not k.is_look_up]
            or [kind for kind in kinds if kind.subjects == ("template",)]
            or kinds[:1]
        )
    return kinds, best


def _has_its_subject(draft: Draft, kind: Kind) -> bool:
    """A look-up of one terminal is no rival in a question that names an area."""
    if not kind.is_look_up or "fleet" in kind.subjects:
        return True
    if not kind.subjects:
        return not draft.mentions
    own = {"terminal": ("serial_number", "tid"), "merchant": ("mid", "merchant", "serial_number", "tid")}
    own |= {"template": ("template", "template_id", "version")}
    return bool(draft.mentioned(*own[kind.subjects[0]])) or not draft.mentions


def details_of(draft: Draft, tokens: Sequence[Term], kind: Kind) -> dict[str, str]:
    """Those that are said just one way."""
    signs = [sign for sign in signs_in(tokens) if sign.kind is kind and sign.value and not draft.is_aside(sign.span)]
    said = {sign.value for sign in signs if sign.value and not any(map(sign.is_within, signs))}
    return {name: value for name, value in said if sum(other == name for other, _ in said) == 1}
