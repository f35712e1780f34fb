"""The conditions, the shape and the time of a question, as one query. Then the check that no term is left over."""

import re
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any

from apps.core import clock
from apps.investigations.parsing import follow_ups
from apps.investigations.parsing.conditions import (
    CATALOGUED,
    IDLE,
    Clause,
    Condition,
    Sentence,
    Unfit,
    attach_conditions,
    is_a_duration,
    negated,
    unit_of,
)
from apps.investigations.parsing.follow_ups import Earlier
from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.readers.reckoning import DAY, Shift
from apps.investigations.parsing.readers.thresholds import Threshold
from apps.investigations.parsing.readers.window import Window
from apps.investigations.parsing.shapes import Shaper
from apps.investigations.parsing.terms import Term
from apps.investigations.parsing.wants import Wants, wants_of
from apps.queries.datasets import KEYS, Dataset, Type
from apps.queries.query import Filter, Op, Period, Query, Related, Step

HARMLESS = (*IDLE, Role.AND, Role.THEY, Role.THAT, Role.EVER, Role.WHAT, Role.ALL, Role.ANY, Role.NOW)
GOOD_ENDS = ("online", "paid", "resolved", "success", "acknowledged", "met", "approved", True)
LONGEST_BY_STEP = {Step.HOUR: 2 * DAY, Step.DAY: 15 * DAY, Step.WEEK: 100 * DAY}
CHANGE = re.compile(r"gr[eo]w(?:th)?|(?:in|de)creased?|up|down|r[io]se|improved?|changed?")


def assemble(sentence: Sentence, window: Window | None, earlier: Earlier | None) -> tuple[Query, list[str]]:
    """With what was assumed. Raises Unfit."""
    dataset, main = sentence.main, sentence.clauses[sentence.main.name]
    follow_ups.attach_referents(sentence, earlier)
    attach_conditions(sentence)
    _ask_for_the_exceptions(sentence)
    before = follow_ups.carried(sentence, earlier, has_time=window is not None)
    period, compared = _periods(sentence, window, before)
    absent_in = None
    if compared and len(sentence.clauses) > 2 and not sentence.main.time and not any(sentence.unused(Role.AGAINST)):
        absent_in, compared = compared, None  # the second time is that of the rows that they had none of
    wants = wants_of(sentence)
    _compare(sentence, wants, period, compared)
    if not compared and wants.is_compared and not wants.groups and not wants.per and len(wants.figures) < 2:
        compared = _period_before(period)
    shape = follow_ups.edited_shape(sentence, wants, before)
    shaper = Shaper(sentence, wants, before)
    shape = shape or shaper.shape()
    share = _share(sentence, wants, before) if shaper.is_a_share else []
    if shaper.is_a_share and not share:
        if not (shape.get("group_by") or shape.get("per")):
            raise Unfit(*(term for term in sentence.words if term.role in (Role.SHARE, Role.RATE)))
        shape |= {"share_of_total": True}
    any_of = _alternatives(sentence, main)
    filters = follow_ups.merged(sentence, _joined(main.conditions), shape, before)
    filters = [each for each in filters if each not in share]
    related = [
        each
        for clause in sentence.clauses.values()
        if clause is not main
        for each in _related(clause, period if clause.has else absent_in or period)
    ]
    parts: dict[str, Any] = {"filters": filters, "any_of": any_of or (before.any_of if before else [])}
    parts |= {
        "related": follow_ups.merged_related(
            related, before, period if window or any(sentence.unused(Role.SHIFT)) else None
        )
    }
    parts |= _timed(sentence, main, period, compared, parts, is_said=window is not None)
    query = Query(dataset=dataset.name, **parts | shape | ({"share": share} if share else {}))
    _check_the_rest(sentence, query)
    return _with_what_goes_without_saying(sentence, query), sentence.assumptions


def _ask_for_the_exceptions(sentence: Sentence) -> None:
    """ "Are they all back?" is answered by those that are not."""
    opening = [term for term in sentence.terms if term.role not in (Role.AND, Role.FILLER)][:3]
    said = [
        each
        for each in sentence.clauses[sentence.main.name].conditions
        if not each.is_named or each.filter.field == "status"
    ]
    is_yes_or_no = (
        len(opening) > 1
        and opening[0].text in ("are", "have", "did", "were")
        and opening[1].role in (Role.THEY, Role.ALL)
    )
    if (
        is_yes_or_no
        and len(said) == 1
        and not any(term.role is Role.NOT for term in sentence.terms)
        and said[0].filter.values[0] in GOOD_ENDS
    ):
        said[0].filter = negated(said[0].filter, said[0].term)
        sentence.use(*sentence.unused(Role.ALL))
        sentence.words.insert(0, Term((0, 0), ("which",), Role.WHICH))
        sentence.terms.insert(0, sentence.words[0])


