"""The time that a query covers, and the time that it is compared with."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from itertools import pairwise
from typing import Any

from apps.core import clock
from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.query.quantities import length_of, unit_of
from apps.investigations.parsing.query.sentence import IDLE, Clause, Condition, Sentence, Unfit, joined
from apps.investigations.parsing.readers.calendar import Window
from apps.investigations.parsing.readers.reckoning import DAY, Shift
from apps.investigations.parsing.readers.thresholds import Threshold
from apps.investigations.parsing.terms import Term
from apps.queries.query import Filter, Op, Period, Query


def periods_of(sentence: Sentence, window: Window | None, before: Query | None) -> tuple[Period | None, Period | None]:  # noqa: C901
    """The time asked about, and the one that it is compared with."""
    earlier = (before.window or next((each.window for each in before.related if each.window), None)) if before else None
    period = _period(window) if window else None if _lifts_the_time(sentence) else earlier
    compared = _period(window.against) if window and window.against else None
    is_set_against = any(sentence.unused(Role.AGAINST, Role.COMPARE))
    is_a_pair = any(len(each.values) > 1 for clause in sentence.clauses.values() for each in joined(clause.conditions))
    if window and earlier and not compared and is_set_against and not is_a_pair:
        first_time = next(sentence.unused(Role.TIME))
        if any(each.span < first_time.span for each in sentence.unused(Role.AGAINST, Role.COMPARE)):
            period, compared = earlier, period
    if period and not (earlier or compared or is_a_pair) and _is_set_against_now(sentence):
        period, compared = _its_like_now(period), period
    for term in sentence.unused(Role.SHIFT):
        shift = term.value
        assert isinstance(shift, Shift)  # noqa: S101
        if compared or (period and not period.start) or (shift.is_from_an_event and not period):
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
        if is_of_a_time or term.text == "to date" or (term.text == "between" and is_set_against):
            sentence.use(term)
    if window and window.lasted:
        return _lasting(sentence, window), None
    sentence.use(*sentence.unused(Role.TIME, Role.WEEKDAYS))
    return period, compared


def _is_set_against_now(sentence: Sentence) -> bool:
    """ "Are declines up on yesterday?" leaves today unsaid."""
    pairs = pairwise(sentence.words)
    is_against_a_time = any(one.role is Role.AGAINST and other.role is Role.TIME for one, other in pairs)
    return is_against_a_time and sum(term.role in (Role.TIME, Role.SHIFT) for term in sentence.words) == 1


def _its_like_now(period: Period) -> Period:
    """Today, this week or this month so far, for a whole day, week or month."""
    today = clock.today()
    days = round((period.end - period.start) / DAY) if period.start and period.end else 0
    firsts = {1: today, 7: today - today.weekday() * DAY} | dict.fromkeys(range(28, 32), today.replace(day=1))
    if days not in firsts or (period.end and period.end > clock.at(firsts[days])):
        raise Unfit
    return Period(start=clock.as_utc(clock.at(firsts[days])), end=clock.now())


def _lifts_the_time(sentence: Sentence) -> bool:
    """ "And now?" does, but not "are they all resolved now?"."""
    said = sentence.unused(Role.EVER, Role.NOW)
    is_said = any(term.text != "still" and not (term.text == "now" and term is sentence.words[0]) for term in said)
    return is_said and not any(sentence.unused(Role.THEY, Role.ALL))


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
    if not (of := length_of(clause.dataset)):
        raise Unfit(term)
    length = Threshold(Op.AT_LEAST, (Decimal(int(window.lasted.total_seconds())),), "seconds").in_unit(unit_of(of))
    clause.conditions.append(Condition(Filter(field=of.name, op=Op.AT_LEAST, values=[*(length or ())]), term))
    return None


def period_before(period: Period | None) -> Period | None:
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


def timed(
    sentence: Sentence,
    main: Clause,
    period: Period | None,
    compared: Period | None,
    parts: dict[str, Any],
    *,
    groups: Sequence[str],
    is_said: bool,
) -> dict[str, Any]:
    if not period:
        return {}
    if "settlement_date" in groups and not main.time_field and main.dataset.time != "settlement_date":
        main.time_field = "settlement_date"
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
        has_happened = any(term.text in ("was", "were", "went", "did", "been", "so far") for term in sentence.terms)
        if not is_the_present or has_happened:
            raise Unfit(*(term for term in sentence.terms if term.role is Role.TIME))
    return {}


def _iso(moment: datetime) -> str:
    return clock.local(moment).isoformat()


def is_timed(sentence: Sentence, clause: Clause) -> bool:
    """In "payouts in May to merchants who have an exception", May is only the payouts'."""
    time = next((term for term in sentence.terms if term.role is Role.TIME), None)
    own = [term for term, owner in sentence.owners.items() if owner is clause.dataset and not sentence.entity_of(term)]
    rivals = [term for term, owner in sentence.owners.items() if owner is not clause.dataset and owner.time]
    if not (time and own and clause.dataset.time):
        return True
    part = _part_of(sentence, time)
    return part in (_part_of(sentence, term) for term in own) or part not in (_part_of(sentence, t) for t in rivals)


def _part_of(sentence: Sentence, term: Term) -> tuple[Term | None, int]:
    """Which clause of the sentence it stands in."""
    before = sentence.terms[: sentence.terms.index(term)]
    turns = sum(each.role is Role.PAUSE or each.words[0] in ("that", "who") for each in before)
    return sentence.antecedent_of(term), turns
