"""Templates and their pushes, and packages and their upgrades."""

# ruff: noqa: S608

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from apps.estate.facts.config.drift import drifts
from apps.estate.facts.config.pushes import Stage, stage_conditions
from apps.estate.facts.extracts.shapes import Builder, Computed, Converted, Copied, Span, Watch, holds, read, same
from apps.estate.facts.rollouts.upgrades import (
    ALWAYS_READ,
    first_tries,
    latest_tries,
    passed_over,
    step_reached,
    tried_again,
)
from apps.estate.models import DeviceUpgrade, GroupRuleChange, Package, Push, Rollout, Template

TEMPLATES = Copied(
    "templates",
    Template,
    same("config_type", "version")
    | {"template_id": "id", "template": "name", "active": "is_active", "added_at": "inserted_at"},
    {"for_vendor": "vendor", "for_model": "model"},
)
_PUSHES = Copied(
    "pushes",
    Push,
    same("serial_number", "template_id", "config_type", "version", "status", "sent_at") | {"at": "inserted_at"},
    same("triggered_by", "answered_at") | {"error": "error_message"},
    time="inserted_at",
)


def pushes(sql: Builder, span: Span) -> str:
    stuck = stage_conditions()[Stage.UNSENT] | stage_conditions()[Stage.UNANSWERED]
    return f"""
        SELECT *, {holds(sql, stuck, inserted_at="at")} AS stuck,
            epoch(answered_at - sent_at) AS seconds_to_answer
        FROM {sql.table(_PUSHES, span)}"""


class Behind(NamedTuple):
    serial_number: str
    config_type: str
    template_id: int
    target_version: str
    reported_version: str | None


def _behind(_: Span) -> Iterator[Behind]:
    for serial, target, reported in drifts():
        yield Behind(serial, target.config_type, target.template_id, target.version, reported)


DRIFT = Computed("drift", Behind, _behind)

GROUP_CHANGES = Copied(
    "group_rule_changes", GroupRuleChange, same("group_name") | {"at": "changed_at"}, same("description", "changed_by")
)


class Release(NamedTuple):
    package_id: int
    package: str
    version: str


PACKAGES = Computed("packages", Release, lambda _: Package.objects.values_list("id", "name", "version"))


class Begun(NamedTuple):
    rollout_id: int
    package_id: int
    status: str
    started_at: datetime
    rollout: str | None


def _rollouts(_: Span) -> Iterator[Begun]:
    columns = ("id", "package_id", "status", "inserted_at")
    for row in read(Rollout.objects.all(), columns, ["name"]):
        yield Begun(row["id"], row["package_id"], row["status"], row["inserted_at"], row["name"])


ROLLOUTS = Computed("rollouts", Begun, _rollouts)
TRIES = Copied(
    "upgrades",
    DeviceUpgrade,
    same("id", "serial_number", "package_id", "status", "update_result")
    | {"at": "pushed_time", "step": Converted("status", step_reached)},
    same("wave", "remark") | {"rollout_id": "config_id", "finished_at": "finish_time"},
    time="pushed_time",
)


class Repeat(NamedTuple):
    """A try of a terminal that was tried more than once with one package."""

    id: int
    is_latest: bool
    first_result: str | None


def _repeats(_: Span) -> Iterable[tuple[Any, ...]]:
    rows = DeviceUpgrade.objects.all()
    again = tried_again(rows, rows.order_by().values_list("package_id", flat=True).distinct())
    older = set(passed_over(rows, again, latest_tries))
    tries = older.union(passed_over(rows, again, first_tries))
    first = {(each.package_id, each.serial_number): each.update_result for each in first_tries(tries)}
    return ((each.id, each not in older, first[each.package_id, each.serial_number]) for each in tries)


_REPEATS = Computed("repeated_upgrades", Repeat, _repeats, (Watch(DeviceUpgrade, ALWAYS_READ),))


def upgrades(sql: Builder, span: Span) -> str:
    """Each terminal's latest try of each package."""
    result = """coalesce({}, if("at" IS NULL, 'waiting', 'under_way'))""".format
    return f"""
        SELECT * EXCLUDE first_result, {result("update_result")} AS result, is_latest IS NOT NULL AS retried,
            {result("if(retried, first_result, update_result)")} AS first_result,
            epoch(finished_at - "at") / 60 AS minutes
        FROM {sql.table(TRIES, span)} LEFT JOIN {sql.table(_REPEATS)} USING (id) WHERE is_latest IS NOT FALSE"""
