"""Which alerts and signals a question is about. A scope has no place for them, so its words are read here."""

import re
from dataclasses import dataclass

from apps.domains.infra.causes.faults import is_named_in, words_of
from apps.domains.infra.tools import Watched
from apps.sensors.alerts.episodes import Episode
from apps.sensors.prometheus import signals

ALERT = r"\b(?i:alert|alarm)s?\b"
# "the disk alert", "alert DiskFull", "alert disk_full"
DESCRIBED = re.compile(rf"\b(?i:the|this|that) ((?:[\w-]+ ){{1,3}}){ALERT}|{ALERT} ['\"`]?(\w*?(?:[a-z][A-Z]|_)\w*)")
FILLERS = {"the", "this", "that", "last", "latest", "recent", "most", "same", "new", "first", "current", "open"}
FILLERS |= {"active", "firing", "prometheus", "grafana", "alertmanager", "infra", "infrastructure", "server"}
FILLERS |= {"cause", "reason", "of", "for", "behind"}


@dataclass(frozen=True)
class Asked:
    alerts: list[Episode]
    signals: list[Watched]  # none, if it names none
    is_about_alerts: bool


def what_is_asked(question: str, fired: list[Episode], watched: list[Watched]) -> Asked:
    words = words_of(question)
    if named := [alert for alert in fired if words_of(alert.name).strip() and words_of(alert.name) in words]:
        return Asked(named, [], is_about_alerts=True)
    is_about_alerts = bool(re.search(ALERT, question))
    asked = [signal for signal in watched if is_named_in(signal, question)]
    if not (asked or is_about_alerts) and re.search(r" (?:down|up|crash\w*) ", words):
        asked = [signal for signal in watched if signal.name == signals.TARGET]
    if asked:
        return Asked(
            [alert for alert in fired if any(is_named_in(each, alert.name) for each in asked)], asked, is_about_alerts
        )
    described = set(words_of(" ".join("".join(found) for found in DESCRIBED.findall(question))).split()) - FILLERS
    fitting = [alert for alert in fired if described <= set(words_of(" ".join(alert.labels.values())).split())]
    return Asked(fitting, [], is_about_alerts)
