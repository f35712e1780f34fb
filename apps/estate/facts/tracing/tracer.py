"""Keys in, traces out, in a number of queries that grows with the batches rather than with the keys."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

from apps.estate import identity, standing
from apps.estate.facts.records import OF_PAYMENTS
from apps.estate.facts.tracing import rows as tables
from apps.estate.facts.tracing.calendar import Calendar
from apps.estate.facts.tracing.gathering import gather, gather_around
from apps.estate.facts.tracing.hops import Walker
from apps.estate.facts.tracing.keys import Key, Match, Matcher, spellings
from apps.estate.facts.tracing.payments import Payment, assemble
from apps.estate.facts.tracing.reader import Reader, batches
from apps.estate.facts.tracing.rows import Sighting, Source
from apps.estate.facts.tracing.soundness import FINAL, despite_unsound_tables, within_what_is_known
from apps.estate.facts.tracing.trails import Trail, trails_of
from apps.estate.facts.tracing.verdicts import BEFORE_THE_RECORDS, NOT_FOUND, PERHAPS_NOT_FOUND, Verdict, verdict_on
from apps.estate.visibility import current_view

KEYS_AT_ONCE = 10_000


class Trace(NamedTuple):
    key: Key
    match: Match
    verdict: Verdict | None  # none while the key fits several payments
    trail: Trail | None = None


class Tracer:
    """Make one inside the caller's merchant scope and clock. Every key must have a `lead`."""

    def __init__(self) -> None:
        self._mids = current_view().mids
        self._begin()
        self._is_unrecorded = cache(OF_PAYMENTS.lack)
        self._terminals: dict[tuple[str | None, str | None], Collection[str]] = {}

    def _begin(self) -> None:
        self.reader = Reader()
        self.calendar = Calendar(self.reader)
        self._walker = Walker(self.reader, self.calendar)

    def trace(self, keys: Sequence[Key]) -> Iterator[Trace]:
        for some in batches(keys, KEYS_AT_ONCE):
            traces, stoppages = standing.as_far_as_known(partial(self._trace, some))
            known_until = min((fault.since for fault in stoppages if fault.since), default=None)
            for trace in traces:
                if stoppages and trace.verdict and trace.verdict.cause not in FINAL:
                    trace = trace._replace(verdict=within_what_is_known(trace.verdict, trace.key.end, known_until))
                    standing.meet(stoppages[-1])
                yield trace

    def _trace(self, keys: Sequence[Key]) -> list[Trace]:
        self._begin()  # anew, since the clock may have been put back
        terminals = {key: self._tids_for(key) for key in keys}
        searches = {key: tids for key, tids in terminals.items() if tids and key.core_id is None and not key.rrn}
        payments = assemble(gather(self.reader, keys, searches))
        matcher = Matcher(payments if self._mids is None else [one for one in payments if self._is_own(one)])
        matches = {key: matcher.match(key, tids) for key, tids in terminals.items()}
        meant = dict.fromkeys(match.payments[0] for match in matches.values() if len(match.payments) == 1)
        trails = {trail.payment: trail for trail in self._walked(meant)}
        return [self._conclude(key, matches[key], trails) for key in keys]

    def follow(self, ids: Mapping[Source[Sighting], Collection[int]], rrns: Collection[str] = ()) -> list[Trail]:
        """The payments that some rows belong to, and those that share their RRNs. No merchant scope is applied."""
        return self._walked(assemble(gather_around(self.reader, ids, rrns))) if rrns or any(ids.values()) else []

    def _walked(self, payments: Collection[Payment]) -> list[Trail]:
        trails = trails_of(payments, self.reader, self.calendar)
        for trail in trails:
            self._walker.walk(trail)
        return trails

    def _conclude(self, key: Key, match: Match, trails: dict[Payment, Trail]) -> Trace:
        if not match.payments:
            return Trace(key, match, self._absence(key))
        if len(match.payments) > 1:
            return Trace(key, match, None)
        trail = trails[match.payments[0]]
        verdict = verdict_on(trail.findings)
        return Trace(key, match, despite_unsound_tables(verdict) if self.reader.unsound else verdict, trail)

    def _absence(self, key: Key) -> Verdict:
        if key.start and key.end and self._is_unrecorded(key.start, key.end):
            return BEFORE_THE_RECORDS
        return NOT_FOUND if self.searched_everywhere(key) else PERHAPS_NOT_FOUND

    def searched_everywhere(self, key: Key) -> bool:
        """If not, the payment meant, or another that fits, may be in a table or a column that cannot be read."""
        lead = str(key.lead)
        return not any(
            source in self.reader.gaps or (lead in source.wanted and not self.reader.has(source, lead))
            for source in ([tables.CORE] if lead == "core_id" else tables.SEARCHED)
        )

    def _tids_for(self, key: Key) -> Collection[str] | None:
        """None where the key names no terminal and needs none."""
        if key.tid:
            return spellings("tid", key.tid)
        if ((key.rrn or key.reference) and not key.serial_number) or key.core_id is not None or key.is_loose:
            return None
        named = key.serial_number, key.mid
        if named not in self._terminals:
            self._terminals[named] = (
                identity.switch_chains([key.serial_number])[key.serial_number].tids
                if key.serial_number
                else identity.tids_of(spellings("mid", str(key.mid)))
            )
        return self._terminals[named] or (None if key.rrn or key.reference else ())

    def _is_own(self, payment: Payment) -> bool:
        """A dump names no merchant, so a payment that is there alone goes by its terminal."""
        mid = payment.known("mid")
        return mid in (self._mids or ()) if mid else payment.first.tid in self._own_tids

    @cached_property
    def _own_tids(self) -> set[str]:
        return identity.tids_of(self._mids or ())
