"""The estate that the demo shows, what befalls it, and how far its agents may go."""

from datetime import timedelta
from pathlib import Path

from django.conf import settings

from apps.core import clock
from apps.policy.models import Agent, Mode, Policy
from apps.simulator.generator import write_script
from apps.simulator.isolation import estate_urls
from apps.simulator.live.estate import LiveEstate
from apps.simulator.live.faults.catalogue import USUAL_MIX
from apps.simulator.live.run import OldRules
from apps.simulator.questions.cases import ask_about
from apps.simulator.world.world import Blueprint

EXAMPLE_KINDS = (
    "offline/config",
    "txn/risk_hold",
    "rollout/",
    "push/bad_template",
    "sla/dump_",
    "offline/area+carrier+coincidence",
    "payments/issuer",
    "risk/mistuned",
)
OPENING = {"network_outage": 0, "hung": 10, "corrupt_artifact": 20, "bad_rollout": 40, "memory_leak": 60}  # minutes
TIMES_THE_USUAL_FAULTS = 3
# The others stay in shadow.
MODES = {"A1": Mode.SUGGEST, "A2": Mode.AUTO_LOW_RISK, "A3": Mode.SUGGEST}


def build_demo_estate(folder: Path, seed: int = 1) -> tuple[LiveEstate, list[str]]:
    """In a folder that holds none, with a history that ends now. Also returns example questions about that history."""
    script, incidents = write_script(Blueprint(str(seed), 2000, 45, settings.TIME_ZONE, clock.now()))
    estate = LiveEstate(script, *estate_urls(folder), OldRules(repush=False))  # as an owner who promotes A2 would
    for kind, minutes in OPENING.items():
        estate.inject(kind, estate.now + timedelta(minutes=minutes), strength=0.7)
    estate.draw_faults({kind: rate * TIMES_THE_USUAL_FAULTS for kind, rate in USUAL_MIX.items()})
    cases = ask_about(script.world, (incident for incident in incidents if incident.is_fair()))
    faults = [case for case in cases if case.phrasing == "plain" and any("." in cause for cause in case.causes)]
    examples = (next((case for case in faults if case.kind.startswith(kind)), None) for kind in EXAMPLE_KINDS)
    return estate, [case.question for case in examples if case]


def set_demo_policies() -> None:
    """An approval lasts a day, since an hour of the demo's passes in minutes."""
    for agent in Agent.values:
        Policy.objects.create(agent=agent, mode=MODES.get(agent, Mode.SHADOW), approval_minutes=24 * 60)
