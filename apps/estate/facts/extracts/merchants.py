"""Every merchant that the switch or the MMS knows, with its standing and its rates."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.extracts.shapes import Computed, Span, Watch, lacking, read
from apps.estate.facts.merchants.profiles import KycCheck, overall_kyc
from apps.estate.facts.reading import note
from apps.estate.models import (
    AcquirerMerchant,
    KycRequest,
    Mcc,
    MccMdrRate,
    MdrRate,
    MdrTemplate,
    Merchant,
    MerchantMetadata,
    Store,
)

MID = "merchant_refrence_number"
RECORDS = Watch(MerchantMetadata, (MID, "user_id"))


def _records(*optional: str) -> dict[str, dict[str, Any]]:
    """By MID. Unless a merchant has exactly one record, nothing is taken from the MMS."""
    found = defaultdict(list)
    for row in read(MerchantMetadata.objects.all(), RECORDS.fields, optional):
        found[row[MID]].append(row)
    return {mid: rows[0] for mid, rows in found.items() if mid and len(rows) == 1}


class Name(NamedTuple):
    mid: str
    merchant: str | None


def _names(_: Span) -> Iterator[Name]:
    names = defaultdict(set)
    for row in read(AcquirerMerchant.objects.all(), ["mid"], ["name"]):
        names[row["mid"]].add(row["name"])
    try:
        with explaining_failures():
            users = dict(Merchant.objects.values_list("id", "name"))
            names.update({mid: {users[row["user_id"]]} for mid, row in _records().items() if row["user_id"] in users})
    except SourceUnavailable as failure:
        note(f"Merchants are those that the switch knows, by its names. {failure}")
    return (Name(mid, next(iter(own)) if len(own) == 1 else None) for mid, own in names.items() if mid)


NAMES = Computed(
    "merchant_names", Name, _names, (Watch(AcquirerMerchant, ("mid", "name")), Watch(Merchant, ("id", "name")), RECORDS)
)


class Contract(NamedTuple):
    mid: str
    contract_status: str | None
    merchant_group: str | None
    mcc: str | None
    category: str | None
    risk_tier: str | None
    mdr_template: str | None
    joined_at: datetime | None


_OF_RECORD = ("contract_approval_status", "group_code", "mcc_id", "mdr_template_id")


def _contracts(_: Span) -> Iterator[Contract]:
    categories = {row["id"]: row for row in read(Mcc.objects.all(), ["id", "code"], ["description", "risk_tier"])}
    templates = dict(MdrTemplate.objects.values_list("id", "name"))
    joined = {row["id"]: row["created_at"] for row in read(Merchant.objects.all(), ["id"], ["created_at"])}
    for mid, row in _records(*_OF_RECORD).items():
        category, template = categories.get(row["mcc_id"], {}), row["mdr_template_id"]
        yield Contract(
            mid,
            row["contract_approval_status"],
            row["group_code"],
            category.get("code"),
            category.get("description"),
            category.get("risk_tier"),
            None if template is None else templates.get(template, f"Template {template}"),
            joined.get(row["user_id"]),
        )


CONTRACTS = Computed(
    "contracts",
    Contract,
    _contracts,
    (
        Watch(MerchantMetadata, (*RECORDS.fields, *_OF_RECORD)),
        Watch(Mcc, ("id", "code", "description", "risk_tier")),
        Watch(MdrTemplate, ("id", "name")),
        Watch(Merchant, ("id", "created_at")),
    ),
    lacking(
        MerchantMetadata,
        contract_status="contract_approval_status",
        merchant_group="group_code",
        mdr_template="mdr_template_id",
        **dict.fromkeys(("mcc", "category", "risk_tier"), "mcc_id"),
    ),
)


class Check(NamedTuple):
    mid: str | None
    method: str
    status: str
    requested_at: datetime
    updated_at: datetime


def _checks_by_merchant() -> Iterator[list[Check]]:
    """A later request for a method replaces an earlier one. A merchant counts even if its MID is not known."""
    latest: dict[int, dict[str, tuple[Any, ...]]] = defaultdict(dict)
    requests = KycRequest.objects.order_by("created_at", "id")
    for user, *check in requests.values_list("user_id", "method", "status", "created_at", "updated_at"):
        latest[user][str(check[0])] = tuple(check)
    mids = defaultdict[int, list[str | None]](list)
    for mid, row in _records().items():
        mids[row["user_id"]].append(mid)
    return (
        [Check(mid, *each) for each in own.values()] for user, own in latest.items() for mid in mids[user] or [None]
    )


def _checks(_: Span) -> Iterator[Check]:
    return (check for own in _checks_by_merchant() for check in own)


_OF_KYC = (RECORDS, Watch(KycRequest, ("user_id", "method", "status", "created_at", "updated_at")))
KYC_CHECKS = Computed("kyc_checks", Check, _checks, _OF_KYC)


class Kyc(NamedTuple):
    mid: str | None
    kyc_status: str | None


def _kyc(_: Span) -> Iterator[Kyc]:
    for own in _checks_by_merchant():
        checks = [KycCheck(method=each.method, status=each.status, updated_at=each.updated_at) for each in own]
        yield Kyc(own[0].mid, overall_kyc(checks))


KYC = Computed("kyc", Kyc, _kyc, _OF_KYC)


class Place(NamedTuple):
    mid: str
    stores: int
    store_area: str | None


def _places(_: Span) -> Iterator[Place]:
    areas = defaultdict(list)
    for user, area in Store.objects.values_list("user_id", "area"):
        areas[user].append(area)
    for mid, row in _records().items():
        own = areas[row["user_id"]]
        yield Place(mid, len(own), own[0] if len(set(own)) == 1 else None)


PLACES = Computed("places", Place, _places, (RECORDS, Watch(Store, ("user_id", "area"))))


class Rate(NamedTuple):
    mid: str
    card_type: str
    rate: float
    rate_from: str


def _rates(_: Span) -> Iterator[Rate]:
    """Its template's, or else its MCC's."""
    rates = defaultdict(list)
    for source, model, key in (("template", MdrRate, "mdr_template_id"), ("mcc", MccMdrRate, "mcc_id")):
        for owner, card_type, rate in model.objects.values_list(key, "card_type__name", "rate_pct"):
            rates[source, owner].append((card_type, float(rate), source))
    for mid, row in _records("mdr_template_id", "mcc_id").items():
        template = row["mdr_template_id"]
        for card_type, percent, source in rates[("mcc", row["mcc_id"]) if template is None else ("template", template)]:
            yield Rate(mid, card_type, percent, source)


RATES = Computed("rates", Rate, _rates)
