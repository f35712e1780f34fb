"""Sweeps, MQTT and alerts, which turn what happens into observations."""

from apps.core.manifests import Manifest

MANIFEST: Manifest = {
    "schedules": ["schedules"],
}
