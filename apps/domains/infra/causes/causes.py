from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from apps.domains.infra.causes.faults import Fault
from apps.domains.infra.causes.topic import MOST_TOLD, Platform, as_healthy, infra, why_unknown
from apps.domains.infra.tools import InfraHealth
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.report import Confidence, SuggestedAction
from apps.investigations.topics import Missing, Refuted, Supported, Untested, Verdict
from apps.sensors.prometheus import signals


@dataclass(frozen=True)
class Candidate:
    signal: str | None  # None for those that the signals file adds
    cause: str
    statement: str
    would_confirm: str
    advice: str
    first_aid: str = ""  # what the agent can do by itself


CANDIDATES = (
    Candidate(
        signals.MEMORY,
        "infra.memory_exhaustion",
        "The TMS is running out of memory.",
        "The TMS's processes and tables by memory held, which would show what grows.",
        "If memory stays high, restart the TMS at a quiet time, and find what holds the memory.",
        "Have the TMS collect its garbage, and see whether the floor falls.",
    ),
    Candidate(
        signals.ACQUIRER_LINK,
        "infra.acquirer_link_down",
        "A link from the switch to an acquirer was down.",
        "The switch's log for the link, and the acquirer's own account.",
        "Have the switch's team check the link with the acquirer.",
    ),
    Candidate(
        signals.TARGET,
        "infra.target_down",
        "A system stopped answering Prometheus.",
        "The system's own log, which would tell a crash from a network fault.",
        "Check that the process is running, and that Prometheus can reach it.",
    ),
    Candidate(
        signals.REVERSAL_BACKLOG,
        "infra.reversal_backlog",
        "Reversals are piling up in the switch.",
        "The oldest waiting reversals, and the answers that they get.",
        "Have the switch's team find why reversals are not leaving. Customers stay charged until they do.",
    ),
    Candidate(
        signals.RUN_QUEUE,
        "infra.run_queue",
        "The TMS has more work than its processors can run.",
        "The TMS's busiest processes at the time.",
        "Find what keeps the TMS busy, and give it more processors if the load is real.",
    ),
    Candidate(
        None,
        "infra.other_signal",
        "A signal added in the settings was down or at its limit.",
        "The log of the system behind the signal.",
        "Check the system behind the signal.",
    ),
)


def judge(candidate: Candidate, inquiry: Inquiry, platform: Platform) -> Verdict:
    if not (health := platform.health):
        return Missing(platform.why_blind, "Metrics from Prometheus for the same period.")
    own = [
        signal
        for signal in health.data.signals
        if (signal.name if signal.name in signals.DEFAULTS else None) == candidate.signal
    ]
    if faults := [fault for fault in platform.relevant if fault.signal in own]:
        return _supported(candidate, inquiry, platform, health, faults)
    if aside := [fault for fault in platform.faults if fault.signal in own]:
        return Untested(f"{aside[0].headline()} Nothing ties that to what was asked.")
    if reason := next(filter(None, (why_unknown(health.data, signal) for signal in own)), ""):
        return Missing(reason)
    if own:
        return Refuted(cite(" ".join(as_healthy(health, signal).text for signal in own), health))
    if candidate.signal:
        return Untested("This signal is turned off in PROMETHEUS_SIGNALS_FILE.")
    return Refuted(cite("No other signal is watched.", health))


def _supported(
    candidate: Candidate, inquiry: Inquiry, platform: Platform, health: Evidence[InfraHealth], faults: list[Fault]
) -> Supported:
    lead, *others = sorted(faults, key=lambda fault: (-_weight(fault, platform), fault.began_at))
    start, step = inquiry.scope.start or lead.began_at, timedelta(seconds=health.data.step_seconds)
    texts = [lead.headline(), *lead.details(start, step), *(fault.headline() for fault in others[:MOST_TOLD])]
    if others[MOST_TOLD:]:
        texts.append("More series of this signal are affected, and the evidence lists them.")
    texts += [f"This followed: {each.headline()}" for each in platform.faults if lead.led_to(each)][:MOST_TOLD]
    inquiry.mark(lead.began_at, cite(lead.headline(), health))
    is_certain = bool(lead.reading.episodes) and not lead.signal.limit_is_assumed
    actions = [SuggestedAction(description=candidate.advice, risk_tier="T4")]
    if candidate.first_aid and not lead.is_over:
        actions.insert(0, SuggestedAction(description=candidate.first_aid, risk_tier="T1"))
    return Supported(
        headline=lead.headline(),
        claims=[cite(text, health) for text in texts],
        culprit={"signal": lead.signal.name, "instance": lead.reading.instance},
        confidence=Confidence.HIGH if is_certain else Confidence.MEDIUM_HIGH,
        weight=_weight(lead, platform),
        would_confirm=[candidate.would_confirm],
        actions=actions,
    )


def _weight(fault: Fault, platform: Platform) -> int:
    """A cause outweighs its consequence; then come what alerted, what lasts, and what has happened already."""
    if any(other.led_to(fault) for other in platform.relevant):
        return 0
    with_consequences = [fault, *filter(fault.led_to, platform.relevant)]
    has_alerted = any(each.shows_in(alert) for each in with_consequences for alert in platform.alerts)
    return 1 + 4 * has_alerted + 2 * (not fault.is_over) + bool(fault.reading.episodes)


for rank, each in enumerate(CANDIDATES):
    infra.cause(each.cause, each.statement, rank=rank)(partial(judge, each))
