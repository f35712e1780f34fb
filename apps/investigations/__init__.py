"""From a question to a report."""

from apps.core.manifests import Manifest

MANIFEST: Manifest = {
    "read_tools": ["read_tools"],
    "question_kinds": ["scope.cues"],
    "jobs": ["jobs"],
    "schedules": ["schedules"],
}
