"""A question as a row of terms: what the readers took, the grammar's phrases, and the words between."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from apps.investigations.parsing.grammar import Role, grammar
from apps.investigations.parsing.lexicon import Lexicon, Meaning, all_lexicons
from apps.investigations.parsing.phrases import singular
from apps.investigations.parsing.readers.draft import Draft, Mention
from apps.investigations.parsing.readers.text import Span
from apps.investigations.parsing.readers.thresholds import SPELT

TOKEN = re.compile(r"\d+(?:[.,]\d+)*(?![^\W_])|(?:re-)?[^\W_]+(?:'[a-z]+)?|[%&#,;:.?!()|\[]|(?<= )-+(?= )")
ROLES_OF_TAGS = {"threshold": Role.THRESHOLD, "shift": Role.SHIFT, "weekdays": Role.WEEKDAYS}
ROLES_OF_TAGS |= dict.fromkeys(("day", "clock", "part", "length"), Role.TIME)
GIVE_WAY = (
    Role.WORD,
    Role.FILLER,
    Role.VERB,
    Role.AFFECTED,
    Role.NOT_HELD,
    Role.RATE,
    Role.COMPARE,
)  # to a dataset's meaning
PREPOSITIONS = frozenset(
    "of in on at for to into onto across within among from via through during over under about as".split()  # noqa: SIM905
)
SILENT = (Role.FILLER, Role.VERB, Role.HAVING, Role.PAUSE, Role.STOP)


@dataclass(eq=False)
class Term:
    span: Span
    words: tuple[str, ...]
    role: Role = Role.WORD
    value: object = None
    meanings: dict[str, Meaning] = field(default_factory=dict)  # by dataset

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def is_plural(self) -> bool:
        return singular(self.words[-1]) != self.words[-1]

    @property
    def is_silent(self) -> bool:
        return self.role in SILENT and not self.meanings

    @property
    def is_preposition(self) -> bool:
        return self.role is Role.FILLER and self.words[0] in PREPOSITIONS

    @property
    def mention(self) -> Mention | None:
        return self.value if isinstance(self.value, Mention) else None


def tokens_of(draft: Draft) -> list[Term]:
    """One for each word, mark and thing taken."""
    mentions = {mention.span: mention for mention in draft.mentions}
    tokens = [
        Term(span, (f"<{tag}>",), Role.NAME, mentions[span])
        if span in mentions
        else Term(span, (f"<{tag}>",), ROLES_OF_TAGS.get(tag, Role.FILLER), draft.values.get(span))
        for span, tag in draft.text.taken()
    ]
    for match in TOKEN.finditer(draft.text.rest):
        word = re.sub(r"(?<!what)(?<!that)(?<!there)(?<!how)(?<!why)'s$|'|(?<=^re)-", "", match[0])
        token = Term(match.span(), (word,))
        if word in (".", "?", "!", ";", "|", "["):
            is_abbreviation = word == "." and draft.text.follows("no|vs|excl|incl|approx|avg|e\\.g|i\\.e", match.span())
            token.role = Role.FILLER if is_abbreviation else Role.STOP
        elif word[0] in ",:()-":
            token.role = Role.PAUSE
        elif re.fullmatch(r"\d{1,3}(?:,\d{3})*(?:\.\d+)?|\d{1,18}", word):
            token.role, token.value = Role.NUMBER, Decimal(word.replace(",", ""))
        elif SPELT.get(word, 0) > 1:
            token.role, token.value = Role.NUMBER, Decimal(SPELT[word])
        tokens.append(token)
    return sorted(tokens, key=lambda token: token.span)


def terms_of(tokens: Sequence[Term], lexicons: Sequence[Lexicon] = ()) -> list[Term]:
    """The longest phrase at each place. One may be both grammar and a dataset's, as "take" and "total" are."""
    terms: list[Term] = []
    place = 0
    longest = max([grammar().longest, *(each.book.longest for each in lexicons)])
    while place < len(tokens):
        runs = (tokens[place:end] for end in range(min(place + longest, len(tokens)), place, -1))
        found = ((len(run), term) for run in runs if (term := _phrase(run, lexicons)))
        length, term = next(found, (1, replace(tokens[place])))
        terms.append(_in_its_place(term, terms[-1:], tokens[place + length :][:1]))
        place += length
    return terms


def _in_its_place(term: Term, before: Sequence[Term], after: Sequence[Term]) -> Term:
    """ "Where" asks for no place in "shops where", and "Morning!" is a greeting."""
    follows_a_noun = any(each.role in (Role.WORD, Role.NAME, Role.STEP, Role.TIME) for each in before)
    is_of_days = term.text == "when" and any(each.role is Role.STEP for each in before)
    if (term.text == "where" or is_of_days) and follows_a_noun and any(each.role is not Role.STOP for each in after):
        return Term(term.span, term.words, Role.HAVING)
    if term.text == "morning" and not before and any(each.role in (Role.STOP, Role.PAUSE) for each in after):
        return Term(term.span, term.words, Role.FILLER)
    return term


def _phrase(run: Sequence[Term], lexicons: Sequence[Lexicon]) -> Term | None:
    if any(token.role is not Role.WORD for token in run) and not (len(run) > 1 and _is_figures_and_words(run)):
        return None
    words = tuple(token.words[0] for token in run)
    role, value = next(iter(reversed(grammar().meanings(words))), (Role.WORD, None))
    # A word of the grammar is not also the inflection of a dataset's: "showing", "hit", "last".
    meanings = {each.dataset.name: each.meaning_of(words, exactly=role is not Role.WORD) for each in lexicons}
    if role not in GIVE_WAY:
        meanings = {}
    term = Term((run[0].span[0], run[-1].span[1]), words, role, value, {name: m for name, m in meanings.items() if m})
    if term.meanings and role in (Role.NOT_HELD, Role.COMPARE):
        term.role, term.value = Role.WORD, None
    return term if term.meanings or role is not Role.WORD else None


def _is_figures_and_words(run: Sequence[Term]) -> bool:
    return all(token.role in (Role.WORD, Role.NUMBER) for token in run)


def sentences_of(terms: Sequence[Term], *also: Role) -> list[list[Term]]:
    sentences: list[list[Term]] = [[]]
    for term in terms:
        sentences[-1].append(term)
        if term.role in (Role.STOP, *also):
            sentences.append([])
    return [each for each in sentences if each]


def opens_a_question(terms: Sequence[Term]) -> bool:
    first = next((term for term in terms if term.role not in (Role.PAUSE, Role.STOP, Role.AND)), None)
    return bool(first and re.fullmatch(OPENERS, first.words[0]))


AUXILIARIES = "is|are|was|were|do|does|did|has|have|had|can|could|should|will|would|isnt|arent|didnt|hasnt|havent"
OPENERS = f"why|y|how|what|whats|which|who|whos|where|wheres|when|{AUXILIARIES}"


def strange_words(draft: Draft) -> list[Span]:
    return [
        term.span for term in terms_of(tokens_of(draft), all_lexicons()) if term.role is Role.WORD and not term.meanings
    ]
