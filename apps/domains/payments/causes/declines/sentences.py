"""Failed payments in words."""

from collections.abc import Mapping

from apps.core import wording
from apps.estate.facts.cohorts import describe
from apps.estate.facts.payments.attempts import BY_RULE, DECLINED, NO_REPLY, STUCK, Channel
from apps.estate.facts.payments.failures import Burst
from apps.estate.facts.payments.segments import Group

CHANNEL_NAMES: dict[Channel, str] = {"card": "card", "qr": "QR"}
KEY_NAMES = {"mid": "MID", "merchant_id": "MID", "tid": "TID", "bin": "card BIN", "serial_number": "terminal"}
OUTCOME_NAMES = {STUCK: "stuck as pending", DECLINED: "declined by the wallet", NO_REPLY: "with no response code"}
CODE_MEANINGS = {
    "05": "do not honour",
    "51": "insufficient funds",
    "54": "expired card",
    "55": "wrong PIN",
    "57": "not permitted to the cardholder",
    "58": "not permitted to the terminal",
    "68": "response too late",
    "91": "issuer or switch unavailable",
    "96": "system malfunction",
}


def subject_name(attributes: Mapping[str, str]) -> str:
    return wording.listed(
        f"{KEY_NAMES[name]} {value}" if name in KEY_NAMES else describe({name: value})
        for name, value in attributes.items()
    )


def outcome_name(outcome: str) -> str:
    if outcome.startswith(BY_RULE):
        return f"declined by rule {outcome.removeprefix(BY_RULE)}"
    meaning = f" ({CODE_MEANINGS[outcome]})" if outcome in CODE_MEANINGS else ""
    return OUTCOME_NAMES.get(outcome, f"with code {outcome}{meaning}")


def outcomes_told(burst: Burst) -> str:
    return wording.listed(f"{outcome.failed:,} {outcome_name(outcome.outcome)}" for outcome in burst.outcomes)


def burst_told(burst: Burst, channel: Channel, among: Mapping[str, str]) -> str:
    payments = wording.count(burst.payments, f"{CHANNEL_NAMES[channel]} payment")
    whose = f"for {subject_name(among)}" if among else "across the estate"
    when = wording.period(burst.start, burst.end)
    failed = f"{burst.failed:,} failed against a usual {burst.usual_failed:g}"
    return f"Of {payments} {whose} {when}, {failed}: {outcomes_told(burst)}."


def share(group: Group) -> str:
    return f"{group.failed:,} of {wording.count(group.payments, 'payment')} failed (usually {group.usual_failed:g})"
