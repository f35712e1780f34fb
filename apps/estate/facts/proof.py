"""What a change has shown of itself so far, and so to how many more terminals it may go."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from apps.analysis.sequential import first_alarm
from apps.core import clock
from apps.estate.facts.deployments import attributes_of
from apps.estate.facts.fleet.changes import CLOCK_SLACK, DROPS_WITHIN, USUAL_DROPS
from apps.estate.facts.fleet.harm import DROPS_LUCK, Harm, harm_after, interrupted
from apps.estate.facts.fleet.offline import SILENT_AFTER, offline_among
from apps.estate.facts.fleet.silences import last_heartbeats
from apps.estate.facts.receipts import Change, Receipt, receipts_of
from apps.estate.facts.rollouts.upgrades import STALLED_AFTER

FIRST_STEP, GROWTH = 5, 2  # so many terminals may be at risk, or so many for each that has proved it
SHORTEST_SOAK = timedelta(minutes=10)
LONG, ESTABLISHED_ON = timedelta(days=1), 10  # run for so long on so many of a kind, it needs no steps there
LOST_AFTER = {"template": timedelta(minutes=30), "package": 2 * STALLED_AFTER}
ALIKE_IN = ("model", "firmware_band")

Kind = tuple[str | None, ...]


class Sending(NamedTuple):
    """One of Tillwatch's own. It has no end while nobody knows whether it was carried out."""

    began: datetime
    ended: datetime | None


class Proof:
    """A terminal proves a change by running it, and being heard after the soak. Silence proves nothing.

    `sent` is what Tillwatch has sent lately. `since` sets aside the harm that came before a supervisor let it go on.
    """

    def __init__(self, change: Change, sent: Mapping[str, Sending], soak: timedelta, since: datetime | None) -> None:
        self.change, self.soak, self.since, self.now = change, soak, since, clock.now()
        self.sent = {serial: each for serial, each in sent.items() if not since or each.began > since}

    @cached_property
    def receipts(self) -> dict[str, Receipt]:
        return receipts_of(self.change)

    def answer_to(self, serial: str, sent_at: datetime) -> Receipt | None:
        receipt = self.receipts.get(serial)
        return receipt if receipt and receipt.sent_at >= sent_at - CLOCK_SLACK else None

    @cached_property
    def exposed(self) -> dict[str, datetime]:
        """When each took it, oldest first. One that we sent it may have died before it could say so."""
        times = {serial: receipt.taken_at for serial, receipt in self.receipts.items() if receipt.taken_at}
        for serial, (began, _) in self.sent.items():
            if not self._has_refused(serial):
                times[serial] = max(began, times.get(serial, began))
        return dict(sorted(times.items(), key=lambda pair: (pair[1], pair[0])))

    @cached_property
    def harm(self) -> Harm:
        return harm_after({serial: at for serial, at in self.exposed.items() if not self.since or at > self.since})

    @cached_property
    def proven(self) -> set[str]:
        running = {
            serial: at
            for serial, at in self.exposed.items()
            if (receipt := self.receipts.get(serial)) and receipt.is_running and self._has_outlived(serial, self.soak)
        }
        lately = {serial: at for serial, at in running.items() if at > self.now - LONG}
        return running.keys() - interrupted(lately, self.soak)

    @cached_property
    def at_risk(self) -> set[str]:
        """Those that we sent it, and on which it may yet do harm."""
        return {
            serial
            for serial in self.sent.keys() - self.proven
            if not (self._has_refused(serial) or self._is_lost(serial))
        }

    def next_step(self, serials: Collection[str]) -> list[str]:
        """Those of them that it may go to now. It grows by the evidence of the whole, and of each kind of terminal."""
        kinds = self._kinds_of({*serials, *self.proven, *self.at_risk})
        safe, witnesses = self._veterans(serials), self.proven
        if self._was_taken_back():  # those that were spared say nothing of the rest, so the steps begin again
            witnesses = witnesses & self.sent.keys()
        else:
            long_running = {serial for serial in witnesses if self.exposed[serial] <= self.now - LONG}
            old = Counter(kinds[serial] for serial in long_running | safe)
            safe |= {serial for serial in kinds if old[kinds[serial]] >= ESTABLISHED_ON}
        proven, risked = (Counter(kinds[serial] for serial in each) for each in (witnesses, self.at_risk - safe))
        step = {serial for serial in serials if serial in safe or serial in self.at_risk}
        for serial in self._mixed(set(serials) - step, kinds):
            if risked.total() >= _bearable(proven.total()):
                break
            if risked[kinds[serial]] < _bearable(proven[kinds[serial]]):
                risked[kinds[serial]] += 1
                step.add(serial)
        return sorted(step)

    def _was_taken_back(self) -> bool:
        """More than chance explains dropped after taking it, and no longer run it: someone had to put them back."""
        without = {
            serial: at
            for serial, at in self.exposed.items()
            if (receipt := self.receipts.get(serial)) and receipt.taken_at and not receipt.is_running
        }
        if not (harmed := interrupted(without, DROPS_WITHIN)):
            return False
        harmed |= {drop.serial_number for drop in self.harm.dropped}
        return bool(first_alarm((serial in harmed for serial in self.exposed), USUAL_DROPS, DROPS_LUCK))

    def _veterans(self, serials: Collection[str]) -> set[str]:
        """Those that took this very change long ago, and came to no harm by it."""
        taken = {
            serial: at
            for serial in serials
            if (at := self.exposed.get(serial)) and at <= self.now - LONG and self._has_outlived(serial, self.soak)
        }
        return taken.keys() - interrupted(taken, DROPS_WITHIN)

    def _mixed(self, serials: set[str], kinds: Mapping[str, Kind]) -> list[str]:
        """One of each kind in turn, and not by serial number, which would put one shop's terminals together."""
        seen: Counter[Kind] = Counter()
        places = {}
        for serial in sorted(serials, key=lambda each: sha256(f"{self.change.key} {each}".encode()).digest()):
            seen[kinds[serial]] += 1
            places[serial] = seen[kinds[serial]]
        return sorted(places, key=places.__getitem__)

    def _kinds_of(self, serials: set[str]) -> dict[str, Kind]:
        known = attributes_of(serials)
        return {serial: tuple(known.get(serial, {}).get(name) for name in ALIKE_IN) for serial in serials}

    def _has_refused(self, serial: str) -> bool:
        answer = self.answer_to(serial, self.sent[serial].began)
        return bool(answer and answer.is_refused)

    def _is_lost(self, serial: str) -> bool:
        receipt = self.receipts.get(serial)
        if receipt and (receipt.taken_at or receipt.is_queued):
            return False
        return self._has_outlived(serial, LOST_AFTER[self.change.kind])

    def _has_outlived(self, serial: str, span: timedelta) -> bool:
        at = self.exposed[serial]
        if sending := self.sent.get(serial):
            at = max(at, sending.ended or self.now)
        is_offline = serial in self._offline
        heard = self._hearts.get(serial) or (None if is_offline else self.now - SILENT_AFTER)
        return bool(heard and heard >= at + (max(span, DROPS_WITHIN) if is_offline else span))

    @cached_property
    def _hearts(self) -> Mapping[str, datetime | None]:
        return last_heartbeats(self.exposed)

    @cached_property
    def _offline(self) -> set[str]:
        return offline_among(self.exposed)


def _bearable(proven: int) -> int:
    return max(FIRST_STEP, GROWTH * proven)
