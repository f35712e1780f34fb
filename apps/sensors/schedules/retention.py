from datetime import timedelta

from django.conf import settings

from apps.core import clock
from apps.core.periodic import periodic
from apps.core.retention import prune
from apps.sensors.models import Observation


@periodic(every=timedelta(hours=1))
def prune_observations() -> None:
    """One that triage has not seen is kept, however old."""
    cutoff = clock.now() - timedelta(days=settings.OBSERVATION_DAYS)
    prune(Observation.objects.filter(received_at__lt=cutoff, triaged=True), "received_at")
