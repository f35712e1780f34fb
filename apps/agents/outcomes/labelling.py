"""Whether an action worked: when to look, and the label that each look gives."""

from dataclasses import replace
from datetime import datetime, timedelta

from apps.agents.actions.calls import Calls
from apps.agents.actions.settling import feed_breaker
from apps.agents.audit import chain
from apps.agents.models.decisions import Action
from apps.agents.models.outcomes import FAILURES, VERDICTS, Horizon, Label, Outcome
from apps.agents.outcomes.consequences import follow_up
from apps.agents.outcomes.verifying import Check, Effect, verifier_of, why_unverifiable
from apps.core import clock, wording
from apps.core.redaction import redact_text
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.identity import known_identifiers

SOONEST_RETRY, LATEST_RETRY = timedelta(minutes=1), timedelta(hours=1)
NOTABLY_LATE = timedelta(minutes=10)


def expect_outcomes(action: Action) -> None:
    """The looks that an action is owed are stored as it ends, so that no restart can lose them."""
    if action.state == Action.State.SUCCEEDED and not verifier_of(action.tool):
        feed_breaker(action, succeeded=True)  # with a verifier, only the estate can say that it worked
    if action.state == Action.State.SUCCEEDED and action.undoes:
        _note_undoing(action.undoes, action)
    if not action.executed_at:
        return
    now, calls = clock.now(), Calls(action.calls)
    if not (calls.done or calls.in_doubt):
        why = "The TMS did not take it, so nothing was done."
    elif not verifier_of(action.tool):
        why = why_unverifiable(action.tool) or f"Tillwatch has no way to verify {action.tool}."
    else:
        Outcome.objects.bulk_create(Outcome(action=action, horizon=each, due_at=now + each.span) for each in Horizon)
        return
    Outcome.objects.create(
        action=action, horizon=Horizon.FIRST, label=Label.UNVERIFIABLE, detail=why, labelled_at=now, is_latest=True
    )


def _note_undoing(undone: Action, inverse: Action) -> None:
    """Its looks are over. Harm stays on its record, and so does what an agent put back once it had served."""
    now, looks = clock.now(), Outcome.objects.filter(action=undone)
    told = f"{inverse.ref} rolled it back after {wording.duration(now - (undone.finished_at or now))}."
    before, owed = looks.standing().first(), looks.filter(label="").order_by("horizon").first()
    if not (outcome := owed or before):
        return
    looks.filter(label="").exclude(pk=outcome.pk).delete()
    looks.update(is_latest=False)
    if before and before.is_conclusive and (before.label == Label.WORSENED or inverse.decision_id):
        outcome.label, outcome.share, outcome.is_conclusive = before.label, before.share, True
    else:
        outcome.label, outcome.share, outcome.is_conclusive = Label.ROLLED_BACK, None, False
    outcome.detail = told + (f" Before that it was labelled “{Label(before.label).label}”." if before else "")
    outcome.labelled_at, outcome.due_at, outcome.is_latest = now, None, True
    outcome.save()


def label_due() -> None:
    now = clock.now()
    due = Outcome.objects.filter(due_at__lte=now).order_by("due_at").values_list("action", flat=True)
    for action_id in sorted(set(due)):
        _look_at(Action.objects.get(pk=action_id), now)


def _look_at(action: Action, now: datetime) -> None:
    check, verify = Check(action, now), verifier_of(action.tool)
    age = now - check.ended_at
    owed = action.outcomes.filter(label="", horizon__lte=age / timedelta(minutes=1))
    # Put off first, so that a read which fails in any way holds up no other action.
    owed.update(due_at=now + min(max(age / 10, SOONEST_RETRY), LATEST_RETRY))
    try:
        with explaining_failures():
            reading = verify(check) if verify else Effect.nothing(f"{action.tool} is no longer verified.")
    except SourceUnavailable as failure:
        owed.update(detail=f"Delayed. {failure}")
        return
    with chain.writing():
        for outcome in owed.order_by("horizon"):
            _label(outcome, reading, age)


def _label(outcome: Outcome, reading: Effect, age: timedelta) -> None:
    earlier = Outcome.objects.filter(action=outcome.action_id)
    before = earlier.conclusive().first()
    if before and (reading.label is Label.UNVERIFIABLE or _has_only_moved_on(before, reading)):
        reading = replace(reading, label=Label(before.label), detail=before.detail, share=before.share, is_over=True)
    is_late = age - Horizon(outcome.horizon).span > NOTABLY_LATE
    lateness = f" Read {wording.duration(age)} after the action." if is_late else ""
    patience = Horizon.LAST if reading.is_slow else Horizon.SECOND
    is_plain = reading.is_over or reading.label in (Label.RESOLVED, Label.WORSENED)
    earlier.update(is_latest=False)
    outcome.label, outcome.share = reading.label, reading.share
    outcome.detail = redact_text(reading.detail, known_identifiers) + lateness
    outcome.is_conclusive = reading.label in VERDICTS and bool(is_plain or before or age >= patience.span)
    outcome.labelled_at, outcome.due_at, outcome.is_latest = clock.now(), None, True
    outcome.save()
    if outcome.is_conclusive and not (before and before.label == outcome.label):
        follow_up(outcome, had_failed=bool(before and before.label in FAILURES))


def _has_only_moved_on(before: Outcome, reading: Effect) -> bool:
    """A newer version, or a person's later change, does not undo a success. Nor does a recovery undo harm."""
    is_less = reading.label in (Label.PARTIAL, Label.NO_EFFECT) and not reading.is_relapse
    return before.label == Label.WORSENED or (before.label == Label.RESOLVED and is_less)
