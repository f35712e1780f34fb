"""The gate, asked about the present: reading the limits, and reserving a share of them."""

import hashlib
from collections.abc import Collection
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from apps.core import clock
from apps.policy import breakers, demotions, maintenance, switches
from apps.policy.budgets import spent_budget
from apps.policy.gate import decide
from apps.policy.locking import hold_the_gate
from apps.policy.models import PastRuling, Policy, Reservation, Switch
from apps.policy.rulings import Limits, Proposal, Ruling, Verdict
from apps.policy.shares import DAY, HOUR, Share, counted_with, shares_of, usage

IN_ONE_QUERY = 900
POLICY_LIMITS = ("enabled", "mode", "t1_floor", "t2_floor", "incident_cap", "hourly_cap", "approval_minutes")


def rule_on(proposal: Proposal, *, broker_is_healthy: bool = False) -> Ruling:
    """What would happen now. It reserves nothing, so only `admit` is leave to run.

    The sensors know of the broker, so the caller says how it is.
    """
    ruling = decide(proposal, _limits(proposal, Reservation.objects.all(), broker_is_healthy))
    if not proposal.approval:
        _remember(proposal, ruling.limits)
    return ruling


@transaction.atomic
def admit(proposal: Proposal, reservation_key: str, *, broker_is_healthy: bool = False) -> Ruling:
    """Ask just before running. On `execute`, the action's share of the caps and rate limits is taken.

    Asked again with the same key, the gate rules afresh, and the share is still taken only once.
    Every other admission waits until the caller's transaction ends, so commit before calling the gateway.
    """
    hold_the_gate()
    others = Reservation.objects.exclude(key=reservation_key)
    if own := Reservation.objects.filter(key=reservation_key, at__gt=clock.now() - HOUR).order_by("pk").first():
        others = others.filter(pk__lt=own.pk)  # those that came later were ruled on with this one counted
    ruling = decide(proposal, _limits(proposal, others, broker_is_healthy))
    if ruling.verdict is Verdict.EXECUTE:
        _reserve(reservation_key, shares_of(proposal, ruling.limits.now))
    return ruling


def release(reservation_key: str, but_for: Collection[str] = ()) -> None:
    """Give back an action's share, for the devices that it certainly never reached."""
    held = Reservation.objects.filter(key=reservation_key)
    unused = [pk for pk, target in held.values_list("pk", "target") if target not in but_for]
    for start in range(0, len(unused), IN_ONE_QUERY):
        held.filter(pk__in=unused[start : start + IN_ONE_QUERY]).delete()


def counted_against(proposal: Proposal) -> set[str]:
    """The devices on the count of its incident or of its change, for an agent to plan within the cap."""
    of_incident, of_change = counted_with(proposal, _bearing_on(proposal, Reservation.objects.all()), clock.now())
    return of_incident | of_change


def has_gateway() -> bool:
    return bool(settings.TMS_ACTIONS_URL)


def limits_set_by(policy: Policy) -> dict[str, Any]:
    return {name: getattr(policy, name) for name in POLICY_LIMITS}


def _limits(proposal: Proposal, reserved: QuerySet[Reservation], broker_is_healthy: bool) -> Limits:
    now, policy, thrown = clock.now(), Policy.of(proposal.agent), switches.thrown()
    subjects: list[dict[str, Any]] = [*proposal.subjects, {"serial_number": proposal.devices}]
    return Limits(
        now=now,
        **limits_set_by(policy),
        **usage(proposal, _bearing_on(proposal, reserved), now),
        all_killed=Switch.Name.KILL_ALL in thrown,
        agent_killed=Switch.kill_name(proposal.agent) in thrown,
        spent_budget=spent_budget(policy),
        is_demoted=demotions.is_demoted(proposal.agent, proposal.fingerprint_key),
        breaker_is_open=breakers.is_open(proposal.tool, proposal.fingerprint_key),
        broker_is_healthy=broker_is_healthy,
        has_gateway=has_gateway(),
        windows=tuple(
            window.name
            for window in maintenance.windows_at(now)
            if any(window.covers(subject, proposal.agent) for subject in subjects)
        ),
    )


def _bearing_on(proposal: Proposal, reserved: QuerySet[Reservation]) -> list[Share]:
    now = clock.now()
    bearing = Q(at__gt=now - HOUR) | Q(at__gt=now - DAY, incident__in=proposal.related)
    if proposal.incident:
        bearing |= Q(incident=proposal.incident)
    if proposal.change:
        bearing |= Q(at__gt=now - DAY, change=proposal.change)
    return [Share(*row) for row in reserved.filter(bearing).values_list(*Share._fields)]


def _reserve(key: str, shares: list[Share]) -> None:
    held = Reservation.objects.filter(key=key)
    if not (taken := set(held.values_list("tool", "target"))):
        Reservation.objects.bulk_create((Reservation(key=key, **share._asdict()) for share in shares), batch_size=2000)
    elif taken == {(share.tool, share.target) for share in shares}:
        held.update(at=shares[0].at, change=shares[0].change)  # it is about to run now, so it counts in this hour
    else:
        raise ValueError(f"The reservation key {key} belongs to another action.")


def _remember(proposal: Proposal, limits: Limits) -> None:
    """Once an hour at most, since a held action is asked about again and again."""
    sighting = f"{proposal.digest} {proposal.agent} {proposal.origin} {proposal.incident} {limits.now:%F %H}"
    past = PastRuling(
        key=hashlib.sha256(sighting.encode()).hexdigest(),
        agent=proposal.agent,
        at=limits.now,
        # Neither bears on a replay, and parameters may hold anything.
        proposal=proposal.model_dump(mode="json", exclude={"params", "subjects"}),
        limits=limits.model_dump(mode="json"),
    )
    PastRuling.objects.bulk_create([past], ignore_conflicts=True)
