"""django-q's table of messages, read so that a cluster also takes the canaries that are meant for it alone."""

import logging
import time

from django.conf import settings
from django.db import Error, connection
from django_q.brokers.orm import ORM
from django_q.models import OrmQ

from apps.core.queues import address_of, front_of

log = logging.getLogger(__name__)

MOST_AHEAD = 3  # in a row, so that a flood of questions does not stop the sweeps and the agents


class Broker(ORM):  # type: ignore[misc]
    _taken_ahead = 0

    def dequeue(self) -> list[tuple[None, str]]:
        """Keeps its connection and outlasts the database; django-q's own reconnects at each poll, and dies with it.

        A message is only a hint, so taking it deletes it, and nothing is left to acknowledge.
        """
        front = front_of(self.list_key)
        waiting = OrmQ.objects.filter(key__in={front, self.list_key, address_of(self.list_key, settings.SERVE_ID)})
        try:
            if oldest := waiting.order_by("pk").first():
                may_pass = self._taken_ahead < MOST_AHEAD
                message = (may_pass and OrmQ.objects.filter(key=front).order_by("pk").first()) or oldest
                self._taken_ahead = 0 if message == oldest else self._taken_ahead + 1
                is_ours, _ = OrmQ.objects.filter(pk=message.pk).delete()
                return [(None, message.payload)] if is_ours else []
        except Error as error:
            log.warning("The %s queue cannot be read: %s", self.list_key, error)
            connection.close()
            time.sleep(1)
        time.sleep(settings.Q_CLUSTER["poll"])
        return []
