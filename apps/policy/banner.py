from typing import Any

from django.http import HttpRequest

from apps.accounts.models import User
from apps.core import wording
from apps.policy.models import Agent, Switch
from apps.policy.switches import thrown


def kill_switches(request: HttpRequest) -> dict[str, Any]:
    """The banner's words, read only by a page that shows them."""

    def notice() -> str:
        user = getattr(request, "user", None)  # a request that is refused early has none
        if not (isinstance(user, User) and user.may_read):
            return ""
        names = thrown()
        if Switch.Name.KILL_ALL in names:
            return "The kill switch for all agents is on. No action will run, approved or not."
        if stopped := [agent.label for agent in Agent if Switch.kill_name(agent) in names]:
            whose = "its" if len(stopped) == 1 else "their"
            return f"The kill switch is on for {wording.listed(stopped)}. None of {whose} actions will run."
        return ""

    return {"kill_switch_notice": notice}
