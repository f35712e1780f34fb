"""A table that is never written, and a column that is always empty."""

from typing import Any

from django.db.models import CharField, Q

from apps.estate import mapping
from apps.estate import models as tables
from apps.estate.columns import columns_of
from apps.estate.dialect.fields import NO_NAME, Label, folded
from apps.estate.dialect.samples import sample_of
from apps.estate.standing.faults import Check, Fault
from apps.estate.standing.rows import has, ids_of, is_established

FEWEST_ROWS = 20
ROWS_LOOKED_AT = 5000

# An estate that is at work has rows in every table, but in these only if another table shows that it should.
ONLY_IF: dict[Any, tuple[Any, dict[str, Any]] | None] = {
    tables.QrPayment: (tables.CoreTransaction, {"source_type": "qr"}),
    tables.QrDumpRecord: (tables.DumpFile, {"dump_source": "qr", "row_count__gt": 0}),
    tables.Reversal: (tables.CoreTransaction, {"settlement_status": "reversed"}),
    tables.ReconException: (tables.SwitchDumpRecord, {"match_status": "unmatched"}),
    tables.RiskHit: (tables.RiskRule, {}),
    tables.RiskRule: (tables.RiskHit, {}),
    tables.Package: (tables.Rollout, {}),
    tables.Rollout: (tables.DeviceUpgrade, {}),
    tables.DeviceUpgrade: (tables.Rollout, {"status": "completed"}),
    tables.MdrTemplate: (tables.MerchantMetadata, {"mdr_template_id__isnull": False}),
    tables.MdrRate: (tables.MdrTemplate, {}),
    **dict.fromkeys((tables.RemoteLog, tables.GroupRuleChange, tables.RiskAuditLog, tables.TemplateContent)),
    **dict.fromkeys((tables.Store, tables.Mcc, tables.CardType, tables.MccMdrRate)),
}

# Columns that may be null, and on which a conclusion rests. Each should be filled in the rows that fit.
_ANSWERED, _ENDED = {"status__in": ["acknowledged", "failed"]}, {"status": "installed"}
_OF_TERMINAL = (
    "vendor model firmware_version area group_name tier merchant_id connectivity carrier heart app_version "
    "parameter_config_version emv_config_version"
)
FILLED_IF: dict[Any, dict[str, dict[str, Any]]] = {
    tables.Terminal: {name: {} for name in _OF_TERMINAL.split()},
    tables.StatusItem: {"item_value": {}},
    tables.ConfigFile: {"checksum": {}},
    tables.Push: {"push_details": _ANSWERED, "answered_at": _ANSWERED, "sent_at": _ANSWERED},
    tables.DeviceUpgrade: {"update_result": _ENDED, "finish_time": _ENDED, "pushed_time": _ENDED},
    tables.ObanJob: {
        "args": {},
        "errors": {"attempt__gt": 1},
        "attempted_at": {"state": "completed"},
        "completed_at": {"state": "completed"},
    },
    tables.PosTerminal: {"serial_number": {}},
    tables.ApprovedPayment: {"reference_no": {}, "approval_code": {}, "s_tid_stan": {}, "s_tid_invoice_no": {}},
    tables.FailedPayment: {"reference_no": {}, "response_code": {}},
    tables.QrPayment: {"rrn": {"status": "success"}},
    tables.DumpFile: {"parsed_at": {"status": "parsed"}},
    tables.SwitchDumpRecord: {"rrn": {}, "tid": {}, "core_transaction_id": {"match_status": "matched"}},
    tables.QrDumpRecord: {"rrn": {}, "tid": {}},
    tables.CoreTransaction: {"rrn": {}, "tid": {}, "auth_number": {}, "source_ref_id": {}},
    tables.Mis: {"approved_at": {"status": "approved"}},
    tables.PayoutBatch: {"transmitted_at": {"status": "confirmed"}, "confirmed_at": {"status": "confirmed"}},
    tables.ReconException: {
        "resolved_at": {"status": "resolved"},
        "core_transaction_id": {"exception_type": "late_presentment"},
    },
    tables.Checkpoint: {"completed_at": {}},
    tables.RiskHit: {"decided_at": {"status__in": ["Released", "Confirmed"]}},
    tables.MerchantMetadata: {"merchant_refrence_number": {}},
}


def unwritten(model: Any) -> Fault | None:
    if (given := mapping.of(model)) and given.unused is True:
        return Fault.of(Check.EMPTY, model, "This estate does not use {}.", is_accepted=True)
    if not columns_of(model) or ids_of(model) or model.unscoped.exists():
        return None
    if model in ONLY_IF and not ((witness := ONLY_IF[model]) and _rows(*witness).exists()):
        return None
    return (
        Fault.of(Check.EMPTY, model, "{} has no rows, so it seems never to be written.") if is_established() else None
    )


def empty(field: Any) -> Fault | None:
    model, name = field.model, field.attname
    if (given := mapping.of(model)) and isinstance(given.unused, list) and name in given.unused:
        return Fault.of(Check.EMPTY, field, "This estate does not fill {}.", is_accepted=True)
    where = FILLED_IF.get(model, {}).get(name, None if field.null or not isinstance(field, CharField) else {})
    if where is None or not has(model, name) or _is_filled_in_sample(field):
        return None
    rows = _rows(model, where)
    if any(value not in (None, "", {}, []) for value in rows.values_list(name, flat=True)[:FEWEST_ROWS]):
        return None
    values = list(rows.values_list(name, flat=True)[:ROWS_LOOKED_AT])
    if (
        len(values) < (2 if where else FEWEST_ROWS)
        or any(value not in (None, "", {}, []) for value in values)
        or not is_established()
    ):
        return None
    return Fault.of(Check.EMPTY, field, "{} is always empty, so what it would show cannot be tested.")


def _is_filled_in_sample(field: Any) -> bool:
    blank = NO_NAME if isinstance(field, Label) else ("",)
    return any(one is not None and folded(one) not in blank for one in sample_of(field.model).get(field.attname, ()))


def _rows(model: Any, where: dict[str, Any]) -> Any:
    """The newest first."""
    is_readable = has(model, "id", *(name.partition("__")[0] for name in where))
    return model.unscoped.filter(Q(**where)).order_by("-id") if is_readable else model.unscoped.none()
