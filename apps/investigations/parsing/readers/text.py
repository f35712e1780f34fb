"""A question in one plain spelling, from which each reader takes the parts that it understands."""

import re
from collections.abc import Callable, Iterator

from apps.investigations.scope.spelling import TAKEN, fold_character

Span = tuple[int, int]
WORD = re.compile(r"(?<![^\W_])[a-z]{2,20}(?![^\W_]|/[a-z]{3}|@)")


class Text:
    def __init__(self, original: str) -> None:
        self.original = original
        characters: list[str] = []
        self._origins: list[Span] = []
        for place, character in enumerate(original):
            ends_a_line = (
                character == "\n" and original[place + 1 : place + 2].upper() == original[place + 1 : place + 2]
            )
            for folded in (
                "; " if ends_a_line and "".join(characters[-2:]).strip()[-1:].isalnum() else fold_character(character)
            ):
                if folded != " " or characters[-1:] != [" "]:
                    characters.append(folded)
                    self._origins.append((place, place + 1))
        self.whole = self.rest = "".join(characters)
        self._tags: dict[int, tuple[int, str]] = {}

    def respell(self, pattern: re.Pattern[str], correct: Callable[[str], str]) -> None:
        """Only before anything is taken, since it moves what follows."""
        for word in reversed(list(pattern.finditer(self.whole))):
            if (right := correct(word[0])) != word[0]:
                self._origins[word.start() : word.end()] = [self._source(word.span())] * len(right)
                self.whole = self.rest = self.whole[: word.start()] + right + self.whole[word.end() :]

    def find(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        """Matches in what is left, skipping any that is taken meanwhile."""
        return (match for match in pattern.finditer(self.rest) if self.rest.startswith(match[0], match.start()))

    def take(self, span: Span, tag: str) -> None:
        start, end = span
        self.rest = self.rest[:start] + TAKEN * (end - start) + self.rest[end:]
        self._tags = {place: inner for place, inner in self._tags.items() if not start <= place < end}
        self._tags[start] = end, tag

    def tagged(self, start: int = 0, end: int | None = None) -> str:
        """With what was taken shown by its tag, as in "why did <terminal> drop on <day>"."""
        parts, place, end = [], max(start, 0), min(len(self.rest), len(self.rest) if end is None else end)
        while place < end:
            place, part = self._tags.get(place) or (place + 1, "")
            parts.append(f"<{part}>" if part else self.rest[place - 1])
        return "".join(parts)

    def taken(self) -> list[tuple[Span, str]]:
        return [((start, end), tag) for start, (end, tag) in sorted(self._tags.items())]

    def follows(self, pattern: str, span: Span) -> bool:
        """Whether the words just before `span` are these."""
        return bool(re.search(rf"(?<![a-z])(?:{pattern})[ :=#\"'(]*$", self.tagged(span[0] - 48, span[0])))

    def precedes(self, pattern: str, span: Span) -> bool:
        return bool(re.match(rf"[ \"')]*(?:{pattern})(?![a-z])", self.tagged(span[1], span[1] + 48)))

    def written(self, span: Span) -> str:
        return self.original[slice(*self._source(span))].strip()

    def is_capitalised(self, span: Span) -> bool:
        """Where a capital letter says something: not to open a sentence, nor in a question that is all capitals."""
        opens = self.whole[: span[0]].rstrip()[-1:] in ".?!:"
        return self.written(span)[:1].isupper() and not opens and not self.original.isupper()

    def rewritten(self, changes: dict[Span, str]) -> str:
        """The question as it was typed, but for these parts."""
        question = self.original
        for span in sorted(changes, reverse=True):
            start, end = self._source(span)
            question = question[:start] + changes[span] + question[end:]
        return " ".join(question.split())

    def _source(self, span: Span) -> Span:
        return self._origins[span[0]][0], self._origins[span[1] - 1][1]
