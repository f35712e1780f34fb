"""A follow-up edits the request before it, or asks about what that report found."""

import re
from collections.abc import Sequence
from typing import Any

from apps.investigations.parsing.earlier import Earlier
from apps.investigations.parsing.grammar import Extreme, Role
from apps.investigations.parsing.query.sentence import Sentence, Unfit, place
from apps.investigations.parsing.query.wants import ASKS, COUNT, Wants
from apps.investigations.parsing.terms import Term
from apps.investigations.scope.found import SHARED
from apps.queries.datasets import KEYS, Aggregate, Dataset, all_datasets
from apps.queries.query import Filter, Op, Period, Query, Related

WIDENING = re.compile(
    r"\b(?:(?:whole|entire|the|all) (?:fleet|estate)|(?:fleet|estate)[ -]?wide|everywhere|overall|everyone"
    r"|(?:all|every) (?:the )?(?:area|merchant|terminal|region)s?)\b"
)
ONE_ROW = (*KEYS.values(), "tid", "rrn")


def attach_referents(sentence: Sentence, earlier: Earlier | None) -> None:
    """ "That merchant" is the one that the conversation is about, and must never widen to all of them."""
    for term in list(sentence.unused(Role.THAT)):
        noun = sentence.beside(term, 1)
        if not noun or noun.is_plural or sentence.between(term, noun) or term.text == "thats":
            continue
        meaning, dataset = sentence.meaning(noun), sentence.owners.get(noun)
        key = KEYS.get(dataset.name) if dataset and meaning.is_rows else None
        fields = (
            [key]
            if key
            else [each.name for each in meaning.fields if each.name in SHARED or each.is_dimension or each.is_key]
        )
        before, after = sentence.beside(term, -1), sentence.beside(noun, 1)
        is_a_relative = (
            term.text == "that" and before in sentence.owners and before and not sentence.between(before, term)
        )
        if not fields or is_a_relative or (after and after.mention):
            continue
        if not (earlier and (name := next((each for each in fields if each in earlier.named), None))):
            if (
                earlier
                and earlier.query
                and any(each.field in (*SHARED, "version") for each in earlier.query.filters)
                and fields[0] not in ONE_ROW
            ):
                sentence.use(term, noun)
                continue
            raise Unfit(term, noun)
        place(sentence, noun, Filter(field=name, values=[earlier.named[name]]), is_named=True)
        sentence.use(term)


def state_fields(dataset: Dataset) -> set[str]:
    """Those that say what came of a row, rather than whose it is."""
    tested = (each.field for measure in dataset.measures for each in (*measure.where, *measure.among))
    flags = (each.name for each in dataset.fields if each.type == "flag" or each.name in ("status", "state"))
    return {*tested, *flags, *dataset.assumed_unless}


def _is_of_whom(dataset: Dataset, name: str) -> bool:
    entities = (all_datasets()[each].own.get(name) for each in KEYS if each in all_datasets())
    return (
        name in (*SHARED, "channel")
        or name in ONE_ROW
        or (any(each and each.is_dimension and each.type != "flag" for each in entities) and name != "status")
    )


