"""Which rows a question is about. Each name, condition, threshold and time is attached to a dataset, by its type."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from operator import ge, gt, le, lt

from apps.core import clock
from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.lexicon import Meaning
from apps.investigations.parsing.naming import field_for, filter_for, is_a_version
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.thresholds import MONEY, PERCENT, TIMES, UNITS, Threshold, unit_named
from apps.investigations.parsing.terms import Term
from apps.investigations.scope.spelling import in_order
from apps.queries.datasets import KEYS, NUMERIC, Aggregate, Dataset, Field, Type
from apps.queries.query import Filter, Op

NEGATIONS = (Role.NOT, Role.NO, Role.EXCEPT)
JOINTS = (Role.AND, Role.OR, Role.PAUSE, Role.AGAINST)
OPPOSITES = {
    Op.IS: Op.IS_NOT,
    Op.OVER: Op.AT_MOST,
    Op.UNDER: Op.AT_LEAST,
    Op.EMPTY: Op.NOT_EMPTY,
    Op.CONTAINS: Op.LACKS,
}
OPPOSITES |= {opposite: op for op, opposite in OPPOSITES.items()}
TIMES_AND_DAYS = (Type.TIME, Type.DAY)


class Unfit(Exception):
    """These terms have no place in a query of these datasets."""

    def __init__(self, *terms: Term) -> None:
        super().__init__()
        self.terms = terms


@dataclass
class Condition:
    filter: Filter
    term: Term
    is_named: bool = False  # it picks out whom the question is about, and is not what is said of them


@dataclass
class Clause:
    """What is said of one dataset."""

    dataset: Dataset
    conditions: list[Condition] = field(default_factory=list)
    has: bool = True
    time_field: str | None = None
    is_silent_since: bool = False  # "not seen since Monday"


class Sentence:
    """The terms of a question as one choice of datasets reads them, and which have been given a place."""

    def __init__(self, draft: Draft, terms: Sequence[Term], datasets: Sequence[Dataset]) -> None:
        self.draft, self.terms, self.main = draft, list(terms), datasets[0]
        self.clauses = {dataset.name: Clause(dataset) for dataset in datasets}
        self.assumptions: list[str] = []
        self.used: set[Term] = set()
        self.owners = {term: owner for term in self.terms if (owner := self._owner(term))}
        self.words = [
            term for term in self.terms if not term.is_silent and (term.role not in IDLE or term in self.owners)
        ]

    def meaning(self, term: Term | None) -> Meaning:
        return term.meanings.get(self.owners[term].name, Meaning()) if term in self.owners else Meaning()

    def unused(self, *roles: Role) -> Iterator[Term]:
        return (term for term in self.words if term not in self.used and (not roles or term.role in roles))

    def use(self, *terms: Term | None) -> None:
        self.used.update(term for term in terms if term)

    def beside(self, term: Term, step: int) -> Term | None:
        """The next word that counts, or the one before."""
        place = self.words.index(term) + step
        return self.words[place] if 0 <= place < len(self.words) else None

    def between(self, one: Term, other: Term) -> list[Term]:
        first, last = sorted((self.terms.index(one), self.terms.index(other)))
        return self.terms[first + 1 : last]

    def near(self, term: Term, reach: int) -> list[Term]:
        """Nearest first, and not past a joint."""
        found = []
        for step in (-1, 1):
            for distance in range(1, reach + 1):
                if not (other := self.beside(term, step * distance)) or other.role in (*JOINTS, Role.BY):
                    break
                found.append((distance, step, other))
        return [other for _, _, other in sorted(found, key=lambda each: each[:2])]

    def entity_of(self, term: Term | None) -> Field | None:
        """The key, if the term is a word for the terminals or merchants of other rows."""
        meaning = self.meaning(term)
        return None if meaning.is_rows else next((f for f in meaning.fields if f.name in KEYS.values()), None)

    def _accepts(self, term: Term, dataset: Dataset) -> tuple[bool, bool]:
        """Whether the term means something there, and whether that is the dataset's own."""
        if term.mention:
            labels = [each for other in self.terms for each in other.meanings.get(dataset.name, Meaning()).fields]
            of = field_for(term.mention, dataset, labels)
            return bool(of), bool(of and of.name in dataset.own and of.name not in (*KEYS.values(), "tid"))
        meaning = term.meanings.get(dataset.name)
        return bool(meaning), bool(meaning and meaning.is_own)

    def _owner(self, term: Term) -> Dataset | None:
        datasets = [clause.dataset for clause in self.clauses.values()]
        own = [dataset for dataset in datasets if self._accepts(term, dataset)[1]]
        is_whose = term.mention and self.main.name in KEYS and term.mention.field not in (*CATALOGUED, "version")
        if self._accepts(term, self.main)[0] and (
            is_whose or all(each is self.main or each.name in KEYS for each in own)
        ):
            return self.main
        if len(own) < 2:
            return next(iter(own), None)
        return min(own, key=lambda dataset: self._distance(term, dataset))

    def _distance(self, term: Term, dataset: Dataset) -> float:
        """To the nearest word that only this dataset has. An adjective leans to what follows it."""
        here = self.terms.index(term)
        anchors = (
            place
            for place, each in enumerate(self.terms)
            if (meaning := each.meanings.get(dataset.name)) and (meaning.is_rows or len(each.meanings) == 1)
        )
        return min((abs(place - here) - 0.5 * (place > here) for place in anchors), default=99)


