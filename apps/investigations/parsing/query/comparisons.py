"""Two values, times or measures set side by side, and trends."""

import re

from apps.core import clock
from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.query.sentence import Sentence, Unfit, joined
from apps.investigations.parsing.query.wants import Wants
from apps.investigations.parsing.readers.reckoning import DAY
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import KEYS, Type
from apps.queries.query import Op, Period, Step

LONGEST_BY_STEP = {Step.HOUR: 2 * DAY, Step.DAY: 15 * DAY, Step.WEEK: 100 * DAY}


CHANGE = re.compile(r"gr[eo]w(?:th)?|(?:in|de)creased?|up|down|r[io]se|improved?|changed?")


def set_side_by_side(sentence: Sentence, wants: Wants, period: Period | None, compared: Period | None) -> None:  # noqa: C901
    """Two values of one field are set side by side, as two times or two measures are."""
    against, main = list(sentence.unused(Role.AGAINST)), sentence.clauses[sentence.main.name]
    comparing = [term for term in sentence.words if term.role is Role.COMPARE]
    if any(map(_is_a_change, comparing)) and not compared and any(term.text == "who" for term in sentence.words):
        raise Unfit(*comparing)  # "who changed it?" compares nothing
    pairs = [
        each.field
        for each in joined(main.conditions)
        if each.op is Op.IS and len({c.term for c in main.conditions if c.filter.field == each.field}) > 1
    ]
    is_a_choice = (wants.extreme and not wants.head and not wants.is_of_rows) or (
        wants.head and wants.head.name in pairs
    )
    is_each_counted = (
        any(sentence.unused(Role.AND))
        and not wants.extreme
        and not {Role.WHICH, Role.LIST, Role.ANY} & wants.asks
        and any(each.filter.field in pairs and not each.is_named for each in main.conditions)
    )
    if pairs and (
        against
        or comparing
        or is_a_choice
        or is_each_counted
        or Role.BY in wants.asks
        or (wants.extreme and any(sentence.unused(Role.OR)))
    ):
        if any(term.text == "who" for term in sentence.words):  # "Dune or Falcon, who had more?"
            wants.head = None
        wants.groups += [name for name in pairs if not (wants.head and wants.head.name == name)]
        sentence.use(*against, *sentence.unused(Role.OR))
    elif compared or (against and len(wants.figures) > 1):
        wants.is_compared = True
        sentence.use(*against, *(sentence.unused(Role.OR) if compared else ()))
        wants.asks -= {Role.TREND}
        if wants.head_step and not wants.groups:  # "which day was busier, Monday or Tuesday?"
            wants.head_step = None
    elif Role.TREND in wants.asks and not (wants.per or wants.head_step):
        length = (period.end or clock.now()) - period.start if period and period.start else 90 * DAY
        wants.per = next((step for step, longest in LONGEST_BY_STEP.items() if length <= longest), Step.MONTH)
    elif comparing and not (wants.groups or wants.per or wants.head_step):
        if any(map(_is_a_change, comparing)):
            wants.is_compared = True
        elif (wants.head and wants.head.name not in KEYS.values()) or len(wants.figures) > 1:
            wants.is_compared = len(wants.figures) > 1
        elif any(term.text.startswith(("compar", "side", "differ", "stack")) for term in comparing) and not wants.head:
            raise Unfit(*comparing)
        elif not wants.head:
            usual = [each for each in sentence.main.fields if each.values and each.type is Type.TEXT]
            open_fields = [each.name for each in usual if all(c.filter.field != each.name for c in main.conditions)]
            wants.groups += open_fields[:1]
    elif comparing and any(map(_is_a_change, comparing)) and not wants.per:
        raise Unfit(*comparing)


def _is_a_change(term: Term) -> bool:
    return bool(CHANGE.fullmatch(term.words[-1])) and term.words[0] not in ("break", "broken")
