"""Plain questions about a merchant: who it is, its KYC, and its rates."""

from apps.core import wording
from apps.estate.facts.merchants.profiles import KycStatus, MdrProfile
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.scope.subject import NeedsInput
from apps.investigations.subjects import merchant_in_scope, standing
from apps.investigations.topics import Answer, Situation, Topic
from apps.tools.lookups import get_kyc_status, get_merchant_mdr_profile, get_merchant_risk_profile, resolve_identity

AS_IT_STANDS = "The MMS shows a merchant as it stands now, not as it was."
UNKNOWN_MID = "No merchant that you can see has MID {}. Could you check it?"


def named_merchant(inquiry: Inquiry) -> str:
    if mid := merchant_in_scope(inquiry):
        return mid
    raise NeedsInput("Which merchant? Give its name or MID, or a terminal's serial number or TID.")


def _outside_the_mms(profile: Evidence[KycStatus] | Evidence[MdrProfile], what: str) -> Answer | None:
    if not (unresolved := profile.data.unresolved()):
        return None
    if not profile.data.mms_records and not profile.data.name:
        raise NeedsInput(UNKNOWN_MID.format(profile.data.mid))
    return Answer(headline=f"{unresolved} Its {what} cannot be told.", claims=[cite(unresolved, profile)])


def kyc(inquiry: Inquiry) -> Answer:
    status = inquiry.read(get_kyc_status, mid=named_merchant(inquiry))
    if answer := _outside_the_mms(status, "KYC status"):
        return answer
    data = status.data
    claims = [cite(data.summary(), status)]
    for check in data.checks:
        claims.append(cite(f"Check {check.method}: {check.status} since {wording.day(check.updated_at)}.", status))
    if data.contract_status:
        claims.append(cite(f"Its contract is {data.contract_status}.", status))
    return Answer(headline=data.summary(), claims=claims)


def mdr(inquiry: Inquiry) -> Answer:
    profile = inquiry.read(get_merchant_mdr_profile, mid=named_merchant(inquiry))
    if answer := _outside_the_mms(profile, "rates"):
        return answer
    data = profile.data
    rates = wording.listed(f"{rate.rate_pct}% on {rate.card_type}" for rate in data.rates)
    headline = f"{data.label} pays {rates}." if rates else f"The MMS holds no rate for {data.label}."
    if data.template:
        retired = ", which is marked inactive" if data.template.is_active is False else ""
        source = f"Its rates come from the MDR template {data.template.name}{retired}."
    elif data.rates_from == "template":
        source = "Its MDR template is missing from the MMS."
    elif data.category:
        source = f"It has no MDR template, so it pays the rates of its MCC, {data.category.code}."
    else:
        source = "It has neither an MDR template nor a known MCC."
    return Answer(headline=headline, claims=[cite(headline, profile), cite(source, profile)])


def merchant(inquiry: Inquiry) -> Answer:
    mid = named_merchant(inquiry)
    chain = inquiry.read(resolve_identity, mid=mid)
    if chain.data.terminal_count is None:
        raise NeedsInput(UNKNOWN_MID.format(mid))
    profile = inquiry.read(get_merchant_risk_profile, mid=mid)
    data, terminals = profile.data, wording.count(chain.data.terminal_count, "terminal")
    claims = [cite(standing(data), profile), cite(f"It has {terminals} in the TMS.", chain)]
    if data.mms_records == 1:
        contract = data.contract_status or "not recorded"
        claims.append(cite(f"KYC: {data.kyc_status or 'not started'}. Contract: {contract}.", profile))
    if category := data.category:
        trade = f" ({category.description})" if category.description else ""
        claims.append(cite(f"MCC: {category.code}{trade}. Risk tier: {category.risk_tier or 'not set'}.", profile))
    if recent := data.recent_hits:
        hits = wording.count(recent.hits, "risk hit")
        claims.append(cite(f"It had {hits} in the last {recent.days} days; {recent.on_hold:,} on hold.", profile))
    return Answer(headline=f"The merchant is {data.label}, with {terminals}.", claims=claims)


LOOKUP_KYC_TOPIC: Topic[Situation] = Topic("lookup.kyc", kyc, AS_IT_STANDS)
LOOKUP_MDR_TOPIC: Topic[Situation] = Topic("lookup.mdr", mdr, AS_IT_STANDS)
LOOKUP_MERCHANT_TOPIC: Topic[Situation] = Topic("lookup.merchant", merchant, AS_IT_STANDS)
