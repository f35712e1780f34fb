"""A trace or a "why" as it was understood, in plain words."""

from apps.core import wording
from apps.estate.facts.cohorts import describe as describe_segment
from apps.investigations.scope.kinds import all_kinds
from apps.investigations.scope.subject import Scope

TITLES = {
    "serial_number": "terminal",
    "tid": "TID",
    "mid": "MID",
    "rrn": "RRN",
    "auth_number": "auth code",
    "stan": "STAN",
    "invoice_number": "invoice",
    "core_id": "core transaction",
    "reference": "reference",
    "bank_reference": "bank reference",
    "last_four": "card ending",
    "amount": "amount",
    "response_code": "response code",
    "channel": "channel",
    "config_type": "configuration",
    "template_id": "template",
    "package_id": "package",
    "wave": "wave",
    "rule_id": "rule",
    "checkpoint": "checkpoint",
}


def describe(scope: Scope) -> str:
    kind = all_kinds().get(scope.kind or "")
    subjects = [f"{title} {value}" for name, title in TITLES.items() if (value := getattr(scope, name)) is not None]
    subjects += [describe_segment(scope.segment)] if scope.segment else []
    times = [f"settlement date {wording.day(scope.settlement_date)}"] if scope.settlement_date else []
    times += [wording.period(scope.start, scope.end)] if scope.start and scope.end else []
    told = ", ".join([*subjects, *times])
    return f"{kind.label if kind else scope.kind}{told and f': {told}'}."