IDLE = (Role.FILLER, Role.VERB, Role.HAVING, Role.ONLY, Role.ALSO, Role.AFFECTED)


def attach_conditions(sentence: Sentence) -> None:  # noqa: C901
    """Leaves the thresholds of a group's figures, which are known only once the query has its shape."""
    sentence.use(*(term for term in sentence.owners if term.meanings and sentence.meaning(term) == Meaning()))
    for term in (each for each in sentence.words if sentence.meaning(each).is_absence):
        if sentence.owners[term] is sentence.main:
            raise Unfit(term)
        before = sentence.beside(term, -1)
        sentence.clauses[sentence.owners[term].name].has = is_denied = bool(before and before.role is Role.NOT)
        sentence.use(term, before if is_denied else None)
    for term in list(sentence.unused(Role.NAME)):
        _attach_name(sentence, term)
    for term in list(sentence.unused(Role.NUMBER)):
        _attach_number(sentence, term)
    for term in list(sentence.unused()):
        if sentence.meaning(term).conditions and term not in sentence.used:
            _attach_condition(sentence, term)
    for term in list(sentence.unused()):
        if (owner := sentence.owners.get(term)) and owner is not sentence.main:
            as_rows(sentence, term)
    for term in list(sentence.unused(Role.THRESHOLD)):
        (_attach_versions if getattr(term.value, "unit", "") in ("version", "firmware") else _attach_threshold)(
            sentence, term
        )
    if any(sentence.unused(Role.TIME, Role.SHIFT)):
        _attach_time_field(sentence)
    for term in list(sentence.unused(Role.INCLUDING)):
        _include(sentence, term)
    for term in sentence.unused(*NEGATIONS):
        _negate(sentence, term)


def place(sentence: Sentence, term: Term, wanted: Filter, *, owner: Term | None = None, is_named: bool = False) -> None:
    dataset = sentence.owners.get(owner or term, sentence.main)
    sentence.clauses[dataset.name].conditions.append(Condition(wanted, term, is_named))
    sentence.use(term)


def as_rows(sentence: Sentence, term: Term) -> None:
    """A measure's word as a noun: "sales" are the payments that `sales` adds up."""
    meaning = sentence.meaning(term)
    if meaning.is_rows or (
        sentence.owners.get(term) is not sentence.main and any(each.is_key for each in meaning.fields)
    ):
        sentence.use(term)
    elif meaning.measures and meaning.measures[0].aggregate in (Aggregate.COUNT, Aggregate.SUM):
        sentence.use(term)
        for each in meaning.measures[0].where:
            place(sentence, term, each)


