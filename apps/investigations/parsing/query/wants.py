"""What a question asks for: the thing that is counted or listed, its groups, its order and its figures."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from apps.investigations.parsing.grammar import Extreme, Role
from apps.investigations.parsing.query.quantities import is_a_quantity
from apps.investigations.parsing.query.sentence import Sentence, Unfit, as_rows
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import KEYS, TERMINALS, Aggregate, Field, Type
from apps.queries.query import Step

ASKS = (Role.SHARE, Role.COUNT, Role.AMOUNT, Role.WHEN, Role.WHICH, Role.LIST, Role.ANY, Role.WHAT)
OF_SIZE = ("big", "large", "size")  # of a fleet this is a count, and of a payout an amount
COUNT, SHARE = "count", "share"


@dataclass
class Wants:
    """What the words ask for, before it is known how the parts fit together."""

    asks: set[Role] = field(default_factory=set)
    head: Field | None = None  # what is counted, listed or ranked, if not the rows themselves
    head_term: Term | None = None
    head_step: Step | None = None
    is_of_rows: bool = False  # the rows themselves are what is asked for
    groups: list[str] = field(default_factory=list)
    per: Step | None = None
    figures: list[Term] = field(default_factory=list)  # measures, quantities, and other things that are counted
    columns: list[str] = field(default_factory=list)
    extreme: Extreme | None = None
    extreme_term: Term | None = None
    limit: int | None = None
    is_sorted: bool = False
    is_listed: bool = False
    listed_by: str = ""  # what a list is sorted by, if that is no figure
    measures: list[str] = field(default_factory=list)  # a follow-up's, unless it names others
    is_compared: bool = False


def wants_of(sentence: Sentence) -> Wants:
    wants = Wants(
        is_listed=any(sentence.unused(Role.LIST)) and not any(sentence.unused(Role.COUNT, Role.TOTAL, Role.BY))
    )
    _read_groups(sentence, wants)
    _read_order(sentence, wants)
    _read_head(sentence, wants)
    if wants.extreme and not (wants.head or wants.head_step) and (step := next(sentence.unused(Role.STEP), None)):
        wants.head_step, wants.is_of_rows = Step(str(step.value)), False  # "the best sales day"
        sentence.use(step)
    for term in list(sentence.unused(*ASKS, Role.TOTAL, Role.AVERAGE, Role.RATE, Role.TREND, Role.COMPARE, Role.ALL)):
        if not (term.role is Role.RATE and term in sentence.owners):
            is_a_count = term.words[-1] in OF_SIZE and sentence.main.name in KEYS
            if term.text == "volume" and sentence.main.name in KEYS:
                raise Unfit(term)
            before = sentence.terms[: sentence.terms.index(term)][-1:]
            if (
                term.role is Role.AMOUNT
                and before
                and before[0].text in ("with", "and", "both")
                and _may_be_a_list(sentence, wants, term)
            ):
                sentence.use(term)  # "with amounts" asks for a column that every list has
                continue
            wants.asks.add(Role.COUNT if is_a_count else term.role)
            sentence.use(term)
    if re.search(r"\bhow long do(?:es)? ", sentence.draft.text.rest):  # as a rule
        wants.asks.add(Role.AVERAGE)
    if Role.WHEN in wants.asks and wants.per is Step.DAY and not wants.extreme:
        wants.per = None  # "when did it finish each day?" is a list
    for term in list(sentence.unused()):
        meaning = sentence.meaning(term)
        if (
            meaning.measures
            or meaning.is_rows
            or any(map(is_a_quantity, meaning.fields))
            or _is_counted(sentence, term, wants)
        ):
            wants.figures.append(term)
            sentence.use(term)
    return wants


def _may_be_a_list(sentence: Sentence, wants: Wants, amount: Term) -> bool:
    is_a_figure = any(each.role in (Role.COUNT, Role.TOTAL, Role.BY, Role.AVERAGE) for each in sentence.words)
    return wants.is_listed or (wants.is_of_rows and not is_a_figure and amount.text in ("amount", "amounts"))


def _read_groups(sentence: Sentence, wants: Wants) -> None:
    for adverb in sentence.unused(Role.PER_STEP):
        wants.per = Step(str(adverb.value))
        sentence.use(adverb)
    for by in list(sentence.unused(Role.BY, Role.SORTED)):
        term, found = sentence.beside(by, 1), False
        if term and (key := _sorting_a_list(sentence, by, term)):
            wants.listed_by = key.name
            sentence.use(by, term)
            continue
        wants.is_sorted |= by.role is Role.SORTED
        if by.text == "every" and sentence.meaning(term).is_rows and sentence.owners[term or by] is sentence.main:
            sentence.use(by)  # "every job that failed"
            continue
        while term and not _is_ranked_by(sentence, by, term) and (group := _group_at(sentence, term)):
            term, of = group
            wants.per = of if isinstance(of, Step) else wants.per
            wants.groups += [of.name] if isinstance(of, Field) else []
            sentence.use(term)
            found, term = True, sentence.beside(term, 1)
            if term and term.role is Role.AND:
                term = sentence.beside(term, 1)
            elif term and not any(each.role is Role.PAUSE for each in sentence.between(group[0], term)):
                break
        is_an_agent = term in sentence.used  # "made by Quill", "declined by code 05"
        if found or is_an_agent or (term and (term in sentence.owners or term.role in (*ASKS, *OF_FIGURES))):
            sentence.use(by)
        elif by.text in ("each", "every") and wants.head is None:
            sentence.use(by)
            wants.asks.add(Role.BY)
    _read_splits(sentence, wants)


def _sorting_a_list(sentence: Sentence, by: Term, term: Term) -> Field | None:
    """ "List the pushes, sorted by area" wants each push, and no count for each area."""
    is_a_list = by.role is Role.SORTED and any(each.words[0] == "list" for each in sentence.unused(Role.LIST))
    is_plain = not any(sentence.unused(Role.EXTREME, Role.DIRECTION, Role.COUNT, Role.TOTAL, Role.BY))
    is_last = sentence.beside(term, 1) is None and not term.is_plural
    return _dimension(sentence, term) if is_a_list and is_plain and is_last else None


def _is_ranked_by(sentence: Sentence, by: Term, term: Term) -> bool:
    """ "Top areas by terminals that dropped" counts each area's terminals."""
    ranked = sentence.beside(by, -1)
    is_a_ranking = any(each.role is Role.EXTREME and each.span < by.span for each in sentence.words)
    is_of_groups = ranked and ranked.is_plural and _dimension(sentence, ranked)
    after = sentence.beside(term, 1)
    is_counted = term.is_plural or (after and after.is_plural and not sentence.between(term, after))  # "terminal drops"
    return bool(is_a_ranking and is_of_groups and is_counted and sentence.entity_of(term))


