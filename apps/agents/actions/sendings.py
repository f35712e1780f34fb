"""What Tillwatch has sent to terminals, whichever incident or person it came from. It reads no estate."""

from datetime import timedelta

from django.db.models import Q

from apps.agents.actions.calls import PUSH_TOOLS, Calls, purpose_of, serials_in
from apps.agents.audit import chain
from apps.agents.models.chain import AuditEntry
from apps.agents.models.decisions import Action
from apps.core import clock
from apps.estate.facts.proof import Sending
from apps.estate.facts.receipts import Change
from apps.tools.action_contract import all_action_tools

REMEMBERED_FOR = timedelta(days=1)


def of_change(change: Change) -> dict[str, Sending]:
    """The latest to each terminal."""
    unlabelled = Q(change="", tool__in=PUSH_TOOLS, params__template_id=change.id)
    same = Q(change=change.key) | (
        unlabelled if change.kind == "template" else Q()
    )  # as an earlier release stored them
    indirect = Q(tool__in=[name for name, tool in all_action_tools().items() if tool.sets_off])
    lately = Q(finished_at=None) | Q(finished_at__gt=clock.now() - REMEMBERED_FOR)
    found = [
        (
            Sending(call.sent_at, finished_at if call.unanswered else call.answered_at or call.sent_at),
            call.set_off.get(change.key, call.serials),
        )
        for stored, finished_at in Action.objects.filter(same | indirect, lately).values_list("calls", "finished_at")
        for call in Calls(stored).sent
        if call.sent_at
    ]
    found.sort(key=lambda pair: pair[0].began)
    return {serial: sending for sending, serials in found for serial in serials}


def by_others_since(action: Action) -> dict[str, str]:
    """Those of its terminals to which another action has done the same since it was filed, each with that one's ref."""
    own, purpose = set(serials_in(action.params)), purpose_of(action.tool, action.params)
    if not (own and action.pk and (filed := chain.entries_of(action).first())):
        return {}
    begun = AuditEntry.objects.filter(kind=filed.kind, event=Action.State.EXECUTING, number__gt=filed.number)
    others = Action.objects.filter(pk__in=begun.values("subject_id"), tool__in={action.tool, *PUSH_TOOLS})
    return {
        serial: other.ref
        for other in others.exclude(pk=action.pk).only("tool", "params", "calls")
        if purpose_of(other.tool, other.params) == purpose
        for call in Calls(other.calls).sent
        if call.sent_at and call.sent_at >= action.created_at
        for serial in own.intersection(call.serials)
    }
