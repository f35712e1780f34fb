"""Which measures the words ask for: a count, a total, a mean or a rate."""

from itertools import pairwise

from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.query.quantities import (
    amount_of,
    is_a_duration,
    is_a_quantity,
    length_of,
)
from apps.investigations.parsing.query.sentence import Unfit, as_rows
from apps.investigations.parsing.query.shaping import Shaping
from apps.investigations.parsing.query.wants import COUNT
from apps.investigations.parsing.readers.thresholds import MONEY
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import KEYS, Aggregate, Field, Type
from apps.queries.query import Op


class Measurer(Shaping):
    def measures(self, *, is_grouped: bool) -> list[str]:  # noqa: C901
        sentence, wants, asks = self.sentence, self.wants, self.wants.asks
        named = [term for term in wants.figures if not self._is_just_a_noun(term)]
        measures = [self._measure(term, is_alone=len(named) == 1) for term in named]
        for term in wants.figures:
            if term not in named:
                as_rows(sentence, term)
        amount, length, extreme = amount_of(self.dataset), length_of(self.dataset), wants.extreme
        how = "avg" if Role.AVERAGE in asks and not self._counts_per_group() else "sum"
        total = [self._declared_for(how, amount)] if amount else []
        is_of_money = (
            Role.AMOUNT in asks
            or self._totals_one_noun()
            or (is_grouped and any(self.threshold_unit(t) == MONEY for t in sentence.unused(Role.THRESHOLD)))
        )
        if Role.COUNT in asks and Role.AMOUNT in asks and total:
            return list(
                dict.fromkeys(
                    [
                        *(measures or [COUNT]),
                        *([COUNT] if measures != [COUNT] else []),
                        *total[: not measures or measures == [COUNT]],
                    ]
                )
            )
        if measures and total and self._lists_an_amount():
            return list(dict.fromkeys([self._declared_for("sum", amount or self.dataset.fields[0]), *measures]))
        if measures or wants.measures:
            return list(dict.fromkeys(measures or wants.measures))
        if is_of_money or (Role.AVERAGE in asks and how == "avg"):
            is_of_time = length and self.dataset.name not in KEYS and Role.AMOUNT not in asks
            found = total or ([f"{how}:{self.dataset.length}"] if is_of_time else [])
            if not found and (not self.is_a_share or Role.AVERAGE in asks):
                raise Unfit(*(term for term in sentence.words if term.role in (Role.AMOUNT, Role.AVERAGE)))
            return found or [COUNT]
        if extreme and extreme.of == "length":
            return [f"sum:{length.name}"] if length else self.unfit_extreme()
        takings = [each.name for each in self.dataset.measures if each.is_good and each.aggregate is Aggregate.SUM]
        is_unsaid = extreme and (extreme.of == "merit" or (extreme.of == "change" and not wants.figures))
        if is_unsaid and takings and all(each.is_named for each in self.clause.conditions):
            return takings[:1]
        if (
            extreme
            and extreme.of == "merit"
            and (wants.figures or self.before or self.dataset.name not in KEYS)
            and (rates := [m for m in self.dataset.measures if m.aggregate is Aggregate.RATE])
        ) and not any(not each.is_named for each in self.clause.conditions):
            return [rates[0].name, COUNT]
        if extreme and extreme.of == "merit" and extreme.is_highest and not total:
            self.unfit_extreme()
        is_a_count = {Role.COUNT, Role.SHARE, Role.RATE, Role.AVERAGE} & asks or any(sentence.unused(Role.THRESHOLD))
        if is_a_count or not total:
            return [COUNT]
        is_of_faults = not all(each.is_named or each.filter.values == ["paid"] for each in self.clause.conditions)
        is_by_size = bool(extreme and extreme.of == "size" and not is_of_faults)
        is_by_size = is_by_size and not any(each.text in ("by", "most") for each in sentence.words)
        is_of_money_alone = (
            not any(sentence.meaning(term).is_rows for term in wants.figures)
            and self.dataset.measures[:1]
            and not (self.clause.conditions or self.before)
        )
        return [*total, COUNT] if is_by_size or (is_of_money_alone and not is_grouped) else [COUNT, *total]

    def _lists_an_amount(self) -> bool:
        """As "value and average ticket" does."""
        pairs = pairwise(self.sentence.terms)
        is_listed = any(
            one.text in ("value", "amount") and other.role in (Role.AND, Role.PAUSE) for one, other in pairs
        )
        return is_listed and not any(each.aggregate is Aggregate.SUM for each in self.declared())

    def _totals_one_noun(self) -> bool:
        """ "Total payout" is money, where "total payouts" may be their number."""
        nouns = (self.sentence.noun_after(term) for term in self.sentence.words if term.role is Role.TOTAL)
        is_one = any(noun and not noun.is_plural and self.sentence.meaning(noun).is_rows for noun in nouns)
        return is_one and Role.COUNT not in self.wants.asks and bool(amount_of(self.dataset))

    def _counts_per_group(self) -> bool:
        """ "Average payments per day" is a mean of counts; "average payment by area" is of amounts."""
        wants = self.wants
        is_plural = any(term.is_plural for term in wants.figures)
        return Role.COUNT in wants.asks or bool((wants.groups or wants.per) and (is_plural or self._is_per()))

    def _is_per(self) -> bool:
        return (
            any(term.text in ("per", "each") or term.role is Role.PER_STEP for term in self.sentence.words)
            and (bool(self.wants.per) or any(map(self.is_an_entity_name, self.wants.groups)))
            and not any(
                self.sentence.meaning(t).is_rows and self.sentence.is_a_noun(t) and not t.is_plural
                for t in self.wants.figures
            )
        )

    def _is_just_a_noun(self, term: Term) -> bool:
        """It says which rows, and leaves the figure to other words."""
        meaning, asks, extreme = self.sentence.meaning(term), self.wants.asks, self.wants.extreme
        others = [each for each in self.wants.figures if each.text != term.text]
        is_listed = any(
            t.role in (Role.AND, Role.PAUSE, Role.AGAINST) for each in others for t in self.sentence.between(term, each)
        )
        if is_listed:
            return False
        has_other_figure = any(not self.sentence.meaning(each).is_rows for each in others)
        if meaning.is_rows:
            before = self.sentence.beside(term, -1)
            is_counted = before and (
                before.role is Role.THRESHOLD or (before.role is Role.EXTREME and extreme and extreme.of == "number")
            )
            return not meaning.measures or has_other_figure or Role.COUNT in asks or bool(is_counted and term.is_plural)
        if not meaning.measures:
            return False
        if meaning.measures[0].aggregate is Aggregate.COUNT:
            return True
        is_counted = any(each.role is Role.COUNT and self._counts(each, term) for each in self.sentence.words)
        is_counted &= Role.AMOUNT not in asks
        before = self.sentence.beside(term, -1)
        is_counted |= bool(
            before
            and before.role is Role.THRESHOLD
            and term.is_plural
            and not self.threshold_unit(before)
            and not self.sentence.between(before, term)
        )
        is_light = term.role is not Role.WORD and (has_other_figure or any(map(self._is_counted_directly, others)))
        gives_way = has_other_figure and any(self._gives_way_to(term, each) for each in others)
        return meaning.measures[0].aggregate is Aggregate.SUM and (is_counted or is_light or gives_way)

    def _counts(self, count: Term, term: Term) -> bool:
        """ "How many sales", but not "how many merchants paid over AED 500 in fees"."""
        has_a_sum = any(self.threshold_unit(each) in ("", MONEY) for each in self.sentence.unused(Role.THRESHOLD))
        if self.sentence.noun_after(count) is term:
            return term.is_plural or self.sentence.meaning(term).is_rows
        return not (has_a_sum and (self.wants.head or self.wants.head_step))

    def _is_counted_directly(self, term: Term) -> bool:
        """As in "took the most payments", against "took the most in payments"."""
        is_in = any(each.text == "in" for each in self.sentence.terms[: self.sentence.terms.index(term)][-1:])
        return not is_in and Role.AMOUNT not in self.wants.asks

    def _gives_way_to(self, term: Term, other: Term) -> bool:
        """Of two figures that are not listed, as in "VAT on fees", the first is meant; but a noun outranks a verb."""
        if self.sentence.meaning(other).is_rows or other.role is not Role.WORD:
            return False
        return other.span < term.span if self.sentence.between(term, other) else other.span > term.span

    def _declared_for(self, how: str, of: Field) -> str:
        alike = (m for m in self.dataset.measures if (m.aggregate, m.field) == (how, of.name) and not m.where)
        return next((each.name for each in alike), f"{how}:{of.name}")

    def _measure(self, term: Term, *, is_alone: bool) -> str:
        meaning, asks = self.sentence.meaning(term), self.wants.asks
        is_a_mean = Role.AVERAGE in asks and not self._counts_per_group()
        if meaning.measures:
            measure = meaning.measures[0]
            said = {
                each.filter.field
                for each in self.clause.conditions
                if each.filter.op is Op.IS and each.filter not in self.dataset.assumed
            }
            if (
                measure.aggregate is Aggregate.SUM
                and measure.where
                and said & {each.field for each in self.dataset.assumed}
            ):
                return self._declared_for("sum", amount_of(self.dataset) or self.dataset.field_named(measure.field))
            if measure.aggregate is Aggregate.SUM and any(each.field in self.wants.groups for each in measure.where):
                return self._declared_for("sum", self.dataset.field_named(measure.field))
            if measure.aggregate is Aggregate.SUM and is_a_mean and is_alone:
                alike = (
                    m
                    for m in self.dataset.measures
                    if (m.aggregate, m.field, m.where) == (Aggregate.AVG, measure.field, measure.where)
                )
                if declared := next(alike, None):
                    return declared.name
                as_rows(self.sentence, term)
                return f"avg:{measure.field}"
            if (
                Role.COUNT in asks
                and is_alone
                and measure.aggregate in (Aggregate.AVG, Aggregate.RATE)
                and not self.wants.head
            ):
                raise Unfit(term)
            return measure.name
        if meaning.is_rows:
            return COUNT
        if not (of := next(filter(is_a_quantity, meaning.fields), None)):
            return f"distinct:{meaning.fields[0].name}"
        is_added_up = of.type is Type.MONEY or bool(
            is_a_duration(of)
            and self.dataset.name not in KEYS
            and ({Role.TOTAL, Role.AMOUNT} & asks or self.is_an_entity(self.wants.head) or term.text == of.unit)
        )
        is_added_up |= of.type is Type.WHOLE and not of.unit
        if Role.COUNT in asks and is_alone and of.type is not Type.WHOLE and not self.wants.head:
            raise Unfit(term)
        return self._declared_for(
            "sum" if is_added_up and not (is_a_mean or (Role.AVERAGE in asks and of.type is not Type.MONEY)) else "avg",
            of,
        )
