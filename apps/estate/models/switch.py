"""The jPOS switch. Its encrypted and hashed card columns are left off on purpose."""

from django.db import models

from apps.estate.dialect.fields import Amount, CurrencyCode, Key, Moment, Of, Word
from apps.estate.models.base import LOOSE, PAYMENT_TYPES, EstateModel, NumberedModel
from apps.estate.visibility import Owner


class PosTerminal(NumberedModel):
    source = "jpos"
    owner, owner_field = Owner.SERIAL, "serial_number"

    serial_number = Key(Of.SERIAL, max_length=32, null=True)
    pos_merchant_id = models.BigIntegerField(null=True)

    class Meta(NumberedModel.Meta):
        db_table = "pos_terminal"
        indexes = [models.Index(fields=["serial_number"], name="pos_terminal_serial")]


class TerminalLink(EstateModel):
    source = "jpos"

    pk = models.CompositePrimaryKey("pos_terminal_id", "acquirer_terminal_id")
    pos_terminal = models.ForeignKey(PosTerminal, **LOOSE)
    acquirer_terminal = models.ForeignKey("AcquirerTerminal", **LOOSE)

    class Meta(EstateModel.Meta):
        db_table = "pos_terminal_acquirer_terminal"


class AcquirerTerminal(NumberedModel):
    source = "jpos"
    owner, owner_field = Owner.MID, "acquirer_merchant__mid"

    tid = Key(Of.TID, max_length=8)
    acquirer_merchant = models.ForeignKey("AcquirerMerchant", **LOOSE)

    class Meta(NumberedModel.Meta):
        db_table = "acquirer_terminal"
        indexes = [
            models.Index(fields=["tid"], name="acquirer_terminal_tid"),
            models.Index(fields=["acquirer_merchant"], name="acquirer_terminal_merchant"),
        ]


class AcquirerMerchant(NumberedModel):
    source = "jpos"
    owner, owner_field = Owner.MID, "mid"

    mid = Key(Of.MID, max_length=15)
    name = models.CharField(max_length=128, null=True)

    class Meta(NumberedModel.Meta):
        db_table = "acquirer_merchant"
        indexes = [models.Index(fields=["mid"], name="acquirer_merchant_mid")]


class CardPayment(NumberedModel):
    source = "jpos"
    owner, owner_field = Owner.MID, "s_mid"

    s_tid = Key(Of.TID, max_length=8)
    s_mid = Key(Of.MID, max_length=15)
    s_tid_stan = Key(Of.PAYMENT, max_length=6, null=True)
    s_tid_invoice_no = Key(Of.PAYMENT, max_length=6, null=True)
    reference_no = Key(Of.PAYMENT, max_length=12, null=True)
    acquirer_reference_no = models.CharField(max_length=32, null=True)
    scheme_reference_no = models.CharField(max_length=32, null=True)
    approval_code = Key(Of.PAYMENT, max_length=6, null=True)
    response_code = models.CharField(max_length=2, null=True)
    total_amount = Amount()
    payment_type = Word(PAYMENT_TYPES, is_optional=True, null=True)
    tip_amount = Amount(is_optional=True, null=True)
    currency_code = CurrencyCode(max_length=3, null=True)
    mcc_code = models.CharField(max_length=4, null=True)
    masked_card_no = models.CharField(max_length=19, null=True)
    created_at = Moment()

    class Meta(NumberedModel.Meta):
        abstract = True


class ApprovedPayment(CardPayment):
    """Old rows are purged. `reference_no` is the RRN, which can recur on another terminal or day."""

    class Meta(CardPayment.Meta):
        db_table = "pos_transaction"
        indexes = [
            models.Index(fields=["reference_no"], name="pos_transaction_rrn"),
            models.Index(fields=["s_tid", "created_at"], name="pos_transaction_tid"),
            models.Index(fields=["created_at"], name="pos_transaction_time"),
        ]


class FailedPayment(CardPayment):
    """Declined or timed out."""

    class Meta(CardPayment.Meta):
        db_table = "pos_failed_transaction"
        indexes = [
            models.Index(fields=["reference_no"], name="pos_failed_rrn"),
            models.Index(fields=["s_tid", "created_at"], name="pos_failed_tid"),
            models.Index(fields=["created_at"], name="pos_failed_time"),
        ]


class Reversal(NumberedModel):
    """Has the RRN and TID of its payment, which it undoes only when COMPLETED."""

    source = "jpos"
    owner, owner_field = Owner.MID, "s_mid"

    s_tid = Key(Of.TID, max_length=8)
    s_mid = Key(Of.MID, max_length=15)
    s_tid_stan = Key(Of.PAYMENT, max_length=6, null=True)
    reference_no = Key(Of.PAYMENT, max_length=12, null=True)
    response_code = models.CharField(max_length=2, null=True)
    total_amount = Amount()
    status = Word("COMPLETED FAILED MANUAL_REVIEW")
    masked_card_no = models.CharField(max_length=19, null=True)
    created_at = Moment()

    class Meta(NumberedModel.Meta):
        db_table = "pos_transaction_reversal"
        indexes = [models.Index(fields=["reference_no"], name="pos_reversal_rrn")]
