"""Terminals that are dark: by the TMS's own word, or by heartbeats that have stopped."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from apps.estate.facts.fleet import silences
from apps.estate.facts.fleet.offline import SILENT_AFTER, Drop, closed_as_usual, current_drops, overdue_times
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep

OPENINGS_A_LOOK = 2000  # so that a whole estate's closing does not hold up the news of an outage
HABITUAL, OVERDUE = "habitual", "overdue"


class Memo(NamedTuple):
    """A standing condition's note, in Unix seconds; 0 is unknown."""

    heart: int
    overdue_at: int = 0

    @classmethod
    def read(cls, note: str) -> "Memo":
        return cls(*map(int, note.split()))

    def __str__(self) -> str:
        return f"{self.heart} {self.overdue_at}"


def _look(look: Look) -> None:
    changed, closed = {}, {}
    for serial, suspect in silences.dark_terminals().items():
        standing = look.standing.get(key := _key(serial))
        if (
            standing
            and not suspect.is_just_logged
            and (memo := Memo.read(standing.note)).heart == _seconds(suspect.heart)
        ):
            look.kept.add(key)
            if standing.stage == HABITUAL:
                closed[serial] = memo
        else:
            changed[serial] = suspect
    drops = current_drops({serial: suspect.heart for serial, suspect in changed.items()})
    new = [drop for drop in drops if not _goes_on(look, drop, changed[drop.serial_number])]
    usual = closed_as_usual(new)
    for drop in new:
        memo, is_habit = Memo(_seconds(changed[drop.serial_number].heart)), drop.serial_number in usual
        look.find(offline_condition(drop, memo, HABITUAL if is_habit else ""))
        if is_habit:
            closed[drop.serial_number] = memo
    _await_openings(look, closed)
    _date_returns(look)


def _goes_on(look: Look, drop: Drop, suspect: silences.Dark) -> bool:
    """Whether it is the drop that stands already. One that is marked offline, yet beats on, is a single drop."""
    if not (standing := look.standing.get(key := _key(drop.serial_number))):
        return False
    memo, heart = Memo.read(standing.note), _seconds(suspect.heart)
    beats_on = suspect.is_marked and drop.at == suspect.heart and drop.at >= look.now - SILENT_AFTER
    if standing.episode != str(_seconds(drop.at)) and memo.heart != heart and not beats_on:
        return False
    look.kept.add(key)
    if memo.heart != heart:
        look.notes[key] = str(memo._replace(heart=heart))
    return True


def _await_openings(look: Look, closed: dict[str, Memo]) -> None:
    def drop_of(serial: str) -> Drop:
        state = look.found.get(_key(serial)) or look.standing[_key(serial)]
        return Drop(serial, _moment(int(state.episode)), None)

    unknown = [serial for serial, memo in closed.items() if not memo.overdue_at]
    if len(unknown) > OPENINGS_A_LOOK:
        look.again_by(look.now)
    for (serial, *_), overdue_at in overdue_times(map(drop_of, unknown[:OPENINGS_A_LOOK])).items():
        memo = closed[serial] = closed[serial]._replace(overdue_at=_seconds(overdue_at))
        if _key(serial) in look.found:
            look.find(offline_condition(drop_of(serial), memo, HABITUAL))
        else:
            look.notes[_key(serial)] = str(memo)
    for serial, memo in closed.items():
        if memo.overdue_at and look.has_passed(_moment(memo.overdue_at)):
            look.find(offline_condition(drop_of(serial), memo, OVERDUE))


def _date_returns(look: Look) -> None:
    back = [key.subject_ref for key in look.standing if key not in look.kept]
    if back and look.last_at:
        latest = silences.last_returns(back, look.last_at, look.now)
        look.ended_at |= {_key(serial): at for serial, at in latest.items()}


def offline_condition(drop: Drop, memo: Memo, stage: str) -> Condition:
    """A shop that fails to open is dated from then, so that it falls in with others that fail to."""
    overdue_at = _moment(memo.overdue_at) if memo.overdue_at else None
    data = {
        "habitual": stage == HABITUAL,
        "since": drop.at,
        "last_heard_at": _moment(memo.heart) if memo.heart else None,
        **({"overdue_at": overdue_at} if overdue_at else {}),
    }
    since = overdue_at if overdue_at and stage == OVERDUE else drop.at
    return Condition(
        _key(drop.serial_number), SubjectType.TERMINAL, since, data, str(_seconds(drop.at)), stage, str(memo)
    )


def _key(serial: str) -> Key:
    return Key(Kind.OFFLINE, serial)


def _seconds(moment: datetime | None) -> int:
    return int(moment.timestamp()) if moment else 0


def _moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


SILENCE = Sweep("silence", timedelta(seconds=30), silences.darkness_marker, _look)
