"""Single payments, files of disputed ones, and storms of declines."""

from apps.core.manifests import Manifest

MANIFEST: Manifest = {
    "datasets": ["datasets"],
    "read_tools": ["tools"],
    "question_kinds": ["question_kinds"],
    "causes": ["causes"],
    "jobs": ["disputes.uploads"],
}
