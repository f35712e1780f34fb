"""Two values, times or measures set side by side, and trends."""

import re

from apps.core import clock
from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.query.periods import period_before
from apps.investigations.parsing.query.quantities import ADDED_UP
from apps.investigations.parsing.query.sentence import Sentence, Unfit, joined
from apps.investigations.parsing.query.wants import Wants
from apps.investigations.parsing.readers.reckoning import DAY
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import KEYS, Type
from apps.queries.query import Filter, Op, Order, Period, Query, Step

LONGEST_BY_STEP = {Step.HOUR: 2 * DAY, Step.DAY: 15 * DAY, Step.WEEK: 100 * DAY}


COMPARATIVES = ("more", "less", "fewer", "higher", "lower", "more often", "moved up", "moved down")
CHANGE = re.compile(r"gr[eo]w(?:th|n)?|(?:in|de)creased?|up|down|r[io]se|improved?|changed?|mom|month|week")


def set_side_by_side(sentence: Sentence, wants: Wants, period: Period | None, compared: Period | None) -> Period | None:
    """Gives the time to compare with, which "did sales grow?" leaves unsaid."""
    against = list(sentence.unused(Role.AGAINST))
    comparing = [term for term in sentence.words if term.role is Role.COMPARE]
    changes = list(filter(_is_a_change, comparing))
    if changes and not compared and any(term.text == "who" for term in sentence.words):
        raise Unfit(*changes)  # "who changed it?" compares nothing
    if wants.extreme and wants.extreme.of == "change":
        wants.is_compared = True
        sentence.use(*against)
        return compared or period_before(period)
    if _sets_values_apart(sentence, wants, is_compared=bool(against or comparing)):
        return compared
    if (
        compared
        and wants.head_term
        and wants.extreme_term
        and sentence.noun_after(wants.extreme_term) is wants.head_term
    ):
        wants.extreme, wants.extreme_term = None, None  # "did more terminals drop on Monday or on Tuesday?"
        wants.asks.add(Role.COUNT)
    if compared or (against and len(wants.figures) > 1):
        wants.is_compared = True
        sentence.use(*against, *(sentence.unused(Role.OR) if compared else ()))
        wants.asks -= {Role.TREND}
        wants.head_step = wants.head_step if wants.groups else None  # "which day was busier, Monday or Tuesday?"
    elif Role.TREND in wants.asks and not (wants.per or wants.head_step):
        length = (period.end or clock.now()) - period.start if period and period.start else 90 * DAY
        wants.per = next((step for step, longest in LONGEST_BY_STEP.items() if length <= longest), Step.MONTH)
    elif comparing and not (wants.groups or wants.per or wants.head_step) and _are_two_days(sentence):
        wants.per = Step.DAY
    elif comparing and not (wants.groups or wants.per or wants.head_step):
        _compare_with_what_is_unsaid(sentence, wants, comparing)
    elif changes and not wants.per:
        raise Unfit(*changes)
    is_alone = wants.is_compared and not (wants.groups or wants.per) and len(wants.figures) < 2
    return compared or (period_before(period) if is_alone else None)


def _are_two_days(sentence: Sentence) -> bool:
    """ "12 and 13 May" is read as one period."""
    return any(term.role is Role.TIME and " and " in sentence.written(term) for term in sentence.terms)


def _sets_values_apart(sentence: Sentence, wants: Wants, *, is_compared: bool) -> bool:
    """Two values of one field, as in "card vs QR", become groups."""
    conditions, against = sentence.clauses[sentence.main.name].conditions, list(sentence.unused(Role.AGAINST))
    pairs = [each.field for each in joined(conditions) if each.op is Op.IS and len(each.values) > 1]
    pairs = [name for name in pairs if len({each.term for each in conditions if each.filter.field == name}) > 1]
    is_a_contest = wants.extreme and (not (wants.head or wants.is_of_rows) or any(sentence.unused(Role.OR)))
    is_a_choice = is_a_contest or (wants.head and wants.head.name in pairs)
    is_listed = bool({Role.WHICH, Role.LIST, Role.ANY} & wants.asks)
    is_each_counted = not (wants.extreme or is_listed) and _is_each_counted(sentence, wants, pairs)
    if not (pairs and (is_compared or is_a_choice or is_each_counted or Role.BY in wants.asks)):
        return False
    if wants.head and wants.head.name in KEYS.values() and wants.head.name not in pairs and wants.extreme:
        if is_listed and against and not any(term.text == "who" for term in sentence.words):
            raise Unfit(*against)  # "which merchants take more by QR than by card" sets each against itself
        wants.head = None if against or any(term.text == "who" for term in sentence.words) else wants.head
    wants.groups += [name for name in pairs if not (wants.head and wants.head.name == name)]
    sentence.use(*against, *sentence.unused(Role.OR))
    return True


def _is_each_counted(sentence: Sentence, wants: Wants, pairs: list[str]) -> bool:
    """ "How many in Zone 1 and Zone 2" may want each figure or their total, and figures by group give both."""
    listed = [each for each in sentence.clauses[sentence.main.name].conditions if each.filter.field in pairs]
    terms = sorted({each.term for each in listed if each.term in sentence.terms}, key=lambda term: term.span)
    joints = {each.role for each in sentence.between(terms[0], terms[-1])} if terms else set()
    if not joints & {Role.AND, Role.PAUSE} or Role.OR in joints or ADDED_UP.search(sentence.draft.text.rest):
        return False
    is_a_figure = {Role.COUNT, Role.AMOUNT} & wants.asks or any(sentence.meaning(t).measures for t in wants.figures)
    is_plain = not (wants.head or wants.groups or wants.per or {Role.SHARE, Role.AVERAGE} & wants.asks)
    return any(not each.is_named for each in listed) or bool(is_a_figure and is_plain)


def _compare_with_what_is_unsaid(sentence: Sentence, wants: Wants, comparing: list[Term]) -> None:
    if any(map(_is_a_change, comparing)):
        wants.is_compared = True
    elif (wants.head and wants.head.name not in KEYS.values()) or len(wants.figures) > 1:
        wants.is_compared = len(wants.figures) > 1
    elif (
        any(term.text.startswith(("compar", "side", "differ", "stack", "bench")) for term in comparing)
        and not wants.head
    ):
        raise Unfit(*comparing)
    elif not wants.head:  # "a breakdown of pushes" is by how they ended
        said = {each.filter.field for each in sentence.clauses[sentence.main.name].conditions}
        usual = [each.name for each in sentence.main.fields if each.values and each.type is Type.TEXT]
        wants.groups += [name for name in usual if name not in said][:1]


def by_change(query: Query, wants: Wants) -> Query:
    """ "Which merchants sold less than in May" are those whose figure fell, and not all of them."""
    extreme, term = wants.extreme, wants.extreme_term
    if not (query.compare and query.group_by and extreme and term and wants.head):
        return query
    change = f"change:{query.measures[0]}"
    order = [Order(by=change, descending=extreme.is_highest)]
    if extreme.of == "change":
        periods = sorted(filter(None, (query.window, query.compare)), key=lambda each: each.start or clock.now())
        query = query.model_copy(update={"order": order, "compare": periods[0], "window": periods[-1]})
    if term.text not in COMPARATIVES:
        return query
    moved = Filter(field=change, op=Op.OVER if extreme.is_highest else Op.UNDER, values=[0])
    return query.model_copy(update={"order": order, "having": [*query.having, moved]})


def _is_a_change(term: Term) -> bool:
    return bool(CHANGE.fullmatch(term.words[-1])) and term.words[0] not in ("break", "broken")
