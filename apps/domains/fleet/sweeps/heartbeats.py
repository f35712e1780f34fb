"""What heartbeats show before the tables do, added to a sweep's own look, so that each condition has one author."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from django.conf import settings
from django.db.models import Count, Max, QuerySet

from apps.domains.fleet.sweeps import clocks, silence
from apps.estate.facts.fleet import silences
from apps.estate.facts.fleet.offline import LAST_GASP, SILENT_AFTER, Drop, closed_as_usual
from apps.sensors import presence
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.models import Presence, StandingCondition
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep


def _with_heartbeats(sweep: Sweep, change_marker: Callable[[datetime], object], look: Callable[[Look], None]) -> Sweep:
    """The same sweep, under the same name. Without MQTT it does just what it did."""
    return replace(
        sweep,
        change_marker=lambda now: (
            (sweep.change_marker(now), change_marker(now)) if settings.MQTT_URL else sweep.change_marker(now)
        ),
        look=lambda this: (look if settings.MQTT_URL else sweep.look)(this),
    )


def standing_serials(kind: Kind) -> QuerySet[StandingCondition, str]:
    return StandingCondition.objects.filter(kind=kind).values_list("subject_ref", flat=True)


def offline_yet_heard(since: datetime) -> QuerySet[Presence]:
    return Presence.objects.filter(serial_number__in=standing_serials(Kind.OFFLINE), last_seen__gte=since)


def _marker_of_silence(now: datetime) -> object:
    since = now - SILENT_AFTER
    return presence.fallen_silent(since), offline_yet_heard(since).aggregate(Count("pk"), Max("last_seen"))


def _look_at_silence(look: Look) -> None:
    silence.SILENCE.look(look)
    _add_early_drops(look)
    _end_returned(look)


def _add_early_drops(look: Look) -> None:
    """Only where the TMS has heard nothing either, and dated as the sweep will date it, which then takes it over."""
    silent = {Key(Kind.OFFLINE, serial) for serial in presence.fallen_silent(look.now - SILENT_AFTER)}
    undecided = (silent | look.standing.keys()) - look.found.keys() - look.kept
    drops = []
    for serial, heart in silences.last_heartbeats(key.subject_ref for key in undecided).items():
        standing = look.standing.get(key := Key(Kind.OFFLINE, serial))
        if standing and silence.Memo.read(standing.note).heart == int(heart.timestamp()):
            if heart < look.now - presence.MISSED_FOR:  # a break in our listening does not bring it back
                look.kept.add(key)
                look.again_by(heart + SILENT_AFTER)
        elif key in silent and look.has_passed(heart + presence.MISSED_FOR):
            drops.append(Drop(serial, heart, None))
            look.again_by(heart + SILENT_AFTER)
    usual = closed_as_usual(drops)
    for drop in drops:
        stage = silence.HABITUAL if drop.serial_number in usual else ""
        look.find(silence.offline_condition(drop, silence.Memo(int(drop.at.timestamp())), stage))


def _end_returned(look: Look) -> None:
    """A terminal heard just now, well after the last that the tables know of it, is back."""
    dark = look.found.keys() | (look.kept & look.standing.keys())
    for serial, heard_at in presence.last_seen(key.subject_ref for key in dark).items():
        key = Key(Kind.OFFLINE, serial)
        if key not in dark or heard_at < look.now - SILENT_AFTER:
            continue
        state = look.found.get(key) or look.standing[key]
        last_known = max(int(state.episode), silence.Memo.read(look.notes.get(key, state.note)).heart)
        if heard_at > datetime.fromtimestamp(last_known, UTC) + LAST_GASP:
            look.found.pop(key, None)
            look.notes.pop(key, None)
            look.kept.discard(key)
            look.ended_at[key] = heard_at
            look.again_by(heard_at + SILENT_AFTER)


def _marker_of_clocks(now: datetime) -> object:
    right = presence.clocks_are_right(standing_serials(Kind.CLOCK_SKEW), now)
    return list(presence.wrong_clocks(now)), sorted(right.items())


def _look_at_clocks(look: Look) -> None:
    """A clock is wrong while its readings or its heartbeats say so. With word from neither, it stays as it is."""
    readings = Look(look.now, look.last_at, standing={}, again_at=look.again_at)
    clocks.CLOCKS.look(readings)
    look.again_by(readings.again_at)
    wrong = dict(readings.found)
    for serial, (offset, since) in presence.wrong_clocks(look.now).items():
        key = Key(Kind.CLOCK_SKEW, serial)
        wrong.setdefault(key, Condition(key, SubjectType.TERMINAL, since, {"offset_s": offset}))
    for key in wrong.keys() - look.standing.keys():
        look.find(wrong[key])
    right = presence.clocks_are_right((key.subject_ref for key in look.standing), look.now)
    look.keep(key for key in look.standing if key in wrong or not right.get(key.subject_ref, key not in readings.kept))


SILENCE = _with_heartbeats(silence.SILENCE, _marker_of_silence, _look_at_silence)
CLOCKS = _with_heartbeats(clocks.CLOCKS, _marker_of_clocks, _look_at_clocks)
