"""A question part-way through being read."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from apps.core import wording
from apps.investigations.parsing.readers.text import Span, Text
from apps.investigations.scope.directory import Directory
from apps.investigations.scope.name_index import Name
from apps.investigations.scope.subject import Choice, NeedsInput, Scope

MOST_CHOICES = 8
CHANGE = r"(?:update|upgrade|push|rollout|release|install|deploy|deployment|change|ota|patch|template|config|params?)"
# Where the asker guesses at a cause or draws a comparison, rather than saying what is wrong.
ASIDE = re.compile(
    r"(?<!why )(?<!how )(?<!where )(?<!what )\b(?:(?:was|is|isn'?t|wasn'?t|could|might) (?:it|that|this)\b"
    r"(?! (?:only|just|true|normal|possible|morning|week|terminal|merchant|area|safe|ok|okay|wise))"
    r"|(?<=[,;?.] )(?:is|was) the (?:terminal|device|network|carrier)|because|caused by|related to"
    r"|(?<!settlement )(?<!amount )(?<!payout )(?<!payment )(?<!net )(?<!money )(?<!is )(?<!was )due to"
    r"|linked to|thanks to|(?:i|we) (?:suspect|bet|reckon)|maybe|perhaps|probably"
    r"|blam(?:es|ing)|compared (?:to|with)|than|unlike|(?:was|were|worked) (?:all )?(?:fine|ok|okay))"
    r"(?:(?! but | why | and now | - )[^,;?!.]|\.(?=\d)){0,80}"
    rf"|\b(?:after|since|following) (?:(?:the|that|we|our|a|an|[a-z]+(?: night)?'s) (?:[^\s,;?!]+ ){{0,4}}?)?{CHANGE}"
    rf"(?:e?d|e?s|l?ing)?\b(?: (?:{CHANGE}|v?\d+\.[\d.]+))*"
    r"|(?<=[,;?.] )(?:(?:[^\s,;?!]+ ){1,3}(?:issue|problem|fault|again)|too many \w+|(?:\w+ ){1,3}or(?: \w+){1,3})\?"
)


@dataclass
class Mention:
    """Something that the question names. Several `names` mean that it could be any of them."""

    span: Span
    names: list[Name]

    @property
    def field(self) -> str:
        return self.names[0].field

    @property
    def value(self) -> str:
        return self.names[0].value


class Draft:
    """Doubts are kept rather than raised, so that the rest is still understood and a reply can build on it."""

    def __init__(self, text: Text, directory: Directory, known: Collection[str], *, is_query: bool) -> None:
        self.known = known  # the words that mean something in a question, and so are no part of a name
        self.text, self.directory, self.is_query = text, directory, is_query
        self.scope = Scope()
        self.mentions: list[Mention] = []
        self.doubts: list[NeedsInput] = []
        self.asides = [] if is_query else [aside.span() for aside in ASIDE.finditer(text.whole)]
        self.values: dict[Span, object] = {}  # the thresholds and shifts of time that were read

    def note(self, span: Span, field: str, value: str, tag: str = "") -> None:
        self.mention(span, [Name(field, value, value)], tag)

    def mention(self, span: Span, names: list[Name], tag: str = "") -> None:
        self.mentions.append(Mention(span, names))
        self.text.take(span, tag or names[0].field)

    def keep(self, span: Span, value: object, tag: str) -> None:
        self.values[span] = value
        self.text.take(span, tag)

    def mentioned(self, *fields: str) -> list[Mention]:
        return [mention for mention in self.mentions if mention.field in fields]

    def is_aside(self, span: Span) -> bool:
        return any(start <= span[0] < end for start, end in self.asides)

    def assume(self, sentence: str) -> None:
        if sentence not in self.scope.assumptions:
            self.scope.assumptions.append(sentence)

    def quote(self, span: Span) -> str:
        return f'"{self.text.written(span)[:80]}"'

    def doubt(self, question: str, choices: Iterable[Choice] = ()) -> None:
        self.doubts.append(NeedsInput(question, choices))

    def ask(self, problem: str, span: Span, readings: Mapping[str, str], otherwise: str = "") -> None:
        """`readings` has, by its label, the words that would stand for `span` in a question with no such doubt."""
        shown = list(readings.items())[:MOST_CHOICES]
        choices = [Choice(label=label, question=self.text.rewritten({span: words})) for label, words in shown]
        labels = [choice.label for choice in choices]
        labels += ["another"] * (len(readings) > len(shown))
        self.doubt(
            f"{problem} Did you mean {wording.listed(labels, 'or')}?" if shown else f"{problem} {otherwise}", choices
        )

    def ask_for_one(self, what: str, spans: list[Span]) -> None:
        """Each choice keeps one of `spans`, in the place of the first."""
        spans = sorted(spans)
        joined = [(spans[0][0], spans[-1][1])]
        between = " ".join(self.text.whole[a[1] : b[0]] for a, b in pairwise(spans))
        first, *others = joined if set(re.findall(r"\w+", between)) <= {"and", "or", "on", "in", "vs"} else spans
        choices = [
            Choice(label=label, question=self.text.rewritten({**dict.fromkeys(others, ""), first: label}))
            for label in map(self.text.written, spans[:MOST_CHOICES])
        ]
        labels = wording.listed([choice.label for choice in choices], "or")
        self.doubt(f"A question covers one {what} at a time. Which first: {labels}?", choices)
