"""Whether anything is wrong, and what needs a person. Each part is read alone, so that it also fails alone."""

from apps.core.manifests import Manifest

MANIFEST: Manifest = {
    "read_tools": ["tools"],
    "question_kinds": ["question_kinds"],
    "causes": ["causes"],
    "agent": ["finding"],
    "schedules": ["schedules"],
}
