"""The kinds of question, and which of them a question's words point to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from apps.core import manifests

Cue = str | tuple[str, ...]
PLAINLY_SAID = 4
ASIDE_WEIGHT = 0.2
FURTHER_CUE_WEIGHT = 0.05


@dataclass
class Kind:
    """The words for the topic of the same name.

    A cue is a pattern, or several that must all occur. It meets the question in lower case with no apostrophes, and
    with what was recognised shown as <terminal>, <merchant>, <area>, <package>, <template>, <rule>, <day> and so on.
    Weights run from 1 (a hint) through 4 (a noun) and 8 (a symptom) to 10 (unmistakable).
    """

    name: str
    label: str
    example: str  # a whole question, with a place for its {subject}
    cues: Mapping[Cue, float]
    subjects: tuple[str, ...] = ()  # of terminal, merchant, segment, fleet, package, template and rule
    _patterns: list[tuple[list[re.Pattern[str]], float]] = field(default_factory=list, init=False, repr=False)

    def __post_init__(self) -> None:
        for cue, weight in self.cues.items():
            parts = [cue] if isinstance(cue, str) else cue
            self._patterns.append(([re.compile(rf"(?<![a-z])(?:{part})(?![a-z])") for part in parts], weight))

    def score(self, words: str) -> float:
        """The strongest cue decides; the others only break ties."""
        weights = [weight for patterns, weight in self._patterns if all(each.search(words) for each in patterns)]
        return max(weights) + FURTHER_CUE_WEIGHT * (len(weights) - 1) if weights else 0


@cache
def all_kinds() -> dict[str, Kind]:
    return manifests.by_name(manifests.declared("question_kinds", Kind))


def likeliest(main: str, whole: str) -> tuple[list[Kind], float]:
    """`main` is the question without its asides. Several kinds mean a tie, and none that nothing points anywhere."""
    scores = {
        name: max(kind.score(main), ASIDE_WEIGHT * kind.score(whole) if whole != main else 0)
        for name, kind in all_kinds().items()
    }
    best = max(scores.values())
    return [all_kinds()[name] for name, score in scores.items() if score == best > 0], best
