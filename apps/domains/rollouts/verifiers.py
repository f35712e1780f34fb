from apps.agents.outcomes.harm import harm_to
from apps.agents.outcomes.verifying import Check, Effect, verifies
from apps.core import wording
from apps.estate.facts.config.drift import reported_versions
from apps.estate.facts.rollouts.upgrades import HALTED, find_rollout, latest_tries, tries_of, version_of
from apps.tools.action_contract import CLOCKS_DIFFER_BY

GONE = "The TMS no longer has its rollout."


@verifies("retry_device_upgrade", "expand_rollout")
def verify_upgrades(check: Check) -> Effect:
    if not (rollout := find_rollout(check.params["rollout_id"])):
        return Effect.nothing(GONE)
    latest, sent = latest_tries(tries_of(rollout, check.reached)), len(check.reached)
    results = [each for each in latest if each.is_finished and each.finish_time and each.finish_time > check.acted_at]
    installed = [each.serial_number for each in results if each.has_succeeded]
    detail = (
        f"{len(installed):,} of {wording.count(sent, 'terminal')} installed it;"
        f" {len(results) - len(installed):,} failed, and {sent - len(results):,} have not finished."
    )
    return harm_to(installed, check) or Effect.of(
        len(installed), sent, detail, is_over=len(results) >= sent, is_slow=True
    )


@verifies("pause_rollout")
def verify_pause(check: Check) -> Effect:
    if not (rollout := find_rollout(check.params["rollout_id"])):
        return Effect.nothing(GONE)
    since = sum(each.sent_at > check.ended_at + CLOCKS_DIFFER_BY for each in tries_of(rollout))
    detail = f"It is {rollout.status}, and has reached {wording.count(since, 'terminal')} since."
    return Effect.of(rollout.status in HALTED and not since, 1, detail)


@verifies("resume_rollout")
def verify_resumption(check: Check) -> Effect:
    if not (rollout := find_rollout(check.params["rollout_id"])):
        return Effect.nothing(GONE)
    return Effect.of(rollout.status in ("running", "completed"), 1, f"It is {rollout.status}.")


@verifies("rollback_package")
def verify_rollback(check: Check) -> Effect:
    if not (rollout := find_rollout(check.params["rollout_id"])):
        return Effect.nothing(GONE)
    if rollout.status != "rolled_back" or not check.reached:
        return Effect.of(rollout.status == "rolled_back", 1, f"It is {rollout.status}.")
    if not (version := version_of(rollout)):
        return Effect.nothing("The TMS no longer has its package.")
    versions = reported_versions("application", check.reached).values()
    back = sum(reported != version for reported in versions)
    detail = f"{back:,} of {wording.count(len(versions), 'terminal')} have left {version}."
    return Effect.of(back, len(versions), detail, is_slow=True)
