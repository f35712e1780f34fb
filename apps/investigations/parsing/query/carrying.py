"""Which rows a follow-up is about: those of the request before it, or those that its report found."""

import re
from collections.abc import Sequence
from typing import Any

from apps.investigations.parsing.earlier import Earlier
from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.query.negations import negated
from apps.investigations.parsing.query.quantities import is_a_quantity, unit_of
from apps.investigations.parsing.query.sentence import Sentence, Unfit, place
from apps.investigations.parsing.query.wants import COUNT
from apps.investigations.parsing.readers.thresholds import Threshold
from apps.investigations.parsing.terms import Term
from apps.investigations.scope.found import SHARED
from apps.queries.datasets import KEYS, TERMINALS, Dataset, all_datasets
from apps.queries.query import Filter, Op, Period, Query, Related

WIDENING = re.compile(
    r"\b(?:(?:whole|entire|the|all) (?:fleet|estate)|(?:fleet|estate)[ -]?wide|everywhere|overall|everyone"
    r"|(?:all|every) (?:the )?(?:area|merchant|terminal|region)s?)\b"
)


OF_THE_ONE = re.compile(r"\W*(?:and )?what(?:'s| is| was) the [a-z ]+\W*$")  # "what was the response code?"
ONE_ROW = (*KEYS.values(), "tid", "rrn")


def attach_referents(sentence: Sentence, earlier: Earlier | None) -> None:
    """ "That merchant" is the one that the conversation is about, and must never widen to all of them."""
    _attach_a_bare_threshold(sentence, earlier)
    _lift_a_filter(sentence, earlier)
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


def _attach_a_bare_threshold(sentence: Sentence, earlier: Earlier | None) -> None:
    """After "battery under 20", "under 10" is of the battery too."""
    if not (
        earlier
        and earlier.query
        and earlier.dataset is sentence.main
        and len(said := [t for t in sentence.words if t.role not in (Role.ALSO, Role.AND, Role.THAT)]) == 1
    ):
        return
    [term], tested = said, (sentence.main.field_named(each.field) for each in earlier.query.filters)
    if earlier.query.having:
        sentence.of_groups.add(term)
    of = None if earlier.query.having else next(filter(is_a_quantity, tested), None)
    if of and isinstance(term.value, Threshold) and (figures := term.value.in_unit(unit_of(of))):
        place(sentence, term, Filter(field=of.name, op=term.value.op, values=[*figures]))


def _lift_a_filter(sentence: Sentence, earlier: Earlier | None) -> None:
    """ "And across all areas?" takes the area away, and does not ask for each."""
    if not (
        earlier and earlier.query and len(words := [each for each in sentence.words if each.role is not Role.AND]) == 2
    ):
        return
    filtered = {each.field for each in earlier.query.filters}
    if words[0].role is Role.ALL and (lifted := filtered & {each.name for each in sentence.meaning(words[1]).fields}):
        sentence.lifted |= lifted
        sentence.use(*words)


def state_fields(dataset: Dataset) -> set[str]:
    """Those that say what came of a row, rather than whose it is."""
    tested = (each.field for measure in dataset.measures for each in (*measure.where, *measure.among))
    flags = (each.name for each in dataset.fields if each.type == "flag" or each.name in ("status", "state"))
    return {*tested, *flags, *dataset.assumed_unless}


def is_of_whom(dataset: Dataset, name: str) -> bool:
    entities = (all_datasets()[each].own.get(name) for each in KEYS if each in all_datasets())
    return (
        name in (*SHARED, "channel")
        or name in ONE_ROW
        or (any(each and each.is_dimension and each.type != "flag" for each in entities) and name != "status")
    )


def carried(sentence: Sentence, earlier: Earlier | None) -> Query | None:
    """The earlier query, in the terms of this one's dataset."""
    others = list(sentence.unused(Role.OTHER))
    if not (earlier and earlier.query and earlier.dataset):
        _except_the_named(sentence, others)
        return None
    before, dataset = earlier.query, sentence.main
    points_back = any(sentence.unused(Role.THEY)) or any(term.role is Role.AFFECTED for term in sentence.terms)
    points_back |= is_elliptical(sentence.terms) and before.dataset != dataset.name
    points_back |= earlier.is_of_one and not before.measures and bool(OF_THE_ONE.match(sentence.draft.text.rest))
    named_here = {each.filter.field for each in sentence.clauses[dataset.name].conditions if each.is_named}
    is_of_a_payment = any(each.field == "rrn" for each in before.filters)
    if is_of_a_payment and before.dataset != dataset.name and not named_here and (points_back or not others):
        sentence.use(*others)
        return _beside_the_payment(sentence, earlier, is_of_its_merchant=bool(others) or _says_they(sentence))
    if others:
        sentence.use(*others)
        before, points_back = _the_others(sentence, earlier, named_here), True
    elif named_here & set(KEYS.values()) and is_of_a_payment:
        return None
    elif points_back and (listed := _those_listed(sentence, earlier, before)):
        return listed
    if before.dataset == dataset.name:
        _set_against_the_earlier(sentence, before)
        return before
    return _of_the_same_ones(before, dataset) if points_back else _of_the_same_place(before, dataset)


