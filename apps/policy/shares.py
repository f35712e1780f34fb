"""How actions count against the caps and the rate limits.

Counted here rather than in SQL, where collations differ on whether two serial numbers are one.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from apps.policy.rulings import Proposal

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


class Share(NamedTuple):
    tool: str
    target: str
    is_device: bool
    incident: str
    at: datetime
    change: str = ""


def shares_of(proposal: Proposal, at: datetime) -> list[Share]:
    is_device = bool(proposal.devices)
    return [Share(proposal.tool, name, is_device, proposal.incident, at, proposal.change) for name in _rated(proposal)]


def usage(proposal: Proposal, taken: Sequence[Share], now: datetime) -> dict[str, Any]:
    """The counts in `Limits`. A device counts once against a cap, however often it is touched."""
    own, tools, since = _rated(proposal), {proposal.tool, *proposal.rate_pool}, now - HOUR
    this_hour = [share for share in taken if share.at > since]
    of_incident, of_change = counted_with(proposal, taken, now)
    runs = Counter(share.target for share in this_hour if share.tool in tools and share.target in own)
    return {
        "other_devices_in_incident": len(of_incident - own),
        "other_devices_of_change": len(of_change - own),
        "other_devices_this_hour": len({share.target for share in this_hour if share.is_device} - own),
        "runs_this_hour": max(runs.values(), default=0),
    }


def counted_with(proposal: Proposal, taken: Sequence[Share], now: datetime) -> tuple[set[str], set[str]]:
    """The devices on its incident's count, and those on its change's."""
    devices, related = [share for share in taken if share.is_device], set(proposal.related)
    today = [share for share in devices if share.at > now - DAY]
    of_incident = {share.target for share in devices if share.incident and share.incident == proposal.incident}
    return (
        of_incident | {share.target for share in today if share.incident in related},
        {share.target for share in today if share.change and share.change == proposal.change},
    )


def _rated(proposal: Proposal) -> set[str]:
    """What the rate limit counts runs on. An action with no target at all is limited as a whole."""
    return set(proposal.devices or proposal.targets or [""])
