"""What a model hands back. It has no field for actions, money or a merchant's message: code alone writes those."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

CAUSE_NAME = r"^[a-z_]{1,24}(\.[a-z_]{1,32})?$"
MOST_ITEMS = 12


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, defer_build=True)


class Statement(_Closed):
    text: str
    evidence_ids: list[str]


class Answer(_Closed):
    headline: str = Field(description="The answer in one sentence. Empty if you have none.")
    cause: str = Field(pattern=f"{CAUSE_NAME}|^$", description="As topic.name, or undetermined. Empty for a look-up.")
    test: str = Field(description="The id of the test that settles it, such as T1. Empty if none does.")
    confidence: Literal["low", "medium", "medium_high", "high"]
    claims: list[Statement] = Field(max_length=MOST_ITEMS)
    would_confirm: list[str] = Field(max_length=MOST_ITEMS, description="What a person could check next.")


class Malformed(Exception):
    pass


def parse_answer(text: str) -> Answer:
    try:
        return Answer.model_validate_json(text.encode(errors="replace"))
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, fault['loc']))[:40]}: {fault['msg']}" for fault in error.errors()[:5]]
        raise Malformed("; ".join(fault.lstrip(": ") for fault in faults)) from None
