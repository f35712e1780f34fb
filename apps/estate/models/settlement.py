"""A payment's way from the Cloud Layer and the dumps to the bank."""

from django.db import models

from apps.estate.dialect.fields import Amount, Flag, Key, Moment, Of, Word
from apps.estate.models.base import LOOSE, PAYMENT_TYPES, NumberedModel
from apps.estate.visibility import Owner


class QrPayment(NumberedModel):
    """The wallet is polled for two minutes; a payment still pending after that is stuck."""

    owner, owner_field = Owner.MID, "merchant_mid"

    tid = Key(Of.TID, max_length=8)
    merchant_mid = Key(Of.MID, max_length=15)
    rrn = Key(Of.PAYMENT, max_length=12, null=True)
    auth_number = Key(Of.PAYMENT, max_length=6, null=True)
    invoice_number = Key(Of.PAYMENT, max_length=6, null=True)
    scheme_reference_no = models.CharField(max_length=32, null=True)
    amount = Amount()
    payment_type = Word(PAYMENT_TYPES, is_optional=True, null=True)
    tip_amount = Amount(is_optional=True, null=True)
    status = Word("pending success declined")
    decline_rule = models.CharField(max_length=64, null=True)
    inserted_at = Moment()

    class Meta(NumberedModel.Meta):
        db_table = "cloud_transactions"
        indexes = [
            models.Index(fields=["rrn"], name="cloud_transactions_rrn"),
            models.Index(fields=["tid", "inserted_at"], name="cloud_transactions_tid"),
            models.Index(fields=["inserted_at"], name="cloud_transactions_time"),
        ]


class DumpFile(NumberedModel):
    """One row for each file received, so a re-sent dump has several."""

    owner = Owner.EVERYONE

    dump_source = Word("switch qr")
    settlement_date = models.DateField()
    file_name = models.CharField(max_length=255)
    status = Word("received parsed failed")
    row_count = models.IntegerField(null=True)
    error = models.TextField(null=True)
    received_at = Moment()
    parsed_at = Moment(null=True)

    class Meta(NumberedModel.Meta):
        db_table = "settlement_file_audit"
        indexes = [models.Index(fields=["settlement_date"], name="file_audit_date")]


class SwitchDumpRecord(NumberedModel):
    owner, owner_field = Owner.TID, "tid"

    settlement_date = models.DateField()
    rrn = Key(Of.PAYMENT, max_length=12, null=True)
    tid = Key(Of.TID, max_length=8, null=True)
    auth_number = Key(Of.PAYMENT, max_length=6, null=True)
    stan = Key(Of.PAYMENT, max_length=6, null=True)
    response_code = models.CharField(max_length=2, null=True)
    amount = Amount()
    payment_type = Word(PAYMENT_TYPES, is_optional=True, null=True)
    tip_amount = Amount(is_optional=True, null=True)
    match_status = Word("matched unmatched")
    matched_at = Moment(null=True)
    core_transaction = models.ForeignKey("CoreTransaction", null=True, **LOOSE)

    class Meta(NumberedModel.Meta):
        db_table = "switch_dump_records"
        indexes = [
            models.Index(fields=["rrn"], name="switch_dump_rrn"),
            models.Index(fields=["tid", "auth_number"], name="switch_dump_tid"),
            models.Index(fields=["settlement_date"], name="switch_dump_date"),
        ]


class QrDumpRecord(NumberedModel):
    owner, owner_field = Owner.TID, "tid"

    settlement_date = models.DateField()
    rrn = Key(Of.PAYMENT, max_length=12, null=True)
    tid = Key(Of.TID, max_length=8, null=True)
    auth_number = Key(Of.PAYMENT, max_length=6, null=True)
    stan = Key(Of.PAYMENT, max_length=6, null=True)
    scheme_reference_no = models.CharField(max_length=32, null=True)
    amount = Amount()
    payment_type = Word(PAYMENT_TYPES, is_optional=True, null=True)
    tip_amount = Amount(is_optional=True, null=True)
    match_status = Word("matched unmatched")
    matched_at = Moment(null=True)
    core_transaction = models.ForeignKey("CoreTransaction", null=True, **LOOSE)

    class Meta(NumberedModel.Meta):
        db_table = "qr_scheme_dump_records"
        indexes = [
            models.Index(fields=["rrn"], name="qr_dump_rrn"),
            models.Index(fields=["tid", "auth_number"], name="qr_dump_tid"),
        ]


