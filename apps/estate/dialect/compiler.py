"""Every query of an estate model is compiled here, so that it reads clean values and still uses the indexes.

A column is replaced by its field's `clean_sql` SQL, which makes any expression over it right. Where that would lose an
index (a comparison with given values, an order, a minimum, a join), the stored column is used instead.
"""

from collections.abc import Callable, Collection
from datetime import datetime
from functools import cache
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connections
from django.db.models import F, Lookup, Max, Min, OrderBy
from django.db.models.expressions import Col, Ref
from django.db.models.sql import Query
from django.db.models.sql.compiler import SQLCompiler
from django.db.models.sql.datastructures import Join

from apps.estate.columns import is_absent
from apps.estate.dialect import zones
from apps.estate.dialect.fields import Key, Moment, Of, Stored, Word

Sql = tuple[str, Any]

# Each is told of a model and the fields that a query reads of it, and may refuse by raising.
guards: list[Callable[[Any, Collection[str]], None]] = []


class StoredCol(Col):
    """A column as it is stored."""


class AsStored(F):
    def resolve_expression(self, *args: Any, **kwargs: Any) -> Any:
        return _as_stored(super().resolve_expression(*args, **kwargs))


class EstateQuery(Query):
    respelled: Callable[[str], str] | None = None  # of a subquery's one column

    def get_compiler(self, using: str | None = None, connection: Any = None, elide_empty: bool = True) -> SQLCompiler:
        connection = connections[using] if using else connection
        return _over(connection.ops.compiler(self.compiler))(self, connection, using, elide_empty)


@cache
def _over(backends_own: type[SQLCompiler]) -> Callable[..., SQLCompiler]:
    return type("EstateCompiler", (_Cleaning, backends_own), {})


