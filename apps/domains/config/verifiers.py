from collections import Counter

from apps.agents.actions.calls import PUSH_TOOLS
from apps.agents.models.outcomes import Label
from apps.agents.outcomes.harm import harm_to
from apps.agents.outcomes.verifying import Check, Effect, Unverifiable, verifies
from apps.core import wording
from apps.estate.facts.config.drift import reporting
from apps.estate.facts.config.templates import find_template, last_built_at
from apps.estate.facts.config.tries import LOGGED_WITHIN, statuses_since, tries_of
from apps.estate.facts.fleet.changes import group_rule_changed
from apps.tools.action_contract import CLOCKS_DIFFER_BY

FATES = {
    "acknowledged": "acknowledged without reporting it",
    "failed": "refused",
    "sent": "did not answer",
    "pending": "never had it sent",
    "": "had no push logged",
}

ADJUST_COOLDOWN = Unverifiable(
    "adjust_cooldown", "It changes only how long the agent waits, which the estate does not show."
)


@verifies(*PUSH_TOOLS)
def verify_push(check: Check) -> Effect:
    template = find_template(check.params["template_id"])
    if template is None:
        return Effect.nothing("The TMS no longer has its template.")
    config_type, version = template.config_type, template.version
    statuses = _own_pushes(check)
    acknowledged = [serial for serial, status in statuses.items() if status == "acknowledged"]
    if harm := harm_to(acknowledged, check):
        return harm
    applied = reporting(version, config_type, acknowledged)
    others = Counter(statuses.get(serial, "") for serial in check.reached if serial not in applied)
    detail = f"{len(applied):,} of {wording.count(len(check.reached), 'terminal')} acknowledged and report {version}"
    detail += "".join(f"; {count:,} {FATES.get(fate, fate)}" for fate, count in sorted(others.items()))
    return Effect.of(len(applied), len(check.reached), f"{detail}.", is_over=others.keys() == {"failed"})


def _own_pushes(check: Check) -> dict[str, str]:
    """The status of the push logged nearest to each call, so that a later retry's success is not this one's."""
    logged = tries_of([check.params["template_id"]], check.reached, check.since, check.ended_at + LOGGED_WITHIN)
    own = [push for push in logged if push.serial_number in check.reached]
    own.sort(key=lambda push: -abs(push.inserted_at - check.reached[push.serial_number]))
    return {push.serial_number: push.status for push in own}


@verifies("regenerate_config_artifact")
def verify_rebuild(check: Check) -> Effect:
    template_id = check.params["template_id"]
    answers = statuses_since(template_id, check.acted_at)
    accepted, refused = answers["acknowledged"], answers["failed"]
    if accepted or refused:
        detail = f"Of the pushes since, {accepted:,} were acknowledged and {refused:,} refused."
        return Effect.of(accepted > refused, 1, detail)
    if (built_at := last_built_at(template_id)) and built_at >= check.since:
        return Effect.nothing("A new file is recorded, and no terminal has answered a push of it.")
    return Effect.of(0, 1, "No new file is recorded.")


@verifies("quarantine_template")
def verify_quarantine(check: Check) -> Effect:
    template_id = check.params["template_id"]
    if _is_active(template_id) and check.action.outcomes.filter(label=Label.RESOLVED).exists():
        return Effect(Label.ROLLED_BACK, "It was taken out of use, and has been made active again since.")
    pushed = statuses_since(template_id, check.ended_at + CLOCKS_DIFFER_BY).total()
    if pushed:
        return Effect.of(0, 1, f"The TMS has pushed it {wording.count(pushed, 'time')} since.")
    if _is_active(template_id):
        return Effect.nothing("It has not been pushed since, but the TMS still lists it as active.")
    return Effect.of(1, 1, "It is no longer active, and has not been pushed since.")


@verifies("release_template")
def verify_release(check: Check) -> Effect:
    is_active = _is_active(check.params["template_id"])
    return Effect.of(is_active, 1, "It is active." if is_active else "It is not active.")


def _is_active(template_id: int) -> bool:
    return bool((template := find_template(template_id)) and template.is_active)


@verifies("change_group_rule")
def verify_group_rule(check: Check) -> Effect:
    params, members = check.params, list(check.reached)
    if not group_rule_changed(params["group_name"], check.since):
        return Effect.of(0, 1, "The TMS records no change to the group's rule.")
    if not params["version"]:
        return Effect.of(1, 1, "The TMS records the change to the group's rule.")
    moved = reporting(params["version"], params["config_type"], members)
    detail = f"{len(moved):,} of {wording.count(len(members), 'terminal')} report {params['version']}."
    return harm_to(moved, check) or Effect.of(len(moved), len(members), detail, is_slow=True)
