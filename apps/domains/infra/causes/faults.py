"""A series that was down, at its limit or heading for it: how it is told, and what it has to do with others."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from apps.core import wording
from apps.domains.infra.tools import Watched
from apps.sensors.alerts.episodes import Episode
from apps.sensors.prometheus import signals
from apps.sensors.prometheus.readings import AT_LIMIT, GaugeReading

# What can bring each about: reversals queue behind a dead link, and a process short of memory stalls and dies.
UPSTREAM = {
    signals.REVERSAL_BACKLOG: signals.ACQUIRER_LINK,
    signals.RUN_QUEUE: signals.MEMORY,
    signals.TARGET: signals.MEMORY,
}
SLACK = timedelta(minutes=15)  # a rule waits before it fires, and a group before it is sent
PLACE_LABELS = ("instance", "acquirer")
BYTE_UNITS = (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10), ("bytes", 1))


def words_of(text: str) -> str:
    """Spaced and in lower case, so that "TMSHighMemory", "tms_high_memory" and "TMS high memory" read alike."""
    return f" {' '.join(re.findall(r'[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+', text)).lower()} "


def is_named_in(signal: Watched, text: str) -> bool:
    words = words_of(text)
    return any(words_of(cue) in words for cue in (signal.name, *signal.alert_words))


def amount(signal: Watched, value: float) -> str:
    if signal.unit == "ratio":
        return wording.percent(value)
    if signal.unit == "count":
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    unit, size = next((pair for pair in BYTE_UNITS if abs(value) >= pair[1]), BYTE_UNITS[-1])
    return f"{value / size:,.1f} {unit}"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def subject_of(signal: Watched, reading: GaugeReading) -> str:
    return f"{signal.title} {'on ' if signal.limit else ''}{reading.instance}" if reading.instance else signal.title


@dataclass(frozen=True)
class Fault:
    signal: Watched
    reading: GaugeReading

    @property
    def began_at(self) -> datetime:
        reading = self.reading
        return reading.trend.rising_since if reading.trend and not reading.episodes else reading.episodes[0].began_at

    @property
    def is_over(self) -> bool:
        return not self.reading.trend and self.reading.episodes[-1].ended_at is not None

    def was_under_way(self, start: datetime, end: datetime) -> bool:
        return any(
            episode.began_at <= end and (episode.ended_at or self.reading.last_seen_at) >= start
            for episode in self.reading.episodes
        )

    def shows_in(self, alert: Episode) -> bool:
        """The alert is about this signal and this instance, and fired while the fault lasted."""
        places = [alert.labels[label] for label in PLACE_LABELS if label in alert.labels]
        own = f" {self.reading.instance} "
        is_here = not (places and self.reading.instance) or any(f" {place} " in own for place in places)
        end = alert.ended_at or self.reading.last_seen_at
        trend = self.reading.trend
        is_then = self.was_under_way(alert.started_at - SLACK, end) or bool(trend and trend.rising_since <= end)
        is_up_alert = self.signal.name == signals.TARGET and " down " in words_of(alert.name) and bool(places)
        return (is_named_in(self.signal, alert.name) or is_up_alert) and is_here and is_then

    def led_to(self, other: "Fault") -> bool:
        if UPSTREAM.get(other.signal.name) != self.signal.name or self.began_at > other.began_at:
            return False
        if self.signal.name == signals.MEMORY and self.reading.instance not in other.reading.instance.split():
            return False
        if not other.reading.episodes:  # still rising, so what drives it must still be there
            return not self.is_over
        return self.was_under_way(other.began_at - SLACK, other.began_at)

    def headline(self) -> str:
        signal, reading, subject = self.signal, self.reading, subject_of(self.signal, self.reading)
        if reading.trend and all(episode.ended_at for episode in reading.episodes):
            limit, due = amount(signal, signal.limit or 0), wording.moment(reading.trend.exhausted_at)
            return sentence(f"{subject} is rising steadily, and at this pace reaches its limit of {limit} about {due}")
        state = f"at or near its limit of {amount(signal, signal.limit)}" if signal.limit else "down"
        last = reading.episodes[-1]
        if last.ended_at or reading.latest is None:
            return sentence(
                f"{subject} was {state} {wording.period(last.began_at, last.ended_at or reading.last_seen_at)}"
            )
        return sentence(f"{subject} has been {state} since {wording.moment(last.began_at)}")

    def details(self, window_start: datetime, step: timedelta) -> list[str]:
        signal, reading, told = self.signal, self.reading, []
        if reading.episodes and reading.episodes[0].began_at < window_start + step:
            told.append("It was so already when the window began, and may have started earlier.")
        if reading.episode_count > 1:
            state = f"stayed at {wording.percent(AT_LIMIT)} of its limit or more" if signal.limit else "went down"
            told.append(f"It {state} {reading.episode_count:,} times in the window.")
        if reading.trend:
            pace, since = amount(signal, reading.trend.rise_per_hour), wording.moment(reading.trend.rising_since)
            told.append(f"Its floor has been rising since {since} or earlier, lately by {pace} an hour.")
        if signal.limit:
            told.append(standing(signal, reading))
        return told


def standing(signal: Watched, reading: GaugeReading) -> str:
    usual = "" if reading.usual is None else f", against a usual {amount(signal, reading.usual)}"
    last = (
        f"its samples stop at {wording.moment(reading.last_seen_at)}"
        if reading.latest is None
        else f"ended the window at {amount(signal, reading.latest)}"
    )
    return sentence(f"{subject_of(signal, reading)} peaked at {amount(signal, reading.peak)}{usual}, and {last}")
