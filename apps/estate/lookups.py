from collections.abc import Iterable
from typing import Any

from django.db.models import Field, ForeignObject, Lookup, QuerySet

KEYS_PER_QUERY = 5000


@ForeignObject.register_lookup
@Field.register_lookup
class Among(Lookup):  # type: ignore[type-arg]
    """`in`, for thousands of plain strings or numbers. Django's own takes longer over each than the database does."""

    lookup_name, prepare_rhs = "among", False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, params = self.process_lhs(compiler, connection)
        return f"{column} IN ({', '.join(['%s'] * len(self.rhs))})", [*params, *self.rhs]


def having(rows: QuerySet[Any, Any], column: str, keys: Iterable[Any]) -> list[Any]:
    """The rows whose `column` is among `keys`, however many keys there are."""
    ordered = sorted(set(keys))
    batches = (ordered[start : start + KEYS_PER_QUERY] for start in range(0, len(ordered), KEYS_PER_QUERY))
    return [row for batch in batches for row in rows.filter(**{f"{column}__{Among.lookup_name}": batch})]
