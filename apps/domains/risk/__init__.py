"""Risk rules, their hits and their holds."""

from apps.core.manifests import Manifest

MANIFEST: Manifest = {
    "datasets": ["datasets"],
    "read_tools": ["tools"],
    "question_kinds": ["question_kinds"],
    "causes": ["causes"],
    "sweeps": ["sweeps"],
    "actions": ["actions"],
    "agent": ["agent"],
    "verifiers": ["verifiers"],
    "schedules": ["schedules"],
}
