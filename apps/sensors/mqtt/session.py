"""A sensor's record of its session, from which other processes learn whether it hears the broker."""

import secrets
from datetime import datetime, timedelta

from django.utils import timezone

from apps.core import clock
from apps.sensors.broker import sessions
from apps.sensors.models import Listener, ShareGroup

LEASE = timedelta(seconds=15)
# Hearing nobody at all cannot be told from being deaf.
LONGEST_QUIET = timedelta(minutes=2)


def share_group() -> str:
    return ShareGroup.objects.get_or_create(pk=1, defaults={"name": f"tillwatch-{secrets.token_hex(4)}"})[0].name


class Session:
    def __init__(self, client_id: str) -> None:
        self.client_id = client_id
        self._row = Listener.objects.filter(client_id=client_id).first() or Listener(
            client_id=client_id, connected_until=timezone.now(), caught_up_at=clock.now()
        )
        self._unbroken = self._heard = False
        self.has_company = self._has_company()

    @property
    def caught_up_at(self) -> datetime:
        return self._row.caught_up_at

    def opened(self, *, resumed: bool) -> None:
        if not resumed:
            self._row.caught_up_at = clock.now()

    def stored(self, heartbeats: int) -> None:
        self._heard = self._heard or heartbeats > 0

    def interrupted(self) -> None:
        """The broker may have dropped messages meanwhile, so silence is counted afresh."""
        self._unbroken = self._heard = False

    def caught_up(self, moment: datetime) -> None:
        row = self._row
        row.caught_up_at = moment
        if self._heard:
            if not (self._unbroken and row.listening_until and abs(moment - row.listening_until) <= LONGEST_QUIET):
                row.listening_since = moment
            row.listening_until, self._unbroken, self._heard = moment, True, False

    def save(self, *, connected: bool) -> None:
        """A lease that has lapsed stays as it is, since the broker's expiry of the session is reckoned from it."""
        now = timezone.now()
        if connected:
            self._row.connected_until = now + LEASE
            self._row.save()
            self.has_company = self._has_company()
        else:
            Listener.objects.filter(client_id=self.client_id, connected_until__gt=now).update(connected_until=now)

    def forget(self) -> None:
        Listener.objects.filter(client_id=self.client_id).delete()

    def _has_company(self) -> bool:
        return sessions().exclude(client_id=self.client_id).exists()
