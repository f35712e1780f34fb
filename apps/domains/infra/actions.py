"""Actions on the TMS's own process. They take no host, so nothing can aim them at the switch or the MMS."""

from typing import Literal

from pydantic import Field

from apps.estate.facts.shapes import Arguments
from apps.tools.action_contract import Inverse, Radius, RateLimit, Targets, action_tool, subject

THE_TMS = subject("platform", "tms")


class NoArguments(Arguments):
    pass


class LogLevel(Arguments):
    level: Literal["debug", "info", "notice", "warning", "error"]


class ScrapeInterval(Arguments):
    seconds: int = Field(ge=5, le=300)


@action_tool("infra", "T1", "A8", radius=Radius.PLATFORM, rate_limit=RateLimit(4))
def trigger_gc(args: NoArguments) -> Targets:
    """Have the TMS collect its garbage."""
    return Targets(summary="Collect garbage in the TMS.", subjects=[THE_TMS])


@action_tool(
    "infra", "T1", "A8", radius=Radius.PLATFORM, rate_limit=RateLimit(4), inverse=Inverse("set_log_level", "level")
)
def set_log_level(args: LogLevel) -> Targets:
    """Set how much the TMS logs."""
    return Targets(summary=f"Set the TMS's log level to {args.level}.", subjects=[THE_TMS])


@action_tool(
    "infra",
    "T1",
    "A8",
    radius=Radius.PLATFORM,
    rate_limit=RateLimit(4),
    inverse=Inverse("set_scrape_interval", "seconds"),
)
def set_scrape_interval(args: ScrapeInterval) -> Targets:
    """Set how often the TMS gathers its own metrics."""
    return Targets(summary=f"Gather the TMS's metrics every {args.seconds} seconds.", subjects=[THE_TMS])
