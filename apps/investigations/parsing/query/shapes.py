"""What is wanted, fitted together as a list, a figure, figures by group or by time, or a ranking."""

from typing import Any

from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.query.lists import Lister
from apps.investigations.parsing.query.measures import Measurer
from apps.investigations.parsing.query.quantities import (
    amount_of,
    counts_rows,
    unit_of,
)
from apps.investigations.parsing.query.sentence import GOOD_ENDS, Condition, Unfit, as_rows, place
from apps.investigations.parsing.query.shaping import Shaping
from apps.investigations.parsing.query.wants import COUNT, SHARE
from apps.investigations.parsing.readers.thresholds import MONEY, PERCENT, TIMES, Threshold
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import Aggregate, Type
from apps.queries.query import Filter, Op, Order, Step


class Shaper(Shaping):
    def shape(self) -> dict[str, Any]:  # noqa: C901
        wants, asks = self.wants, self.wants.asks
        self._read_columns()
        if (lister := Lister(self.sentence, wants, self.before)).is_wanted():
            return lister.shape()
        if wants.columns or wants.listed_by:
            raise Unfit(*(term for term in self.sentence.words if self.sentence.meaning(term).fields))
        groups, per = list(wants.groups), wants.per or wants.head_step
        if per is Step.HOUR and any(term.role is Role.WEEKDAYS for term in self.sentence.terms):
            per = Step.HOUR_OF_DAY
        is_ranked = bool(wants.extreme or any(self.sentence.unused(Role.THRESHOLD)))
        is_counted = Role.COUNT in asks and self._asks_first(Role.COUNT) and not (wants.extreme or Role.BY in asks)
        is_counted |= bool({Role.SHARE, Role.AVERAGE} & asks and not is_ranked and Role.WHICH not in asks)
        is_counted |= bool((groups or per) and not is_ranked and self.is_an_entity(wants.head))
        is_counted |= Role.COMPARE in asks and self.is_an_entity(wants.head) and not wants.figures and not is_ranked
        distinct = wants.head if is_counted and not is_ranked else None
        if wants.head and not distinct:
            groups.insert(0, wants.head.name)
        measurer = Measurer(self.sentence, wants, self.before)
        measures = [f"distinct:{distinct.name}"] if distinct else measurer.measures(is_grouped=bool(groups or per))
        if distinct:
            for term in wants.figures:
                as_rows(self.sentence, term)
                if self.sentence.meaning(term).fields and not self.sentence.meaning(term).is_rows:
                    raise Unfit(term)
        shape: dict[str, Any] = {"measures": measures, "group_by": list(dict.fromkeys(groups)), "per": per}
        leading = SHARE if self.is_a_share else measures[0]
        if not (groups or per) and (amount := amount_of(self.dataset)):  # "how many sales under 50" is of each sale
            for term in self.sentence.unused(Role.THRESHOLD):
                is_a_count = isinstance(term.value, Threshold) and not term.value.unit and self._is_of_entities(term)
                if isinstance(term.value, Threshold) and (figures := term.value.in_unit(MONEY)) and not is_a_count:
                    place(self.sentence, term, Filter(field=amount.name, op=term.value.op, values=[*figures]))
        shape["having"] = [self._having(term, leading) for term in self.sentence.unused(Role.THRESHOLD)]
        measures += [COUNT] * any(each.field == COUNT not in measures for each in shape["having"])
        if shape["having"] and not (groups or per):
            raise Unfit(*(term for term in self.sentence.words if term.role is Role.THRESHOLD))
        if is_counted and (shape["having"] or wants.head_step):
            shape["count_groups"] = True
        elif Role.AVERAGE in asks and (groups or per) and self._is_a_mean_of_groups(measures[0]):
            shape["average_groups"] = True
        elif wants.extreme and not (groups or per) and wants.is_compared:
            pass
        elif wants.extreme and not (groups or per):
            raise Unfit(*filter(None, [wants.extreme_term]))
        elif not wants.extreme and [self.dataset.field_named(name).type for name in groups] == [Type.DAY]:
            shape["order"] = [Order(by=groups[0])]
        elif wants.extreme or (groups and not per):
            shape["order"] = [Order(by=leading, descending=self._is_descending(leading))]
        is_from_nothing = any(each.op in (Op.UNDER, Op.AT_MOST) for each in shape["having"]) and measures[0] == COUNT
        shape["empty_groups"] = bool(
            is_from_nothing and len(groups) == 1 and self.is_an_entity_name(groups[0]) and not per
        )
        return shape | {"limit": wants.limit}

    def _is_of_entities(self, threshold: Term) -> bool:
        noun = self.sentence.noun_after(threshold)
        return bool(noun and counts_rows(self.sentence, threshold) and self.sentence.names_an_entity(noun))

    def _asks_first(self, role: Role) -> bool:
        first = next((term for term in self.sentence.words if term.role in (Role.WHICH, Role.COUNT)), None)
        head = self.wants.head_term
        is_an_afterthought = first and head and head.span < first.span and self.sentence.between(head, first)
        if is_an_afterthought and not self.is_an_entity(self.wants.head):  # "the reasons, with counts"
            return False
        return first is None or first.role is role

    def _read_columns(self) -> None:
        sentence = self.sentence
        for term in list(sentence.unused()):
            if not (fields := sentence.meaning(term).fields) or sentence.owners[term] is not self.dataset:
                continue
            before = sentence.terms[max(sentence.terms.index(term) - 2, 0) : sentence.terms.index(term)]
            is_had = [each.role for each in before] == [Role.HAVING, Role.FILLER] and before[1].text in ("a", "an")
            is_had |= bool(
                before and before[-1].words[-1] in ("had", "have") and not sentence.entity_of(term) and term.is_plural
            )
            if fields[0].type is Type.TIME and term.text == "new":
                raise Unfit(term)  # since when?
            if is_had:
                place(sentence, term, Filter(field=fields[0].name, op=Op.NOT_EMPTY))
            elif not (
                term.role is not Role.WORD
                or fields[0] is self.wants.head
                or term.text == "who"
                or (sentence.entity_of(term) and sentence.beside(term, 1) in self.wants.figures)
                or ((sentence.entity_of(term) or fields[0].is_key) and term.is_plural)
                or (sentence.entity_of(term) and [each.text for each in before] in (["from", "the"], ["by", "the"]))
            ):
                self.wants.columns.append(fields[0].name)
            sentence.use(term)

    def _is_a_mean_of_groups(self, measure: str) -> bool:
        return self.dataset.measure_named(measure).aggregate in (Aggregate.COUNT, Aggregate.SUM, Aggregate.DISTINCT)

    def _having(self, term: Term, name: str) -> Filter:
        threshold = term.value
        assert isinstance(threshold, Threshold)  # noqa: S101
        noun = self.sentence.noun_after(term) if counts_rows(self.sentence, term) and not threshold.unit else None
        if (noun and self.sentence.meaning(noun).is_rows) or self.sentence.draft.text.precedes("attempts", term.span):
            name = COUNT  # "a decline rate over 10%, and at least 50 payments"
        measure = None if name == SHARE else self.dataset.measure_named(name)
        if measure is None or measure.aggregate is Aggregate.RATE:
            unit = PERCENT
        elif measure.aggregate in (Aggregate.COUNT, Aggregate.DISTINCT):
            unit = TIMES
        else:
            unit = unit_of(self.dataset.field_named(measure.field))
        if not (figures := threshold.in_unit(unit)) or (name == SHARE and not threshold.unit):
            raise Unfit(term)
        self.sentence.use(term)
        return Filter(field=name, op=threshold.op, values=[*figures])

    def _is_descending(self, name: str) -> bool:
        if not (extreme := self.wants.extreme):
            return True
        if extreme.of == "time":
            raise Unfit(*filter(None, [self.wants.extreme_term]))
        if extreme.of != "merit":
            return extreme.is_highest
        measure = None if name == SHARE else self.dataset.measure_named(name)
        if measure is None:  # a share is good or bad by what it is the share of
            is_of_good = any(
                each.filter.values[0] in GOOD_ENDS for each in self.clause.conditions if each.filter.values
            )
            if extreme.is_highest and not is_of_good:
                self.unfit_extreme()
            return extreme.is_highest == is_of_good
        is_good = measure and (measure.is_good or (measure.field and self.dataset.field_named(measure.field).is_good))
        is_of_trade = any(each.is_good and each.aggregate is Aggregate.SUM for each in self.dataset.measures)
        is_plain = measure.aggregate in (Aggregate.COUNT, Aggregate.SUM, Aggregate.AVG) and not measure.where
        is_good = is_good or (is_of_trade and is_plain and all(map(self._is_no_fault, self.clause.conditions)))
        return extreme.is_highest == bool(is_good)

    def _is_no_fault(self, condition: Condition) -> bool:
        wanted = condition.filter
        is_of_an_outcome = wanted.field in (
            *(each.field for each in self.dataset.assumed),
            *self.dataset.assumed_unless,
        )
        return not is_of_an_outcome or (wanted.op is Op.IS and wanted.values[0] in GOOD_ENDS)