def _periods(sentence: Sentence, window: Window | None, before: Query | None) -> tuple[Period | None, Period | None]:  # noqa: C901
    """The time asked about, and the one that it is compared with."""
    earlier = (before.window or next((each.window for each in before.related if each.window), None)) if before else None
    period = (
        _period(window)
        if window
        else None
        if any(
            term.text != "still" and not (term.text == "now" and term is sentence.words[0])
            for term in sentence.unused(Role.EVER, Role.NOW)
        )
        and not any(sentence.unused(Role.THEY))
        else earlier
    )
    compared = _period(window.against) if window and window.against else None
    is_set_against = any(sentence.unused(Role.AGAINST, Role.COMPARE))
    is_a_pair = any(len(each.values) > 1 for clause in sentence.clauses.values() for each in _joined(clause.conditions))
    if window and earlier and not compared and is_set_against and not is_a_pair:
        first_time = next(sentence.unused(Role.TIME))
        if any(each.span < first_time.span for each in sentence.unused(Role.AGAINST, Role.COMPARE)):
            period, compared = earlier, period
    for term in sentence.unused(Role.SHIFT):
        shift = term.value
        assert isinstance(shift, Shift)  # noqa: S101
        if compared or (period and not period.start):
            raise Unfit(term)
        start, end = (
            shift.applied(period.start, period.end or clock.now()) if period and period.start else shift.from_today()
        )
        if start >= clock.now():
            raise Unfit(term)
        shifted = (period or Period()).model_copy(
            update={"start": clock.as_utc(start), "end": clock.as_utc(min(end, clock.now()))}
        )
        period, compared = (period, shifted) if period and (window or is_set_against) else (shifted, None)
        if compared and not (is_set_against or any(sentence.unused(Role.AND, Role.OR))):
            raise Unfit(term)
        sentence.use(term)
    if weekdays := [day for term in sentence.unused(Role.WEEKDAYS) for day in term.value]:  # type: ignore[attr-defined]
        period = (period or Period()).model_copy(update={"weekdays": weekdays})
    for term in list(sentence.unused(Role.TIMING)):
        times = [each for each in sentence.words if each.role in (Role.TIME, Role.SHIFT)]
        is_of_a_time = any(all(t.role in (*IDLE, Role.TIMING) for t in sentence.between(term, each)) for each in times)
        if is_of_a_time or (term.text == "between" and is_set_against):
            sentence.use(term)
    if window and window.lasted:
        return _lasting(sentence, window), None
    sentence.use(*sentence.unused(Role.TIME, Role.WEEKDAYS))
    return period, compared


def _period(window: Window) -> Period:
    from_time, to_time = window.hours or (None, None)
    return Period(start=None if window.is_until else window.start, end=window.end, from_time=from_time, to_time=to_time)


def _lasting(sentence: Sentence, window: Window) -> Period | None:
    """ "Offline for two days" is a length, and "nothing sold for two days" a window."""
    assert window.lasted  # noqa: S101
    term, clause = next(sentence.unused(Role.TIME)), sentence.clauses[sentence.main.name]
    sentence.use(term)
    if clause.is_silent_since or not all(each.has for each in sentence.clauses.values()):
        return Period(start=clock.now() - window.lasted, end=clock.now())
    if not (of := next(filter(is_a_duration, clause.dataset.fields), None)):
        raise Unfit(term)
    length = Threshold(Op.AT_LEAST, (Decimal(int(window.lasted.total_seconds())),), "seconds").in_unit(unit_of(of))
    clause.conditions.append(Condition(Filter(field=of.name, op=Op.AT_LEAST, values=[*(length or ())]), term))
    return None


