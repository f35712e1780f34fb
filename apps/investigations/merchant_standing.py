"""Who a merchant is, and whatever in its standing the reader of a report should know."""

from contextlib import suppress

from apps.core import wording
from apps.investigations.inquiry import BudgetReached, Inquiry, cite
from apps.tools.read_tools.merchants import APPROVED, RiskProfile, get_merchant_risk_profile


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
