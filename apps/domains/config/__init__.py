"""Configuration templates, and their pushes to terminals."""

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
    "learning": ["learning", "old_rule"],
}
