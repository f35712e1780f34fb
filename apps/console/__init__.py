"""Pages and sockets."""

from apps.core.manifests import Manifest

MANIFEST: Manifest = {
    "pictures": ["pictures"],
}
