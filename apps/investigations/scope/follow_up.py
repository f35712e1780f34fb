"""A follow-up keeps whatever of the earlier scope it does not restate."""

import re
from datetime import timedelta

from apps.core import clock, wording
from apps.investigations.scope.draft import Draft
from apps.investigations.scope.identifiers import PAYMENT_KEYS
from apps.investigations.scope.kinds import Kind
from apps.investigations.scope.subject import Scope
from apps.investigations.scope.subjects import has_place, subject_in_words

WHOLE_FLEET = re.compile(r"\b(?:fleet|estate|everywhere|all (?:terminals|areas|merchants)|overall)\b")
DETAILS = ("config_type", "template_id", "package_id", "wave", "rule_id", "checkpoint", "channel", "response_code")


def inherit(draft: Draft, earlier: Scope, kind: Kind | None) -> None:
    scope = draft.scope
    same_kind = earlier.kind in (None, scope.kind)
    # An RRN names a payment outright, so nothing of an earlier one may narrow it.
    if scope.core_id is not None or scope.rrn not in (None, earlier.rrn):
        return
    if same_kind:
        keys = () if any(getattr(scope, key) for key in PAYMENT_KEYS) else (*PAYMENT_KEYS, "amount")
        for field in (*DETAILS, *keys):
            if getattr(scope, field) is None:
                setattr(scope, field, getattr(earlier, field))
    if not WHOLE_FLEET.search(draft.text.rest) and (not kind or kind.subjects):
        _inherit_place(draft, earlier)
    if not (scope.start or scope.settlement_date):
        _inherit_time(draft, earlier)


def _inherit_place(draft: Draft, earlier: Scope) -> None:
    scope = draft.scope
    if not has_place(scope) and has_place(earlier):
        scope.serial_number, scope.tid, scope.mid = earlier.serial_number, earlier.tid, earlier.mid
    elif not (scope.segment and earlier.segment.keys() - scope.segment.keys()):
        return
    scope.segment = earlier.segment | scope.segment
    draft.assume(f"Following the earlier question, this is about {subject_in_words(scope)}.")


def _inherit_time(draft: Draft, earlier: Scope) -> None:
    scope = draft.scope
    if re.search(r"\b(?:now|currently|at the moment)\b", draft.text.rest):
        return
    if earlier.settlement_date and scope.kind == "sla":
        scope.settlement_date = earlier.settlement_date
        draft.assume(f"The settlement date is still {wording.day(earlier.settlement_date)}.")
    elif earlier.start and earlier.end:
        if scope.kind == "sla" and earlier.end - earlier.start <= timedelta(hours=25):
            scope.settlement_date = clock.local(earlier.start).date() - timedelta(days=1)
        else:
            scope.start, scope.end, scope.focus = earlier.start, earlier.end, earlier.focus
        draft.assume(f"The time is the earlier question's: {wording.period(earlier.start, earlier.end)}.")
