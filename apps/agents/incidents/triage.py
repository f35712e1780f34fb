"""From observations to incidents.

Finders read the estate and think with no lock held. Each write is one short transaction, which leaves in the tables
what is still owed.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import QuerySet

from apps.agents.incidents import consequences, filing, links
from apps.agents.incidents.bulk import update_all
from apps.agents.incidents.finders import Finder, finders, grouped
from apps.agents.incidents.locking import Stint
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

MOST_BATCHES = 200  # then what has been recorded is placed, however much more is arriving
FINDINGS_A_STEP = 2000
RETRY = timedelta(minutes=1)


def triage() -> None:
    """Do whatever is due. A storm is recorded whole before any of it is placed, so that it is seen whole."""
    if not _is_anything_due():
        return
    stint = Stint()
    for _ in range(MOST_BATCHES):
        with stint.step():
            if (cleared := record_batch()) is None:
                break
            for incident in consequences.welcome_back(cleared):
                request_turn(incident, TurnReason.RETURNED)
    _place_and_review(stint)
    _place_and_review(stint)  # what outlasted the incidents that have just ended
    start_wanted_reports(stint)


def _is_anything_due() -> bool:
    now = clock.now()
    waiting = Observation.objects.filter(triaged__in=[False]).values("pk")
    others = Finding.objects.filter(due_at__lte=now), Incident.objects.filter(review_at__lte=now)
    return waiting.union(*(rows.values("pk") for rows in others), all=True).exists()


def _place_and_review(stint: Stint) -> None:
    due = Finding.objects.filter(due_at__lte=clock.now()).prefetch_related("incident").order_by("pk")
    if causes := list(due.exclude(condition__in=consequences.EXPLAINABLE)):
        _place(causes, stint)
        with stint.step():
            consequences.reconsider([finding for finding in causes if finding.is_placed])
    effects, unexplained = list(due.filter(condition__in=consequences.EXPLAINABLE)), []
    for start in range(0, len(effects), FINDINGS_A_STEP):
        with stint.step():
            unexplained += consequences.unexplained(filing.unchanged(effects[start : start + FINDINGS_A_STEP]))
    _place(unexplained, stint)
    changed = Incident.objects.active().filter(review_at__lte=clock.now()).order_by("pk")
    if ids := set(changed.values_list("pk", flat=True)):
        links.merge_linked(ids, stint)
        for pk in list(changed.values_list("pk", flat=True)):
            with stint.step():
                if incident := changed.filter(pk=pk).first():
                    review(incident)


def _place(due: Sequence[Finding], stint: Stint) -> None:
    for findings in grouped(due, lambda finding: finders()[finding.condition]):
        finder = finders()[findings[0].condition]
        try:
            _place_with(finder, findings, stint)
        except SourceUnavailable as failure:
            log.warning("%s will look at its findings again in a minute. %s", finder.agent.label, failure)
            _postpone(findings)
        except Exception:
            log.exception("%s could not place its findings, and will try again in a minute.", finder.agent.label)
            _postpone(findings)


def _place_with(finder: Finder, due: Sequence[Finding], stint: Stint) -> None:
    with explaining_failures():
        for case in finder.cases([finding for finding in due if not finding.is_placed]):
            with stint.step():
                filing.file(case)
    looks: dict[datetime | None, list[int]] = defaultdict(list)
    for finding in due:
        if finding.due_at:
            looks[None if finding.is_placed else _whole_minute(finder.next_look(finding))].append(finding.pk)
    for moment, ids in looks.items():
        with stint.step():
            update_all(_still_due(), "pk", ids, due_at=moment, is_new=False)


def _postpone(findings: Sequence[Finding]) -> None:
    update_all(_still_due(), "pk", [finding.pk for finding in findings], due_at=clock.now() + RETRY)


def _still_due() -> QuerySet[Finding]:
    """Not those that were filed meanwhile, nor those that a person has put off by resolving their incident."""
    return Finding.objects.filter(due_at__lte=clock.now())


def _whole_minute(moment: datetime) -> datetime:
    """Rounded up, so that findings fall due in batches."""
    return moment + timedelta(seconds=-moment.timestamp() % 60)
