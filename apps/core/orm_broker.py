"""django-q's table of messages, read so that a cluster also takes the canaries that are meant for it alone."""

import logging
import time

from django.conf import settings
from django.db import Error, connection
from django_q.brokers.orm import ORM
from django_q.models import OrmQ

from apps.core.queues import address_of

log = logging.getLogger(__name__)


class Broker(ORM):  # type: ignore[misc]
    def dequeue(self) -> list[tuple[None, str]]:
        """Keeps its connection and outlasts the database; django-q's own reconnects at each poll, and dies with it.

        A message is only a hint, so taking it deletes it, and nothing is left to acknowledge.
        """
        keys = {self.list_key, address_of(self.list_key, settings.SERVE_ID)}
        try:
            if message := OrmQ.objects.filter(key__in=keys).order_by("pk").first():
                is_ours, _ = OrmQ.objects.filter(pk=message.pk).delete()
                return [(None, message.payload)] if is_ours else []
        except Error as error:
            log.warning("The %s queue cannot be read: %s", self.list_key, error)
            connection.close()
            time.sleep(1)
        time.sleep(settings.Q_CLUSTER["poll"])
        return []
