"""The fields that measure something, and the thresholds that a question sets on them."""

import re
from datetime import timedelta
from operator import ge, gt, le, lt

from apps.core import clock
from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.query.naming import is_a_version
from apps.investigations.parsing.query.sentence import Sentence, Unfit, place
from apps.investigations.parsing.readers.thresholds import MONEY, PERCENT, TIMES, UNITS, Threshold, unit_named
from apps.investigations.parsing.terms import Term
from apps.investigations.scope.spelling import in_order
from apps.queries.datasets import NUMERIC, Dataset, Field, Type
from apps.queries.query import Filter, Op

ADDED_UP = re.compile(r"altogether|combined|together|\bsum\b|\b(?:up|come|comes|came|amount|amounts) to$")


def unit_of(of: Field) -> str:
    return MONEY if of.type is Type.MONEY else PERCENT if of.type is Type.RATE else unit_named(of.unit) or of.unit


def is_a_quantity(of: Field) -> bool:
    return of.type in NUMERIC and not of.is_key


def is_a_duration(of: Field) -> bool:
    return is_a_quantity(of) and UNITS.get(unit_of(of), ("",))[0] == "time"


def amount_of(dataset: Dataset) -> Field | None:
    return next((each for each in dataset.fields if each.type is Type.MONEY), None)


def length_of(dataset: Dataset) -> Field | None:
    return dataset.own.get(dataset.length)


def attach_threshold(sentence: Sentence, term: Term) -> None:
    """One that is of a group's figure is left, since that is known only once the query has its shape."""
    threshold = term.value
    assert isinstance(threshold, Threshold)  # noqa: S101
    if not threshold.unit and counts_rows(sentence, term):
        sentence.use(term if threshold.is_at_least_one else None)
        return
    if term in sentence.of_groups or _is_of_a_total(sentence, term):
        return
    if _attach_to_a_label(sentence, term, threshold) or threshold.unit in (TIMES, PERCENT):
        return
    owner = next((each for each in sentence.near(term, 4) if each in sentence.owners), None)
    dataset = sentence.owners[owner] if owner else sentence.main
    if threshold.unit in ("", MONEY):
        groups = (each for each in sentence.unused() if each.is_plural and not sentence.meaning(each).is_rows)
        is_of_groups = any(of.is_key for each in groups for of in sentence.meaning(each).fields)
        is_of_groups |= any(map(sentence.entity_of, sentence.unused()))
        is_per_row = sentence.meaning(owner).is_rows or not is_of_groups
        if (amount := amount_of(dataset)) and is_per_row:
            place(sentence, term, Filter(field=amount.name, op=threshold.op, values=[*threshold.figures]), owner=owner)
            sentence.use(*(t for t in sentence.near(term, 1) if t.role is Role.AMOUNT and len(t.words) == 1))
    elif measured := _measured_in(dataset, threshold):
        figures = threshold.in_unit(unit_of(measured)) or []
        place(sentence, term, Filter(field=measured.name, op=threshold.op, values=[*figures]), owner=owner)
    elif dataset.time and (threshold.is_of_age or sentence.draft.text.follows("for", term.span)):
        _place_age(sentence, term, threshold, dataset.field_named(dataset.time), owner)


def _is_of_a_total(sentence: Sentence, term: Term) -> bool:
    """As in "merchants whose payouts come to over 4,000"."""
    before, after = sentence.terms[: sentence.terms.index(term)], sentence.terms[sentence.terms.index(term) + 1 :]
    subject = next((each for each in before if sentence.entity_of(each) or each.text == "who"), None)
    near = [*(each for each in before if subject and each.span > subject.span), *after[:3]]
    return bool(subject) and any(each.role in (Role.TOTAL, Role.AVERAGE) or ADDED_UP.search(each.text) for each in near)


def counts_rows(sentence: Sentence, threshold: Term) -> bool:
    """As in "fewer than 20 offline terminals"."""
    phrase, noun = sentence.phrase_after(threshold), sentence.noun_after(threshold)
    is_next = bool(phrase) and not any(each.is_preposition for each in sentence.between(threshold, phrase[0]))
    return is_next and noun is not None and not any(map(is_a_quantity, sentence.meaning(noun).fields))


