from apps.agents.models.incidents import Domain, Incident
from apps.playbooks.catalogue import Catalogue, PastIncident
from apps.policy.models import Agent
from apps.tools.action_contract import tools_of

OWNERS: dict[str, Agent] = {
    Domain.FLEET: Agent.FLEET_HEALTH,
    Domain.CONFIG: Agent.CONFIG_COMPLIANCE,
    Domain.ROLLOUT: Agent.ROLLOUT,
    Domain.SETTLEMENT: Agent.SETTLEMENT,
    Domain.RISK: Agent.RISK_TRIAGE,
    Domain.INFRA: Agent.INFRA,
}


def _latest(domain: str, most: int) -> list[PastIncident]:
    incidents = Incident.objects.filter(domain=domain).order_by("-pk")[:most]
    return [PastIncident(each.ref, each.summary, each.status, each.opened_at, each.fingerprint) for each in incidents]


CATALOGUE = Catalogue(tools_of=lambda domain: tools_of(OWNERS[domain]), incidents_of=_latest)
