"""Actions and reports, with all that their cards show, in a fixed number of queries."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from apps.accounts.models import User
from apps.agents.actions import developments, tasks
from apps.agents.actions.approving import may_approve
from apps.agents.actions.calls import Call
from apps.agents.actions.conditions import Look, words_of
from apps.agents.actions.states import STOP
from apps.agents.models import Action
from apps.agents.models.decisions import ActionRows
from apps.console.approval_queue import stops_harm
from apps.investigations.models import REF_PREFIX, Investigation, StoredEvidence
from apps.investigations.report import LedgerEntry, Report
from apps.policy.supervision import may_supervise
from apps.tools.action_contract import all_action_tools, tool_named
from apps.tools.gateway.effects import effect_of


@dataclass(frozen=True)
class Card:
    action: Action
    reasons: list[str]
    report: Report | None
    is_reversible: bool
    may_approve: bool
    may_reject: bool
    may_roll_back: bool
    user: User
    look: Look

    # The rest is read only where a page shows it.

    @cached_property
    def news(self) -> list[str]:
        """It may speak of the whole estate, so a merchant scope sees none."""
        if not self._is_before_a_supervisor:
            return []
        return developments.in_the_estate(self.action, self.look) + developments.in_its_incident(self.action)

    @cached_property
    def pace(self) -> str:
        return developments.pace_of(self.action, self.look) if self._is_before_a_supervisor else ""

    @property
    def _is_before_a_supervisor(self) -> bool:
        return self.action.state == Action.State.AWAITING_APPROVAL and self.user.mids is None

    @property
    def conditions(self) -> list[str]:
        return words_of(self.action)

    @property
    def left_out(self) -> list[tuple[str, str]]:
        return sorted((self.action.left_out or {}).items())

    @property
    def stops_harm(self) -> bool:
        return stops_harm(self.action)

    @property
    def may_carry_out(self) -> bool:
        return tasks.may_carry_out(self.user)

    @cached_property
    def in_hand(self) -> Call | None:
        return tasks.in_hand(self.action)

    @property
    def may_report(self) -> bool:
        return bool(self.in_hand and (self.in_hand.by == self.user.username or self.may_reject))

    @property
    def is_called_off(self) -> bool:
        return self.action.explanation.startswith(STOP)

    @property
    def instruction(self) -> str:
        return tool_named(self.action.tool).description

    @property
    def effect(self) -> str:
        return effect_of(self.action.tool)

    @property
    def replaces(self) -> str:
        return inverse.former if (inverse := tool_named(self.action.tool).inverse) else ""


def actions_for(user: User) -> ActionRows:
    return Action.objects.visible_to(user).select_related("decision", "incident", "proposed_by", "decided_by")


def cards_of(actions: Iterable[Action], user: User) -> list[Card]:
    refs = {action: _report_ref(action) for action in actions}
    reports, tools = citable_reports(refs.values(), user), all_action_tools()

    look = Look()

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
            user=user,
            look=look,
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
