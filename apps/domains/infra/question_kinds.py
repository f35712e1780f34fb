from apps.investigations.scope.cues import DEVICE, PAYMENTS, RUN
from apps.investigations.scope.kinds import Kind

SYSTEM = r"tms|mms|jpos|the switch|switchs|beam|erlang|servers?|backend|(?:scrape )?targets?(?! versions?)"
STRAIN = r"memory|ram|heap|oom\w*|leak\w*|cpu|overload\w*|under load|health\w*|unhealthy"
# A question that names terminals, payments or a settlement is about those, whatever it suspects.
OTHER_SUBJECT = (
    rf"{DEVICE}|{PAYMENTS}|{RUN}|declin\w+|push\w*|roll[ -]?outs?|rules?|risk|fraud|<(?:rule|package|template)>"
)
ALONE = rf"^(?!.*(?<![a-z])(?:{OTHER_SUBJECT})(?![a-z])).*?"

INFRA_KIND = Kind(
    "infra",
    "Servers and alerts",
    "Is the infrastructure healthy?",
    {
        (ALONE + rf"(?<![a-z])(?:{cue})"): weight
        for cue, weight in {
            r"run[ -]?queues?|(?:reversals?|saf) (?:backlog|queue)|(?:backlog|queue) of reversals"
            r"|reversals (?:are )?(?:piling|backing|building|queu\w+) up|acquirer (?:links?|connections?)"
            r"|(?:links?|connections?) (?:to|with) (?:the |an |any )?acquirers?": 8.7,
            rf"(?:{SYSTEM})(?: \S+){{0,4}} (?:{STRAIN})|(?:{STRAIN})(?: \S+){{0,4}} (?:{SYSTEM})": 8.7,
            rf"(?:{SYSTEM})(?: (?:is|was|are|were|go|went|still|been|keeps?))* (?:down|up|ok|okay|slow|crash\w*)": 8.1,
            r"infra(?:structure)?|prometheus|alertmanager|grafana": 8.1,
            r"alerts?|alarms?": 6.2,
            r"memory|heap|oom|cpu": 5.5,
        }.items()
    },
)
