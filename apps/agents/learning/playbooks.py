"""How well playbooks' advice has done, and drafts of advice that none gives yet."""

import logging

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.text import slugify

from apps.agents.learning import lessons
from apps.agents.learning.trials import Tally, Trial, grouped
from apps.agents.models.incidents import Incident, digest
from apps.agents.models.outcomes import Lesson
from apps.estate.identity import having
from apps.playbooks import service
from apps.playbooks.models import Playbook

log = logging.getLogger(__name__)

FEWEST_INCIDENTS = 3
RELIABLE = 0.8
MOST_CITED = 5


def learn_playbooks(trials: list[Trial]) -> None:
    """An action counts for a playbook that its decision recalled, and that recommends its tool."""
    advised: set[int] = set()
    for playbook in Playbook.objects.all():
        followed = [
            each for each in trials if playbook.pk in each.playbook_ids and each.tool in playbook.recommended_tools
        ]
        advised.update(trial.action_id for trial in followed)
        if (tally := Tally.of(followed)) != Tally(playbook.successes, playbook.samples):
            with transaction.atomic():
                service.record_results(playbook.pk, tally.hits, tally.total)
                text = f"What {playbook} recommends has worked {tally} times."
                lessons.record(Lesson.Kind.PLAYBOOK_RATE, "", str(playbook), text, tally.total)
    novel = [trial for trial in trials if trial.action_id not in advised and trial.hypothesis]
    rows = having(
        Incident.objects.values_list("pk", "domain", "fingerprint"), "pk", (each.incident_id for each in novel)
    )
    kinds = {pk: (domain, fingerprint.get("failure_mode")) for pk, domain, fingerprint in rows}
    for (kind, _, _), alike in grouped(novel, lambda it: (kinds[it.incident_id], it.hypothesis, it.tool)).items():
        helped = sorted({trial.incident_id for trial in alike if trial.succeeded})
        if len(helped) >= FEWEST_INCIDENTS and Tally.of(alike).rate >= RELIABLE:
            try:
                _draft(*kind, alike, helped)
            except ValidationError as error:
                log.warning("A playbook for %s could not be drafted. %s", alike[0].tool, error.messages[0])


@transaction.atomic
def _draft(domain: str, failure_mode: str | None, trials: list[Trial], helped: list[int]) -> None:
    first, tally = trials[0], Tally.of(trials)
    cited = ", ".join(f"INC-{number}" for number in helped[-MOST_CITED:])
    name = slugify(first.tool.replace("_", "-"))[:40]
    playbook = service.draft_from_learning(
        f"learned-{name}-{digest(domain, failure_mode, first.hypothesis)[:8]}",
        title=f"{first.tool} for {first.hypothesis}"[:120],
        domain=domain,
        pattern={"failure_mode": failure_mode} if failure_mode else {},
        preconditions={"cause": first.hypothesis},
        recommended_tools=[first.tool],
        body=f"Where the cause was `{first.hypothesis}`, `{first.tool}` worked {tally} times, as the estate showed"
        f" afterwards. No playbook recommended it.\n\nRead these before you activate it: {cited}.\n",
    )
    if playbook:
        lessons.record(
            Lesson.Kind.PLAYBOOK_DRAFT, first.agent, str(playbook), f"{playbook} awaits review.", tally.total
        )
