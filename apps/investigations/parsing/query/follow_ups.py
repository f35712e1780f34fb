"""How a follow-up edits the query before it: its shape, its filters and its related rows."""

from typing import Any

from apps.investigations.parsing.grammar import Extreme, Role
from apps.investigations.parsing.query.carrying import WIDENING, is_of_whom, state_fields
from apps.investigations.parsing.query.sentence import Sentence, Unfit, place
from apps.investigations.parsing.query.wants import ASKS, Wants
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import KEYS, Aggregate, all_datasets
from apps.queries.query import Filter, Op, Period, Query, Related

SHAPE = (
    *("fields", "measures", "group_by", "per", "having", "share", "order", "limit"),
    *("empty_groups", "count_groups", "average_groups", "share_of_total"),
)
# A field, and the others whose earlier filter would leave no row with a new value of it.
IMPLIED = {
    "outcome": ("sale",),
    "version": ("package_id", "template_id"),
    "package_id": ("package", "version"),
    "template_id": ("template", "version"),
}
OF_TWO = ("higher", "lower", "bigger", "larger", "smaller", "better", "worse")


def edited_shape(sentence: Sentence, wants: Wants, before: Query | None) -> dict[str, Any] | None:
    """The earlier shape, if the follow-up leaves it alone. Otherwise what it does not restate is added to `wants`."""
    if not before:
        return None
    edit = _Edit(sentence, wants, before)
    if edit.asks_for_the_groups():
        return {name: getattr(before, name) for name in SHAPE} | {"count_groups": False}
    if edit.keeps_the_shape():
        is_widened = any(term.role in (Role.EVER, Role.NOW) for term in sentence.words) or _widens(sentence)
        if not (sentence.used or is_widened):
            raise Unfit
        return {name: getattr(before, name) for name in SHAPE}
    is_comparative = wants.extreme_term and wants.extreme_term.text in OF_TWO and before.measures
    if is_comparative and not (wants.is_compared or (wants.asks and (before.group_by or before.per))):
        raise Unfit(*filter(None, [wants.extreme_term]))  # "which was higher?", of two earlier answers
    edit.keep_the_subject()
    edit.keep_the_figures()
    return None


def _widens(sentence: Sentence) -> bool:
    return bool(WIDENING.search(sentence.draft.text.rest))


class _Edit:
    def __init__(self, sentence: Sentence, wants: Wants, before: Query) -> None:
        self.sentence, self.wants, self.before, dataset = sentence, wants, before, sentence.main
        self.asks = wants.asks & {*ASKS, Role.TOTAL, Role.AVERAGE, Role.RATE} - {Role.WHAT}
        self.measures = [dataset.measure_named(name) for name in before.measures]
        meanings = [sentence.meaning(term) for term in wants.figures]
        self.names_a_figure = any(each.measures or not each.is_rows for each in meanings)
        self.regroups = bool(wants.groups or wants.per or wants.head_step)
        said = {each.filter.field for each in sentence.clauses[dataset.name].conditions}
        self.sets_a_state = not said.isdisjoint(state_fields(dataset))
        # "And declined?" after "sales" cannot keep a measure that is itself of approved payments.
        self.voids_the_measure = self.sets_a_state and any(each.where or each.among for each in self.measures)

    def asks_for_the_groups(self) -> bool:
        """After "any days with over 60 hits?", "list them" means those days."""
        is_bare = all(term.role in (Role.LIST, Role.WHICH, Role.THEY) for term in self.sentence.words)
        return bool(self.before.having and self.asks and is_bare)

    def keeps_the_shape(self) -> bool:
        sentence, wants = self.sentence, self.wants
        names_a_field = any(sentence.meaning(term).fields for term in sentence.unused() if term.role is Role.WORD)
        is_of_the_one = self.before.limit == 1 and not self.measures and self.asks <= {Role.AMOUNT, Role.WHEN}
        is_reshaped = (
            (self.asks and not is_of_the_one)
            or self.regroups
            or wants.head
            or wants.extreme
            or wants.limit
            or wants.columns
        )
        is_refigured = self.names_a_figure or self.voids_the_measure or (wants.is_compared and not self.measures)
        return not (is_reshaped or is_refigured or names_a_field or any(sentence.unused(Role.THRESHOLD)))

    def keep_the_subject(self) -> None:
        wants, before, asks = self.wants, self.before, self.asks
        is_remeasured = any(term.role in (Role.BY, Role.ALSO) or term.words[0] == "by" for term in self.sentence.terms)
        is_remeasured = (is_remeasured or asks == {Role.SHARE}) and not {Role.LIST, Role.WHICH} & asks
        if is_remeasured and not (self.regroups or wants.head) and (before.group_by or before.per):
            wants.groups, wants.per, wants.is_of_rows = list(before.group_by), before.per, False  # "by number instead"
            wants.limit, self.regroups = wants.limit or before.limit, True
            wants.extreme = wants.extreme or (Extreme(before.order[0].descending) if before.order else None)
        elif wants.extreme and before.per and not (wants.head or wants.is_of_rows or self.regroups):
            wants.head_step, self.regroups = before.per, True  # "which was the biggest?" of some days
        elif not (wants.head or wants.is_of_rows or wants.head_step or (Role.AMOUNT in asks and not wants.extreme)):
            self._keep_the_head()

    def _keep_the_head(self) -> None:
        wants, before, asks = self.wants, self.before, self.asks
        counted = next((each.field for each in self.measures if each.aggregate is Aggregate.DISTINCT), None)
        ranked = next((name for name in before.group_by if before.order or name in KEYS.values()), None)
        is_relisted = ranked in KEYS.values() and (asks or self.regroups)
        is_relisted = is_relisted and not (before.limit or self.names_a_figure or self.voids_the_measure)
        is_reranked = not self.regroups and (not asks or wants.extreme or Role.WHICH in asks)
        is_thresholded = any(self.sentence.unused(Role.THRESHOLD)) and Role.WHICH in asks
        subject = (None if self.names_a_figure and not is_thresholded else counted) or (
            ranked if is_relisted or is_reranked else None
        )
        wants.head = self.sentence.main.field_named(subject) if subject else None
        wants.asks |= {Role.COUNT} if counted and wants.head and not asks and not wants.extreme else set()

    def keep_the_figures(self) -> None:
        wants, before, asks, regroups = self.wants, self.before, self.asks, self.regroups
        is_of_rows = not (wants.head or regroups) and (
            {Role.LIST, Role.WHICH, Role.WHEN} & asks or (wants.extreme and not before.per)
        )
        is_refigured = self.names_a_figure or {Role.COUNT, Role.AMOUNT, Role.AVERAGE} & asks or self.voids_the_measure
        if not (is_of_rows or is_refigured):
            wants.measures = [each.name for each in self.measures if not (wants.head and each.field == wants.head.name)]
        wants.asks |= {Role.SHARE} if before.share and not (asks or is_refigured) else set()
        if not (asks or regroups or wants.head):
            wants.groups, wants.per = list(before.group_by), before.per
        if (
            not asks
            and self.measures
            and not (wants.extreme or wants.measures or any(self.sentence.unused(Role.THRESHOLD)))
        ):
            wants.asks.add(Role.TOTAL)
        if not (asks or regroups) and ((before.order and before.measures) or before.limit):
            wants.extreme = wants.extreme or Extreme(before.order[0].descending if before.order else True)
            wants.limit = wants.limit or before.limit
        if len(self.measures) == 1 and not (wants.measures or self.names_a_figure or self.sets_a_state):
            for each in self.measures[0].where:
                place(self.sentence, Term((0, 0), ("",)), each)


