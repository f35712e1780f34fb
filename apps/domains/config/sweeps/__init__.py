"""Terminals off their target, and pushes that were refused, go unanswered or are repeated while they still are."""

from datetime import datetime, timedelta

from apps.estate.facts.config.drift import drift_marker, drifts, version_columns
from apps.estate.facts.config.tries import PUSHES_IN_A_LOOP, Try, damaged_among, open_tries, pushes_marker
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep


def _look_for_drift(look: Look) -> None:
    recorded = version_columns()
    look.keep(key for key in look.standing if key.qualifier not in recorded)
    for serial, target, reported in drifts():
        data = {
            "config_type": target.config_type,
            "template_id": target.template_id,
            "version": target.version,
            "reported_version": reported,
        }
        # Nothing records when a template was made active, or when a terminal fell back.
        since = target.inserted_at if look.last_at is None or target.inserted_at > look.last_at else look.now
        key = Key(Kind.DRIFT, serial, target.config_type)
        look.find(Condition(key, SubjectType.TERMINAL, since, data, episode=str(target.template_id)))


def _look_at_pushes(look: Look) -> None:
    refused = []
    for tries in open_tries(look.now, {int(each.note) for each in look.standing.values() if each.note}):
        # One that is still under way neither ends what the one before it showed, nor shows anything itself.
        judged = [push for push in tries if push.is_answered or look.has_passed(push.overdue_at)]
        if judged and (last := judged[-1]).status == "failed":
            refused.append(last)
        elif judged and last.status != "acknowledged":
            stuck = _condition(Kind.PUSH_STUCK, last, last.overdue_at, status=last.status)
            look.find(stuck._replace(stage=last.status))
        if len(tries) >= PUSHES_IN_A_LOOP:
            loop = _condition(Kind.PUSH_LOOP, tries[-1], tries[PUSHES_IN_A_LOOP - 1].inserted_at, pushes=len(tries))
            look.find(loop._replace(stage="", note=""))
    _report_refusals(look, refused)


def _report_refusals(look: Look, refused: list[Try]) -> None:
    def stands(push: Try) -> bool:
        standing = look.standing.get(Key(Kind.PUSH_FAILED, push.serial_number, push.config_type))
        return standing is not None and standing.stage == str(push.id)

    look.keep(Key(Kind.PUSH_FAILED, push.serial_number, push.config_type) for push in refused)
    new = [push for push in refused if not stands(push)]
    damaged = damaged_among(new)
    for push in new:
        mismatch = push.id in damaged
        look.find(_condition(Kind.PUSH_FAILED, push, push.answered_at or push.inserted_at, checksum_mismatch=mismatch))


def _condition(kind: Kind, push: Try, since: datetime, **more: object) -> Condition:
    data = {
        "config_type": push.config_type,
        "template_id": push.template_id,
        "version": push.version,
        "push_id": push.id,
    }
    key = Key(kind, push.serial_number, push.config_type)
    return Condition(key, SubjectType.TERMINAL, since, data | more, str(push.template_id), str(push.id), str(push.id))


DRIFT = Sweep("drift", timedelta(minutes=1), drift_marker, _look_for_drift)
PUSHES = Sweep("pushes", timedelta(minutes=1), pushes_marker, _look_at_pushes)
