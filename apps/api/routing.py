"""What the routes share in saying what they return."""

from typing import Annotated, Any

from ninja import Router
from pydantic import BeforeValidator, Field

from apps.api.errors import Failure

Ref = Annotated[str, BeforeValidator(lambda row: row.ref)]
Username = Annotated[str, BeforeValidator(str), Field(examples=["olive"])]


class Routes(Router):
    """Adds the failures, which all have one shape, to each call's responses."""

    def add_api_operation(self, *args: Any, response: Any, **options: Any) -> None:  # type: ignore[override]
        successes = response if isinstance(response, dict) else {200: response}
        failures = dict.fromkeys((400, 401, 403, 404, 409, 413, 422, 429, 503), Failure)
        super().add_api_operation(*args, response=successes | failures, **options)


def a_file(*kinds: str) -> dict[str, Any]:
    """The options of a call that returns a file."""
    content = {kind: {"schema": {"type": "string"}} for kind in kinds}
    return {"response": None, "openapi_extra": {"responses": {200: {"content": content}}}}