def _attach_to_a_label(sentence: Sentence, term: Term, threshold: Threshold) -> bool:
    """Also true if the word beside it shows that it is of a group's figure."""
    labels = sentence.near(term, 3)
    if (by := sentence.beside(term, -1)) and by.text == "by":  # "out by over a minute"
        labels = [*sentence.near(by, 2), *labels]
    after = sentence.beside(term, 1)
    if after in labels and after and any(map(is_a_quantity, sentence.meaning(after).fields)):
        labels.insert(0, after)  # "finished over an hour late"
    for label in labels:
        meaning = sentence.meaning(label)
        for of in filter(is_a_quantity, meaning.fields):
            if (figures := threshold.in_unit(unit_of(of))) and not _is_of_a_group(sentence, label, of):
                place(sentence, term, Filter(field=of.name, op=threshold.op, values=[*figures]), owner=label)
                sentence.use(label, *(each for each in labels if of in sentence.meaning(each).fields))
                return True
        is_one = any(each.text in ("a", "single", "any") for each in sentence.terms[: sentence.terms.index(label)][-1:])
        is_a_figure = meaning.measures and not ((meaning.is_rows and label.is_plural) or is_one or threshold.is_of_age)
        if meaning.is_rows and is_one:
            break  # "took a single payment of over 850"
        if _attach_age(sentence, term, threshold, label) or (is_a_figure and threshold.unit in ("", MONEY, PERCENT)):
            return True
    return False


def _measured_in(dataset: Dataset, threshold: Threshold) -> Field | None:
    """The one field that a bare "over an hour" or "under 50 MB" can be of."""
    if threshold.in_unit("seconds"):
        length = length_of(dataset)
        return length if length and (length.name == "age" or not threshold.is_of_age) else None
    return next((each for each in dataset.fields if is_a_quantity(each) and threshold.in_unit(unit_of(each))), None)


def attach_versions(sentence: Sentence, term: Term) -> None:
    """Versions have no order in a query, so those of the estate's that pass are listed."""
    threshold = term.value
    assert isinstance(threshold, Threshold)  # noqa: S101
    labels = [(each, of) for each in sentence.near(term, 2) for of in sentence.meaning(each).fields if is_a_version(of)]
    name = labels[0][1].name if labels else "firmware" if threshold.unit == "firmware" else "app_version"
    if name not in ("firmware", "app_version") or name not in sentence.main.reach:
        raise Unfit(term)
    bar, passes = tuple(map(int, threshold.figures)), {Op.OVER: gt, Op.UNDER: lt, Op.AT_LEAST: ge, Op.AT_MOST: le}
    known = sentence.draft.directory.versions("firmware_version" if name == "firmware" else name)
    fitting = [each for each in known if passes[threshold.op](in_order(each)[: len(bar)], bar)]
    wanted = (
        Filter(field=name, values=[*fitting])
        if fitting or not known
        else Filter(field=name, op=Op.IS_NOT, values=[*known])
    )
    place(sentence, term, wanted, is_named=True)
    sentence.use(*(label for label, _ in labels))


def _attach_age(sentence: Sentence, term: Term, threshold: Threshold, label: Term) -> bool:
    """As in "not seen for over a day"."""
    meaning, before = sentence.meaning(label), sentence.beside(label, -1)
    of = next((each for each in meaning.fields if each.type is Type.TIME), None)
    if not (of and label.role is Role.WORD and threshold.in_unit("seconds") and threshold.unit) or meaning.conditions:
        return False
    _place_age(sentence, term, threshold, of, label)
    sentence.use(
        label,
        before if before and before.role in (Role.NOT, Role.NO) and threshold.op in (Op.OVER, Op.AT_LEAST) else None,
    )
    return True


def _place_age(sentence: Sentence, term: Term, threshold: Threshold, of: Field, owner: Term | None) -> None:
    seconds, ops = threshold.in_unit("seconds"), {Op.OVER: Op.UNDER, Op.AT_LEAST: Op.AT_MOST}
    ops |= {later: earlier for earlier, later in ops.items()}
    if not seconds or threshold.op not in ops or not 0 <= seconds[0] < 10**9 or of.type is not Type.TIME:
        raise Unfit(term)
    then = clock.local(clock.now() - timedelta(seconds=float(seconds[0])))
    place(sentence, term, Filter(field=of.name, op=ops[threshold.op], values=[then.isoformat()]), owner=owner)


def _is_of_a_group(sentence: Sentence, label: Term, of: Field) -> bool:
    """In "merchants with fees over 500" the threshold is of each merchant's total, and in "average delay" of a mean."""
    before = sentence.beside(label, -1)
    is_summed = of.type is Type.MONEY and any(map(sentence.entity_of, sentence.unused()))
    return is_summed or bool(before and before.role in (Role.AVERAGE, Role.TOTAL))
