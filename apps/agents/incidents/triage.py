"""From observations to incidents. Each step is one transaction, and leaves in the tables what is still owed."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction

from apps.agents.incidents import consequences, filing, links
from apps.agents.incidents.bulk import update_all
from apps.agents.incidents.finders import Finder, finders, grouped
from apps.agents.incidents.locking import one_at_a_time
from apps.agents.incidents.recording import record_batch
from apps.agents.incidents.reports import start_wanted_reports
from apps.agents.incidents.review import review
from apps.agents.incidents.timeline import request_turn
from apps.agents.models.incidents import Finding, Incident
from apps.agents.models.turns import TurnReason
from apps.core import clock
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.sensors.models import Observation

log = logging.getLogger(__name__)

MOST_BATCHES = 100  # then what has been recorded is placed, however much more is arriving
RETRY = timedelta(minutes=1)


def triage() -> None:
    """Do whatever is due. A storm is recorded whole before any of it is placed, so that it is seen whole."""
    if not _is_anything_due():
        return
    for _ in range(MOST_BATCHES):
        with one_at_a_time():
            if (cleared := record_batch()) is None:
                break
            for incident in consequences.welcome_back(cleared):
                request_turn(incident, TurnReason.RETURNED)
    with one_at_a_time():
        _place_and_review()
        _place_and_review()  # what outlasted the incidents that have just ended
        start_wanted_reports()


def _is_anything_due() -> bool:
    now = clock.now()
    waiting = Observation.objects.filter(triaged__in=[False]).values("pk")
    others = Finding.objects.filter(due_at__lte=now), Incident.objects.filter(review_at__lte=now)
    return waiting.union(*(rows.values("pk") for rows in others), all=True).exists()


def _place_and_review() -> None:
    due = Finding.objects.filter(due_at__lte=clock.now()).prefetch_related("incident").order_by("pk")
    causes = list(due.exclude(condition__in=consequences.EXPLAINABLE))
    _place(causes)
    consequences.reconsider([finding for finding in causes if finding.is_placed])
    _place(consequences.unexplained(list(due.filter(condition__in=consequences.EXPLAINABLE))))
    changed = Incident.objects.active().filter(review_at__lte=clock.now()).order_by("pk")
    links.merge_linked(set(changed.values_list("pk", flat=True)))
    for incident in changed.all():
        review(incident)


def _place(due: Sequence[Finding]) -> None:
    for findings in grouped(due, lambda finding: finders()[finding.condition]):
        finder = finders()[findings[0].condition]
        try:
            with transaction.atomic():
                _place_with(finder, findings)
        except SourceUnavailable as failure:
            log.warning("%s will look at its findings again in a minute. %s", finder.agent.label, failure)
            _postpone(findings)
        except Exception:
            log.exception("%s could not place its findings, and will try again in a minute.", finder.agent.label)
            _postpone(findings)


def _place_with(finder: Finder, due: Sequence[Finding]) -> None:
    with explaining_failures():
        for case in finder.cases([finding for finding in due if not finding.is_placed]):
            filing.file(case)
    looks: dict[datetime | None, list[int]] = defaultdict(list)
    for finding in due:
        if finding.due_at:
            looks[None if finding.is_placed else _whole_minute(finder.next_look(finding))].append(finding.pk)
    for moment, ids in looks.items():
        update_all(Finding.objects.all(), "pk", ids, due_at=moment, is_new=False)


def _postpone(findings: Sequence[Finding]) -> None:
    update_all(Finding.objects.all(), "pk", [finding.pk for finding in findings], due_at=clock.now() + RETRY)


def _whole_minute(moment: datetime) -> datetime:
    """Rounded up, so that findings fall due in batches."""
    return moment + timedelta(seconds=-moment.timestamp() % 60)
