"""Risk rules and their hits."""

from django.db import models

from apps.estate.dialect.fields import Amount, Key, Moment, Of, Word
from apps.estate.models.base import LOOSE, NumberedModel
from apps.estate.visibility import Owner


class RiskRule(NumberedModel):
    owner = Owner.EVERYONE

    name = models.CharField(max_length=128)
    parameters = models.JSONField(null=True)
    updated_at = Moment()

    class Meta(NumberedModel.Meta):
        db_table = "risk_rules"


class RiskHit(NumberedModel):
    """`card_no` should be masked at the source, but may not be."""

    owner, owner_field = Owner.MID, "merchant_mid"

    rule = models.ForeignKey(RiskRule, **LOOSE)
    core_transaction = models.ForeignKey("CoreTransaction", null=True, **LOOSE)
    merchant_mid = Key(Of.MID, max_length=15)
    card_no = models.CharField(max_length=19, null=True)
    amount = Amount(null=True)
    status = Word("Hold Released Confirmed")
    hit_at = Moment()
    decided_at = Moment(null=True)

    class Meta(NumberedModel.Meta):
        db_table = "risk_rule_hits"
        indexes = [
            models.Index(fields=["rule", "hit_at"], name="risk_hits_rule"),
            models.Index(fields=["core_transaction"], name="risk_hits_core"),
            models.Index(fields=["merchant_mid", "hit_at"], name="risk_hits_merchant"),
        ]


class RiskAuditLog(NumberedModel):
    rule = models.ForeignKey(RiskRule, null=True, **LOOSE)
    hit_id = models.BigIntegerField(null=True)
    action = Word("rule_updated hit_released hit_confirmed", is_open=True, max_length=32)
    detail = models.JSONField(null=True)
    actor = models.CharField(max_length=64, null=True)
    inserted_at = Moment()

    class Meta(NumberedModel.Meta):
        db_table = "risk_audit_logs"
