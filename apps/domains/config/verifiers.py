from collections import Counter
from datetime import timedelta

from django.db.models import Count

from apps.agents.outcomes.harm import harm_to
from apps.agents.outcomes.verifying import Check, Effect, Unverifiable, verifies
from apps.agents.turns.plans import PUSH_TOOLS
from apps.core import wording
from apps.domains.config.actions import VERSION_COLUMNS
from apps.estate.identity import having
from apps.estate.models import ConfigFile, GroupRuleChange, Push, Template, Terminal
from apps.tools.action_contract import CLOCKS_DIFFER_BY

LOGGED_WITHIN = timedelta(minutes=2)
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
    template = Template.objects.filter(pk=check.params["template_id"]).values_list("config_type", "version").first()
    if template is None:
        return Effect.nothing("The TMS no longer has its template.")
    config_type, version = template
    statuses = _own_pushes(check)
    acknowledged = [serial for serial, status in statuses.items() if status == "acknowledged"]
    if harm := harm_to(acknowledged, check):
        return harm
    applied = _reporting(acknowledged, config_type, version)
    others = Counter(statuses.get(serial, "") for serial in check.reached if serial not in applied)
    detail = f"{len(applied):,} of {wording.count(len(check.reached), 'terminal')} acknowledged and report {version}"
    detail += "".join(f"; {count:,} {FATES.get(fate, fate)}" for fate, count in sorted(others.items()))
    return Effect.of(len(applied), len(check.reached), f"{detail}.", is_over=others.keys() == {"failed"})


def _own_pushes(check: Check) -> dict[str, str]:
    """The status of the push logged nearest to each call, so that a later retry's success is not this one's."""
    logged = Push.objects.filter(
        template_id=check.params["template_id"], inserted_at__range=(check.since, check.ended_at + LOGGED_WITHIN)
    )
    rows = having(
        logged.order_by("id").values_list("serial_number", "status", "inserted_at"), "serial_number", check.reached
    )
    gaps = [(abs(at - check.reached[serial]), serial, status) for serial, status, at in rows if serial in check.reached]
    return {serial: status for _, serial, status in sorted(gaps, key=lambda row: -row[0])}


def _reporting(serials: list[str], config_type: str, version: str) -> set[str]:
    versions = having(
        Terminal.objects.values_list("serial_number", VERSION_COLUMNS[config_type]), "serial_number", serials
    )
    return {serial for serial, reported in versions if reported == version}


@verifies("regenerate_config_artifact")
def verify_rebuild(check: Check) -> Effect:
    template_id = check.params["template_id"]
    pushes = Push.objects.filter(template_id=template_id, inserted_at__gte=check.acted_at)
    answers = dict(pushes.order_by().values_list("status").annotate(Count("id")))
    accepted, refused = answers.get("acknowledged", 0), answers.get("failed", 0)
    if accepted or refused:
        detail = f"Of the pushes since, {accepted:,} were acknowledged and {refused:,} refused."
        return Effect.of(accepted > refused, 1, detail)
    if ConfigFile.objects.filter(template_id=template_id, inserted_at__gte=check.since).exists():
        return Effect.nothing("A new file is recorded, and no terminal has answered a push of it.")
    return Effect.of(0, 1, "No new file is recorded.")


@verifies("quarantine_template")
def verify_quarantine(check: Check) -> Effect:
    template_id = check.params["template_id"]
    pushed = Push.objects.filter(template_id=template_id, inserted_at__gt=check.ended_at + CLOCKS_DIFFER_BY).count()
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
    return Template.objects.filter(pk=template_id, is_active=True).exists()


@verifies("change_group_rule")
def verify_group_rule(check: Check) -> Effect:
    params, members = check.params, list(check.reached)
    if not GroupRuleChange.objects.filter(group_name=params["group_name"], changed_at__gte=check.since).exists():
        return Effect.of(0, 1, "The TMS records no change to the group's rule.")
    if not params["version"]:
        return Effect.of(1, 1, "The TMS records the change to the group's rule.")
    moved = _reporting(members, params["config_type"], params["version"])
    detail = f"{len(moved):,} of {wording.count(len(members), 'terminal')} report {params['version']}."
    return harm_to(moved, check) or Effect.of(len(moved), len(members), detail, is_slow=True)
