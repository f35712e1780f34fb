"""A healthy rollout raises no findings, so the rollout agent follows each running one in an assignment: its watch."""

from apps.agents.models.incidents import Domain
from apps.agents.turns.assignments import Assignment, assignments, end_assignment, open_assignment
from apps.estate.facts.rollouts.upgrades import unfinished_rollouts
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent

ROLLOUT = "rollout"


def watch_of(rollout_id: int, package_id: int) -> Assignment:
    return Assignment(
        agent=Agent.ROLLOUT,
        domain=Domain.ROLLOUT,
        about=ROLLOUT,
        subject_id=rollout_id,
        title=f"Watch rollout {rollout_id}, of package {package_id}",
        scope=Scope(kind="rollout", package_id=package_id),
    )


def keep_watches() -> None:
    """A watch outlasts a pause, so that resuming earns no new cap. One that a person resolved stays so."""
    rollouts = {str(rollout.id): rollout for rollout in unfinished_rollouts()}
    watches = assignments().filter(subject_type=ROLLOUT)
    known = set(watches.filter(subject_ref__in=rollouts).values_list("subject_ref", flat=True))
    for ref, rollout in rollouts.items():
        if rollout.status == "running" and ref not in known:
            open_assignment(watch_of(rollout.id, rollout.package_id))
    for watch in watches.active().exclude(subject_ref__in=rollouts):
        end_assignment(watch, "The rollout has ended.")
