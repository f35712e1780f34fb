from apps.investigations.scope.kinds import Kind

NAMES = {
    "A1": "fleet(?: health)?",
    "A2": "config(?:uration)?(?: compliance)?|compliance",
    "A3": "rollout",
    "A4": "settlement",
    "A5": "risk(?: triage)?",
    "A6": "investigation",
    "A7": "orchestrat\\w+",
    "A8": "infra(?: and switch)?",
}
BY_NAME = "|".join(NAMES.values())
AGENT = rf"a[1-8](?![\d-])s?|(?:the )?(?:{BY_NAME}) agents?|(?:the|our|an|any) agents?|orchestrator|tillwatch"
DOING = (
    r"act(?:ed|ing)?|do|done|doing|decid\w+|propos\w+|(?:re-?)?push\w*|repeat\w*|retr(?:y|ied)|re-?sen[dt]|paus\w+|reboot\w*"
    r"|quarantin\w+|expand\w*|escalat\w+|ignor\w+|wait\w*|blocked|stopped|perform\w*|fix\w*|roll(?:ed)? back"
)
DID = r"(?:re-?)?pushed|repeated|retried|paused|decided|proposed|quarantined"
ASKING = r"why|how|what"
STOPPED = r"blocked|shadowed|rejected|expired?|held|(?:awaiting|waiting for|needs?) approval"
# Another system's ticket may be called INC-12 too, and a helpdesk has agents: neither is enough alone.
OWN_REF = r"(?:act|dec)-\d+"
INCIDENT = r"inc-\d+|incident \d+|<number>"

AGENT_KIND = Kind(
    "agent",
    "What an agent did, and why",
    "How well are the agents doing?",
    {
        rf"(?:made|makes|did|didnt|does|doesnt|has|hasnt|have|havent|is|isnt|was|wasnt|are|wont) (?:{AGENT})"
        rf"(?: (?:not|never|keep|just|still|been|then|only))* (?:{DOING})": 10.5,
        rf"(?:{AGENT}) (?:decisions?|actions?|outcomes?|success rate|track record|results)": 10.5,
        rf"(?:{AGENT}) (?:{DID})(?: \S+){{0,12}} why": 10.5,
        (OWN_REF, ASKING + "|explain|did"): 10.5,
        rf"(?:acted|act|done|action|decided)(?: \S+)? (?:on|about|for) (?:{INCIDENT})": 10,
        rf"(?:action|proposal|decision)(?: \S+){{0,3}} (?:{STOPPED})|shadow mode|kill switch": 9,
        r"^why (?:was|is) (?:this|that|it) (?:blocked|shadowed|awaiting approval)(?: \?)?$": 9,
    },
)
