"""How long a terminal of each model and connectivity stays silent before it comes back unaided."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from itertools import product
from math import ceil
from statistics import quantiles

from apps.agents.learning import lessons
from apps.agents.learning.trials import Learner
from apps.agents.models.decisions import Action
from apps.agents.models.incidents import digest
from apps.core import clock
from apps.estate.dialect.memory import remembered
from apps.estate.facts.coverage import EstateDirectory
from apps.estate.facts.fleet.silences import Make, unaided_silences
from apps.policy.fingerprints import describer
from apps.policy.learned import declare
from apps.policy.models import Agent

SILENCE = declare(
    "silence_minutes",
    default=60,
    least=15,
    most=480,
    meaning="How long a terminal of one model and connectivity is silent, while open, before the fleet agent acts.",
)


def silence_key(attributes: Mapping[str, str | None]) -> str:
    """What `silence_minutes` is stored under, in place of a fingerprint's key."""
    return digest(attributes.get("model") or None, attributes.get("connectivity") or None)


def _make_in_words(model: str | None, connectivity: str | None) -> str:
    return f"{model or 'no model'} on {connectivity or 'no connectivity'}"


@describer
def _silence_key_in_words(key: str) -> str:
    return _makes_by_key().get(key, "")


@remembered
def _makes_by_key() -> dict[str, str]:
    directory = EstateDirectory()
    makes = product(*([None, *(directory.values_of(name) or [])] for name in ("model", "connectivity")))
    return {silence_key({"model": model, "connectivity": link}): _make_in_words(model, link) for model, link in makes}


LOOKED_BACK = timedelta(days=14)
FEWEST_SILENCES = 30
STEP_MINUTES = 5


def learn_silences() -> None:
    """The threshold is the time within which 19 in 20 such silences end. A make with too few takes the fleet's."""
    now = clock.now()
    by_make = _silences(now)
    of_the_fleet = [length for own in by_make.values() for length in own]
    for (model, connectivity), own in by_make.items():
        lengths = own if len(own) >= FEWEST_SILENCES else of_the_fleet
        key = silence_key({"model": model, "connectivity": connectivity})
        set_at = lessons.set_by_hand_at(SILENCE, key)
        if len(lengths) >= FEWEST_SILENCES and not (set_at and set_at > now - LOOKED_BACK):
            minutes = STEP_MINUTES * ceil(quantiles(lengths, n=20, method="inclusive")[-1] / STEP_MINUTES)
            why = f"95% of {len(lengths):,} silences ended by themselves within {minutes} minutes."
            words = _make_in_words(model, connectivity)
            lessons.adopt(Agent.FLEET_HEALTH, SILENCE, key, minutes, len(lengths), why, words)


def _silences(now: datetime) -> dict[Make, list[float]]:
    treated = Action.objects.filter(
        tool__in=["send_device_command", "escalate_to_field_ops"], executed_at__gte=now - LOOKED_BACK
    )
    helped = {serial for targets in treated.values_list("targets", flat=True) for serial in targets["serial_numbers"]}
    found = unaided_silences(now - LOOKED_BACK, helped)
    return {make: [length / timedelta(minutes=1) for length in own] for make, own in found.items()}


LEARNER = Learner(lambda trials: learn_silences())
