"""A merchant as the MMS knows it: name, KYC, contract, rates and risk."""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import Literal

from django.db.models import Count, Q, QuerySet
from pydantic import Field

from apps.core import clock, wording
from apps.estate.facts.merchants.names import named_like, plain_name
from apps.estate.facts.reading import fetch, present
from apps.estate.facts.risk import CONFIRMED, IS_HOLD
from apps.estate.facts.shapes import WINDOW_DAYS, Arguments, Result, Row
from apps.estate.models import AcquirerMerchant, KycRequest, Mcc, MccMdrRate, MdrRate, MdrTemplate, Merchant, RiskHit
from apps.estate.models import MerchantMetadata as Metadata

APPROVED = "approved"


class OneMerchant(Arguments):
    mid: str = Field(min_length=1)


class _Record(Row):
    user_id: int
    contract_approval_status: str | None = None
    mcc_id: int | None = None


class Category(Row):
    code: str
    description: str | None = None
    risk_tier: str | None = None


class MerchantResult(Result):
    mid: str
    name: str | None = None
    mms_records: int = Field(description="Unless there is exactly one, nothing is taken from the MMS.")

    @property
    def label(self) -> str:
        return merchant_label(self.mid, self.name)

    def unresolved(self) -> str | None:
        if self.mms_records == 1:
            return None
        return f"{self.label} has {self.mms_records or 'no'} record{'s' if self.mms_records else ''} in the MMS."


def merchant_label(mid: str, name: str | None) -> str:
    return f"{name} (MID {mid})" if name else f"MID {mid}"


def metadata_of(mid: str) -> QuerySet[Metadata]:
    return Metadata.objects.filter(merchant_refrence_number=mid)


def _look_up(mid: str) -> tuple[_Record | None, dict[str, str | int | None]]:
    """The merchant's one MMS record, and the fields of a MerchantResult."""
    records = fetch(metadata_of(mid), _Record)
    record = records[0] if len(records) == 1 else None
    named = Merchant.objects.filter(id=record.user_id) if record else AcquirerMerchant.objects.filter(mid=mid)
    names = set(named.values_list("name", flat=True))
    return record, {"mid": mid, "name": names.pop() if len(names) == 1 else None, "mms_records": len(records)}


def _category(record: _Record | None) -> Category | None:
    found = fetch(Mcc.objects.filter(id=record.mcc_id), Category) if record and record.mcc_id is not None else []
    return found[0] if found else None


class KycCheck(Row):
    method: str
    status: str
    updated_at: datetime


def _latest_checks(record: _Record | None) -> list[KycCheck]:
    """A later request for a method replaces an earlier one."""
    if not record:
        return []
    requests = fetch(KycRequest.objects.filter(user_id=record.user_id).order_by("created_at", "id"), KycCheck)
    return sorted({request.method: request for request in requests}.values(), key=lambda check: check.method)


def overall_kyc(checks: list[KycCheck]) -> str | None:
    statuses = {check.status.lower() for check in checks}
    return "rejected" if "rejected" in statuses else min(statuses - {APPROVED} or statuses, default=None)


class KycStatus(MerchantResult):
    kyc_status: str | None = Field(description="approved only if every method is; null if none was requested")
    contract_status: str | None
    checks: list[KycCheck]

    def summary(self) -> str:
        return self.unresolved() or f"KYC of {self.label} is {self.kyc_status or 'not started'}."


def get_kyc_status(args: OneMerchant) -> KycStatus:
    """A merchant's KYC, overall and for each method of verification, and whether its contract is approved."""
    record, merchant = _look_up(args.mid)
    checks = _latest_checks(record)
    contract = record.contract_approval_status if record else None
    return KycStatus.model_validate(
        merchant | {"kyc_status": overall_kyc(checks), "contract_status": contract, "checks": checks}
    )


class Rate(Row):
    card_type: str = Field(validation_alias="card_type__name")
    rate_pct: Decimal


class RateTemplate(Row):
    id: int
    name: str
    is_active: bool | None = None


class MdrProfile(MerchantResult):
    rates_from: Literal["template", "mcc"] | None = None
    template: RateTemplate | None = None
    category: Category | None = None
    rates: list[Rate] = []

    def summary(self) -> str:
        return self.unresolved() or f"{self.label} has {wording.count(len(self.rates), 'rate')}."


def get_merchant_mdr_profile(args: OneMerchant) -> MdrProfile:
    """The merchant discount rate that a merchant pays on each card type: its template's, or else its MCC's."""
    record, merchant = _look_up(args.mid)
    profile = MdrProfile.model_validate(merchant | {"category": _category(record)})
    if not record:
        return profile
    order = ("card_type__name", "id")
    if (template_id := metadata_of(args.mid).values_list("mdr_template_id", flat=True)[0]) is not None:
        profile.rates_from = "template"
        profile.template = next(iter(fetch(MdrTemplate.objects.filter(id=template_id), RateTemplate)), None)
        profile.rates = fetch(MdrRate.objects.filter(mdr_template_id=template_id).order_by(*order), Rate)
    elif record.mcc_id is not None:
        profile.rates_from = "mcc"
        profile.rates = fetch(MccMdrRate.objects.filter(mcc_id=record.mcc_id).order_by(*order), Rate)
    return profile


class HitCounts(Row):
    days: int = WINDOW_DAYS
    hits: int
    on_hold: int
    confirmed_fraud: int


class RiskProfile(MerchantResult):
    kyc_status: str | None
    contract_status: str | None
    category: Category | None
    recent_hits: HitCounts | None

    def summary(self) -> str:
        tier = self.category.risk_tier if self.category else None
        return (
            self.unresolved() or f"{self.label}: KYC {self.kyc_status or 'not started'}, risk tier {tier or 'unset'}."
        )


def get_merchant_risk_profile(args: OneMerchant) -> RiskProfile:
    """A merchant's standing at a glance: name, KYC, contract, its MCC's risk tier, and 90 days of risk hits."""
    record, merchant = _look_up(args.mid)
    return RiskProfile.model_validate(
        merchant
        | {
            "kyc_status": overall_kyc(_latest_checks(record)),
            "contract_status": record.contract_approval_status if record else None,
            "category": _category(record),
            "recent_hits": _recent_hits(args.mid),
        }
    )


def _recent_hits(mid: str) -> HitCounts | None:
    needed = ("merchant_mid", "hit_at", "status")
    if len(present(RiskHit, *needed)) < len(needed):
        return None
    now = clock.now()
    hits = RiskHit.objects.filter(merchant_mid=mid, hit_at__range=(now - timedelta(days=WINDOW_DAYS), now))
    return HitCounts(
        **hits.aggregate(
            hits=Count("id"),
            on_hold=Count("id", filter=IS_HOLD),
            confirmed_fraud=Count("id", filter=Q(status=CONFIRMED)),
        )
    )


class MerchantName(Arguments):
    name: str = Field(
        min_length=2, description="any words of the name, in any order and letter case, with or without accents"
    )


class NamedMerchant(Row):
    mid: str
    name: str


class Merchants(Result):
    merchants: list[NamedMerchant]

    def summary(self) -> str:
        return f"{wording.count(len(self.merchants), 'merchant')} with such a name."


def find_merchants(args: MerchantName) -> Merchants:
    """Merchants' MIDs by trading name, from the MMS and the switch. An exact match comes first."""
    found = [NamedMerchant(mid=mid, name=name) for mid, name in named_like(args.name).items()]
    wanted = plain_name(args.name)
    return Merchants(merchants=sorted(found, key=lambda one: (plain_name(one.name) != wanted, one.name, one.mid)))
