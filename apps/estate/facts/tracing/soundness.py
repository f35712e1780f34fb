"""What a trace may conclude when a table that it needs has failed a check, or has stopped."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from apps.estate import standing
from apps.estate.dialect.fields import Word
from apps.estate.facts.tracing.findings import Cause
from apps.estate.facts.tracing.verdicts import NOT_FOUND, PERHAPS_NOT_FOUND, Verdict
from apps.estate.standing.words import fault_for

# No later row changes these, so a copy that is behind tells them as well as any.
FINAL = {Cause.PAID, Cause.REVERSED, Cause.NOT_IN_DUMP, Cause.AMOUNT_MISMATCH}


def within_what_is_known(verdict: Verdict, ends: datetime | None, known_until: datetime | None) -> Verdict:
    """`ends` is the latest at which the payment can have been made. Absence after `known_until` shows nothing."""
    if known_until and verdict is NOT_FOUND:
        return verdict if ends and ends <= known_until else PERHAPS_NOT_FOUND
    return _undetermined(verdict, verdict.deciding) if known_until and verdict.cause is Cause.NOT_DUE else verdict


def despite_unsound_tables(verdict: Verdict) -> Verdict:
    """A break that was found may be no more than the result of an earlier one that could not be seen."""
    blind = next((finding for finding in verdict.findings if finding.untested), None)
    return _undetermined(verdict, blind) if blind and verdict.untested else verdict


def require_known_words(field: Any, words: Iterable[Any]) -> None:
    """A word too rare to fail its table still leaves this payment's fate unknown."""
    if isinstance(field, Word) and not field.is_open and (unknown := set(words) - {*field.words, None, ""}):
        standing.meet(fault := fault_for(field, tuple(sorted(unknown))))
        raise standing.Unsound(fault)


def _undetermined(verdict: Verdict, deciding: Any) -> Verdict:
    untested = (verdict.untested | {verdict.cause}) - {Cause.UNDETERMINED}
    return Verdict(verdict.findings, Cause.UNDETERMINED, deciding, untested=untested)
