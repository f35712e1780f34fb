"""The admin's first page: what each agent may do now, and what is holding it back."""

from typing import Any

from apps.accounts.access import UserRequest
from apps.core import clock
from apps.policy.admission import has_gateway
from apps.policy.breakers import open_breakers
from apps.policy.budgets import spent_budget
from apps.policy.demotions import standing_demotions
from apps.policy.fingerprints import in_words
from apps.policy.maintenance import windows_at
from apps.policy.models import Agent, Policy, Switch
from apps.policy.supervision import may_supervise

MOST_LISTED = 10


def overview(request: UserRequest, context: dict[str, Any]) -> dict[str, Any]:
    if not request.user.has_perm("policy.view_policy"):
        return context
    now, stored = clock.now(), Switch.objects.in_bulk(field_name="name")

    def switch(name: str) -> Switch:
        return stored.get(name) or Switch(name=name)

    return context | {
        "title": "Overview",
        "may_supervise": may_supervise(request.user),
        "has_gateway": has_gateway(),
        "kill_all": switch(Switch.Name.KILL_ALL),
        "local_only": switch(Switch.Name.LOCAL_ONLY),
        "agents": [
            (policy, switch(Switch.kill_name(policy.agent)), spent_budget(policy)) for policy in map(Policy.of, Agent)
        ],
        "acting": [agent for agent in Agent if agent.acts],
        "breaker_count": open_breakers().count(),
        "breakers": [(row, in_words(row.fingerprint_key)) for row in open_breakers()[:MOST_LISTED]],
        "demotion_count": standing_demotions().count(),
        "demotions": [(row, in_words(row.fingerprint_key)) for row in standing_demotions()[:MOST_LISTED]],
        "windows": [(window, window.open_until(now)) for window in windows_at(now)],
    }