def _read_splits(sentence: Sentence, wants: Wants) -> None:
    for split in sentence.unused(Role.COMPARE, Role.TREND):  # "the carrier split", "a status breakdown"
        before = sentence.beside(split, -1)
        if (
            before
            and before not in sentence.used
            and isinstance((group := _group_at(sentence, before)) and group[1], Field)
        ):
            wants.groups += (
                [group[1].name] if group and isinstance(group[1], Field) and not sentence.entity_of(before) else []
            )
            sentence.use(before if wants.groups else None)


OF_FIGURES = (Role.TOTAL, Role.AVERAGE, Role.RATE, Role.EXTREME)


def _group_at(sentence: Sentence, term: Term) -> tuple[Term, Field | Step] | None:
    """In "terminal model" or "decline code", the last word is the one to group by."""
    after = sentence.beside(term, 1)
    if after and not sentence.between(term, after) and after not in sentence.used and _dimension(sentence, after):
        is_a_label = bool(sentence.entity_of(term) or sentence.meaning(term).is_rows or _dimension(sentence, term))
        if (is_a_label or term in sentence.used) and not term.is_plural and not sentence.entity_of(after):
            sentence.use(term)
            if _dimension(sentence, after) and after.role is Role.WORD:
                return _group_at(sentence, after)
            sentence.use(after)
    if term.role is Role.STEP:
        return term, Step(str(term.value))
    of = _dimension(sentence, term)
    return (term, of) if of and sentence.owners[term] is sentence.main else None


def _dimension(sentence: Sentence, term: Term) -> Field | None:
    meaning = sentence.meaning(term)
    fields = [each for each in meaning.fields if not is_a_quantity(each) and each.type is not Type.TIME]
    return None if meaning.is_rows and not fields else next(iter(fields), None)


