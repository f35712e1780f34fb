"""Terminals: whether they are online, and why they drop."""

from apps.core.manifests import Manifest

MANIFEST: Manifest = {
    "datasets": ["datasets"],
    "read_tools": ["tools", "mqtt_log"],
    "question_kinds": ["question_kinds"],
    "causes": ["causes"],
    "sweeps": ["sweeps.heartbeats", "sweeps.flapping"],
    "actions": ["actions"],
    "agent": ["agent"],
    "verifiers": ["verifiers"],
    "learning": ["learning", "old_rule"],
    "schedules": ["schedules"],
}
