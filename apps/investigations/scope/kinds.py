"""The kinds of question that topics answer, and the words by which people ask each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

from apps.core import manifests
from apps.investigations.report import Report
from apps.queries.query import Query

PLACES = ("terminal", "merchant", "segment", "fleet")


@dataclass
class Found:
    """What a report found, as rows, for a follow-up such as "which merchants?" or "who else?"."""

    rows: Query | None = None
    alike: Query | None = None  # the others with the same trouble, if these are not `rows` without its subject
    named: dict[str, str | int] = field(default_factory=dict)  # by field: what "that merchant" or "that model" means


@dataclass(eq=False)
class Kind:
    """The words for the topic of the same name, from those that say most to those that say least.

    Phrases stand between commas, with alternatives in brackets. Each meets the question without its articles and
    auxiliary verbs, in any inflection. <not> is any negation, and <is> an opening "is" or "are"; what was recognised
    shows as <terminal>, <merchant>, <area>, <package>, <template>, <rule>, <day> and so on.
    """

    name: str
    label: str
    example: str  # a whole question, with a place for its {subject}
    subjects: tuple[str, ...] = ()  # of terminal, merchant, segment, fleet, package, template and rule
    symptoms: str = ""  # each says by itself that this is the kind
    facts: str = ""  # likewise, unless the question says that something is wrong
    nouns: str = ""  # each says so beside any word of trouble
    loose_nouns: str = ""  # likewise, unless another kind has a noun
    hints: str = ""  # could be this or another kind, so the data decides
    details: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by field of the scope, then by value
    is_look_up: bool = False  # it seeks no cause
    datasets: tuple[str, ...] = ()  # after a query of one of these, "why?" is of this kind
    found: Callable[[Report], Found] = lambda report: Found()


@cache
def all_kinds() -> dict[str, Kind]:
    return manifests.by_name(manifests.declared("question_kinds", Kind))
