"""Each settlement day's milestones: its dumps, its MIS, its payout run, and when they are due."""

from datetime import date, datetime, time, timedelta
from functools import cached_property

from apps.core import clock
from apps.estate.facts.settlement.dumps import whole_files
from apps.estate.facts.tracing import rows as tables
from apps.estate.facts.tracing.reader import Reader, among, joined
from apps.estate.facts.tracing.rows import CARD, QR, DumpFile, Mis

# The next morning, in business time, unless sla_checkpoints says otherwise. A dump is late once reconciliation is.
USUALLY_DUE = {"recon": time(6, 15), "mis_generated": time(7, 15), "mis_approved": time(8, 15)}
DUMP_SOURCES = {CARD: "switch", QR: "qr"}


class Calendar:
    """Reads what it is asked for, once."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._dumps: dict[tuple[date, str], DumpFile | None] = {}
        self._payout_runs: dict[int, bool] = {}

    @cached_property
    def reports(self) -> dict[int, Mis]:
        """All of them, since there is one a day and no index on the date."""
        return {mis.id: mis for mis in sorted(self._reader.where(tables.REPORTS))}

    @cached_property
    def _reports_by_day(self) -> dict[date, Mis]:
        return {mis.settlement_date: mis for mis in self.reports.values()}

    @cached_property
    def _deadlines(self) -> dict[tuple[date, str], datetime]:
        return {(row.settlement_date, row.checkpoint): row.due_at for row in self._reader.where(tables.DEADLINES)}

    def report_for(self, day: date) -> Mis | None:
        return self._reports_by_day.get(day)

    def due(self, day: date, checkpoint: str) -> datetime:
        return self._deadlines.get((day, checkpoint)) or clock.at(day + timedelta(days=1), USUALLY_DUE[checkpoint])

    def first_run_after(self, moment: datetime, earliest: date) -> date:
        """The first settlement date, from `earliest` on, whose MIS was or will be generated after `moment`."""
        day = max(earliest, clock.local(moment).date() - timedelta(days=1))
        while (((mis := self.report_for(day)) and mis.generated_at) or self.due(day, "mis_generated")) < moment:
            day += timedelta(days=1)
        return day

    def dump_file(self, day: date, channel: str) -> DumpFile | None:
        """The last that was parsed whole, or else the last one received."""
        if (day, channel) not in self._dumps:
            wanted = joined("AND", [among("settlement_date", [str(day)]), among("source", [DUMP_SOURCES[channel]])])
            files = sorted(self._reader.where(tables.DUMP_FILES, wanted))
            whole = whole_files(files)
            self._dumps[day, channel] = whole[-1]._replace(is_whole=True) if whole else files[-1] if files else None
        return self._dumps[day, channel]

    def has_payout_run(self, mis_id: int) -> bool:
        if mis_id not in self._payout_runs:
            self._payout_runs[mis_id] = bool(self._reader.where(tables.PAYOUTS, among("mis_id", [mis_id]), "LIMIT 1"))
        return self._payout_runs[mis_id]
