"""What the estate calls things, as far as the asker may see. A source that cannot be read costs only its own names."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

from apps.estate import models as estate
from apps.estate.columns import missing_fields
from apps.estate.errors import EstateDown, SourceUnavailable, explaining_failures
from apps.investigations.scope.kept_names import kept_index
from apps.investigations.scope.name_index import Name, NameIndex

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
}
# A table, the field that its rows name, and the columns of the value and of the name.
NAMED: tuple[tuple[Table, str, str, str], ...] = (
    (estate.RiskRule, "rule", "id", "name"),
    (estate.Package, "package", "id", "name"),
    (estate.Rollout, "package", "package_id", "name"),
    (estate.Template, "template", "id", "name"),
    (estate.AcquirerMerchant, "merchant", "mid", "name"),
    (estate.MerchantMetadata, "merchant", "merchant_refrence_number", "user__name"),
)


class Directory:
    """One question's look-ups."""

    def __init__(self) -> None:
        self.failures: dict[Table, SourceUnavailable] = {}
        self._indexes: list[NameIndex] | None = None

    def read(self, table: Table, query: Callable[[], Iterable[T]]) -> list[T]:
        """Empty if the table cannot be read. A database that is down is tried once."""
        if failure := self._outage(table.source):
            self.failures[table] = failure
            return []
        try:
            with explaining_failures():
                return list(query())
        except SourceUnavailable as failure:
            self.failures[table] = failure
            return []

    def rows(self, table: Table, *columns: str, **conditions: Any) -> list[Any]:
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

    def indexes(self, fields: Collection[str] | None = None) -> list[NameIndex]:
        """With `fields`, only those that hold such names."""
        if self._indexes is None:
            self._indexes = self._index(estate.Terminal, _attributes)
            for table, *columns in NAMED:
                self._indexes += self._index(table, _names_in(table, *columns))
        return [index for index in self._indexes if fields is None or not index.fields.isdisjoint(fields)]

    def names(self, field: str) -> list[Name]:
        return [name for index in self.indexes([field]) for name in index.names if name.field == field]

    def _distinct(self, table: Table, column: str, keys: Collection[str]) -> list[str]:
        wanted = {f"{column}__in": keys}
        return sorted(
            self.read(table, lambda: table.objects.filter(**wanted).values_list(column, flat=True).distinct())
        )

    def _outage(self, source: str) -> SourceUnavailable | None:
        down = (why for table, why in self.failures.items() if table.source == source and isinstance(why, EstateDown))
        return next(down, None)

    def _index(self, table: Table, load: Callable[[], Iterable[Name]]) -> list[NameIndex]:
        return self.read(table, lambda: [kept_index(table, load)])


def _attributes() -> Iterable[Name]:
    missing = missing_fields(estate.Terminal, ATTRIBUTES)
    fields = [field for field in ATTRIBUTES if field not in missing]
    rows = estate.Terminal.objects.values_list(*fields).distinct() if fields else ()
    return {Name(field, value, value) for row in rows for field, value in zip(fields, row, strict=True) if value}


def _names_in(table: Table, field: str, value: str, spelling: str) -> Callable[[], Iterable[Name]]:
    return lambda: (
        Name(field, str(key), name) for key, name in table.objects.values_list(value, spelling) if key and name
    )
