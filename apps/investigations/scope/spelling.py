"""One plain spelling for any text, and how far two spellings are apart."""

import re
import unicodedata
from functools import lru_cache

TAKEN = "¤"  # stands for what has been read
LOOKALIKES = {
    **dict.fromkeys("‐‑‒–—―−", "-"),
    **dict.fromkeys("‘’`´ʼ", "'"),
    **dict.fromkeys("“”«»", '"'),
    **dict(zip("،؟؛٫ةىøłđı→", ",?;.هيoldi-", strict=True)),
    "ـ": "",
    TAKEN: " ",
}


@lru_cache(maxsize=4096)
def fold_character(character: str) -> str:
    if (lower := character.lower()) in LOOKALIKES:
        return LOOKALIKES[lower]
    if character.isdecimal():
        return str(int(character))
    if character.isspace() or unicodedata.category(character) in ("Cc", "Cs"):
        return " "
    parts = unicodedata.normalize("NFKD", character).casefold()
    return "".join(part for part in parts if unicodedata.category(part) not in ("Mn", "Cf"))


def fold(text: str) -> str:
    """Without case, accents, Arabic vowel marks or invisible characters, and with Western digits."""
    return text.lower() if text.isascii() else "".join(map(fold_character, text))


def within_slips(typed: str, meant: str, slips: int) -> bool:
    """A slip is a letter added, lost, changed or swapped with the next."""
    if typed == meant or not slips or abs(len(typed) - len(meant)) > slips:
        return typed == meant
    same = next((n for n, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b), min(len(typed), len(meant)))
    typed, meant = typed[same:], meant[same:]
    rests = [(typed[1:], meant[1:]), (typed[1:], meant), (typed, meant[1:])]
    if typed[:2] == meant[1::-1]:
        rests.append((typed[2:], meant[2:]))
    return any(within_slips(*rest, slips - 1) for rest in rests)


def in_order(version: str) -> tuple[int, ...]:
    """So that 3.10 comes after 3.9."""
    return tuple(map(int, re.findall(r"[0-9]{1,9}", version)))
