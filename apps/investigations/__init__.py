"""From a question to a report."""

from apps.core.manifests import Manifest

MANIFEST: Manifest = {
    "read_tools": ["read_tools"],
    "jobs": ["jobs"],
    "schedules": ["schedules"],
}
