"""Every change that learning makes is recorded with it."""

from datetime import datetime

from django.db import transaction

from apps.agents.models.outcomes import Lesson
from apps.core import clock
from apps.policy import learned
from apps.policy.fingerprints import in_words
from apps.policy.models import LearnedParameter


def record(kind: Lesson.Kind, agent: str, subject: str, text: str, samples: int) -> None:
    Lesson.objects.create(kind=kind, agent=agent, subject=subject[:320], text=text, samples=samples, at=clock.now())


def set_by_hand_at(parameter: learned.Parameter, key: str) -> datetime | None:
    """A value that rests on no samples came from a supervisor, or from an action."""
    rows = LearnedParameter.objects.filter(name=parameter.name, fingerprint_key=key, samples=0)
    return rows.values_list("changed_at", flat=True).first()


@transaction.atomic
def adopt(
    agent: str, parameter: learned.Parameter, key: str, value: float, samples: int, why: str, key_in_words: str = ""
) -> None:
    before = learned.value_of(parameter.name, key)
    is_pinned = LearnedParameter.objects.filter(
        name=parameter.name, fingerprint_key__in=[key, learned.EVERY_FINGERPRINT], is_pinned=True
    ).exists()
    if is_pinned or parameter.bounded(value) == before:
        return
    after = learned.set_value(parameter.name, key, value, samples=samples, reason=why)
    text = f"{parameter.name} for {key_in_words or in_words(key)} went from {before:g} to {after:g}. {why}"
    record(Lesson.Kind.PARAMETER, agent, f"{parameter.name} {key}", text, samples)
