"""What redaction leaves behind, and what its rules share."""

import re
from collections.abc import Callable

REMOVED = "[removed]"
MASKED_CARD = r"\d{6}\*{3,9}\d{4}"
MASKED_IBAN = r"[A-Za-z]{2}\d\d\*{7,26}[A-Za-z0-9]{4}"
MARK = re.compile(rf"({MASKED_CARD}|\d{{6}}\*{{3,}}|{MASKED_IBAN}|{re.escape(REMOVED)})")

# Whether any of these spellings is one of the estate's identifiers.
IsSpared = Callable[..., bool]
# Whether redaction would change this text, which was decoded from another.
HoldsSecret = Callable[[str], bool]


def masked(characters: str, first: int) -> str:
    return f"{characters[:first]}{'*' * (len(characters) - first - 4)}{characters[-4:]}"
