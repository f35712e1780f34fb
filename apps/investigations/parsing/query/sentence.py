"""A question's terms as one choice of datasets reads them, and what has been said of each dataset so far."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.lexicon import Meaning
from apps.investigations.parsing.query.naming import field_for
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.terms import Term
from apps.queries.datasets import KEYS, Aggregate, Dataset, Field, Type
from apps.queries.query import Filter, Op

NEGATIONS = (Role.NOT, Role.NO, Role.EXCEPT)


JOINTS = (Role.AND, Role.OR, Role.PAUSE, Role.AGAINST)


TIMES_AND_DAYS = (Type.TIME, Type.DAY)


RELATIVES = ("that", "who", "which", "whose", "where", "with")
ENDS_A_PHRASE = (Role.VERB, Role.HAVING, Role.STOP, Role.PAUSE, Role.BY, Role.THEY, Role.THAT, Role.NOT, Role.AFFECTED)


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
    start: int = 0  # where in the question it begins, if something else is said of the same dataset before
    time_field: str | None = None
    is_silent_since: bool = False  # "not seen since Monday"


class Sentence:
    def __init__(self, draft: Draft, terms: Sequence[Term], datasets: Sequence[Dataset]) -> None:
        self.draft, self.terms, self.main = draft, list(terms), datasets[0]
        self.clauses = {dataset.name: Clause(dataset) for dataset in datasets}
        self.assumptions: list[str] = []
        self.used: set[Term] = set()
        self.wants_none = False  # the groups that have no such rows are asked for
        self.of_groups: set[Term] = set()  # thresholds that are known to be of a group's figure
        self.lifted: set[str] = set()  # fields of which nothing is to be assumed, or carried over
        self.owners = {term: owner for term in self.terms if (owner := self._owner(term))}
        self.words = [
            term for term in self.terms if not term.is_silent and (term.role not in IDLE or term in self.owners)
        ]

    def add(self, clause: Clause) -> None:
        self.clauses[f"{clause.dataset.name} {len(self.clauses)}"] = clause

    def clause_at(self, term: Term, dataset: Dataset) -> Clause:
        own = (each for each in self.clauses.values() if each.dataset is dataset and each.start <= term.span[0])
        return max(own, key=lambda each: each.start)

    def precedes_a_time(self, term: Term) -> bool:
        after = (each for each in self.terms if each.span > term.span and each.role is not Role.FILLER)
        return next((each.role in (Role.TIME, Role.WEEKDAYS) for each in after), False)

    def names_an_entity(self, term: Term) -> bool:
        return bool(self.entity_of(term) or (self.meaning(term).is_rows and self.owners[term].name in KEYS))

    def antecedent_of(self, term: Term) -> Term | None:
        """The terminals or merchants, if the term stands in a clause about them: "merchants that ..."."""
        before = self.terms[: self.terms.index(term) + 1]
        pairs = zip(reversed(before[:-1]), reversed(before[1:]), strict=True)
        return next((noun for noun, word in pairs if word.words[0] in RELATIVES and self.names_an_entity(noun)), None)

    def meaning(self, term: Term | None) -> Meaning:
        if term is None or term not in self.owners:
            return Meaning()
        meaning = term.meanings.get(name := self.owners[term].name, Meaning())
        if meaning.fields and meaning.is_rows and term.is_plural and name not in KEYS:
            return replace(meaning, fields=[])  # "hit" may be a hit's id, but "hits" are the rows
        return meaning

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

    def phrase_after(self, term: Term) -> list[Term]:
        """The noun phrase that follows. It ends at a plural, and before a preposition, a verb or a joint."""
        phrase: list[Term] = []
        for each in self.terms[self.terms.index(term) + 1 :]:
            has_a_noun = any(self.is_a_noun(earlier) for earlier in phrase)
            if each.role in (Role.WORD, Role.NAME, Role.NUMBER, Role.STEP) or (each in self.owners and not has_a_noun):
                phrase.append(each)
                if each.is_plural and each.role is not Role.NAME and self.is_a_noun(each):
                    break
            elif has_a_noun or each.role in ENDS_A_PHRASE or (each.is_preposition and each.words[0] != "of"):
                break
        return phrase

    def noun_after(self, term: Term) -> Term | None:
        """What the next phrase is of: "terminals" in "how many offline gold terminals"."""
        nouns = [each for each in self.phrase_after(term) if self.is_a_noun(each)]
        after = self.beside(nouns[-1], 1) if len(nouns) > 1 and nouns[-1] in self.words else None
        if term.role is Role.WHICH and after and after.role is Role.EXTREME and not self.meaning(nouns[-1]).fields:
            nouns.pop()  # a verb: "which rule fires most"
        return next((each for each in nouns if self.is_possessive(each)), nouns[-1] if nouns else None)

    def is_a_noun(self, term: Term) -> bool:
        meaning = self.meaning(term)
        is_a_verb = term.role is Role.VERB or term.words[-1].endswith(("ed", "ing", "sold", "paid"))
        is_named = meaning.is_rows or meaning.measures or (meaning.fields and not meaning.conditions)
        return term.role is Role.STEP or bool(is_named and (not is_a_verb or term.words[-1].endswith("reading")))

    def is_possessive(self, term: Term) -> bool:
        return self.written(term).endswith("'s")

    def written(self, term: Term) -> str:
        return self.draft.text.whole[slice(*term.span)]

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
        is_said_of_them = any(each.span < term.span and self._is_its_noun(each) for each in self.terms)
        if is_said_of_them and self.main.name in KEYS and len(own) > 1:  # "merchants waiting on a bank letter"
            own = [dataset for dataset in own if dataset is not self.main]
        if len(own) < 2:
            return next(iter(own), None)
        return min(own, key=lambda dataset: self._distance(term, dataset))

    def _is_its_noun(self, term: Term) -> bool:
        return term.meanings.get(self.main.name, Meaning()).is_rows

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


CATALOGUED = ("template", "template_id", "package", "package_id", "rule", "rule_id")


def joined(conditions: Iterable[Condition]) -> list[Filter]:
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


GOOD_ENDS = ("online", "paid", "resolved", "success", "acknowledged", "met", "approved", True)
