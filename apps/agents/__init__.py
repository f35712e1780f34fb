"""Incidents, agents' turns, actions, outcomes and learning."""

from apps.core.manifests import Manifest

MANIFEST: Manifest = {
    "learning": ["learning.nightly"],
    "jobs": ["actions.executing", "notices", "turns.running"],
    "schedules": ["schedules"],
}
