"""Text that holds two questions, or a question about what another would find."""

import re

from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.lexicon import all_lexicons
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.identifiers import PAYMENT_KEYS
from apps.investigations.parsing.reading import read
from apps.investigations.parsing.terms import AUXILIARIES, terms_of, tokens_of
from apps.investigations.scope.directory import Directory

ASKS = rf"(?:why|how|what'?s?|which|who|where|when|list|show|give me|tell me|top|{AUXILIARIES})\b"
BREAK = re.compile(
    r"(?:(?<=[?.;!]) +(?:(?:and|also|plus|then|oh and|separately|second(?:ly)?),? )*|,? +(?:and|&|plus)"
    rf"(?: also| then)?,? +|, (?:also|then),? )(?={ASKS})(?!how many (?:\w+ )?each|top \w+(?: \w+)?\W*$)",
    re.IGNORECASE,
)
SAME_SUBJECT = re.compile(
    r"(?:are|were|have|had|did) (?:not |still |now |also )?(?:no |an? |\w+(?:ed|line)\b)", re.IGNORECASE
)
OPENING = re.compile(rf"(?:^|[,.:!?] +|\b(?:and|but) +){ASKS}|\?", re.IGNORECASE)
FIGURES = re.compile(
    r"\b(?:how (?:many|much)|which \w+s\b|which ones|list|top \d|what (?:is|was|were|are) (?:the|our) \w+|whats the)",
    re.IGNORECASE,
)
EVENT = r"outages?|incident|blackout|storm|spike|flood|change|problem|issue|failure|downtime|delay"
HIT_BY = re.compile(
    r"^(?P<asked>.+?) (?:(?:were|was|got|been|are|did|have) )?(?:(?:hit|affected|impacted|caught"
    r"(?: up)?|involved|hurt|knocked (?:out|offline)"
    r"|went (?:down|offline)|go (?:down|offline)|dropped(?: off)?|drop|down|offline) (?:by|in|during"
    rf"|because of|from)|during) (?P<event>(?:the |that |\S+'s ).*\b(?:{EVENT})\b.*?)\W*$"
    rf"|^(?P<asked_>.+?) did (?P<event_>(?:the |\S+'s ).*\b(?:{EVENT})\b.*?) (?:hit|affect|impact|take "
    r"(?:down|out)|knock out)\W*$"
    rf"|^(?P<asked__>how long) (?:did|was) (?P<event__>the .*\b(?:outage|blackout)\b.*?)(?: last)?\W*$",
    re.IGNORECASE,
)
SAME_AS = re.compile(
    r"^(?P<asked>.+?) (?:ha[vsd]e?|with|show\w*|got|see\w*|are|is) (?:having |seeing )?(?:the|a) "
    r"(?:same|similar) (?P<event>.*?) (?:as|to) (?P<subject>.+?)\W*$",
    re.IGNORECASE,
)


def premise_in(question: str) -> tuple[str, str] | None:
    """The "why" that finds those whom the question is about, and the question itself as a follow-up of it."""
    if re.search(r"\bwhy\b", question, re.IGNORECASE):
        return None
    if match := HIT_BY.match(question.strip()):
        asked, event = (
            next(value for name, value in match.groupdict().items() if value and name.startswith(part))
            for part in ("asked", "event")
        )
        asked = re.sub(r"\b(who|what) else\b", r"\1", asked, flags=re.IGNORECASE)
        return f"Explain {event}", f"{asked} affected" if asked.lower() != "how long" else "average downtime of those"
    if match := SAME_AS.match(question.strip()):
        other = "" if re.search(r"\b(?:other|else)\b", match["asked"], re.IGNORECASE) else " else"
        return f"Explain the {match['event']} of {match['subject']}", f"{match['asked']}{other}"
    return None


def two_questions_in(question: str, directory: Directory) -> tuple[str, str] | None:
    """A guess at the cause ("...and was it the push?") is no second question, nor is "where did it stop?"."""
    for joint in BREAK.finditer(question):
        first, second = question[: joint.start()], question[joint.end() :]
        if not first.strip():
            continue
        one, other = (read(part, directory, None, is_query=True)[0] for part in (first, second))
        is_asked = bool(OPENING.search(first)) or bool(FIGURES.search(first))
        is_of_a_payment = bool(one.mentioned(*PAYMENT_KEYS, "bank_reference", "amount"))
        roles = {term.role for term in terms_of(tokens_of(other))}
        if is_of_a_payment and Role.OTHER in roles:
            return first, second
        if not (is_asked and _has_a_matter(one)) or SAME_SUBJECT.match(second):
            continue
        has_own_subject = bool({each.value for each in other.mentions} - {each.value for each in one.mentions})
        is_a_guess = bool(re.match(r"(?:is|was|could|did) (?:it|that|this|the|we|some)", second, re.IGNORECASE))
        is_about_the_same = is_of_a_payment and not has_own_subject
        if (
            FIGURES.search(second)
            and not is_about_the_same
            and not re.search(r"\b(?:cause|reason|story|problem|issue)\b", second, re.IGNORECASE)
        ):
            return first, second
        if not is_a_guess and not is_about_the_same and (has_own_subject or _has_own_matter(other, roles, first)):
            return first, second
    return None


def _has_a_matter(draft: Draft) -> bool:
    terms = terms_of(tokens_of(draft), all_lexicons())
    return bool(draft.mentions) or any(term.role is Role.WORD and term.meanings for term in terms)


def _has_own_matter(draft: Draft, roles: set[Role], first: str) -> bool:
    """It could be asked alone, or it asks the cause of what the first counts."""
    if Role.WHY in roles and FIGURES.search(first):
        return True
    if (
        Role.THEY in roles
        and re.search(r"\b(?:those|these|them)\b", draft.text.rest)
        and not re.search(r"\bwhy\b", first, re.IGNORECASE)
    ):
        return _has_a_matter(draft)
    return _has_a_matter(draft) and Role.THEY not in roles and (Role.TIME in roles or bool(FIGURES.search(first)))
