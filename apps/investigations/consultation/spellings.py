"""A model's names, as the estate spells them. A name that it lacks would match nothing, and read as "none"."""

from typing import Any

from apps.core import wording
from apps.estate.facts.directory import ATTRIBUTES
from apps.investigations.scope.directory import Directory
from apps.investigations.scope.name_index import key_of, tokens_of
from apps.queries.datasets import dataset_named
from apps.queries.query import Op
from apps.tools.boundary import BadArguments

KEYS = ("serial_number", "tid", "mid")
MOST_LISTED = 30


def spelled(field: str, value: Any, directory: Directory) -> Any:
    """Raises BadArguments. Where the names cannot be read, the value passes, and the read itself says what is amiss."""
    if field in KEYS:
        if found := directory.existing(field, [str(value)]):
            return found[0]
        if not directory.cannot_tell(field):
            raise BadArguments(f"There is no {field} {value!r}.")
    elif field in (*ATTRIBUTES, "merchant") and (names := sorted({name.spelling for name in directory.names(field)})):
        key = key_of(tokens_of(str(value)))
        alike = [name for name in names if key_of(tokens_of(name)) == key]
        if value in names or len(alike) == 1:
            return value if value in names else alike[0]
        known = "Use find_merchants" if field == "merchant" else f"It has {wording.listed(names[:MOST_LISTED])}"
        raise BadArguments(f"The estate has no {field} {value!r}. {known}.")
    return value


def arguments_spelled(arguments: dict[str, Any], fields: tuple[str, ...] = (*ATTRIBUTES, *KEYS)) -> dict[str, Any]:
    directory = Directory()
    return {name: spelled(name, value, directory) if name in fields else value for name, value in arguments.items()}


def query_spelled(query: dict[str, Any]) -> dict[str, Any]:
    """Of a query as JSON. Raises BadQuery too."""
    directory, reach = Directory(), dataset_named(query["dataset"]).reach

    def mended(each: Any) -> Any:
        if isinstance(each, list):
            return [mended(inner) for inner in each]
        is_open = each["field"] in reach and not reach[each["field"]][1].values
        if not is_open or each.get("op", Op.IS) not in (Op.IS, Op.IS_NOT):
            return each
        return each | {"values": [spelled(each["field"], value, directory) for value in each["values"]]}

    parts = {name: mended(query[name]) for name in ("filters", "any_of", "share") if name in query}
    return query | parts | ({"related": [*map(query_spelled, query["related"])]} if "related" in query else {})
