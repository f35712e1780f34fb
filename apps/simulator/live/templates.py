"""Templates, the files built from them, and which is each terminal's target."""

import json
from dataclasses import dataclass, field
from typing import Any

from apps.estate import models as tables
from apps.simulator.live.run import NotFound, Run
from apps.simulator.live.truth import Fault
from apps.simulator.traffic.pushes import checksum
from apps.simulator.traffic.routine import revised
from apps.simulator.world.fleet import Terminal


@dataclass(eq=False)
class Template:
    id: int
    name: str
    config_type: str
    vendor: str | None
    model: str | None
    version: str
    content: dict[str, Any]
    is_quarantined: bool = False
    is_corrupt: bool = False
    builds: int = 1
    refusing: set[Terminal] = field(default_factory=set)
    needs_restart: set[Terminal] = field(default_factory=set)
    knocks_out: set[Terminal] = field(default_factory=set)
    knocks_out_after: tuple[int, int] = (60, 300)  # seconds, at least and at most
    fault: Fault | None = None


class Templates:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.by_id: dict[int, Template] = {}
        self.newest: dict[tuple[str, str], Template] = {}  # by model and config type
        self.group_rules: dict[tuple[str, str], str] = {}  # a version, by group and config type
        contents = dict(run.out.read(tables.Template, "id, content"))
        for campaign in sorted(run.script.campaigns, key=lambda campaign: campaign.id):
            template = Template(
                campaign.id,
                campaign.name,
                campaign.config_type,
                campaign.vendor,
                campaign.model,
                campaign.version,
                json.loads(contents[campaign.id]),
                is_corrupt=campaign.is_corrupt,
                refusing=campaign.refusing,
                needs_restart=campaign.not_applying,
            )
            self._remember(template)

    def named(self, template_id: int) -> Template:
        if template_id not in self.by_id:
            raise NotFound(f"There is no template {template_id}.")
        return self.by_id[template_id]

    def target(self, terminal: Terminal, config_type: str) -> Template | None:
        """Its model's newest version, unless its group's rule names another. None while that is in quarantine."""
        template = self.newest.get((terminal.model, config_type))
        if template and (version := self.group_rules.get((terminal.group_name, config_type))):
            named = (each for each in self.by_id.values() if (each.name, each.version) == (template.name, version))
            template = next(named, template)
        return None if template is None or template.is_quarantined else template

    def add_version(self, model: str, config_type: str, change: dict[str, Any]) -> Template:
        last = self.newest[model, config_type]
        major, minor = last.version.split(".")
        template = Template(
            self.run.out.next_id(tables.Template),
            last.name,
            config_type,
            last.vendor,
            model,
            f"{major}.{int(minor) + 1}",
            revised(last.content, change, config_type),
        )
        self._remember(template)
        self.run.out.add(
            tables.Template,
            id=template.id,
            name=template.name,
            content=template.content,
            is_active=True,
            **self._description(template),
        )
        self._add_file(template)
        self.run.out.change(tables.Template, last.id, is_active=False)
        if last.fault:
            last.fault.end(self.run.now, "people")
        return template

    def rebuild(self, template: Template) -> None:
        template.builds += 1
        self._add_file(template)
        if template.is_corrupt and template.fault:
            template.fault.end(self.run.now, "regenerate_config_artifact")
        template.is_corrupt = False

    def set_quarantine(self, template: Template, is_quarantined: bool) -> None:
        template.is_quarantined = is_quarantined
        is_newest = self.newest.get((template.model or "", template.config_type)) is template
        self.run.out.change(tables.Template, template.id, is_active=is_newest and not is_quarantined)
        if is_quarantined and template.fault and "quarantine_template" in template.fault.remedies:
            template.fault.end(self.run.now, "quarantine_template")

    def received_checksum(self, template: Template, is_damaged: bool) -> str:
        return checksum(self.run.world, template.id, "damaged" if is_damaged else "built")

    def _remember(self, template: Template) -> None:
        self.by_id[template.id] = template
        if template.model:
            self.newest[template.model, template.config_type] = template

    def _add_file(self, template: Template) -> None:
        self.run.out.add(
            tables.ConfigFile,
            template_id=template.id,
            file_path=f"builds/{template.config_type}/t{template.id}-{template.builds}.bin",
            file_size=self.run.luck("file", template.id).randint(2_000_000, 6_000_000),
            checksum=self.received_checksum(template, is_damaged=False),
            **self._description(template),
        )

    def _description(self, template: Template) -> dict[str, Any]:
        shared = {name: getattr(template, name) for name in ("config_type", "vendor", "model", "version")}
        return shared | {"inserted_at": self.run.now}
