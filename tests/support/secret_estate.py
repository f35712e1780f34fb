"""An estate with rows in every table and secrets in every column that can hold one, and arguments for any tool."""

from datetime import date, datetime, timedelta

from django.db import models

from apps.estate import models as tables
from apps.estate.dialect.fields import Word
from apps.estate.names import models_by_table
from apps.estate.visibility import Owner
from tests.support.cards import CARD, in_fours, with_check_digit
from tests.support.estates import NOW

IBAN = "GB82WEST12345698765432"
SECRETS = [CARD[6:12], "5787 6362", IBAN[6:16], "hunter2", "KEYMATERIAL", "33121019", "DOE/JANE"]
SECRET_TEXT = f"card {CARD} or {in_fours(CARD, ' ')}, {IBAN}, password=hunter2, %B{CARD}^DOE/JANE^33121019?"
SECRET_JSON = {"serial_number": CARD, "rrn": CARD, "mid": CARD, "checksum": CARD, "error": SECRET_TEXT, CARD: int(CARD)}
WHEN = NOW - timedelta(days=3)
ROWS = 3  # of each merchant, in each table


def keys_of(merchant, row=0):
    """Its serial numbers and MID pass for card numbers."""
    return {
        "serial_number": with_check_digit(f"773100001234{merchant}{row}"),
        "mid": with_check_digit(f"4500000000123{merchant}"),
        "tid": f"200112{merchant}{row}",
        "rrn": f"6123456789{merchant}{row}",
        "core_id": merchant * ROWS + row + 1,
    }


SYNONYMS = {
    "mid": ["merchant_mid", "s_mid", "merchant_refrence_number", "merchant_id"],
    "tid": ["s_tid"],
    "rrn": ["reference_no"],
}
STATES = {
    tables.Terminal: ["offline", "online"],
    tables.StatusLog: ["offline", "offline", "online"],
    tables.Push: ["failed", "acknowledged", "pending"],
    tables.DeviceUpgrade: ["installing", "installed"],
    tables.QrPayment: ["declined", "pending", "success"],
    tables.PayoutItem: ["failed", "paid"],
    tables.RiskHit: ["Hold", "Released"],
    tables.ReconException: ["open", "resolved"],
    tables.DumpFile: ["failed", "parsed"],
    tables.Mis: ["approved"],
}
CYCLES = {
    "config_type": ["parameter", "parameter", "keys_config"],
    "state": ["discarded", "retryable", "available"],
    "queue": ["parameter_push", "reconciliation", "settlements"],
    "update_result": ["failed", "success"],
    "item_key": ["free_storage_mb", "battery_pct", "password"],
    "item_value": [CARD, CARD, "hunter2"],
    "checkpoint": ["recon", "mis_generated", "mis_approved"],
    "version": ["1.0", "1.1", "1.2"],
    "name": ["Shop"],
    "area": ["Quay"],
    "dump_source": ["switch", "qr"],
    "source_type": ["pos"],
    "action": ["rule_updated"],
    "card_no": [CARD, CARD[:-1] + "0"],
    "masked_card_no": [CARD, CARD[:-1] + "0"],
    "iban": [IBAN],
    "beneficiary_iban": [IBAN],
    "content": [{"pin": 1}, SECRET_JSON | {"host": {"password": "hunter2"}}, {"anything": "KEYMATERIAL"}],
    "errors": [[SECRET_JSON | {"attempt": 1, "at": WHEN.isoformat()}]],
}


def is_shared(model):
    return model.owner is Owner.EVERYONE


def add_rows(estate, merchant):
    """The first merchant brings the shared rows too."""
    for siblings in models_by_table().values():
        model, fields = siblings[0], [field for sibling in siblings for field in sibling._meta.concrete_fields]
        if not (merchant and is_shared(model)):
            count = 1 if model in (tables.AcquirerMerchant, tables.MerchantMetadata, tables.Merchant) else ROWS
            rows = [{field.attname: value_of(field, merchant, row) for field in fields} for row in range(count)]
            estate.insert(model, rows)


def value_of(field, merchant, row):
    keys, name = keys_of(merchant, row), field.attname
    keys |= {synonym: keys[key] for key, synonyms in SYNONYMS.items() for synonym in synonyms}
    if name in keys:
        return keys[name]
    if cycle := STATES.get(field.model) if name == "status" else CYCLES.get(name):
        return cycle[row % len(cycle)]
    if field.is_relation:
        is_single = field.related_model in (tables.AcquirerMerchant, tables.Merchant)
        return (0 if is_shared(field.related_model) else merchant * ROWS) + (0 if is_single else row) + 1
    if name == "id" or name.endswith("_id"):
        return keys["core_id"]
    if isinstance(field, Word) and not field.is_open:
        return field.words[0]
    if isinstance(field, models.CharField):
        return SECRET_TEXT[: SECRET_TEXT.index(",")] if field.max_length >= 64 else "1"
    by_type = {
        models.DateTimeField: WHEN + timedelta(minutes=row),
        models.DateField: WHEN.date(),
        models.TextField: SECRET_TEXT,
        models.JSONField: SECRET_JSON,
    }
    return next((value for kind, value in by_type.items() if isinstance(field, kind)), 1)


ARGUMENTS = {
    "start": WHEN - timedelta(days=1),
    "end": NOW,
    "first_date": WHEN.date() - timedelta(days=1),
    "name": "Shop",
    "dataset": "terminals",
}
OPTIONAL_KEYS = {"template_id": [1, 2, 3], "package_id": [1], "rule_id": [1], "failure_mode": ["terminal.offline"]}


def arguments_for(tool, merchants=(0, 1)):
    """With only what the tool requires, and then with each key that it takes, of each merchant."""
    fields = tool.arguments.model_fields
    by_type = {datetime: NOW, date: WHEN.date(), str: "1"}
    required = {
        name: (keys_of(0) | ARGUMENTS).get(name, by_type.get(field.annotation, 1))
        for name, field in fields.items()
        if field.is_required()
    }
    keys = [pair for merchant in merchants for pair in keys_of(merchant).items()]
    keys += [(name, value) for name, values in OPTIONAL_KEYS.items() for value in values]
    return [required, *(required | {name: key} for name, key in keys if name in fields and required.get(name) != key)]
