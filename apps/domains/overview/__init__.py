"""Whether anything is wrong, and what needs a person. Each part is read alone, so that it also fails alone."""

from apps.core.manifests import Manifest
from apps.domains.overview.estate import fleet, morning, owed, rollouts
from apps.domains.overview.work import agents, workload

__all__ = ["agents", "fleet", "morning", "owed", "rollouts", "workload"]

MANIFEST: Manifest = {
    "read_tools": ["tools"],
    "question_kinds": ["question_kinds"],
    "causes": ["causes"],
    "agent": ["finding"],
    "schedules": ["schedules"],
}
