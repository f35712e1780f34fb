"""What must still hold when a package goes out."""

from apps.agents.actions import blame
from apps.agents.actions.common_conditions import harmful
from apps.agents.actions.conditions import Breaches, Case, LeaveOut, Stop, condition
from apps.domains.rollouts.agent.canary import Canary
from apps.estate.facts.receipts import Change
from apps.estate.facts.rollouts.ownership import rollout_claims
from apps.estate.facts.rollouts.upgrades import find_rollout

EXPAND, RETRY = "expand_rollout", "retry_device_upgrade"


@condition(EXPAND, RETRY)
def is_its_own(case: Case) -> Breaches:
    """No other rollout has taken over the terminal's application version."""
    for serial, claim in rollout_claims(case.serials).items():
        own = case.action.params["rollout_id"]
        if claim.rollout_id > own or (claim.rollout_id < own and not claim.installed_at and _is_over(own)):
            yield LeaveOut([serial], f"on the application version of rollout {claim.rollout_id}")


def _is_over(rollout_id: int) -> bool:
    return not (rollout := find_rollout(rollout_id)) or rollout.status == "completed"


@condition(EXPAND)
def installs_well(case: Case) -> Breaches:
    """The rollout fails no more than a sound one does."""
    if (rollout := find_rollout(case.action.params["rollout_id"])) and (alarm := Canary(rollout).alarm):
        yield Stop(f"In rollout {rollout.id}, {alarm.share.phrase('upgrade')} failed, which is beyond chance.")


@condition("resume_rollout")
def nothing_new_against_it(case: Case) -> Breaches:
    """The terminals that installed the package are online, and no report since it was proposed blames it."""
    if rollout := find_rollout(case.action.params["rollout_id"]):
        package, since = Change("package", rollout.package_id), case.action.created_at
        yield from harmful(case, package)
        for report in (blame.outage_blamed_on(package), blame.found_broken(package, since)):
            if report and report.as_of > since:
                yield Stop(f"Since it was proposed, {report.ref} has found {package} at fault.")
