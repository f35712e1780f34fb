"""Which agent and which record a question names. A scope has no place for them, so its words are read here."""

import re
from dataclasses import dataclass

from apps.domains.oversight.question_kinds import NAMES

REF = re.compile(r"(?<![\w-])(INC|ACT|DEC)-0*([0-9]{1,18})\b(?!-[0-9])", re.IGNORECASE)
REPEATING = r"repeat\w*|again|twice|re-?push\w*|re-?sen[dt]\w*|retr(?:y|ied|ies)|keeps?|kept|second time|another push"
NOT_ACTING = r"didn.?t|not|hasn.?t|isn.?t|won.?t|doesn.?t|wasn.?t|never|nothing|ignor\w+"
DECIDING = r"what (?:did|has|have|is|are|was)\b.* (?:decid\w+|do|done|doing|propos\w+|up to)|decisions"
RESULTS = r"how (?:well|often|many|has|is|did|are|have)|success rate|outcomes?|results|track record|perform\w*"
# The words that a question may use for each state in which an action has not run.
STOPS = {
    r"block\w*|stopped|refused|denied": "blocked,shadowed,awaiting_approval,rejected",
    r"approv\w+|waiting|pending": "awaiting_approval,expired",
    r"shadow\w*": "shadowed",
    r"reject\w*": "rejected",
    r"expire\w*": "expired",
}


@dataclass(frozen=True)
class Asked:
    ref: str | None
    agent: str | None
    states: str | None
    is_about_a_push: bool
    is_about_a_repeat: bool
    is_about_inaction: bool
    is_about_results: bool
    is_about_decisions: bool


def what_is_asked(question: str) -> Asked:
    def says(pattern: str) -> bool:
        return bool(re.search(rf"\b(?:{pattern})\b", question, re.IGNORECASE))

    refs = sorted(f"{prefix.upper()}-{number}" for prefix, number in REF.findall(question))  # the narrowest first
    agents = [code for code, name in NAMES.items() if says(rf"{code}|(?:{name}) agent")]
    states = next((states for words, states in STOPS.items() if says(words)), None)
    is_about_inaction = bool(states) or says(NOT_ACTING)
    return Asked(
        ref=next(iter(refs), None),
        agent=next(iter(agents), None),
        states=states,
        is_about_a_push=says(r"(?:re-?)?push\w*"),
        is_about_a_repeat=says(REPEATING) and not is_about_inaction,
        is_about_inaction=is_about_inaction,
        is_about_results=says(RESULTS) and not (refs or says("why")),
        is_about_decisions=says(DECIDING) and not (refs or says("why") or states),
    )
