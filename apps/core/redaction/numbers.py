"""What a run of digits can be: a card number, a holder of one, or some other long number that must stay whole."""

import re

LENGTHS = range(13, 20)
DIGITS_OF_A_DOUBLE = 17

_COMMON_CARD = r"(?:2[2-7]|3[05]|[4-689]\d)\d{14}|3[47]\d{13}|3[0689]\d{12}"
_ISSUED = re.compile(rf"{_COMMON_CARD}|4\d{{12}}|(?:220|35\d|[4-6]\d\d)\d{{14,16}}|62\d{{12,13}}")
_INSIDE = re.compile(rf"(?=({_COMMON_CARD}))")
_TIMESTAMP = re.compile(
    r"(?:1[5-9]|20)\d{11}|1[5-8]\d{14}|1[5-9]\d{17}"  # Unix time in milli-, micro- and nanoseconds
    r"|20\d\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d[0-5]\d[0-5]\d(?:\d{3})?"
)
_COMMON = re.compile(_COMMON_CARD)
_AFTER_LENGTH = re.compile("(?=" + "|".join(rf"{length}(\d{{{length}}})" for length in LENGTHS) + ")")
_EXPIRY = re.compile(r"(?:0[1-9]|1[0-2])[2-4]\d|[2-4]\d(?:0[1-9]|1[0-2])")
# A format digit, the acquirer's BIN, the year's last digit, the day of the year, a sequence and a check digit.
_REFERENCE = re.compile(r"\d{8}(?!000)(?:[0-2]\d\d|3[0-5]\d|36[0-6])\d{12}")
_DOUBLED = str.maketrans("0123456789", "0246813579")


def passes_luhn(digits: str) -> bool:
    return (sum((digits[::-2] + digits[-2::-2].translate(_DOUBLED)).encode()) - ord("0") * len(digits)) % 10 == 0


def is_issued(digits: str) -> bool:
    """Whether some scheme gives out numbers of this prefix and length."""
    return bool(_ISSUED.fullmatch(digits))


def is_common_card(digits: str) -> bool:
    return bool(_COMMON.fullmatch(digits)) and passes_luhn(digits)


def is_card(digits: str) -> bool:
    unpadded = digits.lstrip("0")
    return len(unpadded) in LENGTHS and passes_luhn(unpadded) and not _TIMESTAMP.fullmatch(digits)


def holds_card(digits: str) -> bool:
    """As when an expiry, a CVV or a tag is run together with it, or it follows its length in a message."""
    if len(digits) <= 16 or _TIMESTAMP.fullmatch(digits):
        return False
    if any(passes_luhn(found[1]) for found in _INSIDE.finditer(digits)):
        return True
    at_the_ends = (part for length in LENGTHS for part in (digits[:length], digits[-length:]) if len(digits) > 19)
    counted = (found[found.lastindex or 0] for found in _AFTER_LENGTH.finditer(digits))
    return any(is_issued(part) and passes_luhn(part) for parts in (at_the_ends, counted) for part in parts)


def is_acquirer_reference(digits: str, is_labelled: bool) -> bool:
    """An ARN has 23 digits. So has a card number with its expiry and CVV."""
    has_layout = bool(_REFERENCE.fullmatch(digits))
    if has_layout and passes_luhn(digits) and digits[0] not in "346":
        return True
    if is_common_card(digits[:16]) and _EXPIRY.match(digits, 16):
        return has_layout and is_labelled and digits[0] == "2"
    return is_labelled or (has_layout and digits[0] in "27")


def is_decimal(whole: str, fraction: str) -> bool:
    """False where the fraction is a card number, and has more digits than a computed value would."""
    if not (is_issued(fraction) and passes_luhn(fraction)):
        return True
    written = f"{int(whole)}.{fraction}"
    return len(whole + fraction) <= DIGITS_OF_A_DOUBLE or f"{float(written):.{len(fraction)}f}" == written
