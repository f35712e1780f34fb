"""The systems that run the estate: their alerts and their gauges."""

from apps.core.manifests import Manifest

MANIFEST: Manifest = {
    "read_tools": ["tools"],
    "causes": ["causes"],
    "actions": ["actions"],
    "agent": ["agent"],
    "verifiers": ["verifiers"],
    "question_kinds": ["question_kinds"],
    "schedules": ["trends", "schedules"],
}
