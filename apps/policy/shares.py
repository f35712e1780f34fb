"""How actions count against the caps and the rate limits.

Counted here rather than in SQL, where collations differ on whether two serial numbers are one.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from apps.policy.rulings import Proposal

HOUR = timedelta(hours=1)


class Share(NamedTuple):
    tool: str
    target: str
    is_device: bool
    incident: str
    at: datetime


def shares_of(proposal: Proposal, at: datetime) -> list[Share]:
    return [Share(proposal.tool, name, bool(proposal.devices), proposal.incident, at) for name in _rated(proposal)]


def usage(proposal: Proposal, taken: Sequence[Share], now: datetime) -> dict[str, Any]:
    """The counts in `Limits`. A device counts once against a cap, however often it is touched."""
    own, tools, since = _rated(proposal), {proposal.tool, *proposal.rate_pool}, now - HOUR
    this_hour = [share for share in taken if share.at > since]
    of_incident = [share for share in taken if share.incident and share.incident == proposal.incident]
    runs = Counter(share.target for share in this_hour if share.tool in tools and share.target in own)
    return {
        "other_devices_in_incident": len({share.target for share in of_incident if share.is_device} - own),
        "other_devices_this_hour": len({share.target for share in this_hour if share.is_device} - own),
        "runs_this_hour": max(runs.values(), default=0),
    }


def _rated(proposal: Proposal) -> set[str]:
    """What the rate limit counts runs on. An action with no target at all is limited as a whole."""
    return set(proposal.devices or proposal.targets or [""])
