"""What a list, a figure and a ranking are each fitted from."""

from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.query.quantities import (
    is_a_quantity,
)
from apps.investigations.parsing.query.sentence import Sentence, Unfit
from apps.investigations.parsing.query.wants import Wants
from apps.investigations.parsing.readers.thresholds import PERCENT, Threshold
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import KEYS, Aggregate, Field, Measure
from apps.queries.query import Query


class Shaping:
    """`before` is the query that a follow-up edits, and gives what the follow-up does not say."""

    def __init__(self, sentence: Sentence, wants: Wants, before: Query | None) -> None:
        self.sentence, self.wants, self.before, self.dataset = sentence, wants, before, sentence.main
        self.clause = sentence.clauses[self.dataset.name]
        has_a_percentage = any(self.threshold_unit(term) == PERCENT for term in sentence.unused(Role.THRESHOLD))
        self.is_a_share = bool({Role.SHARE, Role.RATE} & wants.asks or has_a_percentage) and not any(
            each.aggregate is Aggregate.RATE for each in self.declared()
        )

    def is_an_entity(self, of: Field | None) -> bool:
        return bool(of and self.is_an_entity_name(of.name))

    def is_an_entity_name(self, name: str) -> bool:
        return name in (*KEYS.values(), "tid")

    def declared(self) -> list[Measure]:
        return [each for term in self.wants.figures for each in self.sentence.meaning(term).measures[:1]]

    def quantities(self) -> list[Field]:
        meanings = [self.sentence.meaning(term) for term in self.wants.figures]
        return [of for each in meanings if not each.measures for of in [*filter(is_a_quantity, each.fields)][:1]]

    def threshold_unit(self, term: Term) -> str:
        return term.value.unit if isinstance(term.value, Threshold) else ""

    def unfit_extreme(self) -> list[str]:
        raise Unfit(*filter(None, [self.wants.extreme_term]))
