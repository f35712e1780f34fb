"""The daily settlement run, its jobs and exceptions, and merchants' money."""

from apps.core.manifests import Manifest

MANIFEST: Manifest = {
    "datasets": ["datasets"],
    "read_tools": ["tools"],
    "question_kinds": ["question_kinds"],
    "causes": ["causes"],
    "sweeps": ["sweeps.runs", "sweeps.jobs", "sweeps.exceptions", "sweeps.payouts"],
    "actions": ["actions"],
    "agent": ["agent"],
    "verifiers": ["verifiers"],
    "learning": ["old_rule"],
}
