"""What is wanted, fitted together as a list, a figure, figures by group or by time, or a ranking."""

import re
from itertools import pairwise
from typing import Any

from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.query.quantities import (
    amount_of,
    counts_rows,
    is_a_duration,
    is_a_quantity,
    length_of,
    unit_of,
)
from apps.investigations.parsing.query.sentence import GOOD_ENDS, TIMES_AND_DAYS, Sentence, Unfit, as_rows, place
from apps.investigations.parsing.query.wants import COUNT, SHARE, Wants
from apps.investigations.parsing.readers.thresholds import MONEY, PERCENT, TIMES, Threshold
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import KEYS, Aggregate, Field, Measure, Type
from apps.queries.query import Filter, Op, Order, Query


class Shaper:
    """Fits what is wanted together. `before` is the query that a follow-up edits, and gives what it does not say."""

    def __init__(self, sentence: Sentence, wants: Wants, before: Query | None) -> None:
        self.sentence, self.wants, self.before, self.dataset = sentence, wants, before, sentence.main
        self.clause = sentence.clauses[self.dataset.name]
        has_a_percentage = any(self._threshold_unit(term) == PERCENT for term in sentence.unused(Role.THRESHOLD))
        self.is_a_share = bool({Role.SHARE, Role.RATE} & wants.asks or has_a_percentage) and not any(
            each.aggregate is Aggregate.RATE for each in self._declared()
        )

    def shape(self) -> dict[str, Any]:  # noqa: C901
        wants, asks = self.wants, self.wants.asks
        self._read_columns()
        if self._is_a_list():
            return self._list()
        if wants.columns:
            raise Unfit(*(term for term in self.sentence.words if self.sentence.meaning(term).fields))
        groups, per = list(wants.groups), wants.per or wants.head_step
        is_ranked = bool(wants.extreme or any(self.sentence.unused(Role.THRESHOLD)))
        is_counted = Role.COUNT in asks and self._asks_first(Role.COUNT) and not (wants.extreme or Role.BY in asks)
        is_counted |= bool({Role.SHARE, Role.AVERAGE} & asks and not is_ranked and Role.WHICH not in asks)
        is_counted |= bool((groups or per) and not is_ranked and self._is_an_entity(wants.head))
        is_counted |= Role.COMPARE in asks and self._is_an_entity(wants.head) and not wants.figures and not is_ranked
        distinct = wants.head if is_counted and not is_ranked else None
        if wants.head and not distinct:
            groups.insert(0, wants.head.name)
        measures = [f"distinct:{distinct.name}"] if distinct else self._measures(is_grouped=bool(groups or per))
        if distinct:
            for term in wants.figures:
                as_rows(self.sentence, term)
                if self.sentence.meaning(term).fields and not self.sentence.meaning(term).is_rows:
                    raise Unfit(term)
        shape: dict[str, Any] = {"measures": measures, "group_by": list(dict.fromkeys(groups)), "per": per}
        leading = SHARE if self.is_a_share else measures[0]
        if not (groups or per) and (amount := amount_of(self.dataset)):  # "how many sales under 50" is of each sale
            for term in self.sentence.unused(Role.THRESHOLD):
                if isinstance(term.value, Threshold) and (figures := term.value.in_unit(MONEY)):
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
            is_from_nothing and len(groups) == 1 and self._is_an_entity_name(groups[0]) and not per
        )
        return shape | {"limit": wants.limit}

    def _asks_first(self, role: Role) -> bool:
        first = next((term for term in self.sentence.words if term.role in (Role.WHICH, Role.COUNT)), None)
        head = self.wants.head_term
        is_an_afterthought = first and head and head.span < first.span and self.sentence.between(head, first)
        if is_an_afterthought and not self._is_an_entity(self.wants.head):  # "the reasons, with counts"
            return False
        return first is None or first.role is role

    def _is_an_entity(self, of: Field | None) -> bool:
        return bool(of and self._is_an_entity_name(of.name))

    def _is_an_entity_name(self, name: str) -> bool:
        return name in (*KEYS.values(), "tid")

    def _declared(self) -> list[Measure]:
        return [each for term in self.wants.figures for each in self.sentence.meaning(term).measures[:1]]

    def _quantities(self) -> list[Field]:
        meanings = [self.sentence.meaning(term) for term in self.wants.figures]
        return [of for each in meanings if not each.measures for of in [*filter(is_a_quantity, each.fields)][:1]]

    def _is_pinned(self) -> bool:
        """It is about one terminal or merchant of their own dataset, so each field has one value."""
        key = KEYS.get(self.dataset.name)
        filters = [*(each.filter for each in self.clause.conditions), *(self.before.filters if self.before else ())]
        return any(
            each.op is Op.IS and each.field in (key, "tid" if key == "serial_number" else "rrn") for each in filters
        )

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

    def _is_a_list(self) -> bool:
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
        if self._is_pinned() and (wants.head or wants.columns or self._quantities()):
            return True
        if (
            wants.head_term
            and wants.head_term.words[-1] in ("who", "whom")
            and not (wants.extreme or self._is_an_entity(wants.head))
        ):
            return not any(self.sentence.unused(Role.THRESHOLD))  # whoever did it, with what they did
        if wants.extreme:
            return not wants.head or self._ranks_single_rows()
        if wants.head or Role.COMPARE in asks or Role.TOTAL in asks or any(self.sentence.unused(Role.AGAINST)):
            return False
        if Role.WHEN in asks:
            return True
        if Role.AMOUNT in asks:
            return Role.WHICH in asks and wants.is_of_rows
        if re.match(r"\W*what (?:do|does|did) we\b", self.sentence.draft.text.rest) and self._declared():
            return False
        are_nouns = all(each.aggregate is Aggregate.COUNT for each in self._declared()) or wants.is_of_rows
        is_listed = Role.WHICH in asks or Role.ANY in asks or any(self.sentence.unused(Role.THRESHOLD))
        is_listed |= any(term.text in ("list", "lists") for term in self.sentence.words)
        if self._declared() and not wants.is_of_rows:
            can_list = all(each.aggregate in (Aggregate.COUNT, Aggregate.SUM) for each in self._declared())
            return len(wants.figures) == 1 and can_list and (is_listed or (are_nouns and Role.LIST in asks))
        is_coordinated = bool(self._declared()) and len(wants.figures) > 1 and any(self.sentence.unused(Role.AND))
        has_money = any(each.type is Type.MONEY for each in self._quantities())
        return not is_coordinated and (wants.is_of_rows or not has_money)

    def _ranks_single_rows(self) -> bool:
        """In "which merchant had the largest payout" the payouts are ranked, and not the merchants' totals."""
        extreme, term = self.wants.extreme, self.wants.extreme_term
        if not (extreme and term) or extreme.of in ("number", "merit"):
            return False
        later = [each for each in self.wants.figures if each.span > term.span]
        is_a_row = later and not later[0].is_plural and self.sentence.meaning(later[0]).is_rows
        is_single = any(each.text in ("single", "individual") for each in self.sentence.terms)
        if extreme.of == "change" or any(each.aggregate is Aggregate.RATE for each in self._declared()):
            return False
        return extreme.of == "time" or bool(
            is_single or (is_a_row and len(later) == 1 and not {Role.COUNT, Role.TOTAL, Role.AMOUNT} & self.wants.asks)
        )

    def _list(self) -> dict[str, Any]:  # noqa: C901
        wants, dataset, sentence = self.wants, self.dataset, self.sentence
        declared, quantities = self._declared(), self._quantities()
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

    def _is_of_one(self) -> bool:
        noun = self.wants.extreme_term and self.sentence.noun_after(self.wants.extreme_term)
        return bool(noun and not noun.is_plural)

    def _order_of_rows(self, quantities: list[Field]) -> list[Order]:
        extreme, dataset = self.wants.extreme, self.dataset
        times = [name for name in self.wants.columns if dataset.field_named(name).type in TIMES_AND_DAYS]
        time = next(iter(times), None) or self.clause.time_field or dataset.time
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

    def _measures(self, *, is_grouped: bool) -> list[str]:  # noqa: C901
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
            or (is_grouped and any(self._threshold_unit(t) == MONEY for t in sentence.unused(Role.THRESHOLD)))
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
            return [f"sum:{length.name}"] if length else self._unfit_extreme()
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
            self._unfit_extreme()
        is_a_count = {Role.COUNT, Role.SHARE, Role.RATE, Role.AVERAGE} & asks or any(sentence.unused(Role.THRESHOLD))
        if is_a_count or not total:
            return [COUNT]
        is_by_size = bool(extreme and extreme.of == "size" and all(each.is_named for each in self.clause.conditions))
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
        return is_listed and not any(each.aggregate is Aggregate.SUM for each in self._declared())

    def _totals_one_noun(self) -> bool:
        """ "Total payout" is money, where "total payouts" may be their number."""
        nouns = (self.sentence.noun_after(term) for term in self.sentence.words if term.role is Role.TOTAL)
        is_one = any(noun and not noun.is_plural and self.sentence.meaning(noun).is_rows for noun in nouns)
        return is_one and Role.COUNT not in self.wants.asks and bool(amount_of(self.dataset))

    def _unfit_extreme(self) -> list[str]:
        raise Unfit(*filter(None, [self.wants.extreme_term]))

    def _threshold_unit(self, term: Term) -> str:
        return term.value.unit if isinstance(term.value, Threshold) else ""

    def _counts_per_group(self) -> bool:
        """ "Average payments per day" is a mean of counts; "average payment by area" is of amounts."""
        wants = self.wants
        is_plural = any(term.is_plural for term in wants.figures)
        return Role.COUNT in wants.asks or bool((wants.groups or wants.per) and (is_plural or self._is_per()))

    def _is_per(self) -> bool:
        return (
            any(term.text in ("per", "each") or term.role is Role.PER_STEP for term in self.sentence.words)
            and (bool(self.wants.per) or any(map(self._is_an_entity_name, self.wants.groups)))
            and not any(
                self.sentence.meaning(t).is_rows and self.sentence.is_a_noun(t) and not t.is_plural
                for t in self.wants.figures
            )
        )

    def _is_a_mean_of_groups(self, measure: str) -> bool:
        return self.dataset.measure_named(measure).aggregate in (Aggregate.COUNT, Aggregate.SUM, Aggregate.DISTINCT)

    def _is_just_a_noun(self, term: Term) -> bool:
        """It says which rows, and leaves the figure to other words."""
        meaning, asks, extreme = self.sentence.meaning(term), self.wants.asks, self.wants.extreme
        others = [each for each in self.wants.figures if each is not term]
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
            and not self._threshold_unit(before)
            and not self.sentence.between(before, term)
        )
        is_light = term.role is not Role.WORD and (has_other_figure or any(map(self._is_counted_directly, others)))
        gives_way = has_other_figure and any(self._gives_way_to(term, each) for each in others)
        return meaning.measures[0].aggregate is Aggregate.SUM and (is_counted or is_light or gives_way)

    def _counts(self, count: Term, term: Term) -> bool:
        """ "How many sales", but not "how many merchants paid over AED 500 in fees"."""
        has_a_sum = any(self._threshold_unit(each) in ("", MONEY) for each in self.sentence.unused(Role.THRESHOLD))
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
            and ({Role.TOTAL, Role.AMOUNT} & asks or self._is_an_entity(self.wants.head) or term.text == of.unit)
        )
        is_added_up |= of.type is Type.WHOLE and not of.unit
        if Role.COUNT in asks and is_alone and of.type is not Type.WHOLE and not self.wants.head:
            raise Unfit(term)
        return self._declared_for(
            "sum" if is_added_up and not (is_a_mean or (Role.AVERAGE in asks and of.type is not Type.MONEY)) else "avg",
            of,
        )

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
                self._unfit_extreme()
            return extreme.is_highest == is_of_good
        is_good = measure and (measure.is_good or (measure.field and self.dataset.field_named(measure.field).is_good))
        return extreme.is_highest == bool(is_good)
