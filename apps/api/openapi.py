"""django-ninja files schemas under their classes' bare names, and would let one `Status` replace another."""

from itertools import count
from typing import Any

from ninja import NinjaAPI
from ninja.openapi.schema import REF_TEMPLATE, OpenAPISchema


class DistinctSchemas(OpenAPISchema):
    def __init__(self, api: NinjaAPI, path_prefix: str) -> None:
        self._renamed: dict[str, str] = {}  # among the definitions that were last added
        super().__init__(api, path_prefix)

    def add_schema_definitions(self, definitions: dict[str, Any]) -> None:
        names = {name: self._name_for(name, shape) for name, shape in definitions.items()}
        self._renamed = {REF_TEMPLATE.format(model=old): REF_TEMPLATE.format(model=new) for old, new in names.items()}
        self._follow_renames(definitions)
        self.schemas.update({names[name]: shape for name, shape in definitions.items()})

    def _create_schema_from_model(self, *args: Any, **kwargs: Any) -> Any:
        return self._follow_renames(super()._create_schema_from_model(*args, **kwargs))

    def _extract_parameters(self, model: Any) -> Any:
        return self._follow_renames(super()._extract_parameters(model))

    def _name_for(self, name: str, shape: dict[str, Any]) -> str:
        candidates = (f"{name}{number if number > 1 else ''}" for number in count(1))
        return next(each for each in candidates if _members(self.schemas.get(each, shape)) == _members(shape))

    def _follow_renames(self, part: Any) -> Any:
        if isinstance(part, dict) and part.get("$ref") in self._renamed:
            part["$ref"] = self._renamed[part["$ref"]]
        if isinstance(part, dict | list | tuple):
            for inner in part.values() if isinstance(part, dict) else part:
                self._follow_renames(inner)
        return part


def _members(shape: dict[str, Any]) -> set[Any]:
    return set(shape.get("properties", shape.get("enum", ())))


class Api(NinjaAPI):
    def get_openapi_schema(self, *, path_prefix: str | None = None, path_params: Any = None) -> OpenAPISchema:
        return DistinctSchemas(self, self.get_root_path(path_params or {}) if path_prefix is None else path_prefix)
