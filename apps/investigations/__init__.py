"""From a question to a report: `asking`, `answering`, `parsing`, and then `querying` or `diagnosing`."""

from apps.core.manifests import Manifest

MANIFEST: Manifest = {
    "read_tools": ["read_tools"],
    "jobs": ["jobs"],
    "schedules": ["schedules"],
}
