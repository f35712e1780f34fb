"""Templates, the files built from them, and their pushes, repeated as the TMS repeats them."""

from collections import Counter
from hashlib import sha256
from typing import Any

from apps.estate import models as tables
from apps.simulator.recorder import Recorder
from apps.simulator.script import Campaign, Script
from apps.simulator.traffic.jobs import record_job
from apps.simulator.traffic.routine import first_content, revised
from apps.simulator.world.calendar import HOUR, MINUTE
from apps.simulator.world.fleet import Terminal
from apps.simulator.world.secrets import HOSTILE_TEXTS
from apps.simulator.world.world import World

ATTEMPTS = 3
# A device's words say nothing of the cause.
REFUSALS = (None, "", "rc=-1", "0x8004", "update unsuccessful", "NAK", HOSTILE_TEXTS[0], HOSTILE_TEXTS[-1])


def checksum(world: World, template_id: int, which: str) -> str:
    return sha256(f"{world.seed}/{template_id}/{which}".encode()).hexdigest()


class PushRecorder:
    def __init__(self, script: Script, out: Recorder) -> None:
        self.script, self.out, self.world = script, out, script.world
        self.random, self.now = script.world.random("pushes"), script.world.calendar.now

    def record(self) -> None:
        campaigns = sorted(self.script.campaigns, key=lambda campaign: campaign.at)
        latest = {campaign.name: campaign for campaign in campaigns}
        majors = {name: 10 + place for place, name in enumerate(latest)}
        minors: Counter[str] = Counter()
        contents: dict[str, dict[str, Any]] = {}
        for number, campaign in enumerate(campaigns, start=self.random.randint(20, 700)):
            campaign.id, campaign.version = number, f"{majors[campaign.name]}.{minors[campaign.name]}"
            minors[campaign.name] += 1
            before = contents.get(campaign.name) or first_content(campaign.config_type)
            contents[campaign.name] = revised(before, campaign.change, campaign.config_type)
            is_active = latest[campaign.name] is campaign and campaign.vendor is not None
            self._record_template(campaign, contents[campaign.name], is_active)
            if not campaign.targets:
                self._preinstall(campaign)
            for place, terminal in enumerate(campaign.targets):
                self._push(campaign, terminal, campaign.at + place * 2 * MINUTE // len(campaign.targets))

    def _record_template(self, campaign: Campaign, content: dict[str, Any], is_active: bool) -> None:
        shared: dict[str, Any] = {
            "config_type": campaign.config_type,
            "vendor": campaign.vendor,
            "model": campaign.model,
            "version": campaign.version,
            "inserted_at": campaign.at - self.random.randint(5 * MINUTE, 40 * MINUTE),
        }
        self.out.add(
            tables.Template, id=campaign.id, name=campaign.name, content=content, is_active=is_active, **shared
        )
        folder = "keys" if campaign.config_type == "keys_config" else campaign.config_type
        self.out.add(
            tables.ConfigFile,
            template_id=campaign.id,
            file_path=f"builds/{folder}/t{campaign.id}.bin",
            file_size=self.random.randint(2_000_000, 6_000_000),
            checksum=checksum(self.world, campaign.id, "built"),
            **shared,
        )

    def _preinstall(self, campaign: Campaign) -> None:
        for terminal in self.world.terminals:
            if terminal.vendor == campaign.vendor and campaign.model in (None, terminal.model):
                terminal.versions[campaign.config_type] = campaign.version

    def _push(self, campaign: Campaign, terminal: Terminal, at: int) -> None:
        script = self.script
        for _ in range(ATTEMPTS):
            if at > self.now:
                return
            if script.queue_stuck_since and at >= script.queue_stuck_since:
                self._log(campaign, terminal, at, "pending")
                record_job(self.out, self.now, "parameter_push", {"serial_number": terminal.serial}, at, None)
                return
            answered = campaign.applied_at.get(terminal) or at + self.random.randint(15, 200)
            back = None if terminal in campaign.applied_at else script.back_online_at(terminal, answered)
            if back or answered > self.now:
                self._log(campaign, terminal, at, "sent")
                at = back + 5 * MINUTE if back and back < self.now else at + 4 * HOUR
                continue
            is_refused = self._refuses(campaign, terminal)
            self._log(campaign, terminal, at, "failed" if is_refused else "acknowledged", answered)
            if not is_refused and terminal not in campaign.not_applying:
                terminal.versions[campaign.config_type] = campaign.version
                return
            at += 30 * MINUTE

    def _refuses(self, campaign: Campaign, terminal: Terminal) -> bool:
        if campaign.is_corrupt or terminal in campaign.refusing:
            return True
        is_sure = terminal in self.script.spared or terminal in campaign.applied_at
        return not is_sure and self.random.random() < self.world.habits.push_failure_rate

    def _log(self, campaign: Campaign, terminal: Terminal, at: int, status: str, answered: int | None = None) -> None:
        received = checksum(self.world, campaign.id, "damaged" if campaign.is_corrupt else "built")
        self.out.add(
            tables.Push,
            serial_number=terminal.serial,
            template_id=campaign.id,
            config_type=campaign.config_type,
            version=campaign.version,
            status=status,
            error_message=self.random.choice(REFUSALS) if status == "failed" else None,
            push_details={"checksum": received} if answered else None,
            triggered_by="auto_sync" if campaign.vendor else "fleet.admin",
            inserted_at=at,
            sent_at=None if status == "pending" else min(at + 3, self.now),
            answered_at=answered,
        )
