"""Pushes that do not take. Each fault has a model to itself, and spoils one of its current templates."""

from collections.abc import Iterator
from dataclasses import replace

from apps.simulator.faults.incident import NOTHING_UNUSUAL, UNDETERMINED, Incident
from apps.simulator.faults.stage import Fault, Stage
from apps.simulator.script import Campaign, Span
from apps.simulator.traffic.routine import CONFIG_TYPES
from apps.simulator.world.calendar import DAY, HOUR
from apps.simulator.world.fleet import Terminal


def _current_campaign(stage: Stage, least: int = 12) -> Campaign:
    kind = stage.random.choice(CONFIG_TYPES)
    current = {
        campaign.model: campaign
        for campaign in stage.script.campaigns
        if campaign.config_type == kind and campaign.model
    }
    return current[
        stage.take("models", (model for model, campaign in current.items() if len(campaign.targets) >= least))
    ]


def _asked_both_ways(stage: Stage, incident: Incident, victims: list[Terminal]) -> Iterator[Incident]:
    yield replace(incident, terminal=stage.terminal(victims))
    yield replace(incident, form="push.template")


def incompatible(stage: Stage) -> Iterator[Incident]:
    campaign = _current_campaign(stage, least=120)
    segment, members = stage.segment(("firmware_band",), campaign.targets, 20)
    victims = stage.share_of(members, 0.55, 1)
    campaign.refusing = set(victims)
    incident = Incident("push/incompatible", "push.terminal", ("push.incompatible",), segment, campaign=campaign)
    yield from _asked_both_ways(stage, incident, victims)


def corrupt_artifact(stage: Stage) -> Iterator[Incident]:
    campaign = _current_campaign(stage)
    campaign.is_corrupt = True
    incident = Incident(
        "push/corrupt_artifact",
        "push.terminal",
        ("push.corrupt_artifact",),
        {"template_id": campaign},
        campaign=campaign,
    )
    yield from _asked_both_ways(stage, incident, campaign.targets)


def bad_template(stage: Stage) -> Iterator[Incident]:
    campaign = _current_campaign(stage)
    victims = stage.share_of(campaign.targets, 0.9, 1)
    campaign.refusing = set(victims)
    incident = Incident(
        "push/bad_template", "push.terminal", ("push.bad_template",), {"template_id": campaign}, campaign=campaign
    )
    yield from _asked_both_ways(stage, incident, victims)


def queue_stuck(stage: Stage) -> Iterator[Incident]:
    campaign = _current_campaign(stage)
    campaign.at = stage.script.queue_stuck_since = stage.calendar.now - stage.random.randint(2 * HOUR, 6 * HOUR)
    incident = Incident("push/queue_stuck", "push.terminal", ("push.queue_stuck",), campaign=campaign)
    yield from _asked_both_ways(stage, incident, campaign.targets)


def single_terminals(stage: Stage) -> Iterator[Incident]:
    """Of a template that the rest of the model takes as usual."""
    campaign, script, now = _current_campaign(stage, least=100), stage.script, stage.calendar.now

    senders = [terminal for terminal in campaign.targets if terminal.sends_readings]
    away, full = stage.terminal(campaign.targets), stage.terminal(senders)
    stubborn, puzzling, healthy = (stage.terminal(campaign.targets) for _ in range(3))
    script.outages[away].append(Span(campaign.at - stage.random.randint(12 * HOUR, 21 * HOUR), now + DAY))
    script.readings[full, "free_storage_mb"] += [
        (at, stage.random.randint(0, 1)) for at in range(campaign.at - DAY - HOUR, now, DAY)
    ]
    campaign.refusing, campaign.not_applying = {full, puzzling}, {stubborn}
    for variety, terminal, causes in (
        ("device_offline", away, ("push.device_offline",)),
        ("storage_full", full, ("push.storage_full",)),
        ("not_applied", stubborn, ("push.not_applied",)),
        ("unexplained", puzzling, (UNDETERMINED, NOTHING_UNUSUAL)),
        ("false_premise", healthy, (NOTHING_UNUSUAL,)),
    ):
        yield Incident(f"push/{variety}", "push.terminal", causes, terminal=terminal, campaign=campaign)
    yield Incident("push/false_premise", "push.template", (NOTHING_UNUSUAL,), campaign=campaign)


FAULTS: tuple[Fault, ...] = (incompatible, single_terminals, corrupt_artifact, bad_template, queue_stuck)
