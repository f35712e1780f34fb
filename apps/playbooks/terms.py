"""The words that a playbook's pattern and preconditions may use. Both are data, and nothing in them is ever run."""

from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from math import ceil, inf, isfinite
from typing import Any

from django.core.exceptions import ValidationError

from apps.core import wording

PATTERN_PARTS = ("failure_mode", "config_type", "vendor", "model", "firmware_band")
NAMED_FACTS = ("cause", "confidence", "severity")
COUNTED_FACTS = ("terminals", "actions", "age_minutes", "hour")
LAST_HOUR = 23
MOST_VALUES = 20
LONGEST_VALUE = 64

Facts = Mapping[str, str | float | None]


def validate_pattern(pattern: Any) -> None:
    """As in {"failure_mode": "push.*", "model": ["A", "B"]}."""
    for part, wanted in _entries(pattern, PATTERN_PARTS):
        _validate_names(part, wanted)


def validate_preconditions(preconditions: Any) -> None:
    """As in {"cause": "push.*", "terminals": {"at_most": 25}}."""
    for fact, wanted in _entries(preconditions, NAMED_FACTS + COUNTED_FACTS):
        if fact in NAMED_FACTS:
            _validate_names(fact, wanted)
        elif not _is_range(wanted):
            raise ValidationError(f'Give {fact} a range, such as {{"at_least": 2, "at_most": 25}}.')


def validate_reach(terms: Mapping[str, Any], values_of: Callable[[str], Collection[str] | None]) -> None:
    """Of well-formed terms. One that can never hold would switch its playbook off without a word."""
    for name, wanted in terms.items():
        if isinstance(wanted, dict):
            lowest, highest = wanted.get("at_least", 0), wanted.get("at_most", inf)
            if (
                highest < 0
                or (name == "hour" and lowest > LAST_HOUR)
                or (name != "age_minutes" and ceil(lowest) > highest)
            ):
                raise ValidationError(f"{name} is never in that range.")
        elif (known := values_of(name)) is not None:
            for each in _as_list(wanted):
                if not any(_admits(each, value) or _admits(value, each) for value in known):
                    near = get_close_matches(each, known, cutoff=0.4) or sorted(known)[:MOST_VALUES]
                    raise ValidationError(f"{name} is never {each!r}. It may be {wording.listed(near, 'or')}.")


def validate_tools(names: Any) -> None:
    if not (isinstance(names, list) and len(names) <= MOST_VALUES and all(map(_is_name, names))):
        raise ValidationError(f"Give a list of up to {MOST_VALUES} tools' names.")


def holds(terms: Mapping[str, Any], facts: Facts) -> bool:
    """Every term must hold, and none holds of a fact that is not known."""
    return all(_admits(wanted, facts.get(name)) for name, wanted in terms.items())


def _admits(wanted: Any, fact: str | float | None) -> bool:
    if fact is None or fact == "":
        return False
    if isinstance(wanted, dict):
        return bool(wanted.get("at_least", fact) <= fact <= wanted.get("at_most", fact))
    return any(fnmatchcase(str(fact).lower(), name.lower()) for name in _as_list(wanted))


def _as_list(wanted: Any) -> list[Any]:
    return wanted if isinstance(wanted, list) else [wanted]


def _entries(terms: Any, known: tuple[str, ...]) -> list[tuple[str, Any]]:
    if not isinstance(terms, dict):
        raise ValidationError("Give a JSON object. {} fits everything.")
    if unknown := [name for name in terms if name not in known]:
        raise ValidationError(f"{unknown[0]!r:.40} is not known here. Use {wording.listed(known, 'or')}.")
    return list(terms.items())


def _validate_names(name: str, wanted: Any) -> None:
    names = _as_list(wanted)
    if not (0 < len(names) <= MOST_VALUES and all(map(_is_name, names))):
        raise ValidationError(f"Give {name} a text of up to {LONGEST_VALUE} characters, or a list of {MOST_VALUES}.")


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value) <= LONGEST_VALUE and value.isprintable()


def _is_range(wanted: Any) -> bool:
    if not (isinstance(wanted, dict) and wanted and wanted.keys() <= {"at_least", "at_most"}):
        return False
    if not all(type(bound) is int or (type(bound) is float and isfinite(bound)) for bound in wanted.values()):
        return False
    return len(wanted) == 1 or bool(wanted["at_least"] <= wanted["at_most"])
