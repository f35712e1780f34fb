"""Whether anything is wrong, and what needs a person. Each part is read alone, so that it also fails alone."""

from apps.domains.overview.estate import fleet, morning, rollouts
from apps.domains.overview.work import agents, workload

__all__ = ["agents", "fleet", "morning", "rollouts", "workload"]
