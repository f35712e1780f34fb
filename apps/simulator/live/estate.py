"""A generated history that goes on."""

import threading
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Self
from uuid import uuid4

from apps.simulator.generator import write_script
from apps.simulator.live.faults.catalogue import KINDS
from apps.simulator.live.faults.kinds import Scene
from apps.simulator.live.gateway import Gateway, Reply
from apps.simulator.live.ledger import Ledger
from apps.simulator.live.parts import Parts
from apps.simulator.live.run import OldRules, Publish, Run
from apps.simulator.live.truth import Fault
from apps.simulator.script import Script
from apps.simulator.storage import EstateWriter
from apps.simulator.traffic.history import record_history
from apps.simulator.world.world import Blueprint

UNSETTLED_DAYS = 2  # today's and yesterday's


class LiveEstate:
    """Fills two empty databases with a history, and carries it on from its end. Any thread may call it."""

    def __init__(
        self, source: Blueprint | Script, transactions_url: str, mms_url: str, old_rules: OldRules | None = None
    ) -> None:
        script = source if isinstance(source, Script) else write_script(source, faults=())[0]
        self._writer = EstateWriter(transactions_url, mms_url)
        self.urls, self.world, self.old_rules = self._writer.urls, script.world, old_rules or OldRules()
        handover = record_history(script, self._writer, UNSETTLED_DAYS)
        self._run = Run(script, Ledger(self._writer, handover.last_ids), self.old_rules)
        self.parts = Parts(self._run, handover)
        self.gateway = Gateway(self.parts)
        self.faults: list[Fault] = []  # those still to begin included
        self.lock = threading.RLock()
        self._messages: list[tuple[str, dict[str, Any] | str]] = []
        self._publish: Publish | None = None
        self.step(self.now)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._writer.__exit__()

    @property
    def now(self) -> datetime:
        return datetime.fromtimestamp(self._run.now, UTC)

    def step(self, until: datetime | timedelta) -> datetime:
        """Commits all that has happened by then, and only then publishes it. Time never goes back."""
        with self.lock:
            self._run.advance(int((self.now + until if isinstance(until, timedelta) else until).timestamp()))
            self._run.out.flush(heartbeat=self._run.now)
            if self._publish:
                messages, self._messages = self._messages, []
                for topic, payload in messages:
                    self._publish(topic, payload)
            return self.now

    def inject(
        self, kind: str, at: datetime | None = None, strength: float | None = None, serial: str | None = None
    ) -> Fault:
        """Now, or later. `strength` is from 0 to 1, and `serial` a terminal to strike; both are drawn if left out."""
        if kind not in KINDS:
            raise ValueError(f"There is no fault called {kind!r}.")
        with self.lock:
            if serial:
                self.parts.devices.named(serial)
            fault = self._add_fault(kind, max(self._run.now, int((at or self.now).timestamp())), strength, serial)
            self.step(self.now)
            return fault

    def draw_faults(self, mix: Mapping[str, float]) -> None:
        """From now on, each kind at random at its rate a week."""

        def plan(day: int) -> None:
            for name, per_week in mix.items():
                kind, luck = KINDS[name], self._run.luck("mix", name, day)
                per_day = per_week / 7 * (len(self.world.terminals) / 1000 if kind.grows_with_fleet else 1)
                (first, last), part = kind.hours, 0.0
                while per_day and (part := part + luck.expovariate(per_day)) < 1:
                    if (at := self._run.calendar.at(day, first + part * (last - first))) > self._run.now:
                        self._add_fault(name, at)

        with self.lock:
            self._run.daily(plan, self._run.calendar.day_of(self._run.now))

    def act(self, tool: str, params: Mapping[str, Any], key: str | None = None) -> Reply:
        """A call of the gateway, in this process: the status and the body."""
        with self.lock:
            reply = self.gateway.handle(tool, params, uuid4().hex if key is None else key)
            self.step(self.now)
            return reply

    def publish_to(self, publish: Publish) -> None:
        with self.lock:
            if self._publish is None:
                self._run.publisher = lambda topic, payload: self._messages.append((topic, payload))
                self.parts.devices.start_status_messages()
            self._publish = publish

    def _add_fault(self, kind: str, at: int, strength: float | None = None, serial: str | None = None) -> Fault:
        twins = sum((fault.kind, fault.at) == (kind, at) for fault in self.faults)
        fault, luck = Fault(kind, at), self._run.luck("fault", kind, at, twins)
        drawn = luck.random()
        self._run.at(
            at, KINDS[kind].begin, Scene(self.parts, fault, luck, drawn if strength is None else strength, serial)
        )
        self.faults.append(fault)
        return fault
