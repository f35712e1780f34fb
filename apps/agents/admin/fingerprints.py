from apps.agents.models.incidents import FINGERPRINT_PARTS, Incident
from apps.policy.fingerprints import describer


@describer
def describe_fingerprint(key: str) -> str:
    """For the policy pages, which hold only the key."""
    fingerprint = Incident.objects.filter(fingerprint_key=key).values_list("fingerprint", flat=True).first() or {}
    return ", ".join(str(fingerprint[part]) for part in FINGERPRINT_PARTS if fingerprint.get(part))
