"""What the estate calls things, as far as the asker may see. A source that cannot be read costs only its own names."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple, TypeVar

from django.db import connections
from django.db.models import Max

from apps.core import clock
from apps.estate import identity
from apps.estate import models as estate
from apps.estate.columns import missing_fields
from apps.estate.errors import EstateDown, SourceUnavailable, explaining_failures
from apps.estate.standing import unchecked

T = TypeVar("T")
Table = type[estate.EstateModel]
ATTRIBUTES = ("area", "carrier", "connectivity", "model", "vendor", "group_name", "tier")

# Indexed columns only.
HOMES: dict[str, tuple[tuple[Table, str], ...]] = {
    "serial_number": ((estate.Terminal, "serial_number"), (estate.PosTerminal, "serial_number")),
    "tid": ((estate.AcquirerTerminal, "tid"), (estate.CoreTransaction, "tid"), (estate.QrPayment, "tid")),
    "mid": (
        (estate.AcquirerMerchant, "mid"),
        (estate.Terminal, "merchant_id"),
        (estate.MerchantMetadata, "merchant_refrence_number"),
    ),
    "rrn": (
        (estate.CoreTransaction, "rrn"),
        (estate.ApprovedPayment, "reference_no"),
        (estate.FailedPayment, "reference_no"),
        (estate.QrPayment, "rrn"),
    ),
    "bank_reference": ((estate.PayoutItem, "bank_transfer_ref"),),
}
CATALOGUES: dict[str, Table] = {
    "package": estate.Package,
    "template": estate.Template,
    "rule": estate.RiskRule,
    "link": estate.PosTerminal,
}


class NameList(NamedTuple):
    """The names in one table: the field that its rows name, and the columns of the value and of the name."""

    table: Table
    field: str = ""  # with none, terminals' attributes
    value: str = ""
    spelling: str = ""

    def database(self) -> object:
        return connections[self.table.source].settings_dict

    def newest_row(self) -> object:
        return self.table.unscoped.aggregate(newest=Max("id"))["newest"]

    def names(self) -> Iterable[tuple[str, str, str]]:
        """Each as its field, value and spelling."""
        if self.field:
            named = self.table.objects.values_list(self.value, self.spelling)
            return ((self.field, str(key), name) for key, name in named if key and name)
        missing = missing_fields(self.table, ATTRIBUTES)
        fields = [field for field in ATTRIBUTES if field not in missing]
        rows = self.table.objects.values_list(*fields).distinct() if fields else ()
        return {(field, value, value) for row in rows for field, value in zip(fields, row, strict=True) if value}


NAME_LISTS = (
    NameList(estate.Terminal),
    NameList(estate.Mcc, "category", "description", "description"),
    NameList(estate.RiskRule, "rule", "id", "name"),
    NameList(estate.Package, "package", "id", "name"),
    NameList(estate.Rollout, "package", "package_id", "name"),
    NameList(estate.Template, "template", "id", "name"),
    NameList(estate.AcquirerMerchant, "merchant", "mid", "name"),
    NameList(estate.MerchantMetadata, "merchant", "merchant_refrence_number", "user__name"),
)


class Lookups:
    """One question's look-ups."""

    def __init__(self) -> None:
        self.failures: dict[Table, SourceUnavailable] = {}

    def read(self, table: Table, query: Callable[[], Iterable[T]]) -> list[T]:
        """Empty if the table cannot be read. A database that is down is tried once."""
        if failure := self._outage(table.source):
            self.failures[table] = failure
            return []
        try:
            with explaining_failures(), unchecked():  # what a name means needs no source to be current
                return list(query())
        except SourceUnavailable as failure:
            self.failures[table] = failure
            return []

    def _rows(self, table: Table, *columns: str, **conditions: Any) -> list[Any]:
        return self.read(table, lambda: table.objects.filter(**conditions).order_by(*columns).values_list(*columns))

    def existing(self, field: str, keys: Collection[str]) -> list[str]:
        """Those of `keys` that are a serial number, TID, MID or RRN here, as the estate spells them."""
        for table, column in HOMES[field]:
            if found := self._distinct(table, column, keys):
                return found
        return []

    def cannot_tell(self, field: str) -> bool:
        """Whether a key that was not found may exist all the same."""
        return HOMES[field][0][0] in self.failures

    def require_tms(self) -> None:
        if failure := self._outage("tms"):
            raise failure

    def failure_of(self, catalogue: str) -> SourceUnavailable | None:
        return self.failures.get(CATALOGUES[catalogue])

    def packages(self) -> list[tuple[int, str, str]]:
        return self._rows(estate.Package, "id", "name", "version")

    def templates(self) -> list[tuple[int, str, str, str, bool]]:
        return self._rows(estate.Template, "id", "name", "version", "config_type", "is_active")

    def rules(self) -> dict[int, str]:
        return dict(self._rows(estate.RiskRule, "id", "name"))

    def rollout_packages(self) -> dict[int, int]:
        return dict(self._rows(estate.Rollout, "id", "package_id"))

    def packages_started(self) -> list[int]:
        """One for each rollout, oldest first."""
        rows = self._rows(estate.Rollout, "inserted_at", "id", "package_id", inserted_at__lte=clock.now())
        return [package_id for _, _, package_id in rows]

    def versions(self, column: str) -> list[str]:
        """Those that terminals report in this column."""
        reported = estate.Terminal.objects.values_list(column, flat=True).distinct()
        return sorted(filter(None, self.read(estate.Terminal, lambda: reported)))

    def area_of(self, serial: str) -> str | None:
        return next((area for (area,) in self._rows(estate.Terminal, "area", serial_number=serial)), None)

    def owner_of(self, serial: str) -> str | None:
        return next(iter(self.read(estate.Terminal, lambda: identity.owners([serial]).values())), None)

    def tids_of(self, serial: str) -> list[str]:
        """Its one TID at the switch, if it has one that the asker may see."""
        chains = self.read(estate.PosTerminal, lambda: identity.switch_chains([serial]).values())
        return self.existing("tid", [chains[0].tid]) if chains and chains[0].tid else []

    def serials_with(self, tid: str) -> list[str]:
        return self.read(estate.PosTerminal, lambda: identity.serials_with_tid(tid))

    def _distinct(self, table: Table, column: str, keys: Collection[str]) -> list[str]:
        wanted = {f"{column}__in": keys}
        return sorted(
            self.read(table, lambda: table.objects.filter(**wanted).values_list(column, flat=True).distinct())
        )

    def _outage(self, source: str) -> SourceUnavailable | None:
        down = (why for table, why in self.failures.items() if table.source == source and isinstance(why, EstateDown))
        return next(down, None)
