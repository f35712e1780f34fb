"""How people ask about the settlement run, and about a merchant and its money."""

from datetime import timedelta

from apps.core import clock
from apps.investigations.report import Report
from apps.investigations.scope.found import filters_of, values_in, window_of
from apps.investigations.scope.kinds import Found, Kind
from apps.queries.query import Period, Query

RUN = "recon|reconciliation|matching|mis|eod|end of day|dump|checkpoint|cutoff|cut off|sign off|signoff"


def _rows_of(dataset: str, report: Report) -> Found:
    day, window = report.scope.settlement_date, window_of(report.scope)
    if day:
        window = Period(start=clock.at(day), end=clock.at(day + timedelta(days=1)), field="settlement_date")
    rows = Query(dataset=dataset, filters=filters_of(report.scope, dataset), window=window)
    return Found(rows, named=values_in(report, "", "batch_id"))


SLA_KIND = Kind(
    "sla",
    "The settlement run",
    "Why was settlement late?",
    symptoms="sla, (recon|reconciliation|mis|settlement) (cut off|cutoff), "
    "(payout|paid) (went out|ran|go out|) (late|delay|held up), (late|delay|held up) payout",
    nouns=(
        f"{RUN.replace('|', ', ')}, settlement, "
        "(morning|<part>|nightly|overnight|daily|batch) (run|batch), payout (run|file), run on <part>"
    ),
    hints="breach",
    loose_nouns="approval, report",
    details={
        "checkpoint": {
            "recon": "recon, reconciliation",
            "mis_approved": (
                "approval, approve, unapproved, sign off, signoff, sitting, pending, waiting, "
                "(mis|report) (<not>|) (approval|approve|sign off)"
            ),
            "mis_generated": "mis, settlement report",
        }
    },
    datasets=("checkpoints",),
    found=lambda report: _rows_of("settlement_items", report),
)
PAYOUT_KIND = Kind(
    "payout",
    "Money that was not paid",
    "Why has {subject} not been paid?",
    ("merchant", "fleet"),
    symptoms="""
        <not> (get|receive|see|seen|) (paid|money|funds|payout|credited|deposit|payment for),
        <not> (get|receive|see|seen) settlement, unpaid,
        underpaid, (miss|where|wheres) (money|funds|payout|deposit), bank <not> confirm, <bank_reference>,
        mis (total|) match
    """,
    nouns=(
        "paid, payout, pay out, money, funds, funded, credited, deposit, payout batch, <merchant> (settlement|settle)"
    ),
    loose_nouns="settlement, settle, bank, receive",
    datasets=("payouts", "owed"),
    found=lambda report: _rows_of("payouts", report),
)
LOOKUP_SETTLEMENT_KIND = Kind(
    "lookup.settlement",
    "What the merchant was paid",
    "What should {subject} have been paid?",
    ("merchant",),
    symptoms="""
        should (merchant|) (<merchant>|) (get|receive|paid|pay|settle), (supposed|meant) (get|receive|paid),
        (settlement|amount|payout|net) (due|payable), settlement (statement|summary), deduction,
        deduct (from|) (merchant|) (<merchant>|payout|settlement)
    """,
    loose_nouns="statement, deduct",
    is_look_up=True,
    found=lambda report: _rows_of("settlement_items", report),
)
LOOKUP_BALANCE_KIND = Kind(
    "lookup.balance",
    "Overpayments and the daily balance",
    "Was {subject} overpaid?",
    ("merchant", "fleet"),
    symptoms="""
        overpaid, overpay, overpayment, (double|duplicate) payout, payout (made|sent|paid|pay|go out|went out|) twice,
        (merchant|<merchant>|anyone|anybody) (get|) (paid|paid out) (twice|too much), paid out (twice|too much),
        pay (any|) (merchant|<merchant>) twice, books balance, (books|settlement|payout) add up
    """,
    is_look_up=True,
)
LOOKUP_FEES_KIND = Kind(
    "lookup.fees",
    "Fees against the contract",
    "Was {subject} overcharged?",
    ("merchant", "fleet"),
    symptoms="""
        overcharge, undercharge, (charge|) (wrong|incorrect) (fee|mdr),
        (fee|mdr) (differ|match) (from|) (contract|contracted) (rate|)
    """,
    is_look_up=True,
)
LOOKUP_EXCEPTIONS_KIND = Kind(
    "lookup.exceptions",
    "Reconciliation exceptions",
    "Why are there recon exceptions for {subject}?",
    ("merchant", "fleet"),
    hints="exception, unmatched, unreconciled, (recon|reconciliation) (exception|break|mismatch)",
    is_look_up=True,
    datasets=("exceptions",),
    found=lambda report: _rows_of("exceptions", report),
)
LOOKUP_KYC_KIND = Kind(
    "lookup.kyc",
    "KYC status",
    "What is the KYC status of {subject}?",
    ("merchant",),
    symptoms="kyc, ekyc, kyb, know your customer, due diligence",
    loose_nouns="onboard, trade (licence|license), verified, verification",
    is_look_up=True,
)
LOOKUP_MDR_KIND = Kind(
    "lookup.mdr",
    "MDR rates",
    "What is the MDR of {subject}?",
    ("merchant",),
    symptoms="mdr, msc, discount rate",
    facts="fee, commission, pricing, tariff, (what|which) rate, charge <merchant>, <merchant> rate",
    is_look_up=True,
)
LOOKUP_MERCHANT_KIND = Kind(
    "lookup.merchant",
    "Merchant profile",
    "Show the profile of {subject}.",
    ("merchant",),
    symptoms="risk profile, merchant (profile|detail)",
    facts="""
        profile, risky, (detail|info|information|overview|about|look up|lookup|status) (on|for|) (merchant|) <merchant>,
        (who|whos) (merchant|) <merchant>, <merchant> (detail|info|overview)
    """,
    is_look_up=True,
)
