from collections.abc import Collection

from apps.agents.incidents.finders import finders
from apps.agents.models.incidents import Domain, Incident, Severity
from apps.core.directory import directory
from apps.estate.facts.cohorts import DEVICE_ATTRIBUTES
from apps.investigations.report import NOTHING_UNUSUAL, UNDETERMINED, Confidence
from apps.investigations.topics import all_topics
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
CONFIG_TYPES = ("parameter", "emv_config", "keys_config", "application")
OTHER_FAILURE_MODES = ("push.checksum_mismatch", "alert *", "trend *")  # beside the conditions' own names


def _latest(domain: str, most: int) -> list[PastIncident]:
    incidents = Incident.objects.filter(domain=domain).order_by("-pk")[:most]
    return [PastIncident(each.ref, each.summary, each.status, each.opened_at, each.fingerprint) for each in incidents]


def _values_of(term: str) -> Collection[str] | None:
    if term in DEVICE_ATTRIBUTES:
        return directory().values_of(term)
    if term == "cause":
        return [
            NOTHING_UNUSUAL,
            UNDETERMINED,
            *(cause.name for topic in all_topics().values() for cause in topic.causes),
        ]
    if term == "failure_mode":
        seen = Incident.objects.values_list("fingerprint__failure_mode", flat=True).order_by().distinct()
        return {*finders(), *OTHER_FAILURE_MODES, *filter(None, seen)}
    fixed: dict[str, Collection[str]] = {
        "confidence": list(Confidence),
        "severity": Severity.values,
        "config_type": CONFIG_TYPES,
    }
    return fixed.get(term)


CATALOGUE = Catalogue(tools_of=lambda domain: tools_of(OWNERS[domain]), incidents_of=_latest, values_of=_values_of)
