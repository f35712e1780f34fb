"""Actions and reports, with all that their cards show, in a fixed number of queries."""

from collections.abc import Iterable
from dataclasses import dataclass

from apps.accounts.models import User
from apps.agents.actions.approving import may_approve
from apps.agents.models import Action
from apps.agents.models.decisions import ActionRows
from apps.investigations.models import REF_PREFIX, Investigation, StoredEvidence
from apps.investigations.report import LedgerEntry, Report
from apps.policy.supervision import may_supervise
from apps.tools.action_contract import all_action_tools


@dataclass(frozen=True)
class Card:
    action: Action
    reasons: list[str]
    report: Report | None
    is_reversible: bool
    may_approve: bool
    may_reject: bool
    may_roll_back: bool


def actions_for(user: User) -> ActionRows:
    return Action.objects.visible_to(user).select_related("decision", "incident", "proposed_by", "decided_by")


def cards_of(actions: Iterable[Action], user: User) -> list[Card]:
    refs = {action: _report_ref(action) for action in actions}
    reports, tools = citable_reports(refs.values(), user), all_action_tools()

    def card(action: Action) -> Card:
        is_reversible = action.tool in tools and tools[action.tool].inverse is not None
        return Card(
            action,
            action.reasons_for(user),
            reports.get(refs[action]),
            is_reversible,
            may_approve=may_approve(user, action),
            may_reject=may_supervise(user),
            may_roll_back=user.may_ask and is_reversible and action.state == Action.State.SUCCEEDED,
        )

    return [card(action) for action in refs]


def citable_reports(refs: Iterable[str], user: User) -> dict[str, Report]:
    """Those that are still kept and that the user may read. Their ledgers hold only what a citation shows."""
    numbers = {ref.removeprefix(REF_PREFIX) for ref in refs}
    kept = Investigation.objects.visible_to(user).filter(pk__in=[number for number in numbers if number.isdecimal()])
    reports = {investigation.pk: investigation.report_without_ledger() for investigation in kept}
    ledgers = StoredEvidence.objects.filter(investigation__in=reports).order_by("investigation", "number")
    for pk, name, summary in ledgers.values_list("investigation", "entry__id", "entry__summary"):
        reports[pk].evidence.append(LedgerEntry.model_construct(id=name, summary=summary))  # type: ignore[call-arg]
    return {report.ref: report for report in reports.values()}


def _report_ref(action: Action) -> str:
    return action.investigation_ref or (action.decision.investigation_ref if action.decision else "")
