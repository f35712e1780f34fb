"""JSON schemas from pydantic models, in the plain form that all three providers understand."""

from typing import Any

from pydantic import BaseModel

KEPT = {"type", "description", "enum", "format", "required", "additionalProperties"}


def plain_schema(model: type[BaseModel], *, is_strict: bool = True) -> dict[str, Any]:
    """References are inlined and null is left out. Bounds are dropped, so validate whatever comes back.

    Where no provider enforces the schema, an object that recurs is spelled out once, and later only named.
    """
    schema = model.model_json_schema()
    plain = _Inliner(schema.get("$defs", {}), is_strict).plain(schema, "")
    plain.pop("description", None)
    if not is_strict:
        plain.pop("additionalProperties", None)
    return {"properties": {}} | plain


class _Inliner:
    def __init__(self, definitions: dict[str, Any], is_strict: bool) -> None:
        self._definitions, self._is_strict = definitions, is_strict
        self._first_at: dict[str, str] = {}

    def plain(self, node: dict[str, Any], path: str) -> dict[str, Any]:
        if "anyOf" in node:
            node = _widest(node["anyOf"]) | node
        if "$ref" in node:
            defined = self._definitions[node["$ref"].rpartition("/")[2]]
            first = self._first_at.setdefault(node["$ref"], path)
            if first != path and "properties" in defined and not self._is_strict:
                return {"type": "object", "description": f"{node.get('description', '')} Shaped as {first}.".strip()}
            node = defined | node
        plain = {key: value for key, value in node.items() if key in KEPT}
        if "const" in node:
            plain["enum"] = [node["const"]]
        if "items" in node:
            plain["items"] = self.plain(node["items"], f"{path}[]")
        if "properties" in node:
            lists_last = sorted(node["properties"].items(), key=lambda named: "items" in named[1])
            fields = {name: self.plain(field, f"{path}.{name}".lstrip(".")) for name, field in lists_last}
            plain["properties"] = {name: fields[name] for name in node["properties"]}
        return plain


def _widest(options: list[dict[str, Any]]) -> dict[str, Any]:
    """Of several types text is offered, since it can spell the others."""
    given = [option for option in options if option.get("type") != "null"]
    return next((option for option in given if option.get("type") == "string"), given[0] if given else {})
