from datetime import timedelta

from django.db import transaction

from apps.agents.incidents.announcing import announce_incidents
from apps.agents.jobs.notices import DELIVER
from apps.agents.models.notices import Notice
from apps.core import clock
from apps.core.periodic import periodic

periodic(every=timedelta(seconds=15))(announce_incidents)


@periodic(every=timedelta(seconds=30))
def retry_notices() -> None:
    due = Notice.objects.filter(retry_at__lte=clock.now())
    for notice_id in list(due.values_list("pk", flat=True)):
        with transaction.atomic():
            if due.filter(pk=notice_id).update(retry_at=None):
                DELIVER.enqueue(notice_id)
