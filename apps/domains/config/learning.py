"""How long to wait before pushing again, and how often to try. Each is worked out afresh from its default."""

from collections import Counter, defaultdict
from datetime import timedelta

from apps.agents.learning import lessons
from apps.agents.learning.trials import FEWEST, Learner, Tally, Trial, grouped
from apps.analysis.chance import fisher_tail
from apps.domains.config.actions import trigger_config_push
from apps.estate.facts.config.tries import FOLLOWED_FOR, tries_of
from apps.policy.learned import Parameter, declare
from apps.policy.models import Agent
from apps.tools.action_contract import CLOCKS_DIFFER_BY

COOLDOWN = declare(
    "push_cooldown_minutes",
    default=10,
    least=2,
    most=240,
    meaning="How long the configuration agent waits after a push that was lost or refused, before it pushes again.",
)
RETRIES = declare(
    "push_retries",
    default=3,
    least=1,
    most=5,
    meaning="How often the configuration agent pushes to one terminal before it calls a person.",
)


WORTH_TRYING = 0.3
WORKS_WELL = 0.6
BY_CHANCE = 0.02

Learned = tuple[float, str]  # a value, and why


def learn_pushes(trials: list[Trial]) -> None:
    """From single pushes, since a cohort's label does not say which terminal took it."""
    singles = [trial for trial in trials if trial.tool == trigger_config_push.name]
    for key, alike in grouped(singles, lambda trial: trial.fingerprint_key).items():
        for parameter, work_out in ((RETRIES, _retries), (COOLDOWN, _cooldown)):
            if _is_enough(alike, parameter, key):
                value, why = work_out(alike)
                lessons.adopt(Agent.CONFIG_COMPLIANCE, parameter, key, value, len(alike), why)


def _is_enough(trials: list[Trial], parameter: Parameter, key: str) -> bool:
    set_at = lessons.set_by_hand_at(parameter, key)
    return sum(set_at is None or trial.at > set_at for trial in trials) >= FEWEST


def _retries(trials: list[Trial]) -> Learned:
    made: Counter[tuple[int, str, int]] = Counter()
    tries: dict[int, Tally] = defaultdict(Tally)
    for trial in trials:
        made[target := (trial.incident_id, trial.params["serial_number"], trial.params["template_id"])] += 1
        tries[made[target]] += Tally(trial.succeeded, 1)
    enough = {number: tally for number, tally in sorted(tries.items()) if tally.total >= FEWEST}
    for number, tally in enough.items():
        if tally.bounds[1] < WORTH_TRYING:
            return number - 1, f"Try {number} worked {tally} times."
    allowed, why = round(RETRIES.default), "Nothing speaks against the default."
    while allowed in enough and enough[allowed].bounds[0] >= WORTH_TRYING:
        allowed, why = allowed + 1, f"Try {allowed} still worked {enough[allowed]} times."
    return allowed, why


def _cooldown(trials: list[Trial]) -> Learned:
    """Doubled while pushes made that soon do worse than later ones. Otherwise halved while they do well."""
    waits = _waits(trials)

    def between(least: float, most: float) -> Tally:
        return Tally.of(trial for wait, trial in waits if least <= wait < most)

    def is_too_soon(minutes: float) -> bool:
        soon, later = between(0, 2 * minutes), between(2 * minutes, float("inf"))
        band = between(minutes, 2 * minutes)
        is_worse = fisher_tail(soon.total - soon.hits, soon.total, later.total - later.hits, later.total) < BY_CHANCE
        return band.total >= FEWEST and band.rate < later.rate and is_worse

    minutes, why = COOLDOWN.default, "Nothing speaks against the default."
    while minutes < COOLDOWN.most and is_too_soon(minutes):
        why = f"Within {2 * minutes:g} minutes, {between(0, 2 * minutes)} pushes worked. Later ones did better."
        minutes *= 2
    while COOLDOWN.least < minutes <= COOLDOWN.default and not is_too_soon(minutes / 2):
        band = between(minutes, 2 * minutes)
        if band.total < FEWEST or band.bounds[0] < WORKS_WELL:
            break
        minutes, why = minutes / 2, f"After {minutes:g} to {2 * minutes:g} minutes, {band} pushes worked."
    return minutes, why


def _waits(trials: list[Trial]) -> list[tuple[float, Trial]]:
    """Minutes since the push before, whoever made it."""
    templates, serials = ({trial.params[name] for trial in trials} for name in ("template_id", "serial_number"))
    times = defaultdict(list)
    for push in tries_of(templates, serials, since=min(trial.at for trial in trials) - FOLLOWED_FOR):
        times[push.serial_number, push.template_id].append(push.inserted_at)
    waits = []
    for trial in trials:
        pushes = times[trial.params["serial_number"], trial.params["template_id"]]
        if earlier := [at for at in pushes if at < trial.at - CLOCKS_DIFFER_BY]:
            waits.append(((trial.at - max(earlier)) / timedelta(minutes=1), trial))
    return waits


LEARNER = Learner(learn_pushes)
