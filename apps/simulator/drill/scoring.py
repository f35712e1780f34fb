"""A finished run's tallies: from the tables as `baseline` reads them, and from the truth where they cannot tell."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain

from apps.agents.measures import incidents
from apps.agents.measures.tallies import Tallies, Tally, Window
from apps.agents.models import Finding, Incident
from apps.domains.config import measures as pushes
from apps.domains.rollouts import measures as rollouts
from apps.domains.settlement import measures as settlement
from apps.estate.facts.config.templates import replaced_at
from apps.estate.facts.rollouts.upgrades import HALTED, TOLERATED_SHARE
from apps.simulator.drill.attribution import suspects_by_incident
from apps.simulator.live.estate import LiveEstate
from apps.simulator.live.pushes import Drift
from apps.simulator.live.truth import Fault
from apps.simulator.world.calendar import DAY, HOUR

SLOWEST_TREND = 16 * HOUR
KILLING = "killing_template"
NOT_BY_A_TOOL = ("", "people", "itself")


class Scoring:
    """`remarks` name the cases behind a shortfall."""

    def __init__(self, estate: LiveEstate, window: Window) -> None:
        self.parts, self.window, self.end = estate.parts, window, int(window.end.timestamp())
        self.faults = [fault for fault in estate.faults if fault.at < self.end and not fault.is_harmless]
        self.remarks: list[str] = []

    def of_the_estate(self) -> Tallies:
        tables = pushes.repeats(self.window) | settlement.warnings(self.window)
        return tables | self._convergence() | self._knock_outs() | self._rollouts() | self._trends() | self._remedies()

    def of_incidents(self) -> Tallies:
        suspects = suspects_by_incident(self.faults, self.window)
        merged = [number for number, sets in suspects.items() if not set.intersection(*sets)]
        for incident in Incident.objects.filter(pk__in=merged):
            kinds = sorted({fault.kind for fault in set.union(*suspects[incident.pk])})
            self.remarks.append(f"causes merged: {incident.ref}, {' and '.join(kinds)}. {incident.title}")
        unaided = sum(
            not any(all(fault.ended_by == "people" for fault in each) for each in suspects.get(number, ()))
            for number in incidents.closed_with_no_person(self.window).values_list("pk", flat=True)
        )
        tallies = incidents.grouping(self.window) | incidents.closings(self.window)
        return tallies | {
            "causes_merged": Tally(len(merged), len(suspects)),
            "closed_unaided": Tally(unaided, tallies["closed_with_no_person"].whole),
            "shown_a_day": Tally(tallies["findings_an_incident"].whole, self.days),
        }

    @property
    def days(self) -> float:
        return (self.window.end - self.window.start) / timedelta(days=1)

    def _convergence(self) -> Tallies:
        replaced = {each: replaced_at(each) for each in {drift.template.id for drift in self.parts.pushes.drifts}}
        every, possible = [], defaultdict(list)
        for drift in self.parts.pushes.drifts:
            if drift.since > self.parts.run.began:
                verified_at = _moment(drift.converged_at) if drift.converged_at else None
                every.append(pushes.Delivery(_moment(drift.since), verified_at, replaced[drift.template.id]))
                if drift.can_converge:
                    possible[_why_behind(drift)].append(every[-1])
        return {
            "on_target": pushes.on_target(every),
            "on_target_of_possible": pushes.on_target(chain(*possible.values())),
        } | {f"drift_minutes/{why}": pushes.drift_minutes(deliveries) for why, deliveries in possible.items()}

    def _knock_outs(self) -> Tallies:
        templates = (self.parts.templates.named(f.culprit["template_id"]) for f in self.faults if f.kind == KILLING)
        applied = {(push.template, push.device.terminal) for push in self.parts.pushes.all if push.fate == "applied"}
        return {"knocked_out": Tally.of(sum((each, t) in applied for t in each.knocks_out) for each in templates)}

    def _rollouts(self) -> Tallies:
        courses, reached = [], []
        for rollout in self.parts.rollouts.begun:
            is_bad, upgrades = rollout.fault is not None, rollout.upgrades.values()
            is_halted = rollout.status in HALTED if is_bad else rollout.halted_at is not None
            courses.append(rollouts.Course(is_bad, is_halted, rollout.failed_when_halted, len(upgrades)))
            began = min((each.pushed_at for each in upgrades if each.pushed_at), default=self.end)
            if not is_bad and began + DAY <= self.end:
                reached += [each.result == "success" and (each.pushed_at or 0) <= began + DAY for each in upgrades]
            failed = rollout.failed_when_halted if is_halted else rollout.count("failed")
            if (is_halted and failed < TOLERATED_SHARE * len(upgrades)) != is_bad:
                kind = rollout.fault.kind if rollout.fault else "good_rollout"
                self.remarks.append(
                    f"{kind}: rollout {rollout.id} is {rollout.status}; {failed} of {len(upgrades)} failed"
                )
        return rollouts.halts_of(courses) | {"good_rollouts_installed": Tally.of(reached)}

    def _trends(self) -> Tallies:
        return {"trends_caught": Tally.of(self._caught())}

    def _caught(self) -> Iterator[bool]:
        warnings = list(Finding.objects.exclude(incident=None).filter(data__has_key="signal"))

        def is_caught(fault: Fault) -> bool:
            return any(
                each.data["signal"] == fault.culprit["signal"]
                and each.raised_at.timestamp() < (fault.failed_at or fault.ended_at or self.end)
                and (each.cleared_at is None or each.cleared_at.timestamp() > fault.at)
                for each in warnings
            )

        for fault in self.faults:
            if "signal" in fault.culprit and (fault.failed_at or fault.at + SLOWEST_TREND <= self.end):
                if not (caught := is_caught(fault)):
                    self.remarks.append(f"trend missed: {fault.kind} from {_moment(fault.at):%F %R}")
                yield caught

    def _remedies(self) -> Tallies:
        fixable = [fault for fault in self.faults if fault.is_fixable and fault.at + DAY <= self.end]
        mended = {
            kind: [_is_mended(each) for each in fixable if each.kind == kind] for kind in {f.kind for f in fixable}
        }
        return {"faults_fixable": Tally.of(fault.is_fixable for fault in self.faults)} | {
            f"faults_fixed/{kind}": Tally.of(verdicts) for kind, verdicts in mended.items()
        }


def _why_behind(drift: Drift) -> str:
    """The fault that kept it behind, or else the fate of its first push."""
    if drift.fault:
        return drift.fault.kind
    return (drift.first_push and drift.first_push.fate) or "unsent"


def _is_mended(fault: Fault) -> bool:
    """A leak is only ever held off until its fix is deployed."""
    return fault.failed_at is None if "trigger_gc" in fault.remedies else fault.ended_by not in NOT_BY_A_TOOL


def _moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
