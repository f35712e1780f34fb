"""What a model may rely on: the ledger, less whatever the model itself put there as an argument."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from apps.core.redaction import redact_text
from apps.estate.identity import known_identifiers
from apps.investigations.consultation.figures import Facts
from apps.investigations.report import Claim, LedgerEntry, Report

LONGEST_TEXT = 500
EVIDENCE_ID = re.compile(r"\bE\d+\b")
LINK = re.compile(r"://|\bwww\.|\]\(|\w@\w|<\S", re.IGNORECASE)
TERM = re.compile(r"'([a-z_]+)'")  # a field's name or a coded value, as against a device's sentence
# A question may use these and still not say what it wants to know.
SAYS_NOTHING = {"termin", "mercha", "serial", "number", "area", "with", "note", "name", "time", "last", "check", "from"}
MOMENT = re.compile(r"\d{4}-\d\d-\d\d(T[\d:.+Z-]+)?")


class Unfounded(Exception):
    """Its message tells the model what to mend, and quotes the model, so it is not for a report."""


class Grounds:
    def __init__(self, report: Report, asked: str) -> None:
        self._report, self._asked = report, asked
        self._built_in_reads = len(report.evidence)
        self._held: dict[str, list[Any]] = {}

    def claim(self, text: str, evidence_ids: Iterable[str]) -> Claim:
        entries = self.entries(evidence_ids)
        return Claim(text=self.checked(text, entries), evidence_ids=[entry.id for entry in entries])

    def entries(self, evidence_ids: Iterable[str]) -> list[LedgerEntry]:
        ledger, cited = {entry.id: entry for entry in self._report.evidence}, list(dict.fromkeys(evidence_ids))
        if not cited or not ledger.keys() >= set(cited):
            raise Unfounded("it must cite evidence, and only evidence that is in the ledger")
        return [ledger[evidence_id] for evidence_id in cited]

    @staticmethod
    def tidied(text: str) -> str:
        """On one line, redacted, and with nothing in it to click."""
        if not 0 < len(text.strip()) <= LONGEST_TEXT:
            raise Unfounded(f"it must have from 1 to {LONGEST_TEXT} characters")
        visible = (character for character in " ".join(text.split()) if unicodedata.category(character)[0] != "C")
        text = redact_text("".join(visible), known_identifiers)
        if LINK.search(text):
            raise Unfounded("it may hold no link, address or markup")
        return text

    def checked(self, text: str, entries: Sequence[LedgerEntry]) -> str:
        """The text, tidied, if `entries` bear out all that can be checked in it."""
        text = self.tidied(text)
        cited = {entry.id for entry in entries}
        uncited = EVIDENCE_ID.sub(lambda found: "" if found[0] in cited else found[0], text)
        if missing := Facts(*map(self._held_by, entries)).lacks(uncited):
            raise Unfounded(f"the evidence that it cites does not hold {', '.join(missing[:5])}")
        return text

    def is_asked_about(self, value: Any) -> bool:
        """Whether the question names `value`, or names something that a look-up turned into it."""
        if _names(self._asked, value):
            return True
        found = [
            entry.result
            for entry in self._report.evidence
            if entry.row_count == 1 and any(_names(self._asked, given) for given in entry.params.values())
        ]
        return _names(str(found), value)

    def shares_a_word_with(self, names: str) -> bool:
        return bool(_stems(names) & _stems(self._asked) - SAYS_NOTHING)

    def bear_on_the_question(self, claims: Iterable[Claim]) -> bool:
        """Evidence that measures nothing which the question mentions cannot be its answer, however true it is."""
        cited = (entry for claim in claims for entry in self.entries(claim.evidence_ids))
        return any(self.shares_a_word_with(f"{entry.tool} {TERM.findall(str(entry.result))}") for entry in cited)

    def _held_by(self, entry: LedgerEntry) -> list[Any]:
        for unseen in self._report.evidence[len(self._held) :]:
            self._held[unseen.id] = self._without_echoes(unseen)
        return self._held[entry.id]

    def _without_echoes(self, entry: LedgerEntry) -> list[Any]:
        """A tool repeats its arguments, so a model could otherwise prove any figure by searching for it."""
        fields = [value for name, value in entry.result.items() if name != "notes"]
        rows = [value for value in fields if isinstance(value, list | dict)]
        known = str([self._asked, rows, *self._held.values()])
        unproven = [
            value
            for value in entry.params.values()
            if not (isinstance(value, bool) or MOMENT.fullmatch(str(value)) or _names(known, value))
        ]
        if len(self._held) < self._built_in_reads or not unproven:
            return [entry.params, entry.summary, entry.result]
        return [rows, [value for value in fields if isinstance(value, int | float) and value not in unproven]]


def _names(text: str, value: Any) -> bool:
    wanted = str(value).strip()
    return bool(wanted) and bool(re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", text, re.IGNORECASE))


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:6] for word in re.findall(r"[a-z]{4,}", text.lower())}
