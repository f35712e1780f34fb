from django.db import connection
from django.utils import timezone

from apps.policy.models import GateLock


def hold_the_gate() -> None:
    """Keep every other admission waiting until this transaction ends.

    One upsert both makes and locks the row. On InnoDB, a failed insert followed by a lock can deadlock.
    """
    GateLock.objects.bulk_create(
        [GateLock(pk=1, held_at=timezone.now())],
        update_conflicts=True,
        update_fields=["held_at"],
        unique_fields=["id"] if connection.features.supports_update_conflicts_with_target else None,
    )
