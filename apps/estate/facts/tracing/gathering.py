"""Collects every row that may belong to the payments that some keys name."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta

from apps.estate.facts.tracing import rows as tables
from apps.estate.facts.tracing.keys import REFERENCES, Key, spellings
from apps.estate.facts.tracing.kinds import is_decline
from apps.estate.facts.tracing.reader import MANY, Condition, Reader, among, between, in_cents, joined
from apps.estate.facts.tracing.rows import Sighting, Source

Found = dict[Source[Sighting], list[Sighting]]

MARGIN = timedelta(days=1)  # beyond a key's dates, for retries past midnight and for saying what lies close
ROUNDS = 3  # from a decline to its retry, from there to its RRN, and from there to rows without one


def gather(reader: Reader, keys: Collection[Key], terminals: Mapping[Key, Collection[str]]) -> Found:
    """`terminals` has the TIDs of each key that is led by neither an RRN nor a core id, and is not loose."""
    pool = _Pool(reader)
    pool.add(tables.CORE, reader.having(tables.CORE, "id", {key.core_id for key in keys} - {None}))
    pool.search({key: tids for key, tids in terminals.items() if key.lead != "reference"})
    pool.search_everywhere(keys)
    rrns = {spelling for key in keys if key.rrn and key.core_id is None for spelling in spellings("rrn", key.rrn)}
    return _completed(pool, rrns)


def gather_around(reader: Reader, ids: Mapping[Source[Sighting], Collection[int]], rrns: Collection[str] = ()) -> Found:
    """From some rows of each table, and some RRNs, to the rest of their payments."""
    pool = _Pool(reader)
    for source, some in ids.items():
        pool.add(source, reader.having(source, "id", some))
    return _completed(pool, set(rrns))


def _completed(pool: "_Pool", rrns: set[str]) -> Found:
    for _ in range(ROUNDS):
        pool.add_by_rrn(rrns)
        pool.follow_loose_ends()
        if not any(pool.fresh.values()):
            break
    return {source: sorted(rows.values(), key=lambda row: row.id) for source, rows in pool.rows.items()}


class _Pool:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        sources = (*tables.SEARCHED, tables.REVERSALS)
        self.rows: dict[Source[Sighting], dict[int, Sighting]] = {source: {} for source in sources}
        self.fresh: Found = {source: [] for source in sources}  # whose links have not been followed yet
        self._rrns_read: set[str | None] = {None}

    def add(self, source: Source[Sighting], rows: Iterable[Sighting]) -> None:
        new = {row.id: row for row in rows if row.id not in self.rows[source]}
        self.rows[source] |= new
        self.fresh[source] += new.values()

    def add_by_rrn(self, asked: set[str]) -> None:
        rrns = {*asked, *(row.rrn for rows in self.fresh.values() for row in rows)} - self._rrns_read
        self._rrns_read |= rrns
        for source in self.rows:
            self.add(source, self.reader.having(source, "rrn", rrns))

    def search(self, terminals: Mapping[Key, Collection[str]], *sources: Source[Sighting]) -> None:
        # The switch has no index on auth codes, so each terminal's rows are gone through once for all of its codes.
        codes: dict[frozenset[str], set[str]] = defaultdict(set)
        for key, tids in terminals.items():
            if tids and key.lead == "auth_number":
                codes[frozenset(tids)].update(spellings("auth_number", str(key.auth_number)))
        others = {key: tids for key, tids in terminals.items() if tids and key.lead != "auth_number"}
        for source in sources or tables.SEARCHED:
            conditions = [self._condition(source, key, tids) for key, tids in others.items()]
            self.add(source, self.reader.fitting_any(source, [one for one in conditions if one]))
            if self.reader.has(source, "auth_number"):
                self.add(source, self._by_auth(source, codes))

    def _by_auth(self, source: Source[Sighting], codes: Mapping[frozenset[str], set[str]]) -> list[Sighting]:
        if len(codes) >= MANY:
            from apps.estate.facts.tracing import shortcuts

            if (rows := shortcuts.rows_by_auth(self.reader, source, codes)) is not None:
                return rows
        conditions = [joined("AND", [among("tid", tids), among("auth_number", some)]) for tids, some in codes.items()]
        return self.reader.fitting_any(source, conditions)

    def search_everywhere(self, keys: Collection[Key]) -> None:
        """No index leads to these, so each table is gone through once for many keys."""
        references = {
            one for key in keys if key.lead == "reference" for one in spellings("reference", str(key.reference))
        }
        loose = [key for key in keys if key.is_loose]
        for source in tables.SEARCHED:
            for field in REFERENCES:
                if references and self.reader.has(source, field):
                    self.add(source, self.reader.having(source, field, references))
            conditions = [self._condition(source, key, None) for key in loose]
            self.add(source, self.reader.fitting_any(source, [one for one in conditions if one]))

    def follow_loose_ends(self) -> None:
        """An RRN finds nearly everything. This finds the rest: retries, and hops that lack the RRN."""
        fresh, self.fresh = self.fresh, {source: [] for source in self.rows}
        for channel, origins in tables.ORIGINS.items():
            dumps, cores = tables.DUMPS[channel], [row for row in fresh[tables.CORE] if row.channel == channel]
            self._follow_links(cores, origins)
            self._follow_links(fresh[dumps], tables.CORE)
            self._seek_by_auth(fresh[origins] + cores, dumps)
            self._seek_by_auth(fresh[origins] + fresh[dumps], tables.CORE)
            self._seek_by_auth([row for row in fresh[dumps] if row.link is None], origins)
        retries = {
            Key(tid=row.tid, invoice_number=row.invoice_number, start=row.at, end=row.at): [row.tid]
            for row in fresh[tables.FAILED] + fresh[tables.CLOUD]
            if is_decline(row) and row.invoice_number and row.tid
        }
        self.search(retries, tables.APPROVED, tables.FAILED, tables.CLOUD, tables.CORE)

    def _follow_links(self, rows: list[Sighting], target: Source[Sighting]) -> None:
        unread = {row.link for row in rows} - self.rows[target].keys() - {None}
        self.add(target, self.reader.having(target, "id", unread))

    def _seek_by_auth(self, rows: list[Sighting], target: Source[Sighting]) -> None:
        if not rows:
            return
        have = {(row.tid, row.auth_number) for row in self.rows[target].values()}
        lacking = {(row.tid, row.auth_number) for row in rows} - have
        self.search({Key(tid=tid, auth_number=auth): [tid] for tid, auth in lacking if tid and auth}, target)

    def _condition(self, source: Source[Sighting], key: Key, tids: Collection[str] | None) -> Condition | None:
        lead, parts = str(key.lead), [] if tids is None else [among("tid", tids)]
        if lead != "start" and not self.reader.has(source, "card" if lead == "last_four" else lead):
            return None
        if key.cents is not None and (lead == "cents" or tids is None) and self.reader.has(source, "cents"):
            parts.append((f"{in_cents('{cents}')} = %s", [key.cents]))
        if lead == "last_four":
            parts.append(("SUBSTR(TRIM({card}), -4) = %s", [str(key.last_four).zfill(4)]))
        elif lead not in ("start", "cents"):
            parts.append(among(lead, spellings(lead, getattr(key, lead))))
        if key.start and key.end:
            start, end = key.start - MARGIN, key.end + MARGIN
            if self.reader.has(source, "at"):
                parts.append(between("at", start, end))
            elif self.reader.has(source, "settlement_date"):
                parts.append(("{settlement_date} BETWEEN %s AND %s", [str(start.date()), str(end.date())]))
        return joined("AND", parts)
