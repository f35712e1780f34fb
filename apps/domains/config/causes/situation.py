"""A template that has not reached a terminal, or a group of them, and the reads that its causes' tests share."""

from dataclasses import dataclass
from typing import Any

from apps.core import wording
from apps.domains.config.tools import get_template_delivery
from apps.domains.shared.suggestions import suggest
from apps.estate.facts.config.pushes import PushRow, Stage, TemplateDelivery
from apps.estate.facts.config.templates import TemplateRow
from apps.estate.facts.fleet.terminals import FoundTerminal, TerminalDetail
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.report import SuggestedAction
from apps.investigations.topics import Refuted, Situation

TYPE_NAMES = {"parameter": "parameter", "emv_config": "EMV", "keys_config": "keys", "application": "application"}


@dataclass(kw_only=True)
class OneBehind:
    terminal: TerminalDetail
    found: Evidence[FoundTerminal]
    attempts: list[PushRow]  # of this template, newest first


@dataclass(kw_only=True)
class StalledPush(Situation):
    template: TemplateRow
    cohort: dict[str, str]  # tools' arguments for the terminals asked about
    one: OneBehind | None = None
    stages: dict[Stage, int]  # where it is stuck, with how many terminals
    outcomes: Evidence[Any]  # what shows that

    @property
    def whom(self) -> str:
        return f"terminal {self.one.terminal.serial_number}" if self.one else "the terminals"

    def everywhere(self, inquiry: Inquiry) -> Evidence[TemplateDelivery]:
        return inquiry.read(get_template_delivery, template_id=self.template.template_id)

    def not_stuck_at(self, of_one: str, of_many: str) -> Refuted:
        return Refuted(cite(of_one if self.one else of_many, self.outcomes))

    def suggest(self, *steps: SuggestedAction) -> list[SuggestedAction]:
        """Whatever touches keys is for people alone."""
        if self.template.config_type == "keys_config":
            return [SuggestedAction(description="Tell the key custodians. Key drift is only reported.", risk_tier="T4")]
        return list(steps)

    @property
    def serial_number(self) -> str | None:
        return self.one.terminal.serial_number if self.one else None

    def again(self, when: str) -> SuggestedAction:
        return self.pushing(f"Push the template again {when}.")

    def pushing(self, description: str) -> SuggestedAction:
        keys = {"serial_number": self.serial_number, "template_id": self.template.template_id}
        return suggest(description, "T1" if self.one else "T2", "trigger_config_push", **keys)


def type_name(config_type: str) -> str:
    return TYPE_NAMES.get(config_type, config_type)


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count) or wording.count(count, "time")
