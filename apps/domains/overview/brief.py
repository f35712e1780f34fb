"""The brief: what needs someone now, how the estate stands, what happened since the last shift and what agents did.

It is made under the current view. Having no incident is good news only if Tillwatch has been watching, so it says
when that is not so, and reads the estate's own state as well.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from django.db.models import Case, Count, Min, Q, When
from pydantic import Field

from apps.agents.incidents.feed import needing_a_person, worst, worst_first
from apps.agents.incidents.lines import Line, lines_of
from apps.agents.models import Action, Decision, Incident, IncidentQuerySet, IncidentStatus, Outcome, Recommendation
from apps.agents.models.incidents import Severity
from apps.core import clock, wording
from apps.core.models import Routine
from apps.domains.overview.shifts import handovers
from apps.domains.settlement.causes.sentences import CHECKPOINT_NAMES
from apps.domains.settlement.kept import owed_in_all
from apps.domains.settlement.tools import get_settlement_timeline
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.cohorts import Cohort
from apps.estate.facts.fleet.status import headcount
from apps.estate.facts.shapes import Result, Row
from apps.estate.visibility import current_view, is_limited
from apps.policy.models import Agent
from apps.policy.switches import thrown
from apps.sensors.sweeps.contract import all_sweeps

MOST_LISTED = 5
UNSURE = "Nothing is known to need anyone, but not everything is being watched."
CHECKPOINT_STATES = {"missed": "missed its deadline", "pending": "is not due yet"}
SLACK = timedelta(minutes=10)  # beyond twice a sweep's period, before it counts as not running


class Item(Row):
    text: str
    path: str = Field(default="", description="the portal's page for it")
    is_worrying: bool = False


class Brief(Result):
    since: datetime = Field(description="when the last shift began")
    until: datetime
    headline: str
    blind_spots: list[Item] = Field(description="why the rest may be incomplete")
    needs: list[Item] = Field(description="what needs someone now, the worst first")
    estate: list[Item]
    happened: list[Item]
    agents: list[Item]

    def summary(self) -> str:
        return self.headline

    def sections(self) -> dict[str, list[Item]]:
        titled = {
            "What this brief cannot see": self.blind_spots,
            "Needs someone now": self.needs,
            "The estate now": self.estate,
            f"Since {wording.moment(self.since)}": self.happened,
            "What the agents did": self.agents,
        }
        return {title: items for title, items in titled.items() if items}

    def as_text(self) -> str:
        blocks = ("\n".join([title, *(f"- {item.text}" for item in items)]) for title, items in self.sections().items())
        return "\n\n".join([self.headline, *blocks])


def brief() -> Brief:
    since, now = handovers()[0], clock.now()
    incidents = Incident.objects.visible_to(current_view()).filter(opened_at__lte=now)
    pressing = incidents.active().filter(needing_a_person() | ~Q(severity=Severity.LOW))
    blind_spots, estate = list(_unwatched()), list[Item]()
    for read in ESTATE:
        try:
            with explaining_failures():
                estate += read()
        except SourceUnavailable as failure:
            blind_spots.append(Item(text=str(failure)))
    waiting = [] if is_limited() else list(_waiting_for_supervisors())
    return Brief(
        since=since,
        until=now,
        headline=_headline(pressing, [*waiting, *estate], is_blind=bool(blind_spots)),
        blind_spots=list({item.text: item for item in blind_spots}.values()),
        needs=[*_pressing(pressing), *waiting],
        estate=estate,
        happened=list(_happened(incidents, since, now)),
        agents=[] if is_limited() else list(_agents(since, now)),
    )


def _headline(pressing: IncidentQuerySet, others: list[Item], *, is_blind: bool) -> str:
    parts = []
    if first := worst_first(pressing).first():
        count = pressing.count()
        needs = "needs someone:" if count == 1 else "need someone. The worst is"
        parts.append(f"{wording.count(count, 'incident')} {needs} {first.ref}, {first.severity}: {_title(first)}.")
    parts += [item.text for item in others if item.is_worrying][: 3 - len(parts)]
    if is_blind:
        parts.append("There may be more, since not everything is being watched." if parts else UNSURE)
    return " ".join(parts) or "Nothing needs anyone now."


def _unwatched() -> Iterator[Item]:
    ran = dict(Routine.objects.filter(failure="").values_list("name", "succeeded_at"))
    sweeps, now = all_sweeps(), clock.now()
    idle = [each for each in sweeps if not (at := ran.get(each.task_name)) or abs(now - at) > 2 * each.every + SLACK]
    if idle:
        which = "No sweep was" if len(idle) == len(sweeps) else f"{len(idle)} of {len(sweeps)} sweeps were not"
        yield Item(text=f"{which} running at this time, so faults may have no incident.")


def _pressing(incidents: IncidentQuerySet) -> Iterator[Item]:
    for line in lines_of(worst(incidents, MOST_LISTED), current_view()):
        yield Item(text=f"{_described(line)} Next: {line.next_step}", path=line.incident.path, is_worrying=True)
    if (more := incidents.count() - MOST_LISTED) > 0:
        yield Item(text=f"And {wording.count(more, 'more incident')}.", path="/agents/incidents")


def _waiting_for_supervisors() -> Iterator[Item]:
    asked = Action.objects.awaiting_approval().aggregate(count=Count("pk"), soonest=Min("expires_at"))
    if asked["count"]:
        text = f"{wording.count(asked['count'], 'action awaits', 'actions await')} approval"
        text += f"; the first expires at {wording.moment(asked['soonest'])}." if asked["soonest"] else "."
        yield Item(text=text, path="/agents/approvals", is_worrying=True)
    if tasks := Action.objects.filter(state=Action.State.AWAITING_PERSON).count():
        text = f"{wording.count(tasks, 'approved action is', 'approved actions are')} to be done by hand."
        yield Item(text=text, path="/agents/tasks", is_worrying=True)
    if held := Recommendation.objects.waiting().count():
        text = f"{wording.count(held, 'held payment waits', 'held payments wait')} in the risk queue."
        yield Item(text=text, path="/agents/risk", is_worrying=True)
    if any(name.startswith("kill") for name in thrown()):
        yield Item(text="A kill switch is on, so some or all agents take no action.", is_worrying=True)


def _money() -> Iterator[Item]:
    owed = owed_in_all()
    if owed.since:
        to = wording.count(owed.merchant_count, "merchant")
        text = f"{owed.told} is overdue to {to}, the oldest since {wording.moment(owed.since)}."
        yield Item(text=text, path="/agents/owed", is_worrying=True)
    if owed.gaps:
        raise SourceUnavailable(" ".join(["Not all money owed can be counted.", *owed.gaps]))
    if not owed.since:
        yield Item(text="No money is overdue to merchants.")


def _settlement_run() -> Iterator[Item]:
    day = clock.today() - timedelta(days=1)
    steps = get_settlement_timeline.query(get_settlement_timeline.arguments(settlement_date=day)).checkpoints
    states = wording.listed(
        f"{CHECKPOINT_NAMES.get(step.checkpoint, step.checkpoint)} {CHECKPOINT_STATES[step.state]}"
        for step in steps
        if step.state != "met"
    ) or ("every checkpoint was met" if steps else "no checkpoint is recorded")
    yield Item(
        text=f"Settlement for {wording.day(day)}: {states}.",
        path=f"/estate/days/{day.isoformat()}",
        is_worrying=any(step.state == "missed" for step in steps),
    )


def _fleet() -> Iterator[Item]:
    terminals, offline = headcount(Cohort())
    yield Item(text=f"{offline:,} of {wording.count(terminals, 'terminal')} {'is' if offline == 1 else 'are'} offline.")


ESTATE: tuple[Callable[[], Iterator[Item]], ...] = (_money, _settlement_run, _fleet)


def _happened(incidents: IncidentQuerySet, since: datetime, now: datetime) -> Iterator[Item]:
    opened = incidents.filter(opened_at__gte=since).exclude(status=IncidentStatus.MERGED)
    ended = incidents.filter(status=IncidentStatus.RESOLVED, resolved_at__range=(since, now))
    counts = dict(opened.values_list("severity").annotate(Count("pk")).order_by())
    kinds = wording.listed(f"{counts[name]:,} {name}" for name in reversed(Severity.values) if name in counts)
    text = f"{wording.count(sum(counts.values()), 'incident')} opened{f' ({kinds})' if kinds else ''}"
    yield Item(text=f"{text}, and {ended.count():,} ended.", path="/agents/incidents?status=all")
    gravity = Case(*(When(severity=name, then=Severity.rank(name)) for name in Severity.values))
    notable = ended.exclude(severity=Severity.LOW).order_by(gravity.desc(), "-terminals", "-pk")
    for line in lines_of(notable[:MOST_LISTED], current_view()):
        how = line.incident.resolution_for(current_view())
        text = f"{_described(line)} It ended at {wording.moment(line.incident.resolved_at or now)}. {how}"
        yield Item(text=text, path=line.incident.path)


def _agents(since: datetime, now: datetime) -> Iterator[Item]:
    decisions = Decision.objects.filter(created_at__range=(since, now)).count()
    yield Item(text=f"They made {wording.count(decisions, 'decision')}.", path="/agents/decisions")
    proposed = Action.objects.filter(decision__isnull=False)
    ran = proposed.filter(executed_at__range=(since, now))
    done = Counter(
        (Agent(agent).label, tool.replace("_", " "), "with approval" if approver else "unattended", state)
        for agent, tool, approver, state in ran.values_list("agent", "tool", "decided_by", "state")
    )
    for (agent, tool, how, state), count in done.most_common(2 * MOST_LISTED):
        yield Item(text=f"{agent}, {tool}, {how}: {count:,} {state.replace('_', ' ')}.")
    if (more := done.total() - sum(count for _, count in done.most_common(2 * MOST_LISTED))) > 0:
        yield Item(text=f"And {wording.count(more, 'other action')}.")
    if shadowed := proposed.filter(created_at__range=(since, now), state=Action.State.SHADOWED).count():
        yield Item(text=f"{wording.count(shadowed, 'action was', 'actions were')} only recorded, in shadow mode.")
    outcomes = Outcome.objects.conclusive().filter(labelled_at__range=(since, now))
    if labels := outcomes.values_list("label").annotate(count=Count("pk")).order_by("-count"):
        told = wording.listed(f"{count:,} {label.replace('_', ' ')}" for label, count in labels)
        yield Item(text=f"Outcomes, as the estate showed them: {told}.")


def _described(line: Line) -> str:
    incident = line.incident
    who = f", {incident.status}" if incident.status == IncidentStatus.ACKNOWLEDGED else ""
    text = f"{incident.ref}, {incident.severity}{who}: {_title(incident)}{f' ({line.size})' if line.size else ''}."
    return f"{text} {line.cause}" if line.is_explained else text


def _title(incident: Incident) -> str:
    return (incident.title or incident.summary).rstrip(".")
