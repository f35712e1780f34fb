from datetime import timedelta

from apps.core import clock
from apps.core.periodic import periodic
from apps.policy.models import PastRuling, Reservation

RULINGS_KEPT = timedelta(days=30)
RESERVATIONS_KEPT = timedelta(days=366)  # an incident's cap must outlast the incident


@periodic(every=timedelta(days=1))
def forget_old_rulings() -> None:
    PastRuling.objects.filter(at__lt=clock.now() - RULINGS_KEPT).delete()
    Reservation.objects.filter(at__lt=clock.now() - RESERVATIONS_KEPT).delete()
