"""What a model hands back. It has no field for actions, money or a merchant's message: code alone writes those."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

CAUSE_NAME = r"^[a-z_]{1,24}(\.[a-z_]{1,32})?$"
MOST_ITEMS = 12
MOST_REQUESTS = 3


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, defer_build=True)


class Statement(_Closed):
    text: str
    evidence_ids: list[str]


class Answer(_Closed):
    headline: str = Field(description="Your own answer in one sentence. Empty if a request gives it all.")
    cause: str = Field(pattern=f"{CAUSE_NAME}|^$", description="As topic.name, or undetermined. Empty for a look-up.")
    answered_by: list[str] = Field(
        max_length=MOST_REQUESTS,
        description="The requests that answer it, such as R1, the main one first.",
    )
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
