"""A live estate that outlasts its process.

The simulator is repeatable, so it is enough to keep the seed and what was done from outside, and to play them again.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import uuid4

from pydantic import BaseModel

from apps.simulator.demo import stories
from apps.simulator.demo.home import write_json
from apps.simulator.isolation import ESTATE_FILES, estate_urls
from apps.simulator.live.estate import LiveEstate
from apps.simulator.live.gateway import Reply
from apps.simulator.live.truth import Fault

STATE_FILE, JOURNAL_FILE = "state.json", "journal.jsonl"


class CannotResume(Exception):
    pass


class State(BaseModel):
    seed: int
    time_zone: str
    opening: datetime
    now: datetime
    entries: int = 0  # of the journal, by now
    rows: int = 0  # by now, if it was ever played

    @classmethod
    def kept_in(cls, folder: Path) -> "State | None":
        file = folder / STATE_FILE
        return cls.model_validate_json(file.read_bytes()) if file.exists() else None


class DemoEstate(LiveEstate):
    """Builds the estate in `folder` anew, as it stood at `state.now`."""

    def __init__(self, folder: Path, state: State) -> None:
        self._folder, self._state, self._is_replaying = folder, state, True
        self._journal = folder / JOURNAL_FILE
        for name in ESTATE_FILES:
            for file in folder.glob(f"{name}*"):
                file.unlink()
        script, incidents = stories.write_history(state.seed, state.opening)
        super().__init__(script, *estate_urls(folder), replace(stories.OLD_RULES))
        self.examples = stories.example_questions(script, incidents)
        stories.plan_stories(self, state.opening)
        self._replay()
        self._is_replaying = False

    def act(self, tool: str, params: Mapping[str, Any], key: str | None = None) -> Reply:
        with self.lock:
            key = uuid4().hex if key is None else key
            self._note(act=[tool, dict(params), key])
            return super().act(tool, params, key)

    def inject(
        self, kind: str, at: datetime | None = None, strength: float | None = None, serial: str | None = None
    ) -> Fault:
        with self.lock:
            began = max(self.now, at or self.now)
            fault = super().inject(kind, began, strength, serial)
            self._note(inject=[kind, began.isoformat(), strength, serial])
            return fault

    def keep(self) -> None:
        with self.lock:
            self._state.now, self._state.rows = self.now, self._rows()
            write_json(self._folder / STATE_FILE, self._state.model_dump(mode="json"))

    def _note(self, **call: list[Any]) -> None:
        if not self._is_replaying:
            with self._journal.open("a") as journal:
                journal.write(json.dumps({"at": self.now.isoformat(), **call}) + "\n")
            self._state.entries += 1

    def _replay(self) -> None:
        state, lines = self._state, self._journal.read_text().splitlines() if self._journal.exists() else []
        for line in lines[: state.entries]:
            self._play(json.loads(line))
        self._step_by_days(state.now)
        if state.rows not in (0, self._rows()):
            raise CannotResume("The simulator has changed since the demo last ran, and so would its estate.")
        for line in lines[state.entries :]:  # done in the moment before the demo was killed
            self._play(json.loads(line))
        state.entries = len(lines)

    def _play(self, entry: dict[str, Any]) -> None:
        self._step_by_days(datetime.fromisoformat(entry["at"]))
        if "act" in entry:
            self.act(*entry["act"])
        else:
            kind, at, strength, serial = entry["inject"]
            self.inject(kind, datetime.fromisoformat(at), strength, serial)

    def _step_by_days(self, until: datetime) -> None:
        """A step holds its rows in memory."""
        while self.now < until:
            self.step(min(until, self.now + timedelta(days=1)))

    def _rows(self) -> int:
        return self.parts.run.out.last_ids.total()
