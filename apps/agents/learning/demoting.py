from django.db import transaction

from apps.agents.learning import lessons
from apps.agents.learning.trials import FEWEST, Tally, Trial, grouped
from apps.agents.models.decisions import Action
from apps.agents.models.outcomes import Lesson
from apps.agents.notices import send_notice
from apps.agents.outcomes.reviews import open_review
from apps.policy.demotions import demote
from apps.policy.fingerprints import in_words
from apps.policy.models import Demotion

LEAST_SUCCESS = 0.4


def demote_where_failing(agent: str, trials: list[Trial]) -> None:
    """After a supervisor lifts a demotion, only what the agent has done since counts."""
    lifts = dict(Demotion.objects.filter(agent=agent).values_list("fingerprint_key", "lifted_at"))
    for key, alike in grouped(trials, lambda trial: trial.fingerprint_key).items():
        lifted_at = lifts.get(key)
        counted = [trial for trial in alike if lifted_at is None or trial.at > lifted_at]
        tally = Tally.of(counted)
        if tally.total >= FEWEST and tally.rate < LEAST_SUCCESS:
            _demote(agent, key, tally, next(trial for trial in reversed(counted) if not trial.succeeded))


@transaction.atomic
def _demote(agent: str, key: str, tally: Tally, last_failure: Trial) -> None:
    reason = f"Only {tally} of its actions worked."
    if demote(agent, key, reason):
        title, once = f"{agent} may now only suggest, for {in_words(key)}", f"demotion:{last_failure.action_id}"
        lessons.record(Lesson.Kind.DEMOTION, agent, key, f"{title}. {reason}", tally.total)
        open_review(once, Action.objects.get(pk=last_failure.action_id), f"{title}. {reason}")
        send_notice(once, title, f"{reason} A supervisor can lift this in the admin.")
