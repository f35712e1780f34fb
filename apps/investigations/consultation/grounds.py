"""What a model's own sentences may hold: no figure but by reference, and no name that the evidence lacks."""

import calendar
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from apps.core.redaction import redact_text
from apps.estate.identity import known_identifiers
from apps.investigations.consultation import references
from apps.investigations.consultation.exhibits import columns_of, readable
from apps.investigations.consultation.references import NAMING, REFERENCE, Unfounded
from apps.investigations.report import Claim, LedgerEntry, Report

__all__ = ["Grounds", "Unfounded"]

LONGEST_TEXT = 500
LINK = re.compile(r"://|\bwww\.|\]\(|\w@\w|<\S", re.IGNORECASE)
WORD = re.compile(r"[^\W_]+(?:[.,:]\d+)*")
NUMBER_WORD = re.compile(
    r"(zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(thir|four|fif|six|seven|eigh|nine)teen|dozen"
    r"|(twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|lakh|crore|[mb]illion|half|twice|double|triple)[sd]?"
)
EVERYDAY_NAMES = {name.lower() for name in (*calendar.month_name, *calendar.day_name, "Tillwatch")}
TERM = re.compile(r"'([a-z_]+)'")  # a field's name or a coded value, as against a device's sentence
# A question may use these and still not say what it wants to know.
SAYS_NOTHING = {"termin", "mercha", "serial", "number", "area", "with", "note", "name", "time", "last", "check", "from"}


class Grounds:
    def __init__(self, report: Report, asked: str) -> None:
        self._report, self._asked = report, asked

    def claim(self, text: str, evidence_ids: Iterable[str]) -> Claim:
        entries = self.entries([*evidence_ids, *references.cited_in(text)])
        return Claim(text=self.checked(text, entries), evidence_ids=[entry.id for entry in entries])

    def entries(self, evidence_ids: Iterable[str]) -> list[LedgerEntry]:
        ledger, cited = {entry.id: entry for entry in self._report.evidence}, list(dict.fromkeys(evidence_ids))
        if not cited or not ledger.keys() >= set(cited):
            raise Unfounded("it must cite evidence, and only evidence that is in the ledger")
        return [ledger[evidence_id] for evidence_id in cited]

    def checked(self, text: str, entries: Sequence[LedgerEntry]) -> str:
        """The text with its references printed: on one line, redacted, and with nothing in it to click."""
        if not 0 < len(text.strip()) <= LONGEST_TEXT:
            raise Unfounded(f"it must have from 1 to {LONGEST_TEXT} characters")
        text = _visible(unicodedata.normalize("NFKC", text))
        _check_own_words(REFERENCE.sub("_", text), entries)
        text = references.printed(text, lambda evidence_id: self.entries([evidence_id])[0])
        text = redact_text(_visible(text), known_identifiers)
        if LINK.search(text):
            raise Unfounded("it may hold no link, address or markup")
        return text

    def is_asked_about(self, value: Any) -> bool:
        """Whether the question names `value`, or it is the one row of a query or of a look-up of what is named."""
        return _names(self._asked, value) or any(
            entry.row_count == 1
            and (columns_of(entry) or any(_names(self._asked, given) for given in entry.params.values()))
            and _names(str(readable(entry)), value)
            and not _names(str(entry.params), value)
            for entry in self._report.evidence
        )

    def shares_a_word_with(self, names: str) -> bool:
        return bool(_stems(names) & _stems(self._asked) - SAYS_NOTHING)

    def bear_on_the_question(self, claims: Iterable[Claim]) -> bool:
        """Evidence that measures nothing which the question mentions cannot be its answer, however true it is."""
        cited = (entry for claim in claims for entry in self.entries(claim.evidence_ids))
        return any(self.shares_a_word_with(f"{entry.tool} {TERM.findall(str(entry.result))}") for entry in cited)


def _visible(text: str) -> str:
    return "".join(character for character in " ".join(text.split()) if unicodedata.category(character)[0] != "C")


def _check_own_words(text: str, entries: Sequence[LedgerEntry]) -> None:
    if re.search(r"[][{}]", text):
        raise Unfounded("braces are for references, and square brackets for the labels that code prints")
    found = [pair for entry in entries for pair in _found_in(entry)]
    words = {word.lower() for pair in found for word in WORD.findall(" ".join(map(str, pair)))}
    words |= {entry.id.lower() for entry in entries} | EVERYDAY_NAMES
    names = {value for field, value in found if field in NAMING and isinstance(value, str) and value[:1].isalpha()}
    for name in sorted((name for name in names if name in text), key=len, reverse=True):  # such as "Area 4"
        text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w|[.,]\d)", "_", text)
    for token in WORD.finditer(text):
        word, before = token[0], text[: token.start()].rstrip(" \"'(“")
        has_digits = any(map(str.isnumeric, word))
        if NUMBER_WORD.fullmatch(word.lower()) or (has_digits and not (word[0].isalpha() and word.lower() in words)):
            raise Unfounded(f"{word[:40]} must be a reference to a field of the evidence, as in {{E1.name}}")
        if word.istitle() and len(word) > 1 and before and before[-1] not in ".:!?" and word.lower() not in words:
            raise Unfounded(f"the evidence that it cites does not name {word[:40]}")


def _found_in(entry: LedgerEntry) -> Iterator[tuple[str, Any]]:
    """Each field and value. A tool repeats its arguments, which count only where it found rows for them."""
    result = readable(entry)
    if any(isinstance(value, list | dict) and value for name, value in result.items() if name != "notes"):
        filters = entry.params.get("filters", []) if columns_of(entry) else []
        given = entry.params | {each["field"]: each["values"] for each in filters if "op" not in each}
        yield from _leaves("", {name: value for name, value in given.items() if name in NAMING})
    yield from _leaves("", {name: value for name, value in result.items() if name not in (*entry.params, "notes")})


def _leaves(field: str, data: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(data, dict):
        for name, value in data.items():
            yield from _leaves(name, value)
    elif isinstance(data, list):
        for item in data:
            yield from _leaves(field, item)
    elif data is not None:
        yield field, data


def _names(text: str, value: Any) -> bool:
    wanted = str(value).strip()
    return bool(wanted) and bool(re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", text, re.IGNORECASE))


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:6] for word in re.findall(r"[a-z]{4,}", text.lower())}
