"""The estate's databases themselves: one that has stopped, or that fails a check, is an incident."""

from apps.core.manifests import Manifest

MANIFEST: Manifest = {"sweeps": ["sweeps"], "agent": ["finding"]}
