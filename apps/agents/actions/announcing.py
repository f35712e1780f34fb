"""Notices about actions."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta

from apps.agents.incidents.windows import is_covered
from apps.agents.models.decisions import Action
from apps.agents.notices import send_notice
from apps.core import clock, wording
from apps.policy.maintenance import windows_at

APPROVALS_PATH = "/agents/approvals"
TASKS_PATH = "/agents/tasks"
HOUR = timedelta(hours=1)
DIGESTS_CATCH_UP = timedelta(days=2)
LAST_COMMITS = timedelta(minutes=1)


def waiting(action: Action) -> None:
    """One notice for a decision, however many of its actions wait. A maintenance window puts off an agent's."""
    if action.decision_id and action.incident and is_covered(action.incident, windows_at(clock.now())):
        return
    key = action.decision.ref if action.decision else action.ref
    lines = [
        action.summary,
        f"{action.tier}, {wording.count(action.device_count, 'device')}, proposed by {action.proposer}.",
        *action.reasons,
        *([f"It expires on {wording.moment(action.expires_at)}."] if action.expires_at else []),
    ]
    title = f"{action.ref} awaits approval"
    send_notice(f"approval:{key}", title, "\n".join(lines), path=APPROVALS_PATH, incident=action.incident)


def task(action: Action) -> None:
    key = f"{action.decision.ref if action.decision else action.ref}:{len(action.calls)}"
    body = f"{action.summary}\n{action.explanation}"
    send_notice(f"task:{key}", f"{action.ref} is to be done by hand", body, path=TASKS_PATH, incident=action.incident)


def called_off(action: Action) -> None:
    body = f"{action.summary}\n{action.explanation}"
    title = f"Do not carry out {action.ref}"
    send_notice(f"called-off:{action.ref}:{len(action.calls)}", title, body, path=TASKS_PATH)


def unsettled(action: Action) -> None:
    body = f"{action.summary}\n{action.explanation}"
    send_notice(f"unknown:{action.ref}", f"Nobody knows whether {action.ref} took effect", body)


def tampered(action: Action) -> None:
    body = "It was blocked. Run `manage.py audit verify`, and find out who can write to the portal's database."
    send_notice(f"tampered:{action.ref}", f"{action.ref} differs from the audit chain", body)


def send_digests() -> None:
    """One for each finished hour in which something ran unattended."""
    end = _hour_of(clock.now() - LAST_COMMITS)
    ran = Action.objects.unattended().filter(executed_at__gte=end - DIGESTS_CATCH_UP, executed_at__lt=end)
    hours: dict[datetime, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for executed_at, *kind in ran.values_list("executed_at", "agent", "tool", "state"):
        hours[_hour_of(executed_at or end)][tuple(kind)] += 1
    for hour, counts in sorted(hours.items()):
        title = f"{wording.count(counts.total(), 'action')} ran unattended {wording.period(hour, hour + HOUR)}"
        lines = [f"{agent} {tool}: {count:,} {state}" for (agent, tool, state), count in sorted(counts.items())]
        send_notice(f"digest:{hour:%Y-%m-%dT%H}", title, "\n".join(lines))


def _hour_of(moment: datetime) -> datetime:
    return clock.as_utc(moment).replace(minute=0, second=0, microsecond=0)
