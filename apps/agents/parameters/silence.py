from collections.abc import Mapping

from apps.agents.models.incidents import digest
from apps.policy.learned import declare

SILENCE = declare(
    "silence_minutes",
    default=60,
    least=15,
    most=480,
    meaning="How long one terminal of a model and connectivity is silent, in its opening hours, before A1 acts.",
)


def silence_key(attributes: Mapping[str, str | None]) -> str:
    """What `silence_minutes` is stored under, in place of a fingerprint's key."""
    return digest(attributes.get("model") or None, attributes.get("connectivity") or None)
