"""From the findings at six hops to one cause."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

from apps.estate.facts.tracing import findings as found
from apps.estate.facts.tracing.findings import Cause, Hop, HopFinding, State


@dataclass(frozen=True)
class Verdict:
    findings: tuple[HopFinding, ...]
    cause: Cause
    deciding: HopFinding
    first_break: Hop | None = None
    untested: frozenset[Cause] = frozenset()

    @cached_property
    def states(self) -> tuple[State, ...]:
        return tuple(finding.state for finding in self.findings)


@cache
def verdict_on(findings: tuple[HopFinding, ...]) -> Verdict:
    """The cause is the first break, so what cannot be read beyond it leaves nothing in doubt."""
    untested: set[Cause] = set()
    for finding in findings:
        untested.update(finding.untested)
        if finding.cause is Cause.NOTHING_UNUSUAL:
            return Verdict(findings, finding.cause, finding)
        if finding.cause:
            doubts = untested if finding.cause is Cause.UNDETERMINED else untested - {finding.cause}
            return Verdict(findings, finding.cause, finding, finding.hop, frozenset(doubts))
    if findings[-1] is found.CONFIRMED:
        return Verdict(findings, Cause.PAID, found.CONFIRMED, untested=frozenset(untested))
    if waiting := [finding for finding in findings if finding.state is State.PENDING]:
        return Verdict(findings, Cause.NOT_DUE, waiting[0], untested=frozenset(untested))
    blind = next(finding for finding in findings if finding is found.UNREADABLE[finding.hop])
    return Verdict(findings, Cause.UNDETERMINED, blind, untested=frozenset({*untested, Cause.PAID, Cause.NOT_DUE}))


NOT_FOUND = Verdict((found.NOWHERE, *(found.UNREACHED[hop] for hop in [*Hop][1:])), Cause.NOT_FOUND, found.NOWHERE)
PERHAPS_NOT_FOUND = Verdict(
    (found.PERHAPS_NOWHERE, *(found.UNREADABLE[hop] for hop in [*Hop][1:])),
    Cause.UNDETERMINED,
    found.PERHAPS_NOWHERE,
    untested=frozenset(Cause) - {Cause.UNDETERMINED, Cause.NOTHING_UNUSUAL},
)
BEFORE_THE_RECORDS = replace(
    PERHAPS_NOT_FOUND, findings=(found.UNRECORDED, *PERHAPS_NOT_FOUND.findings[1:]), deciding=found.UNRECORDED
)
