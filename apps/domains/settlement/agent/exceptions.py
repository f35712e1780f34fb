"""The settlement agent classifies the exceptions that the rows explain, has matchable ones matched, and hands over
the rest.
"""

from collections import Counter
from datetime import timedelta

from apps.agents.turns.plans import WORTH, Step
from apps.core import wording
from apps.domains.settlement.actions import classify_exception
from apps.domains.settlement.agent.runs import Run
from apps.estate.facts.settlement.explanations import NEEDS_NO_CORRECTION, Explanation, explain
from apps.estate.facts.settlement.stages import RECON
from apps.investigations.report import Confidence
from apps.investigations.scope.subject import Scope

MOST_IN_A_TURN = 50
LOOK_AGAIN = timedelta(minutes=5)
TIME_TO_MATCH = timedelta(minutes=30)
TIME_TO_CLOSE = timedelta(hours=2)


def work_exceptions(run: Run) -> None:
    plan, report = run.plan, run.context.diagnose(Scope(kind="lookup.exceptions", settlement_date=run.day))
    found = explain(run.day, {dump.source for dump in run.missing_dumps})
    matchable = [each for each in found if each.would_match]
    kinds = Counter("unmatched" if each.would_match else each.exception_type or "unexplained" for each in found)
    plan.say(report.headline)
    if not found:
        return
    plan.hypothesis = plan.hypothesis or f"exceptions.{kinds.most_common(1)[0][0]}"
    plan.evidence.append(f"By their rows: {wording.listed(f'{n:,} {kind}' for kind, n in kinds.most_common())}.")
    if matchable:
        _have_matched(run, len(matchable))
    _classify(run, [each for each in found if each.exception_type])
    if kinds["unexplained"]:
        _hand_over(run, "The dumps and the core transactions do not explain some exceptions")


def _have_matched(run: Run, count: int) -> None:
    earlier = run.reconciled_again
    if RECON in run.steps and not run.done_at(RECON):
        run.plan.say("Let the day's first reconciliation finish before asking for another.")
        run.plan.wait(run.context.now + LOOK_AGAIN)
    elif earlier and (not earlier.finished_at or run.context.now < earlier.finished_at + TIME_TO_MATCH):
        run.plan.say("Wait for the day to be reconciled again.")
    elif earlier or not run.may_reconcile:
        _hand_over(run, "Some exceptions have rows that agree, and reconciling again cannot close them")
    elif not run.missing_dumps:
        why = f"For {wording.count(count, 'exception')}, the row that was missing is there now, with the same amount."
        run.reconcile_again(why, WORTH[Confidence.MEDIUM_HIGH])


def _classify(run: Run, explained: list[Explanation]) -> None:
    context, plan = run.context, run.plan
    done = {action.params["exception_id"]: action for action in context.carried_out(classify_exception.name)}
    # To repeat a type that needs a person anyway would tell them nothing.
    new = [
        each
        for each in explained
        if each.exception.id not in done
        and (each.exception_type in NEEDS_NO_CORRECTION or each.exception_type != each.exception.exception_type)
    ]
    hour_ago = context.now - timedelta(hours=1)
    room = classify_exception.rate_limit.an_hour - sum(action.created_at > hour_ago for action in done.values())
    for each in new[: max(0, min(room, MOST_IN_A_TURN))]:
        params = {"exception_id": each.exception.id, "exception_type": each.exception_type, "note": each.note}
        plan.steps.append(Step(classify_exception.name, params, each.note, WORTH[Confidence.HIGH]))
        plan.say("Classify the exceptions that their rows explain, the earliest due first. No amount changes.")
    if any(each.exception_type not in NEEDS_NO_CORRECTION for each in explained):
        _hand_over(run, "Some exceptions have a row missing, or amounts that differ")
    classified = [done[each.exception.id] for each in explained if each.exception.id in done]
    if any(context.now > action.created_at + TIME_TO_CLOSE for action in classified):
        _hand_over(run, "Some exceptions are classified, and still open")


def _hand_over(run: Run, what: str) -> None:
    run.plan.escalate(f"{what}. The reconciliation team must close those of {wording.day(run.day)}.")