def _read_order(sentence: Sentence, wants: Wants) -> None:
    for term in list(sentence.unused(Role.EXTREME)):
        assert isinstance(term.value, Extreme)  # noqa: S101
        if wants.extreme and term.text in ("top", "first"):  # "the most, top five is fine"; "worst first"
            sentence.use(term)
            continue
        if (
            wants.extreme
            and term.value.of != wants.extreme.of
            and wants.extreme_term
            and wants.extreme_term.words[0] not in ("top", "rank", "ranking", "ranked")
        ):
            raise Unfit(term)
        if wants.extreme and term.value.of == wants.extreme.of and term.value != wants.extreme:
            sentence.use(term)  # "the highest and the lowest": the whole ranking has both
            wants.limit = None
            continue
        wants.extreme, wants.extreme_term = term.value, term
        if term.value.of == "faults":
            wants.extreme = Extreme(term.value.is_highest, "number")
        sentence.use(term)
    for term in sentence.unused(Role.DIRECTION):
        wants.extreme, wants.is_sorted = Extreme(bool(term.value)), True
        sentence.use(term)
    if wants.is_sorted and not wants.extreme:
        wants.extreme = Extreme(is_highest=True)
    for term in sentence.unused(Role.NUMBER):
        before, after = sentence.beside(term, -1), sentence.beside(term, 1)
        is_of_an_extreme = Role.EXTREME in (before and before.role, after and after.role)
        is_of_the_head = before is None or before.role in (Role.WHICH, Role.LIST, Role.WHAT)
        is_of_the_head |= bool(
            (noun := sentence.noun_after(term)) and noun.is_plural and _is_led_by_the(sentence, term)
        )
        is_of_the_head &= bool(wants.extreme or (before and before.role is Role.LIST))
        if (
            (is_of_an_extreme or is_of_the_head or (before and before.text == "make it"))
            and wants.limit is None
            and term.text.isalnum()
            and term.value
        ):
            wants.limit = min(int(str(term.value)), 1_000_000)
            sentence.use(term)


def _is_led_by_the(sentence: Sentence, term: Term) -> bool:
    return any(each.text in ("the", "our") for each in sentence.terms[: sentence.terms.index(term)][-1:])


def _read_head(sentence: Sentence, wants: Wants) -> None:
    """The first noun, or the last word of the first compound."""
    asks = (after for pause, after in pairwise(sentence.terms) if pause.role is Role.PAUSE and after.role in ASKS)
    start = next((each.span for each in asks if sentence.noun_after(each)), (0, 0))  # past "for gold terminals, ..."
    for term in (each for each in sentence.words if each.span >= start):
        meaning = sentence.meaning(term)
        if term in sentence.used or (term.role in (Role.FILLER, Role.VERB) and not meaning.fields):
            continue
        if term.role is Role.STEP and sentence.draft.text.precedes("of", term.span) and term.is_plural:
            sentence.use(term)  # "hours of downtime"
            continue
        if term.role is Role.STEP:
            _require_a_choice_of(sentence, term, wants)
            wants.head_step = Step(str(term.value))
            sentence.use(term)
            return
        if _modifies_the_next(sentence, term, wants):
            continue
        is_ranked_by_number = wants.extreme and wants.extreme.of in ("number", "merit") and not term.is_plural
        is_of_rows = meaning.is_rows and sentence.owners[term] is sentence.main
        if is_of_rows and not (is_ranked_by_number and _dimension(sentence, term)):
            is_a_sum = any(each.aggregate is Aggregate.SUM for each in meaning.measures) and not term.is_plural
            wants.is_of_rows = not is_a_sum or any(sentence.unused(Role.WHICH, Role.COUNT, Role.EXTREME))
            return
        if meaning.measures or any(map(is_a_quantity, meaning.fields)):
            return
        if (of := _dimension(sentence, term)) and _is_an_object(sentence, term):
            sentence.use(term if of.is_key and not sentence.entity_of(term) else None)  # "was a rule changed"
        elif of:
            _take_as_the_head(sentence, term, of, wants)
            return


def _take_as_the_head(sentence: Sentence, term: Term, of: Field, wants: Wants) -> None:
    if sentence.main.reach.get(of.name, (None, of))[1] is not of and not sentence.entity_of(term):
        raise Unfit(term)  # another dataset's field of the same name
    wants.is_of_rows = of.name == KEYS.get(sentence.main.name) or _is_who_by_a_reading(sentence, term, wants)
    wants.head, wants.head_term = (None, None) if wants.is_of_rows else (of, term)
    wants.asks |= {Role.WHICH} if term.words[0] in ("who", "where") else set()
    sentence.use(term)