def carried(sentence: Sentence, earlier: Earlier | None, *, has_time: bool) -> Query | None:
    """The earlier query, in the terms of this one's dataset."""
    others = list(sentence.unused(Role.OTHER))
    if not (earlier and earlier.query and earlier.dataset):
        _except_the_named(sentence, others)
        return None
    before, dataset = earlier.query, sentence.main
    points_back = any(sentence.unused(Role.THEY)) or any(term.role is Role.AFFECTED for term in sentence.terms)
    named_here = {each.filter.field for each in sentence.clauses[dataset.name].conditions if each.is_named}
    if others:
        sentence.use(*others)
        before, points_back = _the_others(sentence, earlier, named_here), True
    elif named_here & set(KEYS.values()) and any(each.field == "rrn" for each in before.filters):
        return None
    if (
        earlier.listed
        and points_back
        and not others
        and earlier.listed.field in dataset.reach
        and (before.dataset != dataset.name or before.limit or before.having or earlier.is_of_one)
    ):
        is_one = any(term.text in ("it", "its") for term in sentence.unused(Role.THEY)) or earlier.is_of_one
        listed = Filter(field=earlier.listed.field, values=earlier.listed.values[:1]) if is_one else earlier.listed
        if before.dataset == dataset.name:
            return before.model_copy(update={"filters": [*before.filters, listed], "having": [], "limit": None})
        return Query(dataset=dataset.name, filters=[listed], window=_plain(before.window) if dataset.time else None)
    if before.dataset == dataset.name:
        return before
    source = all_datasets()[before.dataset]
    shared = [each for each in before.filters if each.field in dataset.reach and _is_of_whom(source, each.field)]
    own = [*(each for each in before.filters if each not in shared), *before.share]
    window = _plain(before.window) if dataset.time else None
    if not points_back:
        if lost := [
            each for each in own if _is_of_whom(source, each.field) and each.field in all_datasets()["terminals"].own
        ]:
            return Query(
                dataset=dataset.name,
                filters=shared,
                window=window,
                related=[Related(dataset="terminals", filters=lost)],
            )
        shape = (
            before.model_dump(include={"group_by", "per"})
            if all(name in dataset.reach for name in before.group_by)
            else {}
        )
        measures = [COUNT] if before.measures else []
        return Query(dataset=dataset.name, filters=shared, window=window, measures=measures, **shape)
    is_every_row = before.dataset in KEYS and not own and not before.any_of
    is_every_row |= (
        any(each.field in KEYS.values() and each.op is Op.IS for each in shared)
        and bool(before.measures)
        and not any(name.startswith("distinct") for name in before.measures)
    )
    if before.any_of or before.having:
        raise Unfit
    link = [] if is_every_row else [Related(dataset=before.dataset, filters=own, window=before.window)]
    return Query(dataset=dataset.name, filters=shared, related=[*link, *before.related], window=window)


def _plain(window: Period | None) -> Period | None:
    return window and window.model_copy(update={"field": None})


def _except_the_named(sentence: Sentence, others: Sequence[Any]) -> None:
    """With nothing before it, "other" is idle only beside what it is other than."""
    if any(term.role is Role.EXCEPT for term in sentence.terms):
        sentence.use(*others)


def _the_others(sentence: Sentence, earlier: Earlier, named_here: set[str]) -> Query:
    """Those with the same trouble, without the one that was asked about."""
    assert earlier.query  # noqa: S101
    before = earlier.query
    subjects = [each for each in before.filters if each.field in ONE_ROW] or [
        each for each in before.filters if each.field == "area"
    ]
    if not subjects:
        raise Unfit(*(term for term in sentence.terms if term.role is Role.OTHER))
    is_of_merchants = any(
        term.text == "who" or ((key := sentence.entity_of(term)) and key.name == "mid") for term in sentence.unused()
    )
    if (
        is_of_merchants
        and "mid" in earlier.named
        and subjects[0].field == "rrn"
        and "mid" not in named_here
        and not named_here
    ):
        subjects = [Filter(field="mid", values=[earlier.named["mid"]])]
    if named_here or (sentence.main.name != before.dataset and not earlier.alike):
        base = Query(dataset=sentence.main.name)
    else:
        base = earlier.alike or before.model_copy(
            update={"filters": [each for each in before.filters if each not in subjects]}
        )
    reach = all_datasets()[base.dataset].reach
    if (
        named_here
        and subjects[0].field == "rrn"
        and "rrn" not in reach
        and "mid" in earlier.named
        and "mid" not in named_here
    ):
        subjects = [Filter(field="mid", values=[earlier.named["mid"]])]
    apart = [each.model_copy(update={"op": Op.IS_NOT}) for each in subjects[:1] if each.field in reach]
    return base.model_copy(update={"filters": [*base.filters, *apart]})


