"""The conditions, the shape and the time of a question, as one query."""

import re
from collections.abc import Iterable
from typing import Any

from apps.investigations.parsing.earlier import Earlier
from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.query import follow_ups
from apps.investigations.parsing.query.agreement import check
from apps.investigations.parsing.query.carrying import ONE_ROW, attach_referents, carried, state_fields
from apps.investigations.parsing.query.comparisons import by_change, set_side_by_side
from apps.investigations.parsing.query.conditions import attach_conditions
from apps.investigations.parsing.query.negations import negated
from apps.investigations.parsing.query.periods import is_timed, periods_of, timed
from apps.investigations.parsing.query.sentence import (
    CATALOGUED,
    GOOD_ENDS,
    NEGATIONS,
    Clause,
    Condition,
    Sentence,
    Unfit,
    joined,
)
from apps.investigations.parsing.query.shapes import Shaper
from apps.investigations.parsing.query.wants import COUNT, Wants, wants_of
from apps.investigations.parsing.readers.calendar import Window
from apps.investigations.parsing.terms import AUXILIARIES, Term
from apps.queries.datasets import KEYS, Aggregate, Dataset
from apps.queries.query import Filter, Op, Period, Query, Related


def assemble(sentence: Sentence, window: Window | None, earlier: Earlier | None) -> tuple[Query, list[str]]:
    """With what was assumed. Raises Unfit."""
    main = sentence.clauses[sentence.main.name]
    attach_referents(sentence, earlier)
    attach_conditions(sentence)
    _ask_for_the_exceptions(sentence)
    before = carried(sentence, earlier)
    period, compared = periods_of(sentence, window, before)
    related = _related_rows(sentence, period, compared)
    if any(each.start for each in sentence.clauses.values()) and not any(sentence.unused(Role.AGAINST)):
        compared = None  # the second time is that of the second thing said
    wants = wants_of(sentence)
    _show_what_is_in_doubt(sentence, wants)
    compared = set_side_by_side(sentence, wants, period, compared)
    shape = _shape(sentence, wants, before)
    any_of = _alternatives(sentence, main)
    filters = follow_ups.merged(sentence, joined(main.conditions), shape, before)
    is_retimed = window or any(sentence.unused(Role.SHIFT))
    parts: dict[str, Any] = {
        "filters": [each for each in filters if each not in shape.get("share", ())],
        "any_of": any_of or (before.any_of if before else []),
        "related": follow_ups.merged_related(related, before, period if is_retimed else None),
    }
    if is_timed(sentence, main):
        parts |= timed(sentence, main, period, compared, parts, groups=shape.get("group_by", ()), is_said=bool(window))
    query = by_change(Query(dataset=sentence.main.name, **parts | shape), wants)
    check(sentence, query)
    if earlier and not _keeps_its_subject(sentence, earlier, query):
        raise Unfit
    query = _with_what_goes_without_saying(sentence, query)
    is_reworded = wants.extreme or wants.asks - {Role.ALL, Role.WHAT, Role.TOTAL}
    if earlier and not earlier.is_a_finding and query == earlier.query and not is_reworded:
        raise Unfit  # the same answer again
    return query, sentence.assumptions


def _keeps_its_subject(sentence: Sentence, earlier: Earlier, query: Query) -> bool:
    """After some terminals, "which of them sold anything?" is answered with terminals."""
    key = KEYS.get(earlier.query.dataset) if earlier.query else None
    opening = [term for term in sentence.terms if term.role is not Role.AND][:2]
    is_of_them = len(opening) == 2 and opening[0].role in (Role.WHICH, Role.COUNT) and opening[1].role is Role.THEY
    is_of_them |= bool(opening) and opening[0].role is Role.ONLY and any(t.text == "ones" for t in sentence.terms)
    counted = [name.removeprefix("distinct:") for name in query.measures]
    return not (key and is_of_them) or key in (KEYS.get(query.dataset), *query.group_by, *counted)


def _shape(sentence: Sentence, wants: Wants, before: Query | None) -> dict[str, Any]:
    denials = [term for term in sentence.words if term.role in NEGATIONS]
    if sentence.wants_none and before:
        raise Unfit(*denials)
    if kept := follow_ups.edited_shape(sentence, wants, before):
        return kept
    shaper, conditions = Shaper(sentence, wants, before), sentence.clauses[sentence.main.name].conditions
    shape, asking = shaper.shape(), [term for term in sentence.words if term.role in (Role.SHARE, Role.RATE)]
    is_grouped = shape.get("group_by") or shape.get("per")
    if sentence.wants_none:
        if not is_grouped:
            raise Unfit(*denials)
        return shape | {
            "measures": [COUNT],
            "having": [Filter(field=COUNT, values=[0])],
            "empty_groups": True,
            "order": [],
        }
    if not shaper.is_a_share:
        return shape
    if Role.RATE in wants.asks and all(each.is_named for each in conditions) and not before:
        raise Unfit(*asking)
    if share := _share(sentence, wants, before):
        return shape | {"share": share}
    if not (is_grouped and asking):
        raise Unfit(*asking)
    return shape | {"share_of_total": True}