def _attach_name(sentence: Sentence, term: Term) -> None:
    if not (mention := term.mention) or not (dataset := sentence.owners.get(term)):
        raise Unfit(term)
    beside = [each for each in sentence.near(term, 2) if dataset.name in each.meanings and each not in sentence.used]
    of = field_for(mention, dataset, [f for each in beside for f in each.meanings[dataset.name].fields])
    if not of:
        raise Unfit(term)
    place(sentence, term, filter_for(sentence.draft, mention, of), is_named=True)
    for label in beside:
        meaning = label.meanings[dataset.name]
        is_next = all(each.role is Role.FILLER and each.text in LABEL_JOINTS for each in sentence.between(term, label))
        if (
            is_next
            and _labels(meaning, of)
            and not (label.is_plural and label.span > term.span and sentence.entity_of(label))
        ):
            sentence.use(label)


LABEL_JOINTS = ("the", "a", "an", "named", "called", "is", "status", "state", "as", "level")


def _labels(meaning: Meaning, of: Field) -> bool:
    """As "template" does the template's number, and "rollout" or "app" a version."""
    kin = {of.name, of.shown_with, of.name.removesuffix("_id"), of.name.removesuffix("_band")}
    kin |= {"package_id", "package", "rollout_id", "rollout", "template_id"} if of.name == "version" else set()
    kin |= {"version", "app_version"} if of.name in ("package_id", "template_id") else set()
    kin |= {"serial_number"} if of.name == "tid" else set()
    return any(each.name in kin for each in meaning.fields)


def _attach_number(sentence: Sentence, term: Term) -> None:
    """As in "MCC 5411" or "batch 12"."""
    label = sentence.beside(term, -1)
    fields = sentence.meaning(label).fields
    if label and fields and not label.is_plural and not sentence.between(label, term) and not sentence.entity_of(label):
        after = sentence.meaning(sentence.beside(term, 1))
        if fields[0].type in (Type.TEXT, *NUMERIC) and not (after.is_rows and not fields[0].is_key and fields[0].unit):
            place(sentence, term, Filter(field=fields[0].name, values=[term.text]), owner=label, is_named=True)
            sentence.use(label)


def _attach_condition(sentence: Sentence, term: Term) -> None:
    meaning, dataset = sentence.meaning(term), sentence.owners[term]
    options, joint = meaning.conditions, [sentence.beside(term, step) for step in (-1, 1)]
    listed = [
        sentence.beside(term, 2 * step)
        for step, each in zip((-1, 1), joint, strict=True)
        if each and each.role in JOINTS
    ]
    if (
        meaning.measures
        and term.is_plural
        and any(
            (sentence.meaning(each).measures and not sentence.meaning(each).conditions)
            or sentence.meaning(each).is_rows
            for each in listed
        )
    ):
        return  # "sales and declines" are two figures
    for label in sentence.near(term, 3):
        named = {each.name for each in label.meanings.get(dataset.name, Meaning()).fields}
        if fitting := [each for each in options if each.field in named]:
            options = fitting
            if not (sentence.beside(label, -1) and sentence.beside(label, -1).role is Role.BY):  # type: ignore[union-attr]
                sentence.use(label)
            break
    own = [each for each in options if each.field in dataset.own] or options
    is_flag = [each for each in own if each.values == [True]]
    if len({each.field for each in own}) > 1 and not is_flag and dataset.name in KEYS:
        raise Unfit(term)  # "pending merchants": their KYC, or their contract?
    if own[0].field not in dataset.own and options is meaning.conditions:
        if meaning.is_own:
            return
        if len({each.field for each in options}) > 1 and not is_flag:
            raise Unfit(term)
    rivals = (each for each in sentence.words if each is not term and not sentence.meaning(each).is_rows)
    if (
        meaning.is_rows
        and term.is_plural
        and any(said.field == own[0].field for each in rivals for said in sentence.meaning(each).conditions)
    ):
        return  # in "holds that were released", the holds are just the rows
    values = [value for each in own if each.field == own[0].field for value in each.values]
    place(sentence, term, Filter(field=own[0].field, values=values), is_named=not meaning.is_own)


def unit_of(of: Field) -> str:
    return MONEY if of.type is Type.MONEY else PERCENT if of.type is Type.RATE else unit_named(of.unit) or of.unit


