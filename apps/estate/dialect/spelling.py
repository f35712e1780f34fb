"""The letter case and padding of a key, learned from its column, so that it can be sought by its index."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

Case = Literal["UPPER", "LOWER", ""]  # as SQL names them; "" leaves a key as it is
MOST_PADDINGS = 4


def case_of(keys: Iterable[Any]) -> Case:
    """The case of nearly all that have letters. With no letters, upper case."""
    lettered = [key for key in map(str, filter(None, keys)) if key.upper() != key.lower()]
    upper, lower = sum(key.isupper() for key in lettered), sum(key.islower() for key in lettered)
    return "" if upper + lower < len(lettered) else "UPPER" if upper >= lower else "LOWER"


def in_case(key: str, case: Case) -> str:
    return key.upper() if case == "UPPER" else key.lower() if case == "LOWER" else key


@dataclass(frozen=True)
class Spelling:
    case: Case  # in which keys are handed up
    other_case: bool = False  # some are stored in the other
    margins: tuple[tuple[int, int], ...] = ((0, 0),)  # spaces before and after
    widths: tuple[int, ...] = ()  # filled to this width: on the right, or if negative on the left

    @classmethod
    def of(cls, stored: Iterable[Any], case: Case) -> Self:
        keys = [key for key in stored if isinstance(key, str) and key.strip(" ")]
        margins = {(len(key) - len(key.lstrip(" ")), len(key) - len(key.rstrip(" "))) for key in keys}
        widths = {len(key) * (-1 if key[0] == " " else 1) for key in keys if (key[0] == " ") != (key[-1] == " ")}
        if len(widths) > MOST_PADDINGS:
            widths = set()
        elif len(margins) > MOST_PADDINGS:
            margins = {margin for margin in margins if all(margin)}
        other_case = any(key != in_case(key, case) for key in keys)
        return cls(case, other_case, tuple(sorted(margins | {(0, 0)})), tuple(sorted(widths)))

    @property
    def is_plain(self) -> bool:
        return not (self.other_case or self.widths or self.margins[1:])

    def clean_sql(self, stored: str) -> str:
        return f"{self.case}(TRIM({stored}))" if self.other_case else f"TRIM({stored})"

    def forms(self, key: str) -> Iterator[str]:
        """Each way in which the column may hold a key."""
        for cased in {key, key.upper(), key.lower()}:
            yield from (" " * before + cased + " " * after for before, after in self.margins)
            yield from (cased.ljust(width) if width > 0 else cased.rjust(-width) for width in self.widths)

    def forms_in_sql(self, clean: str, vendor: str) -> list[str]:
        forms = []
        for cased in (f"UPPER({clean})", f"LOWER({clean})") if self.other_case else (clean,):
            for before, after in self.margins:
                parts = [f"'{' ' * before}'"] * bool(before) + [cased] + [f"'{' ' * after}'"] * bool(after)
                forms.append(f"({' || '.join(parts)})" if vendor == "sqlite" else f"CONCAT({', '.join(parts)})")
            for width in self.widths:
                padding = f"{'RPAD' if width > 0 else 'LPAD'}({cased}, {abs(width)}, ' ')"
                forms.append(f"printf('%%{-width}s', {cased})" if vendor == "sqlite" else padding)
        return forms
