"""What each phrase means in each dataset. All of it comes from the datasets' declarations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from apps.investigations.parsing.phrases import Phrasebook, expanded, singular
from apps.queries.datasets import KEYS, Dataset, Field, Measure, Type, all_datasets
from apps.queries.query import Filter, Op


@dataclass
class Meaning:
    """One phrase may be several things, as "declines" is a condition and a measure. Its place decides."""

    is_rows: bool = False
    fields: list[Field] = field(default_factory=list)
    conditions: list[Filter] = field(default_factory=list)
    measures: list[Measure] = field(default_factory=list)
    is_absence: bool = False  # of these rows
    is_own: bool = False  # and not just its terminal's or its merchant's


class Lexicon:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._nouns = {(" ".join(each), False) for each in expanded(dataset.words)}  # so no minor field's value
        self.book = Phrasebook[tuple[bool, Dataset | Field | Filter | Measure | Op | None]]()
        is_a_figure = any((dataset.name,) in expanded(each.words) for each in dataset.measures)
        self.book.add([*[dataset.name] * (not is_a_figure), *dataset.noun, *dataset.words], (True, dataset))
        self.book.add(dataset.loose_words, (False, None))
        for phrases, condition in dataset.conditions.items():
            self.book.add(phrases, (True, condition))
        self.book.add(dataset.opposite_words, (True, Op.EMPTY))
        if "rrn" in dataset.own and (payments := all_datasets().get("payments")):  # each of its rows is of a payment
            self.book.add([*payments.noun, "transaction", "txn"] * (payments is not dataset), (False, dataset))
        for measure in dataset.measures:
            if measure.field not in (*KEYS.values(), "tid"):  # "merchants" is already a word for their key
                self.book.add([measure.name, measure.said, *measure.words], (True, measure))
        for holder, each in dataset.reach.values():
            self._add_field(each, is_own=holder is dataset and each.name not in (*KEYS.values(), "tid"))
        for name, key in KEYS.items():
            if key in dataset.reach and name != dataset.name and (entity := all_datasets().get(name)):
                self.book.add([*entity.noun, *entity.words], (False, dataset.field_named(key)))

    def _add_field(self, of: Field, *, is_own: bool) -> None:
        if of.type is Type.FLAG:
            is_a_measure = any(singular(each.name) == of.name for each in self.dataset.measures)
            self.book.add([*[of.name] * (not is_a_measure), *of.words], (is_own, Filter(field=of.name, values=[True])))
        elif not any(each.shown_with == of.name for _, each in self.dataset.reach.values()):
            self.book.add([of.name.removesuffix("at" * (of.name == "at")), of.said, *of.words], (is_own, of))
        if companion := self.dataset.reach.get(of.shown_with):  # a name stands for what it names
            self.book.add([companion[1].said, *companion[1].words], (is_own, of))
        for value, words in of.values.items():
            stands_alone = not (value.isdigit() or value in of.needs_label or (value, of.is_dimension) in self._nouns)
            labels = "|".join([of.said, *["status|state|still|stuck in"] * of.name.endswith("status")])
            named = [value] if stands_alone else [f"({labels}) {value}, {value} ({labels})"] * (not value.isdigit())
            self.book.add([*named, *words], (is_own, Filter(field=of.name, values=[value])))

    def meaning_of(self, words: Sequence[str], *, exactly: bool) -> Meaning | None:
        if exactly and not self.book.has_exactly(words):
            return None
        found = sorted(self.book.meanings(words), key=lambda pair: not pair[0])
        is_taken = any(is_own or thing is None for is_own, thing in found)  # then it names no field of its terminal's
        dropped = (Field, Filter) if (False, None) in found else Field if is_taken else ()
        things = [thing for is_own, thing in found if is_own or not isinstance(thing, dropped)]
        things = [self.dataset] if (False, self.dataset) in found else things
        meaning = Meaning(
            is_rows=self.dataset in things or Op.EMPTY in things,
            is_absence=Op.EMPTY in things,
            fields=[each for each in things if isinstance(each, Field)],
            conditions=[each for each in things if isinstance(each, Filter)],
            measures=[each for each in things if isinstance(each, Measure)],
            is_own=any(is_own for is_own, _ in found) and (False, self.dataset) not in found,
        )
        return meaning if found else None


@cache
def lexicon_of(dataset: Dataset) -> Lexicon:
    return Lexicon(dataset)


def all_lexicons() -> list[Lexicon]:
    return [lexicon_of(dataset) for dataset in all_datasets().values()]
