"""JSON schemas from pydantic models, in the plain form that all three providers understand."""

from typing import Any

from pydantic import BaseModel

KEPT = {"type", "description", "enum", "format", "required", "additionalProperties"}


def plain_schema(model: type[BaseModel]) -> dict[str, Any]:
    """References are inlined and null is left out. Bounds are dropped, so validate whatever comes back."""
    schema = model.model_json_schema()
    plain = _plain(schema, schema.get("$defs", {}))
    plain.pop("description", None)
    return {"properties": {}} | plain


def _plain(node: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if "anyOf" in node:
        node = next((option for option in node["anyOf"] if option.get("type") != "null"), {}) | node
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node
    plain = {key: value for key, value in node.items() if key in KEPT}
    if "const" in node:
        plain["enum"] = [node["const"]]
    if "items" in node:
        plain["items"] = _plain(node["items"], definitions)
    if "properties" in node:
        plain["properties"] = {name: _plain(field, definitions) for name, field in node["properties"].items()}
    return plain
