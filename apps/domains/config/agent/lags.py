"""Where each terminal stands with the template that it lacks. These are facts; the investigator says why."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from apps.agents.models.decisions import Action
from apps.agents.models.incidents import Finding
from apps.agents.shared_state import actions_on
from apps.core import clock
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.config.drift import drifts
from apps.estate.facts.config.pushes import TemplateCohort
from apps.estate.facts.config.refusals import ROOM_TO_UNPACK, compare_free_storage, rooms_around
from apps.estate.facts.config.templates import TemplateRow, last_built_at
from apps.estate.facts.config.tries import Try, tries_of
from apps.estate.facts.deployments import attributes_of
from apps.estate.identity import having
from apps.sensors.conditions import Kind

REBUILD = "regenerate_config_artifact"
REBUILD_COUNTS_FOR = timedelta(days=1)


@dataclass
class Lag:
    serial: str
    attributes: dict[str, str | None]
    statuses: set[str] = field(default_factory=set)  # of all its pushes of this template
    last: Try | None = None
    taken: Try | None = None  # the last that it acknowledged, whatever became of later ones
    lacked_room: bool = False  # when it last refused
    has_room_again: bool = False
    fell_back: bool = False  # it had the template in effect, or has had ample time to, and has not taken it since

    @property
    def last_status(self) -> str:
        return self.last.status if self.last else ""

    @property
    def pushed_at(self) -> datetime | None:
        return self.last.inserted_at if self.last else None

    @property
    def undecided_until(self) -> datetime | None:
        """While its last push may yet come to something. The investigator holds it late only after that moment."""
        if self.last and self.last.status != "failed" and clock.now() <= self.last.judged_at:
            return self.last.judged_at + timedelta(seconds=1)
        return None

    @property
    def likeness(self) -> tuple[object, ...]:
        """Terminals that agree in this are stuck alike, so that one diagnosis serves for all of them."""
        has_refused = "failed" in self.statuses
        device = [self.attributes.get(name) for name in ("model", "firmware_band")] if has_refused else []
        return (
            self.fell_back,
            not has_refused,
            "acknowledged" in self.statuses,
            self.last_status,
            self.lacked_room,
            *map(str, device),
        )


def serials_by_template(findings: Iterable[Finding]) -> dict[int, set[str]]:
    found = defaultdict(set)
    for finding in findings:
        if isinstance(template_id := finding.data.get("template_id"), int):
            found[template_id].add(finding.subject_ref)
    return dict(found)


def read_lags(template: TemplateRow, serials: Collection[str]) -> list[Lag]:
    """Those that still have it as their target and lack it, since a finding clears a little later."""
    behind = {drift.serial_number for drift in drifts(serials) if drift.target.template_id == template.template_id}
    lags = {serial: Lag(serial, attributes) for serial, attributes in attributes_of(behind & set(serials)).items()}
    for push in tries_of([template.template_id], lags):
        if lag := lags.get(push.serial_number):
            lag.statuses.add(push.status)
            lag.last, lag.taken = push, push if push.status == "acknowledged" else lag.taken
    _note_falling_back(template, [lag for lag in lags.values() if lag.taken])
    if any("failed" in lag.statuses for lag in lags.values()):
        with suppress(SourceUnavailable), explaining_failures():  # the diagnosis says so, and is the less sure for it
            _note_storage(template, lags)
    return [lags[serial] for serial in sorted(lags)]


def _note_falling_back(template: TemplateRow, acknowledged: list[Lag]) -> None:
    drifting = Finding.objects.filter(condition=Kind.DRIFT, cleared_at=None, data__template_id=template.template_id)
    began = dict(
        having(drifting.values_list("subject_ref", "raised_at"), "subject_ref", (lag.serial for lag in acknowledged))
    )
    for lag in acknowledged:
        lag.fell_back = bool(lag.taken and lag.taken.was_undone(began.get(lag.serial)))


def _note_storage(template: TemplateRow, lags: dict[str, Lag]) -> None:
    storage = compare_free_storage(TemplateCohort(template_id=template.template_id))
    needed = ROOM_TO_UNPACK * (storage.file_mb or 0)
    short = {room.serial_number: room for room in storage.readings if room.free_mb < needed}
    for serial in short.keys() & lags.keys():
        lags[serial].lacked_room = True
    for latest in rooms_around(dict.fromkeys(short.keys() & lags.keys(), clock.now())):
        is_newer = latest.reported_at > short[latest.serial_number].refused_at
        lags[latest.serial_number].has_room_again = is_newer and latest.free_mb >= needed


@dataclass(frozen=True)
class Build:
    """A template's latest file, and how it has fared."""

    at: datetime
    was_asked_for: bool  # through Tillwatch, from any incident
    accepted: int
    refused: int
    awaited_until: datetime | None  # while a push of it may yet be answered

    @classmethod
    def of(cls, template: TemplateRow) -> "Build":
        now = clock.now()
        rebuilds = actions_on(REBUILD, now - REBUILD_COUNTS_FOR, template_id=template.template_id)
        asked = [each.executed_at for each in rebuilds if each.state == Action.State.SUCCEEDED and each.executed_at]
        at = max([template.inserted_at, last_built_at(template.template_id) or template.inserted_at, *asked])
        pushes = tries_of([template.template_id], since=at)
        counts = Counter(push.status for push in pushes)
        open_until = [push.overdue_at for push in pushes if not push.is_answered and push.overdue_at > now]
        return cls(at, bool(asked), counts["acknowledged"], counts["failed"], max(open_until, default=None))
