"""What read tools and action tools are, the read boundary, and the gateway."""

from apps.core.manifests import Manifest

MANIFEST: Manifest = {
    "read_tools": ["lookups", "queries"],
    "schedules": ["schedules", "queries"],
}
