"""Which incidents and terminals a maintenance window has to do with."""

from collections.abc import Collection, Sequence

from apps.agents.models.incidents import Incident
from apps.estate import identity
from apps.estate.errors import explaining_failures
from apps.estate.facts.deployments import attributes_of
from apps.policy.models import MaintenanceWindow


def is_covered(incident: Incident, windows: Sequence[MaintenanceWindow]) -> bool:
    """Only if all of it is: what reaches beyond a window is not that window's doing.

    With nothing wrong on any subject, as in a watch, only a window on the whole fleet or on its agent covers it.
    """
    if not windows:
        return False
    if any(window.covers({}, incident.agent) for window in windows):
        return True
    lasting = incident.open_findings().filter(is_consequence=False).values_list("subject_ref", "mid", "attributes")
    subjects = ({**attributes, "serial_number": ref, "mid": mid} for ref, mid, attributes in lasting.iterator())
    return lasting.exists() and all(any(window.covers(subject) for window in windows) for subject in subjects)


def covered_terminals(serial_numbers: Collection[str], windows: Sequence[MaintenanceWindow]) -> set[str]:
    """Raises SourceUnavailable."""
    if not (windows and serial_numbers):
        return set()
    with explaining_failures():
        attributes, owners = attributes_of(serial_numbers), identity.owners(serial_numbers)
    subjects = {
        each: {**attributes.get(each, {}), "serial_number": each, "mid": owners.get(each)} for each in serial_numbers
    }
    return {serial for serial, subject in subjects.items() if any(window.covers(subject) for window in windows)}
