"""Whether single rows are wanted, and if so their columns and order."""

import re
from typing import Any

from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.query.quantities import (
    amount_of,
    is_a_duration,
    is_a_quantity,
    length_of,
    unit_of,
)
from apps.investigations.parsing.query.sentence import TIMES_AND_DAYS, Unfit, as_rows, place
from apps.investigations.parsing.query.shaping import Shaping
from apps.investigations.parsing.readers.thresholds import Threshold
from apps.queries.datasets import KEYS, Aggregate, Field, Type
from apps.queries.query import Filter, Op, Order


class Lister(Shaping):
    def is_wanted(self) -> bool:
        wants, asks = self.wants, self.wants.asks
        if (
            wants.groups
            or wants.per
            or wants.head_step
            or wants.is_compared
            or wants.measures
            or self.is_a_share
            or Role.TREND in asks
        ):
            return False
        if {Role.AVERAGE, Role.BY} & asks or (Role.COUNT in asks and not wants.extreme):
            return False
        if self._is_pinned() and (wants.head or wants.columns or self.quantities()):
            return True
        if (
            wants.head_term
            and wants.head_term.words[-1] in ("who", "whom")
            and not (wants.extreme or self.is_an_entity(wants.head))
        ):
            return not any(self.sentence.unused(Role.THRESHOLD))  # whoever did it, with what they did
        if wants.extreme:
            return not wants.head or self._ranks_single_rows()
        return self._words_ask_for_rows()

    def _words_ask_for_rows(self) -> bool:
        wants, asks = self.wants, self.wants.asks
        if wants.head or Role.COMPARE in asks or Role.TOTAL in asks or any(self.sentence.unused(Role.AGAINST)):
            return False
        if Role.WHEN in asks:
            return True
        if Role.AMOUNT in asks:
            return Role.WHICH in asks and wants.is_of_rows
        if re.match(r"\W*what (?:do|does|did) we\b", self.sentence.draft.text.rest) and self.declared():
            return False
        are_nouns = all(each.aggregate is Aggregate.COUNT for each in self.declared()) or wants.is_of_rows
        is_listed = Role.WHICH in asks or Role.ANY in asks or any(self.sentence.unused(Role.THRESHOLD))
        is_listed |= any(term.text in ("list", "lists") for term in self.sentence.words)
        if self.declared() and not wants.is_of_rows:
            can_list = all(each.aggregate in (Aggregate.COUNT, Aggregate.SUM) for each in self.declared())
            return len(wants.figures) == 1 and can_list and (is_listed or (are_nouns and Role.LIST in asks))
        is_coordinated = bool(self.declared()) and len(wants.figures) > 1 and any(self.sentence.unused(Role.AND))
        has_money = any(each.type is Type.MONEY for each in self.quantities())
        return not is_coordinated and (wants.is_of_rows or not has_money)

    def shape(self) -> dict[str, Any]:  # noqa: C901
        wants, dataset, sentence = self.wants, self.dataset, self.sentence
        declared, quantities = self.declared(), self.quantities()
        for term in wants.figures:
            if (
                not sentence.meaning(term).is_rows
                and sentence.terms[sentence.terms.index(term) - 1].text in ("a", "an")
                and quantities
            ):
                raise Unfit(term)  # "with a long delay" is a condition, and not a column
            if (each := sentence.meaning(term)).measures and not each.is_rows:
                if each.measures[0].aggregate not in (Aggregate.COUNT, Aggregate.SUM):
                    raise Unfit(term)
                as_rows(sentence, term)
            elif not each.is_rows and not any(map(is_a_quantity, each.fields)):
                raise Unfit(term)
        measured = [dataset.field_named(each.field) for each in declared if each.field]
        for term in list(sentence.unused(Role.THRESHOLD)):
            of = next(iter([*quantities, *measured]), None) or amount_of(dataset)
            threshold = term.value
            if not (of and isinstance(threshold, Threshold) and (figures := threshold.in_unit(unit_of(of)))):
                raise Unfit(term)
            after = sentence.beside(term, 1)
            if not threshold.unit and after in sentence.owners and after and not sentence.between(term, after):
                raise Unfit(term)
            place(sentence, term, Filter(field=of.name, op=threshold.op, values=[*figures]))
        asked = [*([wants.head.name] if wants.head else []), *wants.columns, *(each.name for each in quantities)]
        tested = [each.filter.field for each in self.clause.conditions if each.filter.op is not Op.IS]
        if (
            Role.WHEN in wants.asks
            and not dataset.time
            and not any(dataset.field_named(f).type in TIMES_AND_DAYS for f in asked)
        ):
            is_of_an_event = any(each.filter.values[:1] == ["online"] for each in self.clause.conditions)
            asked += [each.name for each in dataset.fields if each.type is Type.TIME and not is_of_an_event][:3]
        order, limit = self._order_of_rows([*quantities, *measured]), wants.limit
        tested += [each.by for each in order]
        usual = dataset.shown[:1] if self._is_pinned() and asked else [*dataset.shown, *tested]
        fields = list(dict.fromkeys([*usual, *asked, *filter(None, [self.clause.time_field])]))
        if wants.extreme and wants.extreme.of == "time" and order and (Role.WHEN in wants.asks or self._is_of_one()):
            limit = limit or 1
        if (
            Role.WHEN in wants.asks
            and not dataset.time
            and not any(dataset.field_named(f).type in TIMES_AND_DAYS for f in asked)
        ):
            raise Unfit(*(term for term in sentence.words if term.role is Role.WHEN))
        return {"fields": fields if fields != list(dataset.shown) else [], "order": order, "limit": limit}

    def _is_pinned(self) -> bool:
        """It is about one terminal or merchant of their own dataset, so each field has one value."""
        key = KEYS.get(self.dataset.name)
        filters = [*(each.filter for each in self.clause.conditions), *(self.before.filters if self.before else ())]
        return any(
            each.op is Op.IS and each.field in (key, "tid" if key == "serial_number" else "rrn") for each in filters
        )

    def _ranks_single_rows(self) -> bool:
        """In "which merchant had the largest payout" the payouts are ranked, and not the merchants' totals."""
        extreme, term = self.wants.extreme, self.wants.extreme_term
        if not (extreme and term) or extreme.of in ("number", "merit"):
            return False
        later = [each for each in self.wants.figures if each.span > term.span]
        is_a_row = later and not later[0].is_plural and self.sentence.meaning(later[0]).is_rows
        is_single = any(each.text in ("single", "individual") for each in self.sentence.terms)
        if extreme.of == "change" or any(each.aggregate is Aggregate.RATE for each in self.declared()):
            return False
        return extreme.of == "time" or bool(
            is_single or (is_a_row and len(later) == 1 and not {Role.COUNT, Role.TOTAL, Role.AMOUNT} & self.wants.asks)
        )

    def _is_of_one(self) -> bool:
        noun = self.wants.extreme_term and self.sentence.noun_after(self.wants.extreme_term)
        return bool(noun and not noun.is_plural)

    def _order_of_rows(self, quantities: list[Field]) -> list[Order]:
        extreme, dataset = self.wants.extreme, self.dataset
        times = [name for name in self.wants.columns if dataset.field_named(name).type in TIMES_AND_DAYS]
        time = next(iter(times), None) or self.clause.time_field or dataset.time
        if self.wants.listed_by:
            return [Order(by=self.wants.listed_by)]
        if not extreme:
            return [Order(by=time, descending=True)] if time and Role.WHEN in self.wants.asks else []
        durations = list(filter(None, [length_of(dataset)]))
        if extreme.of == "time":
            if (
                self.wants.extreme_term
                and not time
                and self._is_pinned()
                and (quantities or self.wants.columns or self.wants.head)
            ):
                return []
            noun = self.wants.extreme_term and self.sentence.noun_after(self.wants.extreme_term)
            is_of_its_rows = noun and self.sentence.meaning(noun).is_rows and self.sentence.owners[noun] is dataset
            by = time or (dataset.added if is_of_its_rows else "")
        elif extreme.of == "length" or (extreme.of == "merit" and not amount_of(dataset) and dataset.name not in KEYS):
            fitting = filter(is_a_duration, quantities) if extreme.of == "length" else quantities
            by = next((each.name for each in [*fitting, *durations]), "")
        elif quantities or extreme.of == "size" or (extreme.of == "number" and Role.AMOUNT in self.wants.asks):
            by = next((each.name for each in [*quantities, amount_of(dataset)] if each), "")
        else:
            by = ""
        if not by or (extreme.of == "number" and not quantities and Role.AMOUNT not in self.wants.asks):
            raise Unfit(*filter(None, [self.wants.extreme_term]))
        is_highest = (
            extreme.is_highest == dataset.field_named(by).is_good if extreme.of == "merit" else extreme.is_highest
        )
        return [Order(by=by, descending=is_highest)]
