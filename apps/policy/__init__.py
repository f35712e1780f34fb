"""The gate, and the limits that supervisors set on it."""

from apps.core.manifests import Manifest

MANIFEST: Manifest = {
    "schedules": ["schedules"],
}
