"""What the alerts and metrics show, and which of them the question is about."""

from dataclasses import dataclass, field
from datetime import timedelta
from textwrap import shorten

from apps.core import clock, wording
from apps.domains.infra.causes.faults import Fault, amount, sentence, standing
from apps.domains.infra.causes.subjects import Asked, what_is_asked
from apps.domains.infra.tools import NO_PROMETHEUS, Alerts, InfraHealth, Watched, get_alerts, get_infra_health
from apps.investigations.evidence import Evidence, Inquiry, Unreadable, cite
from apps.investigations.report import Claim, Confidence
from apps.investigations.scope.subject import NeedsInput
from apps.investigations.topics import Answer, NothingUnusual, Situation, Topic
from apps.sensors.alerts.episodes import Episode
from apps.sensors.prometheus.readings import GaugeReading
from apps.sensors.prometheus.signals import TARGET

DEFAULT_WINDOW = timedelta(hours=6)
ALWAYS_FIRING = ("watchdog", "deadmansswitch")  # they prove that alerting works
LEAST_COVERAGE = 0.5
MOST_TOLD = 3
LONGEST_QUOTE = 200


@dataclass(kw_only=True)
class Platform(Situation):
    health: Evidence[InfraHealth] | None  # None if no metric can be read
    why_blind: str = ""
    alerts: list[Episode]  # those to be explained
    faults: list[Fault] = field(default_factory=list)
    relevant: list[Fault] = field(default_factory=list)  # those that answer the question


def orient(inquiry: Inquiry) -> Platform | Answer:
    start, end = inquiry.window(DEFAULT_WINDOW)
    if start >= (end := min(end, clock.now())):
        raise NeedsInput("That time has not come yet. Ask without one: the report forecasts the next 24 hours.")
    question, when = inquiry.report.question, wording.period(start, end)
    received = inquiry.read(get_alerts, start=start, end=end)
    fired = [alert for alert in received.data.alerts if alert.name.lower() not in ALWAYS_FIRING]
    try:
        health = inquiry.read(get_infra_health, start=start, end=end)
        blind = None if health.data.configured else cite(NO_PROMETHEUS, health)
    except Unreadable as failure:
        blind = cite(str(failure), failure)
    asked = what_is_asked(question, fired, [] if blind else health.data.signals)
    claims = _tell(inquiry, asked.alerts, received, when)
    if others := [alert for alert in fired if alert not in asked.alerts]:
        inquiry.mention(cite(f"Other alerts were firing: {names_of(others)}.", received))
    if received.data.capped:
        inquiry.admit("There were more alerts than can be listed. The newest were examined.")
    if blind:
        return Platform(claims=[*claims, blind], health=None, why_blind=blind.text, alerts=asked.alerts)

    watched = {signal.name: signal for signal in health.data.signals}
    faults = [Fault(watched[each.signal], each) for each in health.data.readings if each.episodes or each.trend]
    relevant = _relevant(faults, asked)
    for fault in [fault for fault in faults if fault not in relevant][:MOST_TOLD]:
        inquiry.mention(cite(fault.headline(), health))
    platform = Platform(claims=claims, health=health, alerts=asked.alerts, faults=faults, relevant=relevant)
    if unexplained := [alert for alert in asked.alerts if not any(fault.shows_in(alert) for fault in relevant)]:
        claims.append(cite(f"No watched metric accounts for {names_of(unexplained)}.", received, health))
        platform.confidence = Confidence.MEDIUM
    if relevant or asked.alerts:
        return platform
    if asked.is_about_alerts and not asked.signals:
        inquiry.admit("Only alerts that were sent to Tillwatch's webhook are known.")
        return Answer(headline=f"Tillwatch received no {'such ' * bool(fired)}alert {when}.", claims=claims)
    return _all_clear(platform, health, asked.signals or health.data.signals, when, is_all_quiet=not (faults or fired))


def _relevant(faults: list[Fault], asked: Asked) -> list[Fault]:
    if asked.is_about_alerts and (asked.alerts or not asked.signals):
        direct = [fault for fault in faults if any(map(fault.shows_in, asked.alerts))]
    else:
        direct = [fault for fault in faults if not asked.signals or fault.signal in asked.signals]
    return [fault for fault in faults if fault in direct or any(map(fault.led_to, direct))]


def readings_of(health: InfraHealth, signal: Watched) -> list[GaugeReading]:
    return [reading for reading in health.readings if reading.signal == signal.name]