def _period_before(period: Period | None) -> Period | None:
    if not (period and period.start):
        raise Unfit
    end, first = period.end or clock.now(), clock.local(period.start)
    is_whole_days = first == clock.at(first.date())
    unit = (
        "month"
        if first.day == 1 and end - first > 7 * DAY
        else "week"
        if first.weekday() == 0 and DAY < end - first <= 7 * DAY
        else "day"
        if end - first <= DAY
        else ""
    )
    start, end = Shift(unit if unit and is_whole_days else "period", -1, is_like_for_like=True).applied(
        period.start, end
    )
    if unit == "month" and is_whole_days and period.end and clock.local(period.end).day == 1:
        end = period.start
    return Period(start=start, end=end)


def _compare(sentence: Sentence, wants: Wants, period: Period | None, compared: Period | None) -> None:  # noqa: C901
    """Two values of one field are set side by side, as two times or two measures are."""
    against, main = list(sentence.unused(Role.AGAINST)), sentence.clauses[sentence.main.name]
    comparing = [term for term in sentence.words if term.role is Role.COMPARE]
    pairs = [
        each.field
        for each in _joined(main.conditions)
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
        elif any(term.text.startswith("compar") for term in comparing) and not wants.head:
            raise Unfit(*comparing)
        elif not wants.head:
            usual = [each for each in sentence.main.fields if each.values and each.type is Type.TEXT]
            open_fields = [each.name for each in usual if all(c.filter.field != each.name for c in main.conditions)]
            wants.groups += open_fields[:1]
    elif comparing and any(map(_is_a_change, comparing)) and not wants.per:
        raise Unfit(*comparing)


def _is_a_change(term: Term) -> bool:
    return bool(CHANGE.fullmatch(term.words[-1])) and term.words[0] not in ("break", "broken")


def _share(sentence: Sentence, wants: Wants, before: Query | None) -> list[Filter]:
    """What is said of the rows, as against which rows they are: "what share of card payments / were declined"."""
    main = sentence.clauses[sentence.main.name]
    conditions = sorted(
        (each for each in main.conditions if each.filter.field not in wants.groups), key=lambda each: each.term.span
    )
    nouns = [term for term in sentence.terms if term in sentence.owners or term.role is Role.THEY]
    verbs = [
        term for term in sentence.terms if term.role in (Role.VERB, Role.HAVING) and nouns and term.span > nouns[0].span
    ]
    said = [each for each in conditions if verbs and each.term.span > verbs[0].span]
    said = [each for each in said if not each.is_named] or said
    unnamed = [each for each in conditions if not each.is_named]
    is_the_measure = [each for each in unnamed if sentence.meaning(each.term).measures and len(conditions) > 1]
    part = (
        said
        or [each for each in unnamed if each not in is_the_measure][-1:]
        or unnamed[-1:]
        or (conditions[-1:] if not wants.groups else [])
    )
    if part:
        return _joined(part)
    if not before:
        return []
    states = follow_ups.state_fields(sentence.main)
    return (
        before.share
        or [each for each in before.filters if each.field in states]
        or before.filters[-1:] * (not (before.group_by or wants.groups))
    )


def _joined(conditions: Iterable[Condition]) -> list[Filter]:
    """Values of one field are alternatives, whether "and" or "or" stands between them."""
    filters: list[Filter] = []
    for each in (condition.filter for condition in conditions):
        twin = next(
            (f for f in filters if (f.field, f.op) == (each.field, each.op) and f.op in (Op.IS, Op.IS_NOT)), None
        )
        if twin:
            filters[filters.index(twin)] = twin.model_copy(
                update={"values": list(dict.fromkeys([*twin.values, *each.values]))}
            )
        elif each not in filters:
            filters.append(each)
    return filters


def _alternatives(sentence: Sentence, main: Clause) -> list[list[Filter]]:
    any_of: list[Condition] = []
    conditions = sorted(
        (each for clause in sentence.clauses.values() for each in clause.conditions), key=lambda each: each.term.span
    )
    for term in list(sentence.unused(Role.OR)):
        left = next((each for each in reversed(conditions) if each.term.span < term.span), None)
        right = next((each for each in conditions if each.term.span > term.span), None)
        if not (left and right):
            continue
        if (
            left.filter.field == right.filter.field
            and left.filter.op is right.filter.op
            and left.filter.op in (Op.IS, Op.IS_NOT)
        ):
            sentence.use(term)
        elif left in main.conditions and right in main.conditions and (not any_of or left in any_of):
            sentence.use(term)
            is_neither = left.filter.op is Op.IS_NOT
            any_of += [] if is_neither else [each for each in (left, right) if each not in any_of]
            if is_neither and right.filter.op is Op.IS:
                raise Unfit(term)
    main.conditions = [each for each in main.conditions if each not in any_of]
    return [[each.filter] for each in any_of]


def _related(clause: Clause, period: Period | None) -> list[Related]:
    dataset, filters = clause.dataset, _joined(clause.conditions)
    window = (
        period and period.model_copy(update={"field": clause.time_field}) if dataset.time or clause.time_field else None
    )
    found = [
        Related(dataset=dataset.name, has=clause.has, filters=[*filters, *_assumed(dataset, filters)], window=window)
    ]
    sent = [each for each in clause.conditions if each.is_named]
    if (
        not clause.has
        and sent
        and len(sent) < len(clause.conditions)
        and any(each.term.mention and each.term.mention.field in (*CATALOGUED, "version") for each in sent)
    ):
        # Those that "did not acknowledge template 7" are among those that it was sent to.
        found.insert(0, Related(dataset=dataset.name, filters=_joined(sent), window=window))
    return found


def _timed(
    sentence: Sentence,
    main: Clause,
    period: Period | None,
    compared: Period | None,
    parts: dict[str, Any],
    *,
    is_said: bool,
) -> dict[str, Any]:
    if not period:
        return {}
    if main.is_silent_since and main.time_field and period.start:
        return {"filters": [*parts["filters"], Filter(field=main.time_field, op=Op.UNDER, values=[_iso(period.start)])]}
    by = main.dataset.reach.get(main.time_field or main.dataset.time, (None, None))[1]
    if by and by.name == "settlement_date" and period.start == clock.at(clock.today()) and not compared:
        sentence.assumptions.append("Today's settlement is the run for yesterday's payments.")
        period = Period(start=clock.at(clock.today() - DAY), end=period.start)
    if (
        main.dataset.time
        or main.time_field
        or (period.field and period.field in main.dataset.reach and not parts["related"])
    ):
        field = {"field": main.time_field} if main.time_field else {}
        return {"window": period.model_copy(update=field), "compare": compared and compared.model_copy(update=field)}
    if compared or (is_said and not any(each.window for each in parts["related"])):
        is_the_present = period.start == clock.at(clock.today()) and not compared
        has_happened = any(term.text in ("was", "were", "went", "did", "been") for term in sentence.terms)
        if not is_the_present or has_happened:
            raise Unfit(*(term for term in sentence.terms if term.role is Role.TIME))
    return {}


def _iso(moment: datetime) -> str:
    return clock.local(moment).isoformat()


def _check_the_rest(sentence: Sentence, query: Query) -> None:
    left = [term for term in sentence.unused() if term.role not in HARMLESS]
    left += [term for term in sentence.unused(Role.NOW) if _is_too_late_for(term, sentence, query)]
    if left:
        raise Unfit(*left)


def _is_too_late_for(now: Term, sentence: Sentence, query: Query) -> bool:
    """A log has no "right now", unless it is asked for what is still in some state."""
    is_in_a_state = any(each.field in sentence.main.own for each in (*query.filters, *query.share)) or query.group_by
    return bool(
        sentence.main.time
        and not query.window
        and not is_in_a_state
        and sentence.main.name != "owed"
        and now.text not in ("still", "current")
    )


def _assumed(dataset: Dataset, filters: Iterable[Filter], named: Iterable[str] = ()) -> list[Filter]:
    spoken_of = {*named, *(each.field for each in filters)}
    lifting = {*dataset.assumed_unless, *(each.field for each in dataset.assumed)}
    return [] if spoken_of & lifting else list(dataset.assumed)


def _with_what_goes_without_saying(sentence: Sentence, query: Query) -> Query:
    dataset = sentence.main
    measures = [dataset.measure_named(name) for name in query.measures]
    tested = [
        *query.filters,
        *query.share,
        *(f for each in query.any_of for f in each),
        *(f for m in measures for f in (*m.where, *m.among)),
    ]
    filters = [*query.filters, *_assumed(dataset, tested, query.group_by)]
    if (
        len(measures) == 1
        and measures[0].aggregate == "sum"
        and query.group_by
        and query.order
        and not query.order[0].descending
    ):
        filters += [each for each in measures[0].where if each not in filters]  # the lowest, of those that have any
    return query.model_copy(update={"filters": filters})
