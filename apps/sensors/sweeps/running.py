"""Running a sweep: the estate is read first, and then everything is stored in one short transaction."""

import hashlib
from collections.abc import Iterator

from django.db import transaction

from apps.core import clock
from apps.estate.errors import explaining_failures
from apps.estate.identity import KEYS_PER_QUERY
from apps.sensors import observing
from apps.sensors.conditions import Kind, Source, SubjectType
from apps.sensors.inserting import insert
from apps.sensors.models import Cursor, StandingCondition
from apps.sensors.observing import Sighting
from apps.sensors.sweeps.contract import LONGEST_REST, Condition, Key, Look, Standing, Sweep

_KINDS = {kind.value: kind for kind in Kind}
_SUBJECT_TYPES = {subject_type.value: subject_type for subject_type in SubjectType}


def run_sweep(sweep: Sweep) -> int:
    """Returns how many observations it made. Safe to call from several processes at once.

    Raises SourceUnavailable, having changed nothing, if the estate cannot be read.
    """
    now = clock.now()
    cursor, _ = Cursor.objects.get_or_create(sweep=sweep.name)
    with explaining_failures():
        change_marker = hashlib.sha256(ascii(sweep.change_marker(now)).encode()).hexdigest()
        is_rested = cursor.looked_at and cursor.look_again_at and cursor.looked_at <= now < cursor.look_again_at
        if change_marker == cursor.change_marker and is_rested:
            return 0
        look = Look(now, cursor.looked_at, _standing(sweep), again_at=now + LONGEST_REST)
        sweep.look(look)
    news = [condition for condition in look.found.values() if _is_news(condition, look.standing.get(condition.key))]
    ended = [key for key in look.standing if key not in look.found and key not in look.kept]
    observations = observing.observations_of(Source.SWEEP, list(_sightings(look, news, ended, cursor.revision)))
    moved = {
        "revision": cursor.revision + 1,
        "change_marker": change_marker,
        "looked_at": now,
        "look_again_at": look.again_at,
    }
    with transaction.atomic():
        if not Cursor.objects.filter(sweep=sweep.name, revision=cursor.revision).update(**moved):
            return 0
        _store_standing(sweep, look, news, ended)
        observing.store(observations)
    return len(observations)


def _standing(sweep: Sweep) -> dict[Key, Standing]:
    rows = StandingCondition.objects.filter(sweep=sweep.name).order_by("id")
    columns = "kind", "subject_ref", "qualifier", "id", "subject_type", "episode", "stage", "note"
    return {
        Key(_KINDS[kind], ref, qualifier): Standing(pk, _SUBJECT_TYPES[subject_type], episode, stage, note)
        for kind, ref, qualifier, pk, subject_type, episode, stage, note in rows.values_list(*columns)
    }


def _is_news(condition: Condition, standing: Standing | None) -> bool:
    return standing is None or (standing.episode, standing.stage) != (condition.episode, condition.stage)


def _sightings(look: Look, news: list[Condition], ended: list[Key], revision: int) -> Iterator[Sighting]:
    """Raised before cleared, so that an incident never looks over while one condition gives way to the next.

    The revision is part of each key, since the very same thing can go wrong again.
    """

    def cleared(key: Key, by: Condition | None = None) -> Sighting:
        standing, at = look.standing[key], look.ended_at.get(key, look.now)
        return Sighting(
            **key._asdict(),
            subject_type=standing.subject_type,
            clears=True,
            episode=f"{standing.episode}#{revision}",
            occurred_at=min(at, by.since) if by else at,
        )

    for condition in news:
        if (standing := look.standing.get(condition.key)) and standing.episode != condition.episode:
            yield cleared(condition.key, by=condition)
        yield Sighting(
            **condition.key._asdict(),
            subject_type=condition.subject_type,
            episode=f"{condition.episode}#{revision}",
            occurred_at=min(condition.since, look.now),
            data=condition.data,
        )
    yield from map(cleared, ended)


def _store_standing(sweep: Sweep, look: Look, news: list[Condition], ended: list[Key]) -> None:
    def row(key: Key, state: Condition | Standing, note: str) -> tuple[str, ...]:
        return sweep.name, *map(str, key), str(state.subject_type), state.episode, state.stage, note

    rows = {key: row(key, look.standing[key], note) for key, note in look.notes.items()}
    rows |= {condition.key: row(condition.key, condition, condition.note) for condition in news}
    stale = [look.standing[key].id for key in (*rows, *ended) if key in look.standing]
    for start in range(0, len(stale), KEYS_PER_QUERY):
        StandingCondition.objects.filter(id__in=stale[start : start + KEYS_PER_QUERY]).delete()
    insert(StandingCondition, ("sweep", *Key._fields, *Standing._fields[1:]), list(rows.values()))
