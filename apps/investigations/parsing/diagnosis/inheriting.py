"""A trace or a "why" that follows another question keeps whatever of the earlier scope it does not restate."""

import re
from collections.abc import Mapping
from datetime import timedelta

from apps.core import clock, wording
from apps.investigations.parsing.diagnosis.subjects import SEGMENT, has_place, subject_in_words
from apps.investigations.parsing.earlier import Earlier
from apps.investigations.parsing.readers.catalogue import with_version
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.identifiers import PAYMENT_KEYS
from apps.investigations.scope.directory import Directory
from apps.investigations.scope.found import SHARED, SHARED_OF_PAYMENTS
from apps.investigations.scope.kinds import Kind, all_kinds
from apps.investigations.scope.subject import Scope
from apps.queries.datasets import KEYS
from apps.queries.query import Op, Value

WHOLE_FLEET = re.compile(r"\b(?:fleet|estate|everywhere|all (?:terminals|areas|merchants)|overall)\b")
POINTED_AT = re.compile(r"\b(?:that|this|the (?:same|top|first)) (?:(?P<merchant>merchant|shop)|terminal|device)\b")
DETAILS = ("config_type", "template_id", "package_id", "wave", "rule_id", "checkpoint", "channel", "response_code")


def scope_of(earlier: Earlier, directory: Directory) -> Scope:
    """After a query, "why?" is about the rows that it counted, or about the first that it ranked."""
    if not (query := earlier.scope.query):
        return earlier.scope
    kind = next((each.name for each in all_kinds().values() if query.dataset in each.datasets), None)
    named = {each.field: each.values[0] for each in query.filters if each.op is Op.IS and len(each.values) == 1}
    named |= {name: earlier.named[name] for name in query.group_by if query.order and name in earlier.named}
    if (query.dataset in KEYS and query.limit == 1) or earlier.is_single:
        named |= {
            name: value
            for name, value in earlier.named.items()
            if name == KEYS.get(query.dataset, "mid" if kind == "payout" else "")
        }
    if "version" in named and kind == "rollout" and (ids := with_version(directory.packages(), str(named["version"]))):
        named["package_id"] = max(ids)
    scope = Scope.model_validate(
        {name: value for name, value in named.items() if name in (*SHARED, *SHARED_OF_PAYMENTS)}
    )
    scope.kind, scope.segment = kind, {name: str(value) for name, value in named.items() if name in SEGMENT}
    if query.window and query.window.start:
        scope.start, scope.end = query.window.start, query.window.end or clock.now()
    return scope


def inherit(draft: Draft, earlier: Scope, kind: Kind | None, named: Mapping[str, Value]) -> None:
    scope = draft.scope
    if not has_place(scope) and (pointed := POINTED_AT.search(draft.text.rest)):
        name = "mid" if pointed["merchant"] else "serial_number"
        if name in named and not getattr(earlier, name):
            setattr(scope, name, str(named[name]))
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