def merged(sentence: Sentence, filters: list[Filter], shape: dict[str, Any], before: Query | None) -> list[Filter]:
    """What is said again replaces what was said before; the rest narrows it."""
    if not before:
        return filters
    dataset, states = sentence.main, state_fields(sentence.main)
    measures = [dataset.measure_named(name) for name in shape.get("measures", ()) if name not in before.measures]
    is_narrowed = any(term.role in (Role.THEY, Role.ONLY) for term in sentence.terms)
    restates = any(each.field in states and each.op is Op.IS for each in filters) and not is_narrowed
    restates &= not all(
        each.field in dataset.assumed_unless and each.field != "sale" for each in filters if each.field in states
    )
    restates |= any(each.where or each.among for each in measures)
    places = {each.field for each in filters if each.op is Op.IS} & {*KEYS.values(), "tid", "area"}
    widens = _widens(sentence) and not is_narrowed
    regrouped = set(shape.get("group_by", ())) - set(before.group_by)

    implied = {name for new in filters if new.op is Op.IS for name in IMPLIED.get(new.field, ())}

    def stands(old: Filter) -> bool:
        if old.field in sentence.lifted or (old.field in implied and old.op is Op.IS):
            return False
        is_a_place = old.field in (*KEYS.values(), "tid", "area") and old.op is Op.IS
        if (restates and old.field in states) or (is_a_place and places and not is_narrowed) or old in dataset.assumed:
            return False
        if (
            widens
            and old.op is Op.IS
            and is_of_whom(dataset, old.field)
            and old.field in all_datasets()["terminals"].reach
        ) or (old.field in regrouped and len(old.values) == 1 and old.op is Op.IS):
            return False
        return not any(
            new.field == old.field
            and (
                new.op is Op.IS
                or (
                    (new.op is old.op) != (new.op is Op.IS_NOT)
                    and not (new.op is Op.IS_NOT and old.op is Op.IS_NOT)
                    and (new.op is old.op or new.values == old.values)
                )
            )
            for new in filters
        )

    return [*filter(stands, before.filters), *filters]


def merged_related(related: list[Related], before: Query | None, period: Period | None) -> list[Related]:
    """A new time is the related rows' too, where the rows themselves have none."""
    earlier = [
        each for each in (before.related if before else ()) if all(each.dataset != new.dataset for new in related)
    ]
    if period and before and not all_datasets()[before.dataset].time and not related:
        earlier = [each.model_copy(update={"window": period}) if each.window else each for each in earlier]
    return [*earlier, *related]
