"""The merchant management system. Its password column is left off on purpose."""

from django.db import models

from apps.estate.dialect.fields import Flag, Key, Moment, Of, Word
from apps.estate.models.base import LOOSE, NumberedModel
from apps.estate.visibility import Owner


class Merchant(NumberedModel):
    """`name` is the trading name."""

    source = "mms"
    owner, owner_field = Owner.MMS_USER, "id"

    name = models.CharField(max_length=128)
    email = models.CharField(max_length=128, null=True)
    created_at = Moment()

    class Meta(NumberedModel.Meta):
        db_table = "users"


class MerchantMetadata(NumberedModel):
    """`merchant_refrence_number`, spelled so in the MMS, is the MID. Some merchants have no row."""

    source = "mms"
    owner, owner_field = Owner.MID, "merchant_refrence_number"

    user = models.ForeignKey(Merchant, **LOOSE)
    merchant_refrence_number = Key(Of.MID, max_length=32, null=True)
    mc_code = models.CharField(max_length=16, null=True)
    mcc = models.ForeignKey("Mcc", null=True, **LOOSE)
    group_code = models.CharField(max_length=16, null=True)
    contract_approval_status = Word("approved pending rejected", null=True)
    mdr_template = models.ForeignKey("MdrTemplate", null=True, **LOOSE)
    iban = models.CharField(max_length=34, null=True)

    class Meta(NumberedModel.Meta):
        db_table = "user_metadata"
        indexes = [models.Index(fields=["merchant_refrence_number"], name="user_metadata_reference")]


class KycRequest(NumberedModel):
    source = "mms"
    owner, owner_field = Owner.MMS_USER, "user_id"

    user = models.ForeignKey(Merchant, **LOOSE)
    method = models.CharField(max_length=32)
    status = Word("approved pending rejected")
    created_at = Moment()
    updated_at = Moment()

    class Meta(NumberedModel.Meta):
        db_table = "kyc_requests"
        indexes = [models.Index(fields=["user"], name="kyc_requests_user")]


class Store(NumberedModel):
    source = "mms"
    owner, owner_field = Owner.MMS_USER, "user_id"

    user = models.ForeignKey(Merchant, **LOOSE)
    name = models.CharField(max_length=128, null=True)
    area = models.CharField(max_length=64, null=True)

    class Meta(NumberedModel.Meta):
        db_table = "merchant_stores"


class Mcc(NumberedModel):
    source = "mms"
    owner = Owner.EVERYONE

    code = models.CharField(max_length=4)
    description = models.CharField(max_length=128, null=True)
    risk_tier = models.CharField(max_length=16, null=True)

    class Meta(NumberedModel.Meta):
        db_table = "mccs"


class CardType(NumberedModel):
    source = "mms"
    owner = Owner.EVERYONE

    name = models.CharField(max_length=32)

    class Meta(NumberedModel.Meta):
        db_table = "card_types"


class MdrTemplate(NumberedModel):
    source = "mms"
    owner = Owner.EVERYONE

    name = models.CharField(max_length=64)
    is_active = Flag()

    class Meta(NumberedModel.Meta):
        db_table = "mdr_templates"


class MdrRate(NumberedModel):
    source = "mms"
    owner = Owner.EVERYONE

    mdr_template = models.ForeignKey(MdrTemplate, **LOOSE)
    card_type = models.ForeignKey(CardType, **LOOSE)
    rate_pct = models.DecimalField(max_digits=5, decimal_places=2)

    class Meta(NumberedModel.Meta):
        db_table = "mdr_rates"


class MccMdrRate(NumberedModel):
    """What a merchant with no MDR template pays."""

    source = "mms"
    owner = Owner.EVERYONE

    mcc = models.ForeignKey(Mcc, **LOOSE)
    card_type = models.ForeignKey(CardType, **LOOSE)
    rate_pct = models.DecimalField(max_digits=5, decimal_places=2)

    class Meta(NumberedModel.Meta):
        db_table = "mcc_mdr_rates"