def edited_shape(sentence: Sentence, wants: Wants, before: Query | None) -> dict[str, Any] | None:  # noqa: C901
    """The earlier shape, if the follow-up leaves it alone. Otherwise what it does not restate is added to `wants`."""
    if not before:
        return None
    dataset, asks = sentence.main, wants.asks & {*ASKS, Role.TOTAL, Role.AVERAGE, Role.RATE} - {Role.WHAT}
    measures = [dataset.measure_named(name) for name in before.measures]
    names_a_figure = any(
        not sentence.meaning(term).is_rows or sentence.meaning(term).measures for term in wants.figures
    )
    regroups = bool(wants.groups or wants.per or wants.head_step)
    sets_a_state = any(each.filter.field in state_fields(dataset) for each in sentence.clauses[dataset.name].conditions)
    has_own_states = any(each.where or each.among for each in measures)
    is_unchanged = not (
        asks or names_a_figure or regroups or wants.head or wants.extreme or wants.limit or wants.columns
    )
    if (
        is_unchanged
        and not (sets_a_state and has_own_states)
        and not any(sentence.unused(Role.THRESHOLD))
        and not (wants.is_compared and not measures)
    ) and not any(sentence.meaning(term).fields for term in sentence.unused() if term.role is Role.WORD):
        kept = (
            "fields",
            "measures",
            "group_by",
            "per",
            "having",
            "share",
            "order",
            "limit",
            "empty_groups",
            "count_groups",
            "average_groups",
            "share_of_total",
        )
        if not (
            sentence.used
            or any(term.role in (Role.EVER, Role.NOW) for term in sentence.words)
            or WIDENING.search(sentence.draft.text.rest)
        ):
            raise Unfit
        return {name: getattr(before, name) for name in kept}
    counted = next((each.field for each in measures if each.aggregate is Aggregate.DISTINCT), None)
    ranked = next((name for name in before.group_by if before.order or name in KEYS.values()), None)
    is_remeasured = (
        any(term.role in (Role.BY, Role.ALSO) or term.words[0] == "by" for term in sentence.terms)
        and not regroups
        and not wants.head
        and not {Role.LIST, Role.WHICH} & asks
    )
    if is_remeasured and (before.group_by or before.per):  # "by number instead" keeps the ranking
        wants.groups, wants.per, wants.limit, wants.is_of_rows = (
            list(before.group_by),
            before.per,
            wants.limit or before.limit,
            False,
        )
        wants.extreme = wants.extreme or (Extreme(before.order[0].descending) if before.order else None)
        regroups = True
    elif not (wants.head or wants.is_of_rows or wants.head_step) and not (Role.AMOUNT in asks and not wants.extreme):
        is_relisted = (
            ranked in KEYS.values()
            and (asks or regroups)
            and not before.limit
            and not (names_a_figure or (sets_a_state and has_own_states))
        )
        subject = (counted if not names_a_figure else None) or (
            ranked if is_relisted or (not regroups and (not asks or wants.extreme or Role.WHICH in asks)) else None
        )
        wants.head = dataset.field_named(subject) if subject else None
        wants.asks |= {Role.COUNT} if counted and wants.head and not asks and not wants.extreme else set()
    is_relisted = bool({Role.LIST, Role.WHICH, Role.WHEN} & asks) and not (wants.head or regroups)
    is_refigured = names_a_figure or {Role.COUNT, Role.AMOUNT, Role.AVERAGE} & asks or (sets_a_state and has_own_states)
    is_of_rows = wants.extreme and not wants.head and not regroups and not before.per
    if not (is_relisted or is_refigured or is_of_rows):
        wants.measures = [each.name for each in measures if not (wants.head and each.field == wants.head.name)]
    if not asks:
        wants.groups = wants.groups or [name for name in before.group_by if not (wants.head or regroups)]
        wants.per = wants.per or (None if regroups or wants.head else before.per)
        wants.asks |= (
            {Role.TOTAL}
            if measures and not wants.extreme and not wants.measures and not any(sentence.unused(Role.THRESHOLD))
            else set()
        )
        if (before.order and before.measures and not regroups) or (before.limit and not regroups):
            wants.extreme = wants.extreme or Extreme(before.order[0].descending if before.order else True)
            wants.limit = wants.limit or before.limit
    if len(measures) == 1 and not wants.measures and not names_a_figure and not sets_a_state:
        for each in measures[0].where if measures[0].aggregate is not Aggregate.RATE or not wants.measures else ():
            place(sentence, Term((0, 0), ("",)), each)
    return None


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
    widens = bool(WIDENING.search(sentence.draft.text.rest)) and not is_narrowed
    regrouped = set(shape.get("group_by", ())) - set(before.group_by)

    def stands(old: Filter) -> bool:
        is_a_place = old.field in (*KEYS.values(), "tid", "area") and old.op is Op.IS
        if (restates and old.field in states) or (is_a_place and places and not is_narrowed) or old in dataset.assumed:
            return False
        if (widens and _is_of_whom(dataset, old.field) and old.field in all_datasets()["terminals"].reach) or (
            old.field in regrouped and len(old.values) == 1 and old.op is Op.IS
        ):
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
