"""Numbers that learning may move, within bounds, for each fingerprint."""

import math
from dataclasses import dataclass
from functools import cache

from django.core.exceptions import ValidationError
from django.db import transaction

from apps.accounts.models import User
from apps.core import clock, manifests
from apps.policy.models import LearnedParameter
from apps.policy.supervision import supervised_by

EVERY_FINGERPRINT = ""


@dataclass(frozen=True)
class Parameter:
    name: str
    default: float
    least: float
    most: float
    meaning: str

    def bounded(self, value: float) -> float:
        return min(max(value, self.least), self.most)


def declare(name: str, *, default: float, least: float, most: float, meaning: str) -> Parameter:
    parameter = Parameter(name, default, least, most, meaning)
    if not least <= default <= most:
        raise ValueError(f"The default of {name} is outside its bounds.")
    return parameter


@cache
def declared() -> dict[str, Parameter]:
    return manifests.by_name(manifests.declared("learning", Parameter))


def value_of(name: str, fingerprint: str = EVERY_FINGERPRINT, default: float | None = None) -> float:
    """This fingerprint key's value, else that for every fingerprint, else `default`, else the declared default.

    A pinned value comes before one that is not.
    """
    parameter = declared()[name]
    rows = LearnedParameter.objects.filter(name=name, fingerprint_key__in=[fingerprint, EVERY_FINGERPRINT])
    stored = rows.order_by("-is_pinned", "-fingerprint_key").values_list("value", flat=True).first()
    return parameter.bounded(next(value for value in (stored, default, parameter.default) if value is not None))


def values_of(name: str) -> dict[str, float]:
    """Every stored value in force, by fingerprint key, in one query, for a stage that handles many at once."""
    parameter = declared()[name]
    rows = LearnedParameter.objects.filter(name=name)
    is_pinned_for_all = any(row.is_pinned and row.fingerprint_key == EVERY_FINGERPRINT for row in rows)
    return {row.fingerprint_key: parameter.bounded(row.value) for row in rows if row.is_pinned or not is_pinned_for_all}


@transaction.atomic
def set_value(name: str, fingerprint: str, value: float, *, samples: int = 0, reason: str = "") -> float:
    """Learn a value, held to its bounds, unless a supervisor has pinned one. Returns the value now in force."""
    if math.isnan(value):
        raise ValueError(f"{name} must be a number.")
    fresh = {"value": declared()[name].bounded(value), "samples": samples, "reason": reason[:500]}
    rows = LearnedParameter.objects.select_for_update()
    if not any(row.is_pinned for row in rows.filter(name=name, fingerprint_key=fingerprint)):
        rows.update_or_create(fresh | {"changed_at": clock.now()}, name=name, fingerprint_key=fingerprint)
    return value_of(name, fingerprint)


def check(name: str, value: float) -> None:
    if not (parameter := declared().get(name)):
        raise ValidationError(f"There is no parameter called {name!r:.80}.")
    if not parameter.least <= value <= parameter.most:
        raise ValidationError({"value": f"{name} is from {parameter.least:g} to {parameter.most:g}."})


def override_value(user: User, name: str, fingerprint: str, value: float, *, pinned: bool = True) -> LearnedParameter:
    """A supervisor's value. Unless it is pinned, learning goes on from it. Raises ValidationError."""
    with supervised_by(user):
        check(name, value)
        fresh = {"value": value, "is_pinned": pinned, "reason": f"Set by {user}.", "changed_at": clock.now()}
        return LearnedParameter.objects.update_or_create(fresh, name=name, fingerprint_key=fingerprint)[0]