def _related_rows(sentence: Sentence, period: Period | None, second: Period | None) -> list[Related]:
    times = [term for term in sentence.terms if term.role is Role.TIME]
    found = []
    for clause in (each for each in sentence.clauses.values() if each.dataset is not sentence.main):
        has_the_second = second and times and 0 < clause.start < times[-1].span[0]
        found += _related(clause, second if has_the_second else period if is_timed(sentence, clause) else None)
    return found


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


def _show_what_is_in_doubt(sentence: Sentence, wants: Wants) -> None:
    """ "Did the last push go through?" is answered by how that push ended, and not by the last that went through."""
    opening = next((term for term in sentence.terms if term.role is not Role.FILLER), None)
    noun = opening and re.fullmatch(AUXILIARIES, opening.words[0]) and sentence.noun_after(opening)
    main = sentence.clauses[sentence.main.name]
    is_of_one = any(each.filter.field == KEYS.get(sentence.main.name) for each in main.conditions)
    if opening and is_of_one and opening.text in ("is", "does", "has") and not wants.asks:  # "is its KYC approved?"
        _show(sentence, wants, [each for each in main.conditions if not each.is_named])
        return
    latest = wants.extreme_term if wants.extreme and wants.extreme.of == "time" else None
    if opening and latest and re.fullmatch(AUXILIARIES, opening.words[0]) and (noun := sentence.noun_after(latest)):
        opening = latest  # "has the bank confirmed the latest batch?"
    if not (opening and noun) or noun.is_plural or not sentence.meaning(noun).is_rows or wants.asks:
        return
    if not (latest or any(term.text == "the" or term.role is Role.TIME for term in sentence.between(opening, noun))):
        return
    said = (each for each in main.conditions if not each.is_named)
    _show(sentence, wants, [each for each in said if not opening.span <= each.term.span <= noun.span])


def _show(sentence: Sentence, wants: Wants, conditions: list[Condition]) -> None:
    for each in conditions:
        sentence.clauses[sentence.main.name].conditions.remove(each)
        wants.columns.append(each.filter.field)
        sentence.lifted.add(each.filter.field)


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
        return joined(part)
    if not before or before.related:
        return []
    states = state_fields(sentence.main)
    return (
        before.share
        or [each for each in before.filters if each.field in states]
        or before.filters[-1:] * (not (before.group_by or wants.groups))
    )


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
            if any(each.filter.field in ONE_ROW for each in (left, right)):
                raise Unfit(term)
            sentence.use(term)
            is_neither = left.filter.op is Op.IS_NOT
            any_of += [] if is_neither else [each for each in (left, right) if each not in any_of]
            if is_neither and right.filter.op is Op.IS:
                raise Unfit(term)
    main.conditions = [each for each in main.conditions if each not in any_of]
    return [[each.filter] for each in any_of]


def _related(clause: Clause, period: Period | None) -> list[Related]:
    dataset, filters = clause.dataset, joined(clause.conditions)
    window = (
        period and period.model_copy(update={"field": clause.time_field}) if dataset.time or clause.time_field else None
    )
    found = [
        Related(dataset=dataset.name, has=clause.has, filters=[*filters, *_assumed(dataset, filters)], window=window)
    ]
    sent = [each for each in clause.conditions if each.is_named]
    if (
        not (clause.has or clause.start)
        and sent
        and len(sent) < len(clause.conditions)
        and any(each.term.mention and each.term.mention.field in (*CATALOGUED, "version") for each in sent)
    ):
        # Those that "did not acknowledge template 7" are among those that it was sent to.
        found.insert(0, Related(dataset=dataset.name, filters=joined(sent), window=window))
    return found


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
    restated = [each for measure in measures if measure.aggregate is Aggregate.RATE for each in measure.where]
    said = [each for each in query.filters if each not in restated]  # of failed pushes, all have failed
    filters = [*said, *_assumed(dataset, tested, [*query.group_by, *sentence.lifted, *(m.field for m in measures)])]
    if (
        len(measures) == 1
        and measures[0].aggregate == "sum"
        and query.group_by
        and query.order
        and not (query.order[0].descending or query.compare)
    ):
        filters += [each for each in measures[0].where if each not in filters]  # the lowest, of those that have any
    return query.model_copy(update={"filters": filters})