def is_a_quantity(of: Field) -> bool:
    return of.type in NUMERIC and not of.is_key


def is_a_duration(of: Field) -> bool:
    return is_a_quantity(of) and UNITS.get(unit_of(of), ("",))[0] == "time"


def amount_of(dataset: Dataset) -> Field | None:
    return next((each for each in dataset.fields if each.type is Type.MONEY), None)


def _attach_threshold(sentence: Sentence, term: Term) -> None:  # noqa: C901
    threshold = term.value
    assert isinstance(threshold, Threshold)  # noqa: S101
    for label in sentence.near(term, 3):
        meaning = sentence.meaning(label)
        for of in filter(is_a_quantity, meaning.fields):
            if (figures := threshold.in_unit(unit_of(of))) and not _is_of_a_group(sentence, label, of):
                place(sentence, term, Filter(field=of.name, op=threshold.op, values=[*figures]), owner=label)
                sentence.use(label)
                return
        if _attach_age(sentence, term, threshold, label):
            return
        is_counted = label is sentence.beside(term, 1) and not threshold.unit and not sentence.between(term, label)
        is_a_figure = meaning.measures and not (meaning.is_rows and label.is_plural) and not threshold.is_of_age
        if (is_counted and label in sentence.owners) or (is_a_figure and threshold.unit in ("", MONEY, PERCENT)):
            return
    if threshold.unit in (TIMES, PERCENT):
        return
    owner = next((each for each in sentence.near(term, 4) if each in sentence.owners), None)
    dataset = sentence.owners[owner] if owner else sentence.main
    if threshold.unit in ("", MONEY):
        is_per_row = sentence.meaning(owner).is_rows or not any(map(sentence.entity_of, sentence.unused()))
        if (amount := amount_of(dataset)) and is_per_row:
            place(sentence, term, Filter(field=amount.name, op=threshold.op, values=[*threshold.figures]), owner=owner)
            sentence.use(
                *(each for each in sentence.near(term, 1) if each.role is Role.AMOUNT and "how" not in each.words)
            )
        return
    fitting = [each for each in dataset.fields if is_a_quantity(each) and threshold.in_unit(unit_of(each))]
    ages = [each for each in fitting if "age" in each.name.split("_")]
    if measured := next(iter(ages if threshold.is_of_age else fitting), None):
        figures = threshold.in_unit(unit_of(measured)) or []
        place(sentence, term, Filter(field=measured.name, op=threshold.op, values=[*figures]), owner=owner)
    elif dataset.time and threshold.is_of_age:
        _place_age(sentence, term, threshold, dataset.field_named(dataset.time), owner)


def _attach_versions(sentence: Sentence, term: Term) -> None:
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


def _attach_time_field(sentence: Sentence) -> None:
    """The window is of the time that the question names: "resolved last week", "installed in May"."""
    for term in sentence.words:
        of = next((each for each in sentence.meaning(term).fields if each.type in TIMES_AND_DAYS), None)
        before = sentence.beside(term, -1)
        if of and term.role in (Role.WORD, *IDLE) and not (before and before.role is Role.BY):
            clause = sentence.clauses[sentence.owners[term].name]
            clause.time_field = None if of.name == clause.dataset.time else of.name
            sentence.use(term)
            if before and before.role in (Role.NOT, Role.NO) and clause.time_field and not clause.dataset.time:
                clause.is_silent_since = True
                sentence.use(before)


def _include(sentence: Sentence, including: Term) -> None:
    """ "Including declines" lifts a condition, and sets none."""
    term, clause = sentence.beside(including, 1), sentence.clauses[sentence.main.name]
    if term and sentence.meaning(term).is_own and not sentence.meaning(term).is_rows:
        as_rows(sentence, term)
        for condition in (each for each in clause.conditions if each.term is term):
            assumed = [
                value
                for each in clause.dataset.assumed
                for value in each.values
                if each.field == condition.filter.field
            ]
            if not assumed:
                return
            condition.filter = Filter(field=condition.filter.field, values=[*assumed, *condition.filter.values])
            sentence.use(including)


