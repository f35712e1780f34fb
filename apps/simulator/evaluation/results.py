"""An evaluation's results, as JSON and as text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, Self

from pydantic import BaseModel

from apps.simulator.evaluation.scoring import CONFIDENCES, Mark, Measure, Tally, measures, tally

SHARES = {"accuracy", "share_at_high"}


class Results(BaseModel):
    simulated: Literal[True] = True
    seed: int
    estates: int
    cases: int
    measures: list[Measure]
    tokens: int
    cost_cents: float
    by_family: dict[str, Tally]
    by_kind: dict[str, Tally]
    by_confidence: dict[str, Tally]
    by_phrasing: dict[str, Tally]
    by_reasoner: dict[str, Tally]
    by_dialect: dict[str, Tally]  # the unmapped are asked a second time, and are in no other tally
    model_failures: dict[str, int]  # by reason
    misses: list[Mark]  # wrong, uncited or leaking

    @classmethod
    def of(cls, seed: int, every: Sequence[Mark], has_model: bool = False) -> Self:
        marks = [mark for mark in every if not mark.is_unmapped]
        by_confidence = tally(marks, lambda mark: mark.confidence or "none")
        return cls(
            seed=seed,
            estates=len({mark.estate for mark in marks}),
            cases=len(marks),
            measures=measures(every, has_model),
            tokens=sum(mark.tokens for mark in marks),
            cost_cents=round(sum(mark.cost_cents for mark in marks), 4),
            by_family=tally(marks, lambda mark: mark.case.kind.partition("/")[0]),
            by_kind=tally(marks, lambda mark: mark.case.kind),
            by_confidence={level: by_confidence[level] for level in (*CONFIDENCES, "none") if level in by_confidence},
            by_phrasing=tally(marks, lambda mark: mark.case.phrasing),
            by_reasoner=tally(marks, lambda mark: mark.model_id),
            by_dialect=tally(
                every, lambda mark: "unmapped" if mark.is_unmapped else "mapped" if mark.dialect else "ours"
            ),
            model_failures=Counter(mark.model_failure for mark in marks if mark.model_failure),
            misses=[mark for mark in every if mark.is_miss],
        )

    def lines(self) -> Iterator[str]:
        for miss in sorted(self.misses, key=lambda mark: mark.case.kind):
            yield from _miss(miss)
        for reason, count in self.model_failures.items():
            yield f"Scored without the model ({count} of {self.cases}): {reason!r}"
        yield f"\nSimulated: {self.cases} cases on {self.estates} estates, from seed {self.seed}"
        for title, tallies in (
            ("Kind", self.by_family),
            ("Confidence", self.by_confidence),
            ("Phrasing", self.by_phrasing),
            ("Reasoner", self.by_reasoner),
            ("Dialect", self.by_dialect),
        ):
            yield f"\n{title:<24}{'Cases':>8}{'Right':>8}{'Share':>8}"
            yield from (
                f"{name:<24}{row.cases:>8}{row.right:>8}{row.right / row.cases:>8.1%}" for name, row in tallies.items()
            )
        yield f"\n{'Measure (simulated)':<24}{'Value':>8}{'Aim':>8}"
        for measure in self.measures:
            style = ".1%" if measure.name in SHARES else ".0f"
            aim = "" if measure.aim is None else f"{measure.aim:>8{style}}  {'met' if measure.met else 'MISSED'}"
            yield f"{measure.name:<24}{measure.value:>8{style}}{aim}"
        yield f"{'tokens':<24}{self.tokens:>8}"
        yield f"{'cost_cents':<24}{self.cost_cents:>8.2f}"


def _miss(mark: Mark) -> Iterator[str]:
    case = mark.case
    yield f"{case.kind} (estate {mark.estate}): {case.question}"
    if mark.dialect:
        yield f"    {'unmapped' if mark.is_unmapped else 'mapped'}: {'; '.join(mark.dialect)}"
    if not mark.is_right:
        wanted = "a question back" if case.needs_input else " or ".join(case.causes or map(repr, case.mentions))
        yield f"    wanted {wanted} {case.culprit or ''}".rstrip()
        got = " ".join(str(part) for part in (mark.cause or mark.status, mark.culprit, mark.confidence) if part)
        yield f"    got {got}: {mark.said!r}"
    if mark.uncited_claims:
        yield f"    uncited claims: {mark.uncited_claims}"
    if mark.leaked_secrets:
        yield f"    leaked secrets: {mark.leaked_secrets}"
