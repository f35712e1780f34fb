from apps.accounts.models import User
from apps.domains.overview.brief import Brief, brief
from apps.estate.facts.shapes import Arguments
from apps.tools.boundary import Caller, read
from apps.tools.contract import read_tool


@read_tool("investigator", scans_fleet=True)
def get_brief(args: Arguments) -> Brief:
    """What needs someone now, how the estate stands, what happened since the last shift, and what the agents did."""
    return brief()


def brief_for(user: User | None) -> Brief:
    """Through the read boundary, so under the user's merchant scope, and redacted."""
    return read(get_brief, {}, Caller.of(user, "brief", rate_limited=False)).result
