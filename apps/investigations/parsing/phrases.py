"""Phrases as they are declared, and as a question's words are matched against them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import Generic, TypeVar

T = TypeVar("T")
Key = tuple[str, ...]
CHOICE = re.compile(r"\(([^()]*)\)")
NOT_PLURAL = frozenset({"was", "has", "does", "its", "this", "mis", "pos", "tms", "mms", "yes", "news", "means"})


def expanded(declared: str | Iterable[str]) -> Iterator[Key]:
    """Phrases stand between commas, and "(go|went) (off|)" is four of them."""
    for phrase in (declared if isinstance(declared, str) else ",".join(declared)).lower().split(","):
        pieces = [piece.split("|") if place % 2 else [piece] for place, piece in enumerate(CHOICE.split(phrase))]
        for choice in product(*pieces):
            if words := re.findall(r"<\w+>|[^\W_]+|[%&#]", "".join(choice).replace("'", "")):
                yield tuple(words)


@lru_cache(maxsize=8192)
def singular(word: str) -> str:
    if word in NOT_PLURAL or len(word) < 3 or word.endswith(("ss", "us", "is")) or not word.endswith("s"):
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("ches", "shes", "sses", "xes", "tuses")) else word[:-1]


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    word = singular(word)
    if len(word) > 4 and (bare := re.sub(r"ied$", "y", re.sub(r"(?<![ie])ed$|ing$", "", word))) != word:
        word = re.sub(r"([^sl])\1$", r"\1", bare) if len(bare) > 2 else word
    return word.removesuffix("e") if len(word) > 3 else word


class Phrasebook(Generic[T]):
    """A phrase is found as written, else in the singular, else by its stems: "opened" need not mean "open"."""

    def __init__(self) -> None:
        self._by_form: list[dict[Key, list[T]]] = [defaultdict(list) for _ in range(3)]
        self.words: set[str] = set()
        self.longest = 1

    def add(self, declared: str | Iterable[str], meaning: T, *, inflects: bool = True) -> None:
        for phrase in expanded(declared):
            self.words.update(phrase)
            self.longest = max(self.longest, len(phrase))
            for index, key in zip(self._by_form if inflects else self._by_form[:1], _forms(phrase), strict=False):
                if meaning not in index[key]:
                    index[key].append(meaning)

    def meanings(self, words: Sequence[str], *, every_form: bool = False) -> list[T]:
        as_written, in_singular, by_stems = (
            index.get(key, []) for index, key in zip(self._by_form, _forms(tuple(words)), strict=True)
        )
        return by_stems if every_form else in_singular or as_written or by_stems

    def has_exactly(self, words: Sequence[str]) -> bool:
        return _forms(tuple(words))[1] in self._by_form[1]


@lru_cache(maxsize=8192)
def _forms(phrase: Key) -> tuple[Key, Key, Key]:
    return phrase, tuple(map(singular, phrase)), tuple(map(stem, phrase))