class _Cleaning(SQLCompiler):
    query: Any

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._read: dict[Any, set[str]] = {self.query.model: set()}

    def as_sql(self, *args: Any, **kwargs: Any) -> Any:
        compiled = super().as_sql(*args, **kwargs)
        for guard in guards:
            for model, fields in self._read.items():
                guard(model, fields)
        return compiled

    def get_select(self, *args: Any, **kwargs: Any) -> Any:
        parts: Any = super().get_select(*args, **kwargs)
        selected = parts[0]
        for place, (node, (sql, params), alias) in enumerate(selected):
            if self.query.respelled:
                selected[place] = node, (self.query.respelled(sql), params), alias
            elif self._lists_rows and not self.query.subquery and _is(node, Key) and node.target.of is Of.PAYMENT:
                selected[place] = node, (node.target.tidy(self._stored(node)), params), alias
        return parts

    def compile(self, node: Any) -> Any:
        if isinstance(node, Col):
            return self._column(node), []
        if isinstance(node, Lookup) and type(node.lhs) is Col:
            return self._lookup(node) or super().compile(node)
        if isinstance(node, OrderBy) and self._lists_rows:
            column: Any = (
                node.expression.get_source_expressions()[0] if isinstance(node.expression, Ref) else node.expression
            )
            if _is_local(column) or (_is(column, Key) and column.target.spelling.is_plain):
                node = node.copy()
                node.expression = _as_stored(column)
        elif isinstance(node, Min | Max) and _is_local(column := node.get_source_expressions()[0]):
            return self._extreme(node, column)
        elif isinstance(node, Join):
            return self._join(node)
        return super().compile(node)

    @property
    def _lists_rows(self) -> bool:
        return self.query.group_by is None and not (self.query.distinct or self.query.combinator)

    def _stored(self, column: Col) -> str:
        field = column.target
        if is_absent(field):
            return "NULL"
        self._read.setdefault(field.model, set()).add(field.attname)
        return column.as_sql(self, self.connection)[0]

    def _column(self, column: Col) -> str:
        stored, field = self._stored(column), column.target
        if stored == "NULL" or isinstance(column, StoredCol) or not isinstance(field, Stored):
            return stored
        return field.clean_sql(stored, self.connection.vendor)

    def _lookup(self, lookup: Any) -> Sql | None:
        field, name = lookup.lhs.target, lookup.lookup_name
        if _is_local(lookup.lhs):
            return self._by_local_time(lookup)
        if not isinstance(field, Word | Key) or name not in ("exact", "iexact", "in", "among"):
            return None
        if lookup.rhs_is_direct_value():
            if name == "iexact" and isinstance(field, Key):
                return None
            wanted = [one for one in ([lookup.rhs] if name.endswith("exact") else lookup.rhs) if one is not None]
            stored = self._stored(lookup.lhs)
            if not wanted:
                raise EmptyResultSet
            forms = field.stored_forms(wanted)
            return f"{stored} IN ({', '.join(['%s'] * len(forms))})" if forms else "1 = 0", forms
        if isinstance(field, Key) and name == "exact" and _is(lookup.rhs, Key):
            sql, params = super().compile(lookup)
            return f"({sql}{self._by_either_index(lookup.lhs, lookup.rhs)})", params
        if isinstance(field, Key) and name == "in" and isinstance(lookup.rhs, EstateQuery):
            return None if field.spelling.is_plain else self._in_subquery(lookup, field)
        return None

    def _by_local_time(self, lookup: Any) -> Sql | None:
        zone, given = lookup.lhs.target.zone, lookup.rhs
        lookup = lookup.copy()
        if isinstance(given, datetime):
            lookup.rhs = zones.as_stored(given, zone)
        elif isinstance(given, list | tuple) and all(isinstance(one, datetime) for one in given):
            lookup.rhs = [zones.as_stored(one, zone) for one in given]
        elif _is_local(given) and given.target.zone == zone:
            lookup.rhs = _as_stored(given)
        elif lookup.lookup_name != "isnull":
            return None
        lookup.lhs = _as_stored(lookup.lhs)
        return super().compile(lookup)

    def _extreme(self, aggregate: Any, column: Any) -> Sql:
        aggregate = aggregate.copy()
        aggregate.set_source_expressions([_as_stored(column), *aggregate.get_source_expressions()[1:]])
        sql, params = super().compile(aggregate)
        clean = column.target.clean_sql(sql, self.connection.vendor)
        return clean, list(params) * clean.count(sql)

    def _join(self, join: Any) -> Sql:
        sql, params = super().compile(join)
        for ours, theirs in join.join_fields or ():
            if isinstance(ours, Key) and isinstance(theirs, Key):
                sql = f"{sql[:-1]}{self._by_either_index(Col(join.parent_alias, ours), Col(join.table_alias, theirs))})"
        return sql, params

    def _by_either_index(self, one: Any, other: Any) -> str:
        """Conditions that add nothing to two clean keys' being equal, but let either be sought from the other."""
        conditions = ""
        for sought, given in ((one, other), (other, one)):
            if not (spelling := sought.target.spelling).is_plain:
                forms = spelling.forms_in_sql(self._column(given), self.connection.vendor)
                conditions += f" AND {self._stored(sought)} IN ({', '.join(forms)})"
        return conditions

    def _in_subquery(self, lookup: Any, field: Key[Any, Any]) -> Sql:
        conditions, params = [], []
        for form in field.spelling.forms_in_sql("{}", self.connection.vendor):
            subquery = lookup.rhs.clone()
            subquery.respelled = form.format
            sql, given = self.compile(subquery)
            conditions.append(f"{self._stored(lookup.lhs)} IN {sql}")
            params += given
        return f"({' OR '.join(conditions)})", params


def _is(node: Any, kind: type) -> bool:
    return type(node) is Col and isinstance(node.target, kind)


def _is_local(node: Any) -> bool:
    return _is(node, Moment) and node.target.zone is not None


def _as_stored(column: Any) -> StoredCol:
    return StoredCol(column.alias, column.target)
