"""Watched queries: setting one up, asking it again, and reporting when it passes its threshold."""

from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet
from pydantic import ValidationError as Misshapen

from apps.accounts.models import User
from apps.agents.models import WatchedQuery
from apps.agents.notices import send_notice
from apps.core import clock
from apps.estate.errors import SourceUnavailable
from apps.investigations.service import redacted
from apps.queries.answers import Answer
from apps.queries.models import SavedQuery
from apps.queries.query import Period, Query
from apps.sensors.conditions import Kind, Source, SubjectType
from apps.sensors.observing import Sighting, observations_of, store
from apps.tools.boundary import BadArguments, Caller, read
from apps.tools.queries import run_query

MOST_WATCHED = 50
PATH = "/agents/watched"
TOLD = ("name", "condition", "severity", "domain", "headline", "problem")
Span = WatchedQuery.Span
LENGTHS: dict[str, timedelta] = {
    Span.QUARTER: timedelta(minutes=15),
    Span.HOUR: timedelta(hours=1),
    Span.SIX_HOURS: timedelta(hours=6),
    Span.DAY: timedelta(days=1),
    Span.WEEK: timedelta(days=7),
    Span.MONTH: timedelta(days=30),
}


class WatchedFigure(NamedTuple):
    figure: Decimal | None  # none for a rate or a mean of nothing
    answer: Answer


def may_watch(user: User) -> bool:
    """An incident is seen by all staff, so a watch is on the whole estate."""
    return user.may_ask and user.mids is None


def require_watcher(user: User) -> None:
    if not may_watch(user):
        raise PermissionDenied("Watching a query takes the operator or supervisor role, and no merchant scope.")


def watched_by(user: User) -> QuerySet[WatchedQuery]:
    if user.mids is not None:
        raise PermissionDenied("Watches are on the whole estate, and your account is limited to some merchants.")
    return WatchedQuery.objects.select_related("created_by")


def start_watching(user: User, watched: WatchedQuery) -> WatchedQuery:
    """It is asked at once, so that one which cannot be judged is refused. Raises ValidationError, SourceUnavailable."""
    require_watcher(user)
    if WatchedQuery.objects.count() >= MOST_WATCHED:
        raise ValidationError(f"{MOST_WATCHED} queries are watched, which is the most. Stop one first.")
    if not SavedQuery.objects.visible_to(user).filter(pk=watched.saved_id or 0).exists():
        raise ValidationError({"saved": "There is no such saved query."})
    watched.name, watched.created_by = redacted(watched.name, user), user
    watched.full_clean(exclude=["looked_at", "usual_notes", "passed_at"])
    try:
        reading = _read(watched)
    except BadArguments as refusal:
        raise ValidationError(str(refusal)) from None
    watched.usual_notes = reading.answer.notes
    watched.save()
    _judge(watched, reading)
    return watched


def stop_watching(user: User, watched: WatchedQuery) -> None:
    if not (may_watch(user) and (user.is_supervisor or user == watched.created_by)):
        raise PermissionDenied("Only whoever set it up, or a supervisor, can stop it.")
    ended = observations_of(Source.SWEEP, [_sighting(watched, clears=True)])
    with transaction.atomic():
        store(ended)
        watched.delete()


def look_at_all() -> None:
    """One that cannot be answered stays as it stood, and says so once."""
    for watched in WatchedQuery.objects.select_related("saved"):
        try:
            _judge(watched, _read(watched))
        except (BadArguments, SourceUnavailable, Misshapen) as failure:
            WatchedQuery.objects.filter(pk=watched.pk).update(problem=str(failure))
            key = f"unwatched {watched.pk} {watched.looked_at}"
            send_notice(key, f"“{watched.name}” cannot be watched just now", str(failure), path=PATH)


def _read(watched: WatchedQuery) -> WatchedFigure:
    if watched.saved is None:
        raise BadArguments("Its saved query has been deleted.")
    query = _as_of_now(watched.saved, watched.span)
    answer = read(run_query, query.model_dump(mode="json"), Caller("watched")).result
    is_listing = bool(query.group_by or query.per) and not (query.count_groups or query.average_groups)
    if is_listing or not query.measures:
        return WatchedFigure(Decimal(answer.all_rows), answer)
    if len(answer.rows) > 1:
        raise BadArguments("Its figure is in several currencies. Filter it to one.")
    places = [place for place, column in enumerate(answer.columns) if column.is_measure]
    cell = answer.rows[0][places[-1] if query.share else places[0]] if answer.rows else 0
    return WatchedFigure(None if cell is None else Decimal(str(cell)), answer)


def _as_of_now(saved: SavedQuery, span: str) -> Query:
    """Fixed dates would give the same answer for ever."""
    query = saved.query()
    if query.compare:
        raise BadArguments("A comparison cannot be watched. Watch the figure itself.")
    is_dated = any(map(_is_dated, [query.window, *(each.window for each in query.related)]))
    if not span:
        if is_dated and not saved.is_rolling:
            raise BadArguments("The query has fixed dates. Choose the span that replaces them.")
        return query
    now = clock.now()
    start = now - LENGTHS[span] if span in LENGTHS else clock.at(clock.today())
    dates = {"start": start, "end": max(now, start + timedelta(seconds=1))}

    def moved(window: Period | None) -> Period:
        return (window or Period()).model_copy(update=dates)

    related = [
        each.model_copy(update={"window": moved(each.window)}) if _is_dated(each.window) else each
        for each in query.related
    ]
    window = moved(query.window) if _is_dated(query.window) or not is_dated else query.window
    return query.model_copy(update={"window": window, "related": related})


def _is_dated(window: Period | None) -> bool:
    return bool(window and (window.start or window.end))


def _judge(watched: WatchedQuery, reading: WatchedFigure) -> None:
    """An answer that the estate's state has newly put in doubt may open an incident, but never ends one."""
    figure, answer = reading
    doubts = [note for note in answer.notes if note not in watched.usual_notes]
    is_over = watched.test == WatchedQuery.Test.OVER
    is_past = figure is not None and (figure > watched.threshold if is_over else figure < watched.threshold)
    was_past, watched.headline, watched.problem = bool(watched.passed_at), answer.headline, " ".join(doubts)
    watched.looked_at, sightings = clock.now(), []
    if is_past and not was_past:
        watched.passed_at = watched.looked_at
        sightings = [_sighting(watched, clears=False)]
    elif was_past and not (is_past or doubts):
        sightings = [_sighting(watched, clears=True)]
        watched.passed_at = None
    observations = observations_of(Source.SWEEP, sightings)
    changes = {name: getattr(watched, name) for name in ("looked_at", "headline", "problem", "passed_at")}
    with transaction.atomic():
        if WatchedQuery.objects.filter(pk=watched.pk).update(**changes):  # unless it was stopped meanwhile
            store(observations)


def _sighting(watched: WatchedQuery, *, clears: bool) -> Sighting:
    return Sighting(
        kind=Kind.THRESHOLD,
        subject_type=SubjectType.QUERY,
        subject_ref=str(watched.pk),
        clears=clears,
        episode=str(watched.passed_at),
        occurred_at=clock.now(),
        data={name: getattr(watched, name) for name in TOLD},
    )
