from apps.agents.outcomes.harm import harm_to
from apps.agents.outcomes.verifying import Check, Effect, verifies
from apps.core import wording
from apps.estate.identity import having
from apps.estate.models import DeviceUpgrade, Rollout, Terminal
from apps.tools.action_contract import CLOCKS_DIFFER_BY

GONE = "The TMS no longer has its rollout."


@verifies("retry_device_upgrade", "expand_rollout")
def verify_upgrades(check: Check) -> Effect:
    finished = DeviceUpgrade.objects.filter(config_id=check.params["rollout_id"], finish_time__gt=check.acted_at)
    rows = finished.order_by("finish_time", "id").values_list("serial_number", "update_result")
    results, sent = dict(having(rows, "serial_number", check.reached)), len(check.reached)
    installed = [serial for serial, result in results.items() if result == "success"]
    detail = (
        f"{len(installed):,} of {wording.count(sent, 'terminal')} installed it;"
        f" {len(results) - len(installed):,} failed, and {sent - len(results):,} have not finished."
    )
    return harm_to(installed, check) or Effect.of(
        len(installed), sent, detail, is_over=len(results) >= sent, is_slow=True
    )


@verifies("pause_rollout")
def verify_pause(check: Check) -> Effect:
    if not (rollout := _rollout(check)):
        return Effect.nothing(GONE)
    upgrades = DeviceUpgrade.objects.filter(package_id=rollout.package_id, config=rollout)
    since = upgrades.filter(pushed_time__gt=check.ended_at + CLOCKS_DIFFER_BY).count()
    detail = f"It is {rollout.status}, and has reached {wording.count(since, 'terminal')} since."
    return Effect.of(rollout.status in ("paused", "rolled_back") and not since, 1, detail)


@verifies("resume_rollout")
def verify_resumption(check: Check) -> Effect:
    if not (rollout := _rollout(check)):
        return Effect.nothing(GONE)
    return Effect.of(rollout.status in ("running", "completed"), 1, f"It is {rollout.status}.")


@verifies("rollback_package")
def verify_rollback(check: Check) -> Effect:
    if not (rollout := _rollout(check)):
        return Effect.nothing(GONE)
    if rollout.status != "rolled_back" or not check.reached:
        return Effect.of(rollout.status == "rolled_back", 1, f"It is {rollout.status}.")
    version = rollout.package.version
    versions = having(Terminal.objects.values_list("app_version", flat=True), "serial_number", check.reached)
    back = sum(reported != version for reported in versions)
    detail = f"{back:,} of {wording.count(len(versions), 'terminal')} have left {version}."
    return Effect.of(back, len(versions), detail, is_slow=True)


def _rollout(check: Check) -> Rollout | None:
    return Rollout.objects.filter(pk=check.params["rollout_id"]).only("status", "package_id").first()
