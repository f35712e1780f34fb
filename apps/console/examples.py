"""Questions to start from."""

import json

from django.conf import settings

from apps.accounts.models import User

PATTERNS = [
    "Why did the payment with RRN [number] fail?",
    "Why did terminals in [area] go offline yesterday?",
    "Why is terminal [serial number] offline?",
    "Why are declines up at [merchant] today?",
]


def demo_examples(user: User) -> list[str]:
    """They name terminals from all over the estate, so a user limited to some merchants gets none."""
    if user.mids is None and settings.READS_DEMO_ESTATE and settings.DEMO_EXAMPLES.exists():
        return list(json.loads(settings.DEMO_EXAMPLES.read_text()))
    return []
