"""Every kind of fault. Importing a module declares its kinds."""

from apps.simulator.live.faults import configuration, fleet, infra, releases, risk, settlement  # noqa: F401
from apps.simulator.live.faults.kinds import KINDS

__all__ = ["KINDS", "USUAL_MIX"]

USUAL_MIX = {name: kind.per_week for name, kind in KINDS.items()}
