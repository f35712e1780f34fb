"""The terminal or the merchant that a question is about."""

from contextlib import suppress

from apps.core import wording
from apps.estate.facts.cohorts import describe
from apps.estate.facts.fleet.terminals import FoundTerminal, TerminalDetail
from apps.estate.facts.merchants.profiles import APPROVED, RiskProfile
from apps.investigations.evidence import BudgetReached, Evidence, Inquiry, cite
from apps.investigations.scope.subject import NeedsInput
from apps.tools.lookups import find_terminals, get_merchant_risk_profile, get_terminal, resolve_identity


def serial_asked_about(inquiry: Inquiry) -> str | None:
    """None if the question names no terminal. A TID that leads to no terminal, or to several, gets a question back."""
    scope = inquiry.scope
    if scope.serial_number or not scope.tid:
        return scope.serial_number
    serials = [row.serial_number for row in inquiry.read(find_terminals, tid=scope.tid).data.terminals]
    if len(serials) != 1:
        found = f"several terminals: {', '.join(serials[:10])}" if serials else "no terminal in the TMS"
        raise NeedsInput(f"TID {scope.tid} leads to {found}. Which serial number do you mean?")
    scope.serial_number = serials[0]
    return scope.serial_number


def read_terminal(inquiry: Inquiry, serial_number: str) -> tuple[TerminalDetail, Evidence[FoundTerminal]]:
    found = inquiry.read(get_terminal, serial_number=serial_number)
    if not found.data.terminal:
        raise NeedsInput(f"There is no terminal with serial number {serial_number}. Could you check it?")
    return found.data.terminal, found


def cohort_asked_about(inquiry: Inquiry) -> tuple[dict[str, str], str]:
    """The arguments that select the question's terminals in any cohort tool, and a name for them."""
    scope = inquiry.scope
    if serial_number := serial_asked_about(inquiry):
        return {"serial_number": serial_number}, f"terminal {serial_number}"
    segment = {name: value for name, value in scope.segment.items() if name != "merchant_id"}
    if mid := scope.mid or scope.segment.get("merchant_id"):
        return segment | {"mid": mid}, describe({"merchant_id": mid} | segment)
    return segment, describe(segment) or ("the fleet" if inquiry.caller.view.mids is None else "your merchants")


def merchant_in_scope(inquiry: Inquiry) -> str | None:
    """None if the question names none. A terminal whose merchant is in doubt gets a question back."""
    scope = inquiry.scope
    if mid := scope.mid or scope.segment.get("merchant_id"):
        return mid
    if not (scope.serial_number or scope.tid):
        return None
    key = {"serial_number": scope.serial_number} if scope.serial_number else {"tid": scope.tid}
    terminal = f"Terminal {scope.serial_number}" if scope.serial_number else f"TID {scope.tid}"
    found = inquiry.read(resolve_identity, **key)
    if not found.data.mid:
        why = (
            "has different merchants in the TMS and the switch"
            if found.data.owner_disputed
            else "leads to no one merchant"
        )
        raise NeedsInput(f"{terminal} {why}. Which MID do you mean?")
    source = ", as typed in the TMS; the switch does not confirm it" if found.data.owner_from_tms else ""
    inquiry.mention(cite(f"{terminal} belongs to MID {found.data.mid}{source}.", found))
    return found.data.mid


def mention_standing(inquiry: Inquiry, mid: str | None) -> None:
    """One tool call. With no MID, no MMS or no budget left, the report goes without."""
    with suppress(BudgetReached):
        if mid and (profile := inquiry.read_if_able(get_merchant_risk_profile, mid=mid)):
            claim = cite(standing(profile.data), profile)
            if claim not in inquiry.report.context:
                inquiry.mention(claim)


def standing(profile: RiskProfile) -> str:
    if unresolved := profile.unresolved():
        return unresolved
    concerns = []
    if profile.kyc_status != APPROVED:
        concerns.append(f"its KYC is {profile.kyc_status or 'not started'}")
    if profile.contract_status and profile.contract_status.lower() != APPROVED:
        concerns.append(f"its contract is {profile.contract_status}")
    if profile.category and (profile.category.risk_tier or "").lower() == "high":
        concerns.append(f"its MCC, {profile.category.code}, is in the high risk tier")
    if (recent := profile.recent_hits) and recent.confirmed_fraud:
        concerns.append(
            f"it had {wording.count(recent.confirmed_fraud, 'hit')} confirmed as fraud in {recent.days} days"
        )
    return f"The merchant is {profile.label}" + ("".join(f"; {concern}" for concern in concerns) + ".")
