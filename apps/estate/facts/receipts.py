"""A change is a template or a package. A receipt says how far it has come on one terminal."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, cast

from apps.estate.facts.config.drift import reporting, version_columns
from apps.estate.facts.config.templates import find_template
from apps.estate.facts.config.tries import tries_of
from apps.estate.facts.fleet.changes import ChangeKind
from apps.estate.facts.rollouts.upgrades import Try
from apps.estate.models import DeviceUpgrade, Push


class Change(NamedTuple):
    kind: ChangeKind
    id: int

    @classmethod
    def named(cls, key: str) -> "Change":
        kind, number = key.split(":")
        return cls(cast(ChangeKind, kind), int(number))

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.id}"

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"


Deliveries = dict[Change, list[str]]  # the terminals that each change goes to


@dataclass
class Receipt:
    sent_at: datetime  # this and the next two are of its latest try
    is_refused: bool
    is_queued: bool
    taken_at: datetime | None  # when it last acknowledged or installed it
    is_running: bool = False  # it took it, and has it in effect


def receipts_of(change: Change) -> dict[str, Receipt]:
    """Of every terminal that was sent it, by anyone."""
    return _of_template(change.id) if change.kind == "template" else _of_package(change.id)


def _of_template(template_id: int) -> dict[str, Receipt]:
    found: dict[str, Receipt] = {}
    if not (template := find_template(template_id)):
        return found
    for push in tries_of([template_id]):
        if push.version != template.version:  # it was edited in place, and what it was proves nothing
            continue
        taken_at = before.taken_at if (before := found.get(push.serial_number)) else None
        if push.status == "acknowledged":
            taken_at = push.answered_at or push.inserted_at
        found[push.serial_number] = Receipt(
            push.inserted_at, push.status == "failed", push.status == "pending", taken_at
        )
    taken = {serial for serial, receipt in found.items() if receipt.taken_at}
    if template.config_type in version_columns():
        taken &= reporting(template.version, template.config_type, taken)
    for serial in taken:
        found[serial].is_running = True
    return found


def _of_package(package_id: int) -> dict[str, Receipt]:
    found: dict[str, Receipt] = {}
    rows = DeviceUpgrade.objects.filter(package_id=package_id, pushed_time__isnull=False).values_list(*Try._fields)
    for upgrade in sorted((Try(*row) for row in rows), key=lambda each: (each.sent_at, each.id)):
        taken_at = (upgrade.finish_time or upgrade.sent_at) if upgrade.has_succeeded else None
        found[upgrade.serial_number] = Receipt(
            upgrade.sent_at, upgrade.has_failed, is_queued=False, taken_at=taken_at, is_running=bool(taken_at)
        )
    if found:
        since = min(receipt.sent_at for receipt in found.values())
        replacing = Push.objects.filter(config_type="application", status="acknowledged", inserted_at__gte=since)
        for serial, at in replacing.values_list("serial_number", "inserted_at"):
            if (receipt := found.get(serial)) and at > receipt.sent_at:
                receipt.is_running = False
    return found
