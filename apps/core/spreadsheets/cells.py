import re

FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
NEGATIVE_NUMBER = re.compile(r"-\d{1,11}(\.\d+)?")
# A spreadsheet drops leading zeros, shows twelve digits as 3E+11, and takes the auth code 12E345 for a power of ten.
MANGLED_AS_A_NUMBER = re.compile(r"0\d+|\d{12,}|\d+[eE]\d+")
MARKED_AS_TEXT = re.compile(r"""="(.*)"|'([^']+)'|'(.*)""", re.DOTALL)


class BadCell(Exception):
    """Its message says what is wrong and how to mend it."""


def csv_cell(value: object) -> str:
    """With a leading apostrophe where a spreadsheet would run the value as a formula or change its digits."""
    text = "" if value is None else str(value)
    bare = text.strip()
    would_run = text.startswith(("\t", "\r")) or (
        bare.startswith(FORMULA_STARTS) and not NEGATIVE_NUMBER.fullmatch(bare)
    )
    return f"'{text}" if would_run or MANGLED_AS_A_NUMBER.fullmatch(bare) else text


def plain_cell(cell: str) -> str:
    """Without padding, and without the marks by which exports keep a value as text: '007 and ="007"."""
    cell = cell.strip()
    marked = MARKED_AS_TEXT.fullmatch(cell)
    return (marked[1] or marked[2] or marked[3] or "").strip() if marked else cell