class CoreTransaction(NumberedModel):
    """`source_ref_id` is the switch's or the Cloud Layer's row. "settled" means in an MIS, not yet paid."""

    owner, owner_field = Owner.MID, "merchant_mid"

    rrn = Key(Of.PAYMENT, max_length=12, null=True)
    tid = Key(Of.TID, max_length=8, null=True)
    auth_number = Key(Of.PAYMENT, max_length=6, null=True)
    stan = Key(Of.PAYMENT, max_length=6, null=True)
    invoice_number = Key(Of.PAYMENT, max_length=6, null=True)
    batch_number = models.CharField(max_length=6, null=True)
    merchant_mid = Key(Of.MID, max_length=15)
    amount = Amount()
    payment_type = Word(PAYMENT_TYPES, is_optional=True, null=True)
    tip_amount = Amount(is_optional=True, null=True)
    source_type = Word("pos qr")
    source_ref_id = models.BigIntegerField(null=True)
    settlement_status = Word("unmatched matched settled reversed")
    settlement_batch_id = models.BigIntegerField(null=True)
    switch_settled_date = models.DateField(null=True)
    risk_hold = Flag()
    transaction_at = Moment()

    class Meta(NumberedModel.Meta):
        db_table = "core_transactions"
        indexes = [
            models.Index(fields=["rrn"], name="core_rrn"),
            models.Index(fields=["tid", "auth_number"], name="core_tid"),
            models.Index(fields=["merchant_mid", "transaction_at"], name="core_merchant"),
            models.Index(fields=["transaction_at"], name="core_time"),
        ]


class Mis(NumberedModel):
    """The settlement report of one day."""

    owner = Owner.EVERYONE

    settlement_date = models.DateField()
    status = Word("generated approved")
    generated_at = Moment()
    approved_at = Moment(null=True)

    class Meta(NumberedModel.Meta):
        db_table = "settlement_mis"


class MisItem(NumberedModel):
    owner, owner_field = Owner.MID, "merchant_mid"

    settlement_mis = models.ForeignKey(Mis, **LOOSE)
    core_transaction = models.ForeignKey(CoreTransaction, **LOOSE)
    merchant_mid = Key(Of.MID, max_length=15)
    rrn = Key(Of.PAYMENT, max_length=12, null=True)
    tid = Key(Of.TID, max_length=8, null=True)
    auth_number = Key(Of.PAYMENT, max_length=6, null=True)
    gross_amount = Amount()
    mdr_amount = Amount()
    vat_amount = Amount()
    net_amount = Amount()

    class Meta(NumberedModel.Meta):
        db_table = "settlement_mis_items"
        indexes = [
            models.Index(fields=["core_transaction"], name="mis_items_core"),
            models.Index(fields=["settlement_mis", "merchant_mid"], name="mis_items_merchant"),
        ]


class PayoutBatch(NumberedModel):
    owner = Owner.EVERYONE

    status = Word("created transmitted confirmed rejected")
    inserted_at = Moment()
    transmitted_at = Moment(null=True)
    confirmed_at = Moment(null=True)

    class Meta(NumberedModel.Meta):
        db_table = "payout_batches"


class PayoutItem(NumberedModel):
    """One merchant's net total in one MIS. A later item may make good a failed one."""

    owner, owner_field = Owner.MID, "merchant_mid"

    payout_batch = models.ForeignKey(PayoutBatch, **LOOSE)
    settlement_mis = models.ForeignKey(Mis, **LOOSE)
    merchant_mid = Key(Of.MID, max_length=15)
    payout_amount = Amount()
    status = Word("pending paid failed")
    bank_transfer_ref = models.CharField(max_length=64, null=True)
    failure_reason = models.TextField(null=True)
    beneficiary_iban = models.CharField(max_length=34, null=True)

    class Meta(NumberedModel.Meta):
        db_table = "payout_items"
        indexes = [models.Index(fields=["settlement_mis", "merchant_mid"], name="payout_items_mis")]


class ReconException(NumberedModel):
    owner, owner_field = Owner.MID, "merchant_mid"

    core_transaction = models.ForeignKey(CoreTransaction, null=True, **LOOSE)
    switch_dump_record_id = models.BigIntegerField(null=True)
    qr_dump_record_id = models.BigIntegerField(null=True)
    rrn = Key(Of.PAYMENT, max_length=12, null=True)
    tid = Key(Of.TID, max_length=8, null=True)
    auth_number = Key(Of.PAYMENT, max_length=6, null=True)
    merchant_mid = Key(Of.MID, max_length=15, null=True)
    dump_source = Word("switch qr")
    settlement_date = models.DateField()
    exception_type = Word(
        "late_presentment amount_mismatch missing_in_dump missing_in_core duplicate", is_open=True, max_length=32
    )
    status = Word("open hold resolved")
    sla_due_at = Moment()
    inserted_at = Moment()
    resolved_at = Moment(null=True)

    class Meta(NumberedModel.Meta):
        db_table = "reconciliation_exceptions"
        indexes = [
            models.Index(fields=["rrn"], name="exceptions_rrn"),
            models.Index(fields=["core_transaction"], name="exceptions_core"),
            models.Index(fields=["settlement_date"], name="exceptions_date"),
        ]


class Checkpoint(NumberedModel):
    owner = Owner.EVERYONE

    settlement_date = models.DateField()
    checkpoint = Word("recon mis_generated mis_approved")
    due_at = Moment()
    completed_at = Moment(null=True)

    class Meta(NumberedModel.Meta):
        db_table = "sla_checkpoints"
