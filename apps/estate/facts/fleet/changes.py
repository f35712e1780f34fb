"""What was done to terminals: templates pushed, packages installed, group rules edited."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from django.db.models import Count, Max, Min, Q

from apps.analysis.usual import Share
from apps.core import clock, wording
from apps.estate.facts.fleet.offline import Drop, current_drops, is_offline, usual_closings
from apps.estate.facts.fleet.status import CohortWindow
from apps.estate.facts.reading import sample
from apps.estate.facts.shapes import Result, Row
from apps.estate.identity import having
from apps.estate.models import DeviceUpgrade, GroupRuleChange, Package, Push, Template, Terminal

LOOK_BACK = timedelta(hours=24)
LONGEST_DELIVERY = timedelta(hours=24)  # only the time of sending is indexed
AppliedAt = dict[str, datetime]


ChangeKind = Literal["template", "package"]
CLOCK_SLACK = timedelta(minutes=1)  # an acknowledgement can be stored just after the drop it caused
LONGER_THAN_A_RESTART = timedelta(minutes=5)
SOON_AFTER = timedelta(minutes=15)  # an action
DROPS_WITHIN = timedelta(hours=2)  # of installing a package
USUAL_DROPS = 0.01  # the share of terminals that may drop by then, whatever they installed


class Delivery(NamedTuple):
    """Where a kind of change records its way to each terminal."""

    model: type[Push | DeviceUpgrade]
    sent: str
    done: str
    succeeded: Q


DELIVERIES: dict[ChangeKind, Delivery] = {
    "template": Delivery(Push, "inserted_at", "answered_at", Q(status="acknowledged")),
    "package": Delivery(DeviceUpgrade, "pushed_time", "finish_time", Q(update_result="success")),
}


class NamedChange(Row):
    kind: ChangeKind
    id: int
    name: str

    def label(self) -> str:
        return f"{self.kind} {self.id}" + (f" ({self.name})" if self.name else "")


def names_of(kind: ChangeKind, ids: list[int]) -> dict[int, str]:
    catalogue = Template.objects if kind == "template" else Package.objects
    rows = catalogue.filter(id__in=ids).values_list("id", "name", "version")
    return dict.fromkeys(ids, "") | {row_id: f"{name} {version}" for row_id, name, version in rows}


def applied_before(kind: ChangeKind, start: datetime, until: datetime) -> dict[int, AppliedAt]:
    """By change: when each terminal took it, in a span of drops or the day before."""
    since = start - LOOK_BACK
    model, sent, done, succeeded = DELIVERIES[kind]
    times = {f"{sent}__range": (since - LONGEST_DELIVERY, until), f"{done}__range": (since, until)}
    applied: dict[int, AppliedAt] = defaultdict(dict)
    rows = model.objects.filter(succeeded, **times).values_list(f"{kind}_id", "serial_number", done)
    for change_id, serial, at in rows.order_by(f"-{done}"):
        applied[change_id][serial] = at
    return applied


def unanswered_before(start: datetime, until: datetime) -> dict[int, AppliedAt]:
    """By template: when it was sent to each terminal that never answered, as one that it struck at once cannot."""
    sent = Push.objects.filter(status="sent", inserted_at__range=(start - LONGEST_DELIVERY, until))
    found: dict[int, AppliedAt] = defaultdict(dict)
    rows = sent.filter(sent_at__range=(start - SOON_AFTER, until)).values_list(
        "template_id", "serial_number", "sent_at"
    )
    for template_id, serial, at in rows.order_by("-sent_at"):
        if template_id is not None and at:
            found[template_id][serial] = at
    return found


def follows(dropped_at: datetime, applied_at: datetime) -> bool:
    return dropped_at >= applied_at - CLOCK_SLACK


def dropped_after(applied_at: Mapping[str, datetime], within: timedelta) -> list[Drop]:
    """The terminals that went offline soon after they applied a change, and stayed so. Oldest first."""
    offline = Terminal.objects.filter(is_offline()).values_list("serial_number", "heart")
    drops = current_drops(dict(having(offline, "serial_number", applied_at)))
    return _lasting(
        [
            drop
            for drop in drops
            if (at := applied_at.get(drop.serial_number)) and follows(drop.at, at) and drop.at <= at + within
        ]
    )


def dropped_meanwhile(without: Collection[str], start: datetime, end: datetime) -> Share:
    """The same of the rest of the fleet, so that a wider outage is not held against a change."""
    offline = Terminal.objects.filter(is_offline()).values_list("serial_number", "heart")
    drops = current_drops({serial: heart for serial, heart in offline if serial not in without})
    dropped = len(_lasting([drop for drop in drops if follows(drop.at, start) and drop.at <= end]))
    return Share(dropped, max(dropped, Terminal.objects.count() - len(without)))


def _lasting(drops: list[Drop]) -> list[Drop]:
    """Neither a restart nor a usual closing is harm."""
    long = {drop for drop in drops if drop.at <= clock.now() - LONGER_THAN_A_RESTART}
    return sorted(long - usual_closings(long), key=lambda drop: (drop.at, drop.serial_number))


class CohortChange(NamedChange):
    sent_to: int
    applied_by: int
    first_sent: datetime
    last_sent: datetime


class CohortChanges(Result):
    changes: list[CohortChange]

    def summary(self) -> str:
        return f"{wording.count(len(self.changes), 'template or package', 'templates and packages')} went out."


def get_cohort_changes(args: CohortWindow) -> CohortChanges:
    """The templates and packages sent to a cohort in a window, oldest first, and how many terminals applied each."""
    changes = []
    for kind, delivery in DELIVERIES.items():
        rows = delivery.model.objects.filter(args.terminal_filter("terminal__"), **args.covering(delivery.sent))
        totals = rows.values(f"{kind}_id").annotate(
            sent_to=Count("serial_number", distinct=True),
            applied_by=Count("serial_number", distinct=True, filter=delivery.succeeded),
            first_sent=Min(delivery.sent),
            last_sent=Max(delivery.sent),
        )
        by_id = {row.pop(f"{kind}_id"): row for row in totals.order_by()}
        for change_id, name in names_of(kind, list(by_id)).items():
            changes.append(CohortChange(kind=kind, id=change_id, name=name, **by_id[change_id]))
    return CohortChanges(changes=sorted(changes, key=lambda change: (change.first_sent, change.kind, change.id)))


class RuleChange(Row):
    group_name: str
    description: str | None = None
    changed_by: str | None = None
    changed_at: datetime


class RuleChanges(Result):
    total: int
    changes: list[RuleChange]

    def summary(self) -> str:
        return f"{wording.count(self.total, 'change')} to group rules."


def get_group_rule_changes(args: CohortWindow) -> RuleChanges:
    """Edits in a window to the rules of the terminal groups that a cohort belongs to, oldest first."""
    rows = GroupRuleChange.objects.filter(**args.covering("changed_at"))
    if condition := args.terminal_filter():
        rows = rows.filter(group_name__in=Terminal.objects.filter(condition).values("group_name"))
    return RuleChanges(total=rows.count(), changes=sample(rows.order_by("changed_at", "id"), RuleChange))


def group_rule_changed(group_name: str, since: datetime) -> bool:
    return GroupRuleChange.objects.filter(group_name=group_name, changed_at__gte=since).exists()


def group_members(group_name: str) -> list[str]:
    """Of the group spelt exactly so, whatever the database's collation."""
    members = Terminal.objects.filter(group_name=group_name).values_list("serial_number", "group_name")
    return sorted(serial for serial, group in members if group == group_name)
