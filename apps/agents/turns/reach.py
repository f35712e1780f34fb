"""Which terminals any agent, or the TMS, knows to be down."""

from collections.abc import Collection

from apps.agents.models.incidents import Finding
from apps.estate.errors import explaining_failures
from apps.estate.identity import having
from apps.estate.models import Terminal
from apps.sensors.conditions import Kind


def known_down(serials: Collection[str]) -> set[str]:
    """Raises SourceUnavailable."""
    silent = Finding.objects.filter(condition=Kind.OFFLINE, cleared_at=None).values_list("subject_ref", flat=True)
    offline = Terminal.objects.filter(status__iexact="offline").values_list("serial_number", flat=True)
    with explaining_failures():
        return {*having(silent, "subject_ref", serials), *having(offline, "serial_number", serials)} & set(serials)