def why_unknown(health: InfraHealth, signal: Watched) -> str:
    """Empty if the samples are enough to call the signal healthy."""
    readings = readings_of(health, signal)
    if signal.unread or not readings:
        return sentence(f"nothing is known of {signal.title}: {signal.unread or 'its series did not fit the result'}")
    if all(reading.latest is None for reading in readings):
        last = max(reading.last_seen_at for reading in readings)
        return sentence(f"the samples of {signal.title} stop at {wording.moment(last)}")
    if sum(reading.coverage for reading in readings) < LEAST_COVERAGE:
        return sentence(f"{signal.title} has samples for less than half of the window")
    return ""


def as_healthy(health: Evidence[InfraHealth], signal: Watched) -> Claim:
    readings = readings_of(health.data, signal)
    if not signal.limit:
        return cite(f"No outage shows for {_with_instances(health.data, signal)}.", health)
    highest, limit = max(readings, key=lambda reading: reading.peak), amount(signal, signal.limit)
    return cite(
        f"{standing(signal, highest)} It did not stay at its limit of {limit}, and is not heading there.", health
    )


def names_of(alerts: list[Episode]) -> str:
    return _some_of([alert.name for alert in alerts])


def _with_instances(health: InfraHealth, signal: Watched) -> str:
    """An all-clear names what it covers, which may be less than the reader supposes."""
    instances = _some_of([reading.instance for reading in readings_of(health, signal)])
    return f"{signal.title} ({instances})" if instances else signal.title


def _some_of(given: list[str]) -> str:
    names = list(dict.fromkeys(given))
    return wording.listed(names[:MOST_TOLD] + ["others"] * (len(names) > MOST_TOLD))


def _tell(inquiry: Inquiry, alerts: list[Episode], received: Evidence[Alerts], when: str) -> list[Claim]:
    if not alerts:
        return [cite(f"No alert {'about this ' * bool(received.data.count)}was firing {when}.", received)]
    claims = []
    for alert in alerts[:MOST_TOLD]:
        place = f" on {alert.labels['instance']}" if "instance" in alert.labels else ""
        course = f"ended at {wording.moment(alert.ended_at)}" if alert.ended_at else "was still firing"
        claims.append(
            cite(f"Alert {alert.name}{place} began at {wording.moment(alert.started_at)} and {course}.", received)
        )
        if says := alert.annotations.get("summary") or alert.annotations.get("description"):
            claims.append(cite(f"Its sender says: “{shorten(says, LONGEST_QUOTE, placeholder='…')}”", received))
        inquiry.mark(alert.started_at, cite(f"Alert {alert.name}{place} began.", received))
    if rest := alerts[MOST_TOLD:]:
        claims.append(cite(f"More alerts fired: {names_of(rest)}.", received))
    return claims


def _all_clear(
    platform: Platform, health: Evidence[InfraHealth], asked: list[Watched], when: str, *, is_all_quiet: bool
) -> Platform | Answer:
    known = [signal for signal in asked if not why_unknown(health.data, signal)]
    gaps = [cite(why_unknown(health.data, signal), health) for signal in asked if signal not in known]
    if not known:
        platform.claims += gaps
        return platform
    titles = wording.listed((signal.title for signal in known), "or")
    if len(known) == 1:
        titles = _with_instances(health.data, known[0])
    is_whole = not any(why_unknown(health.data, signal) for signal in health.data.signals)
    # The system that was asked about may not be among the targets at all.
    is_assumed = any(signal.limit_is_assumed or signal.name == TARGET for signal in known)
    return (NothingUnusual if is_all_quiet and is_whole else Answer)(
        headline=f"Nothing was wrong with {titles} {when}.",
        claims=[*(as_healthy(health, signal) for signal in known), *gaps, *platform.claims],
        confidence=Confidence.MEDIUM if gaps else Confidence.MEDIUM_HIGH if is_assumed else Confidence.HIGH,
    )


infra = Topic(
    "infra",
    orient,
    "Only the watched metrics are read, not logs, and a fault shorter than two samples is not seen. "
    "A forecast assumes that the present pace holds, and looks 24 hours ahead.",
)


@infra.elaborates
def admit_assumed_limits(inquiry: Inquiry, platform: Platform) -> None:
    for fault in platform.relevant:
        if fault.signal.limit_is_assumed:
            inquiry.admit(f"The limit of {fault.signal.title} is a default. PROMETHEUS_SIGNALS_FILE sets the real one.")
