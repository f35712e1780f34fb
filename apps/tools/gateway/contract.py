"""What the TMS answers. A request's body is its tool's arguments."""

from pydantic import Field

from apps.estate.facts.shapes import Row
from apps.tools.action_contract import Scalar

KEY_HEADER = "Idempotency-Key"
# Every other status leaves it unknown whether the action took effect.
REFUSALS = {
    400: "The request is malformed.",
    401: "The token is missing or wrong.",
    403: "The TMS does not allow this.",
    404: "There is no such tool, or no such subject.",
    409: "The subject is in no state for it.",
    422: "The arguments are wrong, or the key was used with others.",
    501: "This gateway does not offer the tool.",
}
# A subject is looked up in the TMS's own tables just before the call, so a 404 is taken to be of the tool.
NO_SUCH_TOOL = (404, 501)


class Done(Row):
    detail: str = Field(default="", description="What was done, in a sentence.")
    previous: Scalar = Field(default=None, description="The value that was replaced, where that is the inverse.")


class Refusal(Row):
    detail: str = Field(default="", description="Why nothing was done.")