def _is_who_by_a_reading(sentence: Sentence, term: Term, wants: Wants) -> bool:
    """ "Who has the lowest battery?" is of a terminal, and not of a merchant's mean."""
    noun = wants.extreme_term and sentence.noun_after(wants.extreme_term)
    is_a_reading = sentence.main.name == TERMINALS and any(map(is_a_quantity, sentence.meaning(noun).fields))
    return term.words[0] in ("who", "whos") and is_a_reading and not any(sentence.unused(Role.AVERAGE))


def _require_a_choice_of(sentence: Sentence, step: Term, wants: Wants) -> None:
    """Days are what is asked for in "which days" and "the best day", but not in "a day's sales" or "payout date"."""
    is_chosen = wants.extreme or step.is_plural or any(sentence.unused(Role.WHICH, Role.WHAT, Role.THRESHOLD, Role.ANY))
    if sentence.is_possessive(step) or not is_chosen:
        raise Unfit(step)


def _modifies_the_next(sentence: Sentence, term: Term, wants: Wants) -> bool:
    """As the first word does in "terminal model", "decline code" and "the best selling merchant"."""
    meaning, after = sentence.meaning(term), sentence.beside(term, 1)
    if meaning.measures and wants.extreme and term.text.endswith("ing") and sentence.entity_of(after):
        return True
    if not after or term.is_plural or sentence.between(term, after) or after in sentence.used:
        return False
    if not (meaning.is_rows or meaning.measures or sentence.entity_of(term) or any(of.is_key for of in meaning.fields)):
        return False
    asks = (each for each in sentence.words if each.role in (Role.WHICH, Role.WHAT))
    is_asked_for = term.text == "who" or any(sentence.noun_after(each) is term for each in asks)
    is_a_noun = sentence.is_a_noun(after) and (sentence.meaning(after).is_rows or sentence.meaning(after).measures)
    if is_asked_for or not (_dimension(sentence, after) or after.role is Role.STEP or is_a_noun):
        return False
    sentence.use(None if meaning.is_rows or meaning.measures else term)
    if meaning.measures and _dimension(sentence, after):
        as_rows(sentence, term)
    return True


def _is_an_object(sentence: Sentence, term: Term) -> bool:
    """In "how much do we owe merchants", or "how many times did terminals drop", they are not what is asked for."""
    earlier = sentence.words[: sentence.words.index(term)]
    asks = [each for each in reversed(earlier) if each.role in ASKS]
    ask = next((each for each in asks if each.words[0] in ("how", "which", "what")), asks[0] if asks else None)
    if (
        ask
        and ask.role is Role.WHAT
        and sentence.entity_of(term)
        and not any(each.role is Role.EXTREME for each in sentence.words)
    ):
        is_the_subject = any(each.role in (Role.VERB, Role.HAVING) for each in sentence.between(ask, term))
        return is_the_subject and any(
            sentence.meaning(each).measures for each in sentence.words
        )  # "what did they take"
    is_a_total = any(each.text == "volume" for each in earlier) and not any(
        each.role is Role.EXTREME for each in sentence.words
    )
    if is_a_total and sentence.entity_of(term) and not ask:
        return True
    is_of_events = bool(ask and {"times", "often", "frequently"} & set(ask.words))
    is_of_a_sum = sentence.entity_of(term) and ask and ask.role in (Role.AMOUNT, Role.WHEN)
    return bool(ask and (is_of_events or is_of_a_sum) and "how" in ask.words)


def _is_counted(sentence: Sentence, term: Term, wants: Wants) -> bool:
    """As "terminals" is in "the area with the most terminals", or in "by number of merchants"."""
    if not (of := _dimension(sentence, term)) or not term.is_plural or of is wants.head:
        return False
    cues: tuple[Role, ...] = (Role.EXTREME, Role.THRESHOLD, Role.COUNT, Role.AVERAGE, Role.BY)
    if any(each.role is Role.BY and any(t.mention for t in sentence.phrase_after(each)) for each in sentence.words):
        cues = cues[:-1]  # "refused by the A920 terminals"
    return any(cue.role in cues and _has_a_head(cue) and sentence.noun_after(cue) is term for cue in sentence.words)


def _has_a_head(cue: Term) -> bool:
    return (cue.role is not Role.BY or cue.text == "by") and not (
        cue.role is Role.COUNT and {"times", "often"} & set(cue.words)
    )
