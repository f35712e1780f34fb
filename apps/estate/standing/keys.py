"""Serial numbers, TIDs, MIDs, RRNs and references that a table's neighbours do not know."""

from typing import Any

from django.db.models import ForeignKey, Q

from apps.core import wording
from apps.estate import models as tables
from apps.estate.dialect.fields import Key, Of
from apps.estate.dialect.memory import remembered
from apps.estate.lookups import having
from apps.estate.standing.faults import Check, Fault
from apps.estate.standing.rows import BESIDE_THE_CORE, beside_the_core, found, has, ids_of, sampled, whole

ROWS_COMPARED = 60
FEWEST_KEYS, MANY_TERMINALS = 10, 100
KNOWN_SHARE = 0.7
KNOWN_SHARE_OF_A_REGISTER = 0.3  # it also lists those that are retired, or not yet at work
REGISTERS = (
    tables.Terminal,
    tables.PosTerminal,
    tables.AcquirerTerminal,
    tables.AcquirerMerchant,
    tables.MerchantMetadata,
)

Column = tuple[Any, str]

# Indexed columns that should hold all keys of a kind. The first that another bears out is the one to go by.
WITNESSES: dict[str, tuple[Column, ...]] = {
    "serial number": (
        (tables.Terminal, "serial_number"),
        (tables.PosTerminal, "serial_number"),
        (tables.StatusLog, "serial_number"),
    ),
    "TID": ((tables.AcquirerTerminal, "tid"), (tables.CoreTransaction, "tid"), (tables.ApprovedPayment, "s_tid")),
    "MID": (
        (tables.AcquirerMerchant, "mid"),
        (tables.MerchantMetadata, "merchant_refrence_number"),
        (tables.CoreTransaction, "merchant_mid"),
    ),
    "RRN": (
        (tables.CoreTransaction, "rrn"),
        (tables.SwitchDumpRecord, "rrn"),
        (tables.ApprovedPayment, "reference_no"),
    ),
}
KINDS = {Of.SERIAL: "serial number", Of.TID: "TID", Of.MID: "MID"}
VERSIONS = ("parameter_config_version", "emv_config_version")
# These payments need never have reached the core.
BEFORE_THE_CORE = (tables.FailedPayment, tables.Reversal, tables.ReconException)


def strange_keys(field: Any) -> Fault | None:
    if isinstance(field, ForeignKey):
        return _unknown_to((field.related_model, "id"), field, "reference")
    if field.model is tables.Terminal and field.attname in VERSIONS:
        return _other_versions(field)
    if not isinstance(field, Key):
        return None
    if field.attname in ("auth_number", "approval_code"):
        return _other_auth_codes(field)
    is_rrn = field.attname in ("rrn", "reference_no") and field.model not in BEFORE_THE_CORE
    if not (kind := "RRN" if is_rrn else KINDS.get(field.of)):
        return None
    witness = _witness(kind)
    return None if witness[0] is field.model else _unknown_to(witness, field, kind)


def _unknown_to(witness: Column, field: Any, kind: str) -> Fault | None:
    own = field.model, field.attname
    if (share := _known_share(own, witness)) is None or _agree(own, witness):
        return None
    text = f"Only {wording.percent(share)} of the {kind}s in {{}} are known to {witness[0]._meta.db_table}."
    return Fault.of(Check.KEYS, field, f"{text} It seems to use other keys.")


@remembered
def _witness(kind: str) -> Column:
    witnesses = WITNESSES[kind]
    for candidate in witnesses:
        rivals = [other for other in reversed(witnesses) if other != candidate]
        if any(_known_share(other, candidate) is not None and _agree(other, candidate) for other in rivals):
            return candidate
    return witnesses[0]


def _agree(own: Column, witness: Column) -> bool:
    share = _known_share(own, witness) or 0
    if own[0] not in REGISTERS:
        return share >= KNOWN_SHARE
    return share >= KNOWN_SHARE_OF_A_REGISTER or (_known_share(witness, own) or 0) >= KNOWN_SHARE


@remembered
def _known_share(own: Column, witness: Column) -> float | None:
    """Of the newest rows or of older ones, whichever is more: one may lag, the other be purged. None if too few."""
    (model, name), (other, there) = own, witness
    if not (has(other, there) and ids_of(other)):
        return None
    settled = Q(status="success") if model is tables.QrPayment and has(model, "status") else None
    rows = sorted(sampled(model, "id", name, where=settled, most=ROWS_COMPARED), reverse=True)
    if len(rows) < FEWEST_KEYS:
        return None
    known = set(having(other.unscoped.values_list(there, flat=True).distinct(), there, {key for _, key in rows}))
    return max(sum(key in known for _, key in some) / len(some) for some in (rows, rows[: FEWEST_KEYS * 2]))


def _other_versions(field: Any) -> Fault | None:
    """Many terminals may be behind, but not every one on a version that never was."""
    reported = sampled(tables.Terminal, field.attname)
    versions = {version for (version,) in reported}
    if len(reported) < MANY_TERMINALS or not whole(tables.Template, "version", most=1):
        return None
    text = f"No version in {{}} is known to {tables.Template._meta.db_table}. It seems to write them in another way."
    return None if found(tables.Template, "version", versions) else Fault.of(Check.KEYS, field, text)


def _other_auth_codes(field: Any) -> Fault | None:
    if field.model is tables.CoreTransaction:
        differs = _differs(tables.ApprovedPayment) and _differs(tables.SwitchDumpRecord)
    else:
        differs = field.model in BESIDE_THE_CORE and _differs(field.model)
    text = "{} has other auth codes than its neighbours have for the same payments."
    return Fault.of(Check.KEYS, field, text) if differs else None


def _differs(model: Any) -> bool:
    pairs = beside_the_core(model, BESIDE_THE_CORE[model].get("auth_number", "auth_number"), "auth_number")
    return len(pairs) >= FEWEST_KEYS and sum(own == core for own, core in pairs) < len(pairs) / 2
