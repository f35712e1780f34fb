"""A column of amounts. Whether 5.125 is five or five thousand is for the currency or the column to settle."""

import re
from collections.abc import Iterable
from decimal import Decimal

from apps.core.spreadsheets.cells import BadCell
from apps.estate.dialect.currency import decimals, exponent_of, letters_of, settlement_currency

AMOUNT = re.compile(r"(?P<before>\D*?)(?P<figure>[.,]?\d(?:[\d.,'’ ]*\d)?)(?P<after>\D*)")
GROUPED = re.compile(r"\d*|[1-9]\d{0,2}(?P<gap>[,.'’ ])(?:\d{2,3}(?P=gap))*\d{3}")
EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
POWER_OF_TEN = re.compile(r"-?\d(?:[.,]\d+)?E[+-]?0?\d", re.IGNORECASE)
SCALED = re.compile(r"\s*(?:k|m|mn|bn|%|cents?|fils)(?![a-z])", re.IGNORECASE)
LETTERS = re.compile(r"(?<![A-Za-z])[A-Za-z]{2,3}(?![A-Za-z])|[€£₹]")
SIGNS = {"€": "EUR", "£": "GBP", "₹": "INR", "KD": "KWD", "BD": "BHD", "RO": "OMR", "JD": "JOD"}
ARABIC_MARKS = str.maketrans("٫٬", ".,")
MOST_DIGITS = 15
TOO_FINE = "has more decimals than any payment on this estate."
NOT_A_NUMBER = "The amount is not a number."


def currency_in(text: str) -> str | None:
    """Its ISO 4217 letters, where a cell names one beyond doubt."""
    names = (name.upper() for name in LETTERS.findall(text))
    return next(filter(None, (SIGNS.get(name) or letters_of(name) for name in names)), None)


class AmountColumn:
    def __init__(self, texts: Iterable[str] = (), *, in_minor_units: bool = False) -> None:
        figures = {found["figure"] for text in set(texts) if (found := AMOUNT.fullmatch(text.translate(ARABIC_MARKS)))}
        marks = {_decimal_mark(figure) for figure in figures if not EITHER_WAY.fullmatch(figure)} - {""}
        self._mark = marks.pop() if len(marks) == 1 else None
        self._decimals, self._in_minor_units = decimals(), in_minor_units
        self.may_be_minor_units = bool(figures) and not in_minor_units and all(map(str.isdigit, figures))

    def cents(self, text: str, currency: str | None = None) -> int:
        """In the estate's smallest unit, without its sign: a dispute is often listed as a debit."""
        amount = self._amount(text.translate(ARABIC_MARKS), currency)
        if self._in_minor_units and amount == amount.to_integral_value() and "." not in str(amount):
            amount = amount.scaleb(-exponent_of(currency or settlement_currency()))
        exact = amount.scaleb(self._decimals)
        if abs(exact - round(exact)) > Decimal("0.01"):  # more than a float's noise
            named = f"{currency} {amount}" if currency else amount
            raise BadCell(f"The amount, {named}, {TOO_FINE}")
        return round(exact)

    def _amount(self, text: str, currency: str | None) -> Decimal:
        if POWER_OF_TEN.fullmatch(text):
            return abs(Decimal(text.replace(",", ".")))
        found = None if text.startswith("#") else AMOUNT.fullmatch(text)  # "#DIV/0!" is no zero
        if not found or SCALED.match(found["after"]):
            raise BadCell(NOT_A_NUMBER)
        figure = found["figure"]
        if figure[0] == "." and found["before"][-1:].isalpha():  # as in Rs.50
            figure = figure[1:]
        mark = self._settled(figure, currency) if EITHER_WAY.fullmatch(figure) else _decimal_mark(figure)
        whole, _, fraction = figure.partition(mark) if mark else (figure, "", "")
        digits = re.sub(r"\D", "", whole)
        if not GROUPED.fullmatch(whole) or not f"0{fraction}".isdigit() or len(digits.lstrip("0")) > MOST_DIGITS:
            raise BadCell(NOT_A_NUMBER)
        return Decimal(f"{digits or 0}.{fraction}")

    def _settled(self, figure: str, currency: str | None) -> str:
        """The decimal mark of a figure such as 5.125 or 5,125, which is empty if that marks thousands."""
        mark, places = figure[-4], exponent_of(currency) if currency else self._decimals
        if self._mark:
            return mark if mark == self._mark else ""
        if places >= 3 and mark == ".":
            return mark
        if places == 0 or (places < 3 and (currency or mark == ",") and not figure.endswith("0")):
            return ""
        raise BadCell("The amount's separator could mark thousands or decimals. Write it as 1250.00 or 1.25.")


def _decimal_mark(figure: str) -> str:
    marks = re.sub(r"[^.,]", "", figure)
    return marks[-1] if marks and marks.count(marks[-1]) == 1 else ""
