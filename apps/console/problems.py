"""What is wrong with Tillwatch itself, and what that costs, in plain words."""

from typing import NamedTuple

from apps.accounts.models import User
from apps.console.monitoring import health
from apps.core import wording
from apps.domains.sources.sweeps import COST, announced_faults
from apps.estate.errors import SOURCE_NAMES
from apps.policy.admission import has_gateway

MOST_NAMED = 4
NO_GATEWAY = "No action gateway is set (TMS_ACTIONS_URL), so what is approved becomes a task for a person."
BLIND_SPOTS = "Tillwatch is not working fully just now, so these pages may be behind."
UNCHECKED = "The check of workers, sweeps and the broker did not finish in time. It will be tried again."
OUTAGES = {
    "broker": "The MQTT broker is lost. Sweeps still find faults, more slowly, and actions that need the broker wait.",
    "redis": "Redis is down, so pages follow changes more slowly.",
    **{
        f"estate.{alias}": f"The {name} database cannot be read, so faults that only it shows go unseen."
        for alias, name in SOURCE_NAMES.items()
    },
}
ROUTINES = {"sweeps": ("sweep", "New faults may go unseen."), "schedules": ("routine", "Work may be piling up.")}


class Problem(NamedTuple):
    text: str
    tone: str = "bad"


def problems(user: User) -> list[Problem]:
    """A merchant's user learns that something is amiss, and no more."""
    checks = health.check_everything()
    found = [Problem(text) for name, text in OUTAGES.items() if checks.get(name) == health.DOWN]
    if checks.get(health.DATABASE) == health.DOWN:  # yet it has just told us who the user is
        found.append(Problem(UNCHECKED, "warn"))
    idle = [name for name, state in checks.items() if name.startswith("workers.") and state == health.DOWN]
    if idle:
        queues = wording.listed(name.removeprefix("workers.") for name in idle)
        found.append(Problem(f"No worker is taking jobs ({queues}), so they wait."))
    announced = announced_faults()  # every page shows those already
    found += [Problem(f"{fault.text} {COST}") for fault in health.source_faults() if fault.text not in announced]
    found += _routines(checks)
    if user.mids is not None:
        return [Problem(BLIND_SPOTS, "warn")] if found else []
    return found if has_gateway() else [*found, Problem(NO_GATEWAY, "warn")]


def _routines(checks: health.Checks) -> list[Problem]:
    found = []
    for group, (noun, cost) in ROUTINES.items():
        own = {name: state for name, state in checks.items() if name.startswith("sweep.") == (group == "sweeps")}
        for state, tone in ((health.FAILING, "bad"), (health.LATE, "warn")):
            if names := [name.removeprefix("sweep.") for name in own if own[name] == state and name not in ROUTINES]:
                shown = names[:MOST_NAMED] + ([f"{len(names) - MOST_NAMED} more"] if names[MOST_NAMED:] else [])
                subject = f"{wording.count(len(names), noun)} {'is' if len(names) == 1 else 'are'}"
                found.append(Problem(f"{subject} {state}: {wording.listed(shown)}. {cost}", tone))
    return found