def is_elliptical(terms: Sequence[Term]) -> bool:
    """Its subject is the earlier question's: "which haven't sold?", "that had a drop", "only the online ones"."""
    opening = [term for term in terms if term.role not in (Role.AND, Role.PAUSE, Role.FILLER, Role.ALSO)][:2]
    if len(opening) < 2:
        return False
    is_asked = opening[0].role in (Role.WHICH, Role.COUNT, Role.ANY, Role.THAT)
    is_a_verb = opening[1].role in (Role.NOT, Role.HAVING) or opening[1].text in ("are", "were")
    return (is_asked and is_a_verb and not any(term.text in ("we", "there") for term in terms)) or opening[
        0
    ].role is Role.ONLY


def _says_they(sentence: Sentence) -> bool:
    return any(term.words[-1] not in ("it", "its", "one") for term in sentence.unused(Role.THEY))


def _beside_the_payment(sentence: Sentence, earlier: Earlier, *, is_of_its_merchant: bool) -> Query:
    """After a trace: its own rows in another dataset, or else its merchant's for its day."""
    dataset = sentence.main
    choices = [("mid",)] if is_of_its_merchant else [("rrn",), ("mid", "settlement_date"), ("tid",), ("mid",)]
    for names in choices:
        if all(name in dataset.own and name in earlier.named for name in names):
            return Query(dataset=dataset.name, filters=[Filter(field=n, values=[earlier.named[n]]) for n in names])
    raise Unfit


def _those_listed(sentence: Sentence, earlier: Earlier, before: Query) -> Query | None:
    """ "They" are the terminals, merchants or other groups that the last answer picked out."""
    dataset, listed = sentence.main, earlier.listed
    is_the_first = any(term.words[-1] == "one" for term in sentence.unused(Role.THEY))
    if is_the_first and (key := next((name for name in before.group_by if name in earlier.named), None)):
        listed = Filter(field=key, values=[earlier.named[key]])
    is_a_choice = before.limit or before.having or earlier.is_of_one or is_the_first
    if earlier.is_of_one and listed and listed.field not in dataset.reach and dataset.name not in KEYS:
        raise Unfit(*sentence.unused(Role.THEY))
    if not (listed and listed.field in dataset.reach and (before.dataset != dataset.name or is_a_choice)):
        return None
    if any(term.role is Role.SHARE for term in sentence.terms):
        return None  # "as a share of its terminals" is of each
    is_pointed_at = any(sentence.unused(Role.THEY)) or OF_THE_ONE.match(sentence.draft.text.rest)
    if is_pointed_at and (earlier.is_of_one or not _says_they(sentence)):
        listed = Filter(field=listed.field, values=listed.values[:1])
    if before.dataset == dataset.name:
        return before.model_copy(update={"filters": [*before.filters, listed], "having": [], "limit": None})
    return Query(dataset=dataset.name, filters=[listed], window=_plain(before.window) if dataset.time else None)


def _set_against_the_earlier(sentence: Sentence, before: Query) -> None:
    """ "Compare with Zone 2" keeps Zone 1, where "what about Zone 2" replaces it."""
    if any(sentence.unused(Role.COMPARE, Role.AGAINST)):
        said = [each.filter.field for each in sentence.clauses[before.dataset].conditions if each.filter.op is Op.IS]
        for each in (each for each in before.filters if each.op is Op.IS and said.count(each.field) == 1):
            place(sentence, Term((0, 0), ("",)), each, is_named=True)


def _divided(before: Query, dataset: Dataset) -> tuple[list[Filter], list[Filter]]:
    """The earlier filters that say whose rows they are and hold in the other dataset too, and the rest."""
    source = all_datasets()[before.dataset]
    shared = [each for each in before.filters if each.field in dataset.reach and is_of_whom(source, each.field)]
    return shared, [*(each for each in before.filters if each not in shared), *before.share]


def _of_the_same_place(before: Query, dataset: Dataset) -> Query:
    """ "And declines?" keeps the area, the time and the groups."""
    (shared, own), source = _divided(before, dataset), all_datasets()[before.dataset]
    window = _plain(before.window) if dataset.time else None
    if lost := [each for each in own if is_of_whom(source, each.field) and each.field in all_datasets()[TERMINALS].own]:
        related = [Related(dataset=TERMINALS, filters=lost)]
        return Query(dataset=dataset.name, filters=shared, window=window, related=related)
    is_regroupable = all(name in dataset.reach for name in before.group_by)
    shape = before.model_dump(include={"group_by", "per"}) if is_regroupable else {}
    return Query(dataset=dataset.name, filters=shared, window=window, measures=[COUNT] * bool(before.measures), **shape)


def _of_the_same_ones(before: Query, dataset: Dataset) -> Query:
    """ "How many of them are offline?" is of the terminals or merchants that had the earlier rows."""
    if before.any_of or before.having:
        raise Unfit
    shared, own = _divided(before, dataset)
    keys = {each.field for each in shared if each.field in KEYS.values() and each.op is Op.IS}
    is_a_total = bool(before.measures) and not any(name.startswith("distinct") for name in before.measures)
    is_every_row = (before.dataset in KEYS and not own) or KEYS[TERMINALS] in keys or bool(keys and is_a_total)
    link = [] if is_every_row else [Related(dataset=before.dataset, filters=own, window=before.window)]
    window = _plain(before.window) if dataset.time else None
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
    states = [each for each in before.filters if each.field in state_fields(sentence.main)]
    if states and any(term.text == "the rest" for term in sentence.terms):
        kept = [each for each in before.filters if each is not states[-1]]
        return before.model_copy(update={"filters": [*kept, negated(states[-1], sentence.terms[0])]})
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
