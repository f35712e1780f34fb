"""How people ask about terminals."""

from apps.investigations.report import Report
from apps.investigations.scope.found import filters_of, window_of
from apps.investigations.scope.kinds import PLACES, Found, Kind
from apps.queries.query import Filter, Period, Query

SEGMENTS = ("area", "carrier", "connectivity")
DEVICE = "terminal|device|pos|machine|unit|till|reader|box|fleet|estate|site|everything|<terminal>|<area>|<merchant>"
THING = DEVICE.replace("<terminal>|", "")
LINK = "heartbeat|comms|contact|connection|connectivity|signal|check in|service|network|link|visibility|internet"
# Said of a terminal that is offline, and of one whose payments are declined.
CANNOT_TRADE = """
    <not> (work|function|trade|transact|sell|operate),
    <not> (take|accept|process|run|make|put through) (card|payment|money|sale),
    <not> (take|accept|process) (card payment|anything), out of (service|action|order), unusable, cash only, useless
"""


def _dropped(report: Report) -> Found:
    """The burst that the report explains, and not the routine drops around it."""
    burst = next((entry.params for entry in report.evidence if entry.tool == "get_outage_impact"), None)
    window = Period(start=burst["start"], end=burst["end"]) if burst else window_of(report.scope)
    filters = filters_of(report.scope, "drops") or _with_the_same_cause(report, window).filters
    filters += [Filter(field="usual_closing", values=[False])] * bool(burst)
    if report.scope.serial_number and report.cause and report.cause != "nothing_unusual":
        return Found(Query(dataset="drops", filters=filters, window=window), _with_the_same_cause(report, window))
    return Found(Query(dataset="drops", filters=filters, window=window))


def _with_the_same_cause(report: Report, window: Period | None) -> Query:
    shared = [Filter(field=name, values=[str(value)]) for name, value in report.culprit.items() if name in SEGMENTS]
    return Query(dataset="drops", filters=shared, window=window)


def _terminal(report: Report) -> Found:
    return Found(Query(dataset="terminals", filters=filters_of(report.scope, "terminals")))


OFFLINE_KIND = Kind(
    "offline",
    "Going offline",
    "Why did {subject} go offline?",
    PLACES,
    symptoms=f"""
        offline, off line, outage, blackout, black out, downtime, dark, unreachable, unresponsive, disconnect,
        disconnection, flap, flaky, intermittent, reconnects, reconnection, silent, silence, flatline, flat line,
        in and out, on and off, up and down, mia, awol, (fell|fall|fallen) over, off the (grid|air|map|radar|network),
        (go|went|gone|goes|fell) (quiet|mute|dead), (drop|fell|fall|knock|kick|conk) (off|out), dropout, dropoff,
        vanish, (dip|fall|drop|dent|slump) in (number of|) (online|connected|heartbeat),
        (switch|turn|shut|power) (itself|themselves) (off|down), (<not>|lost|lose|loss of|miss) (their|) ({LINK}),
        (heartbeat|heart beat) (<not>|gap|lost|loss|miss|drop),
        (connection|connectivity|comms|carrier|telco|network|sim) (loss|lost|issue|problem|fault|failure),
        <not> (come|came|stay|) (back|) (respond|connect|reconnect|online), <not> (check|report) in,
        <not> (communicate|reachable|ping|talk),
        <not> (reporting|hear|heard|phone home|call home), <not> reach ({THING}),
        <not> ({DEVICE}) (connect|online|respond|report), <not> ({DEVICE}) in <area> (connect|online|respond|report),
        ({DEVICE}) (go|went|gone|goes|) (down|dead|die|died|dying|disappear), ({THING}) drop,
        (lost|lose|took down|take down|took out|wiped out|brought down|kill|knock)
            (half|bunch|lot|chunk|part|most|) ({DEVICE})
    """,
    hints=f"""
        down, drop, dead, die, died, dying, (shut|switch|power|turn|cut) (off|out),
        (go|went|gone|goes) (off|away|missing), disappear, unavailable, last (seen|heard|heartbeat|check in),
        blip, patchy, wobble, unstable, power (cut|failure), froze, frozen, {CANNOT_TRADE},
        (only|just) (this|that|one|<terminal>) (one|terminal|),
        (other|others|anyone else) (affected|too), other terminal (near|at|in), isolated, widespread
    """,
    loose_nouns=(
        "(card|payment|pos) (machine|reader|terminal|device), heartbeat, connectivity, connection, "
        "battery, signal, power, reboot, network, comms, broker, mqtt"
    ),
    datasets=("drops", "terminals", "uptime"),
    found=_dropped,
)
CHANGES_KIND = Kind(
    "changes",
    "What changed",
    "What changed for {subject}?",
    PLACES,
    facts="""
        (what|whats|anything|something|who) (else|) (change|different|modified|touched), change (log|history),
        changelog, (recent|list|show|which|what|there) (config|configuration|) changes,
        changes (go|went|made|in|to|at|for|on),
        (what|whats|anything|something) (get|) (push|deploy|roll|sent|release|update|ship),
        (push|deploy|change|roll out|ship) anything
    """,
    hints="(what|whats|anything|something) (change|different)",
    loose_nouns="change",
    is_look_up=True,
)
LOOKUP_TERMINAL_KIND = Kind(
    "lookup.terminal",
    "Status and versions",
    "What is the status of {subject}?",
    ("terminal",),
    facts="""
        <is> (terminal|device|) (<terminal>|) (back|currently|now|) (online|up|alive|connected|offline|down|ok|working),
        status, state, detail, info, information, look up, lookup, (tell me|know) about,
        last (seen|heard|heartbeat|check in), (who|whose) (own|terminal), belong
    """,
    loose_nouns="version, firmware, where <terminal>",
    is_look_up=True,
    found=_terminal,
)
LOOKUP_FLEET_KIND = Kind(
    "lookup.fleet",
    "How many are online",
    "How many terminals are online for {subject}?",
    ("merchant", "segment", "fleet"),
    facts=(
        "(fleet|estate|<area>) (status|health|snapshot|overview|summary), (status|health|state) (fleet|estate|<area>)"
    ),
    is_look_up=True,
    found=_terminal,
)
