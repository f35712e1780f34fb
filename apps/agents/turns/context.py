"""What an agent plans a turn from: its incident, the playbooks and precedents that fit it, and the investigator."""

from datetime import timedelta
from functools import cached_property

from django.db.models import Q

from apps.agents.actions.calls import serials_in
from apps.agents.models.decisions import Action
from apps.agents.models.incidents import Finding, Incident
from apps.agents.shared_state import known_down
from apps.agents.turns import diagnoses
from apps.agents.turns.precedents import Precedent, precedents_of
from apps.core import clock
from apps.estate.identity import having
from apps.investigations.report import Report
from apps.investigations.scope.subject import Scope
from apps.playbooks import service as playbooks
from apps.playbooks import terms
from apps.playbooks.models import Playbook
from apps.policy import learned
from apps.policy.models import Policy
from apps.tools.action_contract import tools_of


class TurnContext:
    """Everything is read when it is first asked for, so a turn that only waits costs little."""

    def __init__(self, incident: Incident) -> None:
        self.incident, self.policy, self.now = incident, Policy.of(incident.agent), clock.now()
        self.reports: dict[str, Report] = {}
        self.parameters: dict[str, float] = {}

    @cached_property
    def findings(self) -> list[Finding]:
        """Those still open, oldest first."""
        return list(self.incident.open_findings())

    @cached_property
    def serial_numbers(self) -> list[str]:
        return self.incident.serial_numbers()

    @cached_property
    def down(self) -> set[str]:
        """Those of its terminals that any agent, or the TMS, knows to be down."""
        return known_down(self.serial_numbers)

    @cached_property
    def actions(self) -> list[Action]:
        """Everything proposed for it, or for an incident that it absorbed, oldest first."""
        family = [self.incident.pk, *self.incident.merged.values_list("pk", flat=True)]
        return list(Action.objects.filter(incident__in=family).defer("proposal", "limits").order_by("pk"))

    @cached_property
    def related(self) -> list[Action]:
        """Its actions, and what agents have asked for its terminals elsewhere: before a split, for one."""
        own, serials = {action.pk for action in self.actions}, set(self.serial_numbers)
        since = max(self.incident.started_at, self.now - timedelta(days=1))
        others = Action.objects.filter(Q(finished_at=None) | Q(finished_at__gte=since), decision__isnull=False)
        others = others.filter(tool__in=tools_of(self.incident.agent)).exclude(state=Action.State.SHADOWED)
        found = [
            pk
            for pk, params in others.values_list("pk", "params")
            if pk not in own and serials.intersection(serials_in(params))
        ]
        elsewhere = having(Action.objects.defer("proposal", "limits"), "pk", found)
        return sorted([*self.actions, *elsewhere], key=lambda action: action.pk)

    def carried_out(self, *tools: str) -> list[Action]:
        """The actions of these tools that reached the gateway, whatever came of them."""
        return [action for action in self.actions if action.tool in tools and action.executed_at]

    @cached_property
    def precedents(self) -> list[Precedent]:
        return precedents_of(self.incident)

    def learned(self, name: str, key: str = "") -> float:
        """A learned parameter, for this incident's fingerprint unless it is kept under another key."""
        if name not in self.parameters:
            self.parameters[name] = learned.value_of(name, key or self.incident.fingerprint_key)
        return self.parameters[name]

    def diagnose(self, scope: Scope | None = None) -> Report:
        """The investigator's report on the incident, or on a part of it."""
        scope = scope or self.incident.question_scope()
        key = scope.model_dump_json()
        if key not in self.reports:
            changes = [self.incident.started_at, *(finding.raised_at for finding in self.findings[-1:])]
            changes += [action.finished_at for action in self.actions if action.finished_at]
            fresh = diagnoses.fresh_report(self.incident, scope, max(changes))
            self.reports[key] = fresh or diagnoses.new_report(self.incident, scope, self.policy)
        return self.reports[key]

    def playbooks(self, cause: str, confidence: str | None) -> list[Playbook]:
        """Those whose pattern fits and whose preconditions hold, given this diagnosis."""
        facts: terms.Facts = {
            "cause": cause,
            "confidence": confidence,
            "severity": self.incident.severity,
            "terminals": len(self.serial_numbers),
            "actions": sum(bool(action.executed_at) for action in self.actions),
            "age_minutes": (self.now - self.incident.started_at).total_seconds() / 60,
            "hour": clock.local(self.now).hour,
        }
        fitting = playbooks.matching(self.incident.domain, self.incident.fingerprint)
        return [playbook for playbook in fitting if terms.holds(playbook.preconditions, facts)]
