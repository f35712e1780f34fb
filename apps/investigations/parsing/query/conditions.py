"""Which rows a question is about. Each name, condition and time is attached to a dataset, by its type."""

from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.lexicon import Meaning
from apps.investigations.parsing.query.naming import field_for, filter_for
from apps.investigations.parsing.query.negations import negate
from apps.investigations.parsing.query.predicates import deny_the_rest, is_universal, split_predicates
from apps.investigations.parsing.query.quantities import attach_threshold, attach_versions
from apps.investigations.parsing.query.sentence import (
    IDLE,
    JOINTS,
    NEGATIONS,
    TIMES_AND_DAYS,
    Sentence,
    Unfit,
    as_rows,
    place,
)
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import KEYS, NUMERIC, Field, Type
from apps.queries.query import Filter


def attach_conditions(sentence: Sentence) -> None:
    """Leaves the thresholds of a group's figures, which are known only once the query has its shape."""
    _attach_values(sentence)
    for term in list(sentence.unused(Role.THRESHOLD)):
        is_of_versions = getattr(term.value, "unit", "") in ("version", "firmware")
        (attach_versions if is_of_versions else attach_threshold)(sentence, term)
    if any(sentence.unused(Role.TIME, Role.SHIFT)):
        _attach_time_field(sentence)
    for term in list(sentence.unused(Role.INCLUDING)):
        _include(sentence, term)
    split_predicates(sentence)
    for term in sentence.unused(*NEGATIONS):
        negate(sentence, term)
    for term in [each for each in sentence.terms if is_universal(sentence, each)]:
        deny_the_rest(sentence, term)


def _attach_values(sentence: Sentence) -> None:
    sentence.use(*(term for term in sentence.owners if term.meanings and sentence.meaning(term) == Meaning()))
    for term in (each for each in sentence.words if sentence.meaning(each).is_absence):
        if sentence.owners[term] is sentence.main:
            raise Unfit(term)
        before = sentence.beside(term, -1)
        if before and sentence.meaning(before).is_rows and sentence.owners[before] is sentence.owners[term]:
            sentence.use(term)  # "drifted from their target"
            continue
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


def _attach_name(sentence: Sentence, term: Term) -> None:
    if not (mention := term.mention) or not (dataset := sentence.owners.get(term)):
        raise Unfit(term)
    beside = [each for each in sentence.near(term, 2) if dataset.name in each.meanings and each not in sentence.used]
    of = field_for(mention, dataset, [f for each in beside for f in each.meanings[dataset.name].fields])
    if not (of and (wanted := filter_for(sentence.draft, mention, dataset, of))):
        raise Unfit(term)
    place(sentence, term, wanted, is_named=True)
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
    if any(each.values == [term.text] for each in sentence.meaning(label).conditions):
        sentence.use(term)  # "insufficient funds (51)"
        return
    fields = sentence.meaning(label).fields
    if label and fields and not label.is_plural and not sentence.between(label, term) and not sentence.entity_of(label):
        after = sentence.meaning(sentence.beside(term, 1))
        if fields[0].type in (Type.TEXT, *NUMERIC) and not (after.is_rows and not fields[0].is_key and fields[0].unit):
            place(sentence, term, Filter(field=fields[0].name, values=[term.text]), owner=label, is_named=True)
            sentence.use(label)


def _attach_condition(sentence: Sentence, term: Term) -> None:
    meaning, dataset = sentence.meaning(term), sentence.owners[term]
    if _is_a_figure(sentence, term):
        return
    labelled = _labelled_options(sentence, term)
    options = labelled or meaning.conditions
    own = [each for each in options if each.field in dataset.own] or options
    is_unclear = len({each.field for each in own}) > 1 and not any(each.values == [True] for each in own)
    is_borrowed = own[0].field not in dataset.own and not labelled
    if is_borrowed and meaning.is_own:
        return
    if is_unclear and (dataset.name in KEYS or is_borrowed):
        raise Unfit(term)  # "pending merchants": their KYC, or their contract?
    rivals = (each for each in sentence.words if each is not term and not sentence.meaning(each).is_rows)
    is_restated = any(said.field == own[0].field for each in rivals for said in sentence.meaning(each).conditions)
    if meaning.is_rows and term.is_plural and is_restated:
        return  # in "holds that were released", the holds are just the rows
    values = [value for each in own if each.field == own[0].field for value in each.values]
    place(sentence, term, own[0].model_copy(update={"values": values}), is_named=not meaning.is_own)


def _is_a_figure(sentence: Sentence, term: Term) -> bool:
    """As "declines" is in "sales and declines", and "taken" in "what have they taken"."""
    if not sentence.meaning(term).measures:
        return False
    if term.role is Role.VERB and not any(sentence.meaning(each).is_rows for each in sentence.words):
        return True
    joints = ((step, sentence.beside(term, step)) for step in (-1, 1))
    listed = [
        sentence.meaning(sentence.beside(term, 2 * step)) for step, each in joints if each and each.role in JOINTS
    ]
    return term.is_plural and any((each.measures and not each.conditions) or each.is_rows for each in listed)


def _labelled_options(sentence: Sentence, term: Term) -> list[Filter]:
    """Those of a field that is named nearby, as in "KYC is pending"."""
    for label in sentence.near(term, 3):
        named = {each.name for each in label.meanings.get(sentence.owners[term].name, Meaning()).fields}
        if fitting := [each for each in sentence.meaning(term).conditions if each.field in named]:
            before = sentence.beside(label, -1)
            sentence.use(None if before and before.role is Role.BY else label)
            return fitting
    return []


def _attach_time_field(sentence: Sentence) -> None:
    """The window is of the time that the question names: "resolved last week", "installed in May"."""
    day = next(sentence.unused(Role.TIME), None)
    is_for_a_run = day and sentence.draft.text.follows("for(?: the)?", day.span) and "amount" not in sentence.main.own
    if day and is_for_a_run and "settlement_date" in sentence.main.own and any(map(str.isdigit, sentence.written(day))):
        sentence.clauses[sentence.main.name].time_field = "settlement_date"  # "the dump for 3 Dec" comes on the 4th
        return
    for term in sentence.words:
        of = next((each for each in sentence.meaning(term).fields if each.type in TIMES_AND_DAYS), None)
        before = sentence.beside(term, -1)
        is_a_state = sentence.meaning(term).conditions and day and day.span < term.span  # "is today's MIS approved?"
        if of and not is_a_state and term.role in (Role.WORD, *IDLE) and not (before and before.role is Role.BY):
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