def negated(wanted: Filter, term: Term) -> Filter:
    if wanted.op not in OPPOSITES:
        raise Unfit(term)
    if wanted.values == [True] and wanted.op is Op.IS and isinstance(wanted.values[0], bool):
        return Filter(field=wanted.field, values=[False])
    return wanted.model_copy(update={"op": OPPOSITES[wanted.op]})


def _negate(sentence: Sentence, negation: Term) -> None:  # noqa: C901
    following = sentence.words[sentence.words.index(negation) + 1 :]
    following = [each for each in following if each.role not in (Role.ANY, Role.EVER, Role.NOW, Role.ALL)]
    if not following:
        raise Unfit(negation)
    sentence.use(negation)
    target = following[0]
    others = [each for each in sentence.clauses.values() if each.dataset is not sentence.main]
    if target.role is Role.TIME and negation.role is not Role.EXCEPT and len(others) == 1 and others[0].has:
        sentence.clauses["none"] = Clause(others[0].dataset, others[0].conditions, has=False)  # "but not in May"
        return
    dataset = sentence.owners.get(target, sentence.main)
    clause = sentence.clauses[dataset.name]
    earlier = sentence.words[: sentence.words.index(negation)]
    is_spoken_of = any(sentence.meaning(each).is_rows and sentence.owners[each] is dataset for each in earlier)
    joint = sentence.beside(negation, -1)
    is_a_second_thing = any(
        sentence.meaning(each).is_own
        and sentence.owners[each] is dataset
        and not (each is joint and not sentence.meaning(each).is_rows)
        for each in earlier
    )
    is_a_second_thing &= negation.role is Role.NO or bool(
        negation.role is Role.NOT and joint and joint.role is Role.AND and not is_spoken_of
    )
    if (
        is_a_second_thing
        and sentence.meaning(target).is_own
        and not sentence.meaning(target).fields
        and dataset.name not in KEYS
    ):
        if dataset is sentence.main and any(map(sentence.entity_of, earlier)):
            raise Unfit(negation)
        if dataset is not sentence.main:  # "traded, but took no QR": some of its rows, and none of others
            later = [each for each in clause.conditions if each.term.span > negation.span]
            clause.conditions = [each for each in clause.conditions if each not in later]
            sentence.clauses[f"no {dataset.name}"] = Clause(dataset, later, has=False)
            return
    if negation.role is not Role.EXCEPT and not is_spoken_of:
        if dataset is not sentence.main and clause.has:
            clause.has = False
            return
        is_of_rows = sentence.meaning(target).is_own or (target.mention and target.mention.field in CATALOGUED)
        if is_of_rows and any(map(sentence.entity_of, earlier)):
            raise Unfit(negation)  # "merchants with no declines" are not those with other payments
    if target not in sentence.used and not sentence.meaning(target).is_rows:
        as_rows(sentence, target)
    if target not in sentence.used and (fields := sentence.meaning(target).fields) and negation.role is not Role.EXCEPT:
        place(sentence, target, Filter(field=fields[0].name, op=Op.EMPTY))
        return
    if not (struck := _struck(sentence, clause, following)):
        raise Unfit(negation)
    for condition in struck:
        condition.filter = negated(condition.filter, negation)


CATALOGUED = ("template", "template_id", "package", "package_id", "rule", "rule_id")


def _struck(sentence: Sentence, clause: Clause, following: list[Term]) -> list[Condition]:
    """The first condition after a negation, past its label, with those of its field that are listed with it."""
    struck: list[Condition] = []
    for distance, term in enumerate(following):
        here = [each for each in clause.conditions if each.term is term]
        if len(here) == 1 and (not struck or here[0].filter.field == struck[0].filter.field):
            struck += here
        elif (
            here
            or (struck and term.role not in (Role.AND, Role.OR, Role.NOT) and term not in sentence.used)
            or (not struck and (term not in sentence.used or distance > 1 or not sentence.meaning(term).fields))
            or (struck and term.role is Role.NOT and term.text != "nor")
        ):
            break
        elif term.text == "nor":
            sentence.use(term)
    return struck
