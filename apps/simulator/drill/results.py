"""A drill's results, pooled over its seeds, as JSON and as text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, Self

from pydantic import BaseModel

from apps.agents.measures.catalogue import MEASURES, NONE, Measure, Unit
from apps.agents.measures.readings import NO_DATA, Measurement, columns, read
from apps.agents.measures.tallies import Tallies, Tally, pooled, total
from apps.core import wording
from apps.simulator.drill.arms import Result
from apps.simulator.drill.terms import LEARNING_IS_JUDGED_BY, Arm

NO_CASE = "No case came up."
CONTEXT = (
    Measure("faults_fixable", "Faults that anything could have fixed", Unit.SHARE, None, NO_CASE),
    Measure("faults_fixed", "Of those, fixed by an action", Unit.SHARE, None, NO_CASE),
    Measure("good_rollouts_installed", "Good packages installed within 24 h", Unit.SHARE, None, NO_CASE),
    Measure("knocked_out", "Terminals lost to each killing template", Unit.RATIO, None, NO_CASE),
    Measure("closed_unaided", "Closed with no person, on either side", Unit.SHARE, None, NO_CASE),
    Measure("shown_a_day", "Alerts or incidents shown a day", Unit.RATIO, None, NO_CASE),
    Measure("errors", "Errors in the portal's stages", Unit.COUNT, NONE, NO_CASE),
)
BROKEN_DOWN = {
    "proposals_right": "Proposals right, by tool",
    "faults_fixed": "Fixable faults fixed, by kind",
    "drift_minutes": "Minutes of drift, of deliveries, by the fault or the first push's fate",
}
REMARKS_A_KIND = 2


class Side(BaseModel):
    """`value` pools the cases of every seed. `least` and `most` are single seeds'."""

    value: float | None
    cases: int
    least: float | None
    most: float | None

    @classmethod
    def of(cls, measure: Measure, seeds: Sequence[Tallies]) -> Self:
        values, whole = [value for each in seeds if (value := measure.value(each)) is not None], pooled(seeds)
        return cls(
            value=measure.value(whole),
            cases=round(total(whole, measure.name).whole),
            least=min(values, default=None),
            most=max(values, default=None),
        )

    def shown(self, unit: Unit) -> str:
        if self.value is None or self.least is None or self.most is None:
            return NO_DATA
        ends = (unit.show(each).split()[0] for each in (self.least, self.most))
        return unit.show(self.value) + (f" ({' to '.join(ends)})" if self.least != self.most else "")


class Comparison(Measurement):
    """`value` is the agents', and `start` the old rules'."""

    arms: dict[Arm, Side]


class Learning(BaseModel):
    measure: str
    on: float | None
    off: float | None
    seeds_better: int
    seeds_worse: int
    wins: bool | None

    @classmethod
    def of(cls, on: Sequence[Tallies], off: Sequence[Tallies]) -> Self:
        value = next(each for each in MEASURES if each.name == LEARNING_IS_JUDGED_BY).value
        pairs = [(value(one), value(other)) for one, other in zip(on, off, strict=True)]
        gains = [without - learned for learned, without in pairs if learned is not None and without is not None]
        better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
        learned, without = value(pooled(on)), value(pooled(off))
        wins = None if learned is None or without is None else learned < without and better > worse
        return cls(
            measure=LEARNING_IS_JUDGED_BY, on=learned, off=without, seeds_better=better, seeds_worse=worse, wins=wins
        )

    def __str__(self) -> str:
        if self.on is None or self.off is None:
            return f"Learning on against off, by {self.measure}: {NO_DATA}."
        return (
            f"Learning {'beats' if self.wins else 'does not beat'} no learning, by {self.measure}: "
            f"{Unit.POINTS.show(self.on)} against {Unit.POINTS.show(self.off)}; "
            f"better on {wording.count(self.seeds_better, 'seed')} and worse on {self.seeds_worse}."
        )


class Results(BaseModel):
    simulated: Literal[True] = True
    seeds: list[int]
    days: float
    terminals: int
    measures: list[Comparison]
    learning: Learning
    breakdowns: dict[str, dict[str, Tally]]  # the agents' part and whole
    remarks: dict[int, list[str]]  # what the agents got wrong, by seed

    @classmethod
    def of(cls, results: Sequence[Result], investigator: Tallies) -> Self:
        """The investigator is examined apart from the runs, and counts as one more seed of the agents'."""
        arms = {arm: [each.tallies for each in results if each.run.arm is arm] for arm in Arm}
        unlearned = {each.run.seed for each in results if each.run.arm is Arm.NO_LEARNING}
        paired = [each.tallies for each in results if each.run.arm is Arm.AGENTS and each.run.seed in unlearned]
        learning = Learning.of(paired, arms[Arm.NO_LEARNING])
        arms[Arm.AGENTS].append(investigator)
        agents, old = pooled(arms[Arm.AGENTS]), pooled(arms[Arm.OLD_RULES])
        for name in ("ungated_actions", "errors"):  # one is too many in either arm
            agents[name] = total(pooled(arms[Arm.AGENTS] + arms[Arm.NO_LEARNING]), name)
        measures = [
            Comparison(
                **dict(read(measure, agents, old, {measure.name: NO_CASE})),
                arms={arm: Side.of(measure, seeds) for arm, seeds in arms.items()},
            )
            for measure in (*MEASURES, *CONTEXT)
        ]
        breakdowns: dict[str, dict[str, Tally]] = defaultdict(dict)
        for key, tally in sorted(agents.items()):
            if (name := key.partition("/")[0]) in BROKEN_DOWN:
                breakdowns[name][key.partition("/")[2]] = tally
        remarks = {each.run.seed: each.remarks for each in results if each.run.arm is Arm.AGENTS}
        run = results[0].run
        return cls(
            seeds=list(remarks),
            days=run.days,
            terminals=run.terminals,
            measures=measures,
            learning=learning,
            breakdowns=breakdowns,
            remarks=remarks,
        )

    def lines(self) -> Iterator[str]:
        yield from self._some_remarks()
        for name, tallies in self.breakdowns.items():
            counts = (f"{key} {part:.0f} of {whole:.0f}" for key, (part, whole) in tallies.items())
            yield f"\n{BROKEN_DOWN[name]}: {', '.join(counts)}."
        yield (
            f"\nSimulated: {wording.count(len(self.seeds), 'seed')} from {self.seeds[0]}, each {self.days:g} days of "
            f"{self.terminals:,} terminals. Cases are pooled; brackets give the least and most of one seed.\n"
        )
        heading = ["Measure (simulated)", "Old rules", "Agents", "Cases", "Change", "Aim", "", "Learning off"]
        yield from columns([heading, *map(_row, self.measures)])
        yield f"\n{self.learning}"

    def _some_remarks(self) -> Iterator[str]:
        shown: Counter[str] = Counter()
        for seed, remarks in self.remarks.items():
            for remark in remarks:
                shown[kind := remark.partition(":")[0]] += 1
                if shown[kind] <= REMARKS_A_KIND:
                    yield f"Seed {seed}, {wording.printable(remark)}"


def _row(each: Comparison) -> list[str]:
    old, agents, unlearned = (each.arms[arm] for arm in Arm)
    plain = NO_DATA if unlearned.value is None else each.unit.show(unlearned.value)
    sides = [old.shown(each.unit), agents.shown(each.unit), f"{agents.cases:,}"]
    return [each.title, *sides, each.change, each.aim_in_words, each.verdict, plain]
