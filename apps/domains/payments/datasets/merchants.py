"""What can be asked about merchants, their checks and their rates."""

from dataclasses import replace

from apps.estate.facts.extracts import merchants, terminals
from apps.queries import fields
from apps.queries.datasets import ADJECTIVE, Dataset, Field, Join, Type

_CONTRACT, _PLACE = Join(merchants.CONTRACTS, "mid"), Join(merchants.PLACES, "mid")
_DECISIONS = {
    "approved": ("passed", "verified", "cleared", "completed", "signed", "finished"),
    "pending": (
        "waiting",
        "outstanding, (waiting for|awaiting) verification",
        "awaiting (approval|), waiting (for|on) approval, pending approval, incomplete, in progress",
    ),
    "rejected": ("refused", "failed"),
}

MERCHANTS = Dataset(
    name="merchants",
    noun=("merchant", "merchants"),
    meaning="Each MID that the switch or the MMS knows. Without exactly one MMS record, it has only a name.",
    words=("shop, businesses, retailer, client, store, outlet, (merchant|key) account, accounts, mid",),
    rows=merchants.NAMES,
    added="joined_at",
    shown=("mid", "contract_status", "kyc_status", "category"),
    fields=(
        replace(fields.MID, told="known as {}"),
        Field("merchant", Type.TEXT, "The merchant's trading name.", ("name", "merchant name"), told="named {}"),
        Field(
            "contract_status",
            Type.TEXT,
            "Whether the merchant's contract is approved.",
            (
                "contract",
                "contract approval, agreement",
            ),
            values=_DECISIONS,
            is_dimension=True,
            via=_CONTRACT,
        ),
        Field(
            "kyc_status",
            Type.TEXT,
            "The merchant's KYC: approved only if every method is, and rejected if any is.",
            ("kyc", "verification", "kyc (check|verification|approval), kyb"),
            values=_DECISIONS,
            is_dimension=True,
            via=Join(merchants.KYC, "mid"),
            label="KYC",
        ),
        Field(
            "mcc",
            Type.TEXT,
            "The merchant category code.",
            ("mcc code", "merchant category code"),
            is_dimension=True,
            via=_CONTRACT,
            label="MCC",
        ),
        Field(
            "category",
            Type.TEXT,
            "What the MCC stands for.",
            (
                "sector, industry, (merchant|business|mcc) (category|type), vertical",
                "type of (merchant|business|shop), line of business",
            ),
            is_dimension=True,
            via=_CONTRACT,
        ),
        Field(
            "risk_tier",
            Type.TEXT,
            "The MCC's tier of risk.",
            ("risk level", "risk (category|rating)"),
            {
                "high": ("high risk (mcc|category|), risky",),
                "medium": ("medium risk (mcc|)",),
                "low": ("low risk (mcc|)",),
            },
            needs_label=("high", "medium", "low"),
            is_open=True,
            is_dimension=True,
            via=_CONTRACT,
        ),
        Field(
            "merchant_group",
            Type.TEXT,
            "Its group's code in the MMS.",
            ("chain, group code",),
            is_dimension=True,
            is_quoted=True,
            via=_CONTRACT,
        ),
        Field(
            "mdr_template",
            Type.TEXT,
            "The merchant's template of rates. Without one, it pays its MCC's.",
            ("rate template", "pricing plan", "tariff", "(pricing|fee) template, mdr plan"),
            is_dimension=True,
            is_quoted=True,
            via=_CONTRACT,
            label="MDR template",
        ),
        Field(
            "joined_at",
            Type.TIME,
            "When the MMS added it.",
            ("joined", "onboarded", "signed up", "new, added, registered"),
            via=_CONTRACT,
        ),
        fields.area_field(
            "The area of the merchant's terminals, if they share one.", Join(terminals.merchant_areas, "mid")
        ),
        Field("stores", Type.WHOLE, "How many stores it has.", ("branches",), via=_PLACE),
        Field("store_area", Type.TEXT, "The area of its stores, if they share one.", is_dimension=True, via=_PLACE),
    ),
)

KYC_RECORDS = Dataset(
    name="kyc_records",
    is_minor=True,
    noun=("KYC record", "KYC records"),
    meaning="Each merchant that the MMS has asked to verify itself, even one whose MID it does not hold.",
    rows=merchants.KYC,
    shown=("mid", "kyc_status"),
    fields=(fields.MID, replace(MERCHANTS.own["kyc_status"], via=None)),
    measures=(fields.MERCHANT_COUNT,),
)

KYC_CHECKS = Dataset(
    name="kyc_checks",
    is_minor=True,
    noun=("KYC check", "KYC checks"),
    meaning="The latest request for each of a merchant's methods of verification.",
    words=("kyc (request|document|method)",),
    loose_words=("kyc, verification",),
    rows=merchants.KYC_CHECKS,
    time="requested_at",
    shown=("mid", "method", "status", "requested_at", "updated_at"),
    fields=(
        fields.MID,
        Field("status", Type.TEXT, "How it stands.", values=_DECISIONS, is_dimension=True, told=ADJECTIVE),
        Field(
            "method",
            Type.TEXT,
            "What is checked.",
            ("document, verification method, (type|kind) of document, document type",),
            is_dimension=True,
            is_quoted=True,
        ),
        Field("requested_at", Type.TIME, "When it was asked for.", ("requested",)),
        Field("updated_at", Type.TIME, "When it last changed.", ("updated",)),
    ),
    measures=(fields.MERCHANT_COUNT,),
)

RATES = Dataset(
    name="rates",
    is_minor=True,
    noun=("MDR rate", "MDR rates"),
    meaning="The merchant discount rate that each merchant pays on each type of card.",
    words=("discount rate", "fee rate", "pricing", "commission rate", "mdr percentage"),
    loose_words=("pay, paying, mdr",),
    rows=merchants.RATES,
    shown=("mid", "card_type", "rate", "rate_from"),
    fields=(
        fields.MID,
        Field(
            "card_type",
            Type.TEXT,
            "The type of card, as the MMS names it.",
            ("scheme",),
            {"visa": (), "mastercard": ()},
            is_open=True,
            is_dimension=True,
        ),
        Field("rate", Type.NUMBER, "The rate.", unit="%"),
        Field("rate_from", Type.TEXT, "Whose rate it is.", values={"template": (), "mcc": ()}, is_dimension=True),
    ),
    measures=(fields.MERCHANT_COUNT,),
)
