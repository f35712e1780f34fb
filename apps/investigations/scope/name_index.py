"""Names, found whatever their case, accents, spacing and punctuation."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from apps.investigations.scope.spelling import fold, within_slips

TOKEN = re.compile(r"\d+(?:[.:]\d+)*|[^\W\d_]+")
UNSAID = frozenset({"the", "and"})


class Name(NamedTuple):
    field: str  # area, carrier, merchant, package, ...
    value: str  # what goes in the scope
    spelling: str


def key_of(tokens: Iterable[str]) -> str:
    """The same for "Joe's Diner" and "joes diner", and for "Zone 03" and "zone3"."""
    return "".join(f"#{token.lstrip('0')}" if token[0].isdigit() else token for token in tokens if token not in UNSAID)


def tokens_of(spelling: str) -> list[str]:
    return TOKEN.findall(fold(spelling))


class NameIndex:
    def __init__(self, names: Iterable[Name]) -> None:
        self.names = sorted(set(names))
        self.fields = {name.field for name in self.names}
        self.by_key: dict[str, list[Name]] = defaultdict(list)
        self.by_token: dict[str, set[Name]] = defaultdict(set)
        for name in self.names:
            tokens = tokens_of(name.spelling)
            self.by_key[key_of(tokens)].append(name)
            for token in set(tokens):
                self.by_token[token].add(name)

    def containing(self, tokens: Sequence[str]) -> list[Name]:
        rarest, *others = sorted((self.by_token.get(token, set()) for token in tokens), key=len)
        return sorted(rarest.intersection(*others))

    def near(self, tokens: Sequence[str]) -> list[Name]:
        """Those that the tokens would name, whole or in part, but for a slip or two."""
        key = key_of(tokens)
        slips = 0 if len(key) < 4 else 1 if len(key) < 8 else 2
        letters = set(key)
        for index in (self.by_key, self.by_token):
            likely = (known for known in index if abs(len(known) - len(key)) <= slips)
            alike = [known for known in likely if len(letters.symmetric_difference(known)) <= 2 * slips]
            for allowed in range(1, slips + 1):
                if found := {name for known in alike if within_slips(key, known, allowed) for name in index[known]}:
                    return sorted(found)
        return []
