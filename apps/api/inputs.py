"""What every call asks of its input, so that no service or database meets what is not text."""

from typing import Annotated, Any, TypeVar

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db.models import Model, QuerySet
from pydantic import BaseModel, ConfigDict, Field, field_validator
from pydantic_core import PydanticCustomError

from apps.accounts.models import User
from apps.core.redaction import redact
from apps.estate.identity import known_identifiers
from apps.estate.visibility import View, limited_to
from apps.investigations.service import NOT_TEXT

Row = TypeVar("Row", bound=Model)

MOST_VALUES = 20_000
Key = Annotated[str, Field(max_length=128, pattern=r"^[^\x00]+$")]


class Input(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, use_enum_values=True)

    @field_validator("*", mode="before")
    @classmethod
    def _is_text_throughout(cls, value: Any) -> Any:
        parts = [value]
        for part in parts:
            if isinstance(part, str) and NOT_TEXT.search(part):
                raise PydanticCustomError("not_text", "It holds a NUL, or bytes that are not UTF-8 text")
            if isinstance(part, dict | list):
                parts += [*part, *part.values()] if isinstance(part, dict) else part
            if len(parts) > MOST_VALUES + 1:
                raise PydanticCustomError("too_many", f"It holds more than {MOST_VALUES:,} values")
        return value


class Body(Input):
    """A misspelt field is refused, since passing over it would leave the caller believing that it took effect."""

    model_config = ConfigDict(extra="forbid")


def example(**body: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [body]})


def by_ref(rows: QuerySet[Row], ref: str, prefix: str) -> Row:
    number = ref.upper().removeprefix(prefix)
    if not (number.isascii() and number.isdigit() and len(number) < 19):
        raise ObjectDoesNotExist
    return rows.get(pk=number)


def refuse_secrets(user: User, **settings: object) -> None:
    """Prose is stored masked. A setting that was masked would mean something else, so it is refused."""
    with limited_to(View(user.mids)):
        for name, value in settings.items():
            if isinstance(value, str | list | dict) and redact(value, known_identifiers) != value:
                raise ValidationError({name: "It seems to hold a card number or a secret, which is never stored."})
