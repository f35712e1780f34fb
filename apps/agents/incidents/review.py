"""Updating an incident from its findings: its counts and summary, whether it is over, and whether it needs a turn."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from apps.accounts.models import User
from apps.agents.incidents import impact
from apps.agents.incidents.consequences import CATCHING_UP
from apps.agents.incidents.finders import finders
from apps.agents.incidents.queues import scope_of_queue
from apps.agents.incidents.timeline import add_event, request_turn, save
from apps.agents.incidents.unfolding import unfold
from apps.agents.models.incidents import NO_CONDITION, About, EventKind, Incident, IncidentStatus, Severity
from apps.agents.models.turns import TurnReason
from apps.core import clock, wording
from apps.sensors.conditions import Kind, SubjectType

GROWTH_FACTOR, LEAST_GROWTH = 2, 10
STRAGGLING_SHARE, MOST_STRAGGLERS, NEGLIGIBLE_SHARE = 0.1, 25, 0.01
ON_TERMINALS = {
    Kind.OFFLINE: "offline",
    Kind.FLAPPING: "flapping",
    Kind.CLOCK_SKEW: "on the wrong time",
    Kind.DRIFT: "off the target version",
    Kind.PUSH_STUCK: "with a push unanswered",
    Kind.PUSH_FAILED: "with a failed push",
    Kind.PUSH_LOOP: "pushed again and again",
    Kind.UPGRADE_FAILED: "with a failed upgrade",
    Kind.UPGRADE_STALLED: "with a stalled upgrade",
}


class Fact(NamedTuple):
    condition: str
    subject_type: str
    subject_ref: str
    mid: str
    raised_at: datetime
    cleared_at: datetime | None
    is_consequence: bool


def review(incident: Incident) -> None:
    facts = recount(incident)
    if incident.is_assignment:  # it ends with its subject, whatever is merged into it
        save(incident, review_at=None)
        return
    if incident.condition == Kind.QUEUE_BACKLOG and incident.crosses_domains:
        stalled = incident.findings.filter(is_consequence=True).values_list("data", flat=True)
        save(incident, scope=scope_of_queue(incident.subject_ref, stalled).model_dump(mode="json"))
    ends_at = _end(incident, facts)
    if ends_at and ends_at <= clock.now():
        close(incident, _how_it_ended(facts), resurfacing=timedelta(), for_merchant=True)
        return
    save(incident, review_at=ends_at)
    is_new = not incident.size_at_turn
    has_grown = incident.size >= max(GROWTH_FACTOR * incident.size_at_turn, incident.size_at_turn + LEAST_GROWTH)
    if has_grown and not is_new:
        growth = f"It has grown from {incident.size_at_turn:,} to {incident.size:,}."
        add_event(incident, EventKind.GREW, growth, for_merchant=bool(incident.mid))
    asked = incident.events.filter(kind=EventKind.INVESTIGATION)
    deserves_report = incident.is_worth_a_report and (incident.is_at_least(Severity.HIGH) or incident.crosses_domains)
    if deserves_report and (has_grown or incident.has_worsened or not asked.exists()):
        save(incident, wants_report=True)
    if is_new or has_grown or incident.has_worsened:
        save(incident, size_at_turn=incident.size, has_worsened=False)
        request_turn(incident, TurnReason.OPENED if is_new else TurnReason.GROWTH)


def recount(incident: Incident) -> list[Fact]:
    facts = [Fact(*row) for row in incident.findings.values_list(*Fact._fields)]
    mids = {fact.mid for fact in facts}
    is_private = len(mids) == 1 and incident.subject_type in (About.TERMINAL, About.MERCHANT, About.SETTLEMENT_DAY)
    crosses_domains = len({finders()[fact.condition].domain for fact in facts}) > 1
    size = len({fact.subject_ref for fact in facts})
    starts = (fact.raised_at for fact in facts if not fact.is_consequence)
    on_terminals = [
        impact.Part(fact.subject_ref, fact.mid, not fact.cleared_at)
        for fact in facts
        if fact.subject_type == SubjectType.TERMINAL
    ]
    save(
        incident,
        **impact.measure(incident, on_terminals),
        summary=" ".join([f"{incident.title}.", *_tally(facts)]),
        mid=mids.pop() if is_private else "" if facts else incident.mid,
        crosses_domains=crosses_domains
        and size > 1,  # one terminal that is offline, and so misses a push, is no puzzle
        finding_count=len(facts),
        open_count=sum(not fact.cleared_at for fact in facts),
        size=size,
        started_at=incident.started_at if incident.is_assignment else min(starts, default=incident.started_at),
    )
    return facts


def close(
    incident: Incident,
    resolution: str,
    user: User | None = None,
    *,
    resurfacing: timedelta,
    for_merchant: bool = False,
) -> None:
    """What is still wrong after `resurfacing` gets an incident of its own. `resolution` is already redacted."""
    for watch in incident.merged.filter(condition=NO_CONDITION, brought=None):
        watch.refresh_from_db()
        if watch.merged_into_id == incident.pk:
            unfold(watch, incident)
            add_event(watch, EventKind.SPLIT, f"{incident.ref} has ended, so this goes on by itself.")
    event = add_event(incident, EventKind.RESOLVED, resolution, user, for_merchant=for_merchant, is_redacted=True)
    save(
        incident,
        status=IncidentStatus.RESOLVED,
        resolution=event.text,
        resolved_at=clock.now(),
        resolved_by=user,
        open_key=None,
        review_at=None,
        wants_report=False,
    )
    incident.merged.update(open_key=None)
    incident.open_findings().update(due_at=clock.now() + resurfacing, is_new=bool(resurfacing), is_pinned=False)


def _end(incident: Incident, facts: Sequence[Fact]) -> datetime | None:
    """When it is over, if nothing else happens. Whatever lags behind is first given time to catch up."""
    if all(fact.cleared_at for fact in facts):
        return clock.now()
    own = [fact for fact in facts if not fact.is_consequence]
    lasting = [fact for fact in own if not fact.cleared_at]
    stragglers = 0
    if incident.subject_type in (About.COHORT, About.FLEET) and all(f.condition == incident.condition for f in lasting):
        stragglers = int(max(min(STRAGGLING_SHARE * len(own), MOST_STRAGGLERS), NEGLIGIBLE_SHARE * len(own)))
    if len(lasting) > stragglers:
        return None
    returns = sorted(fact.cleared_at for fact in own if fact.cleared_at)
    return returns[len(own) - stragglers - 1] + CATCHING_UP if returns else clock.now()


def _how_it_ended(facts: Sequence[Fact]) -> str:
    if left := sum(not fact.cleared_at for fact in facts):
        return f"The condition cleared, but for {wording.count(left, 'finding')}, which triage now follows separately."
    return "The condition cleared." if facts else "Its findings belong to other incidents."


def _tally(facts: Sequence[Fact]) -> list[str]:
    if len(facts) < 2:
        return []
    on_terminals = [fact for fact in facts if fact.subject_type == SubjectType.TERMINAL]
    seen = Counter(condition for condition, _ in {(f.condition, f.subject_ref) for f in on_terminals})
    lasting = Counter(c for c, _ in {(f.condition, f.subject_ref) for f in on_terminals if not f.cleared_at})
    first = next((kind for kind in ON_TERMINALS if seen[kind]), None)
    parts = [
        (f"{wording.count(seen[kind], 'terminal')} {state}" if kind == first else f"{seen[kind]:,} {state}")
        + (f" ({lasting[kind]:,} still)" if 0 < lasting[kind] < seen[kind] else "" if lasting[kind] else " (no longer)")
        for kind, state in ON_TERMINALS.items()
        if seen[kind]
    ]
    others = Counter(fact.condition for fact in facts if fact.subject_type != SubjectType.TERMINAL)
    parts += [
        kind.label.lower() + (f" ({others[kind]:,})" if others[kind] > 1 else "") for kind in Kind if others[kind]
    ]
    return [f"Found: {wording.listed(parts)}."]
