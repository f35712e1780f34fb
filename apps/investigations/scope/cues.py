"""The words by which operators ask each built-in kind of question."""

from apps.investigations.scope.kinds import Kind

SOME = r"(?: \S+){0,3}"
NOT = (
    r"(?:not|never|no longer|stop(?:ped|s)?|quit|isnt|arent|wasnt|werent|wont|cant|cannot|didnt|doesnt|dont"
    r"|hasnt|havent|couldnt|wouldnt|unable to|refus\w+ to|fail\w* to|without)"
)
TROUBLE = (
    r"fail\w*|stuck|stall\w*|errors?|erroring|reject\w*|refus\w*|broke\w*|break\w*|wrong|problems?|issues?"
    r"|trouble|bad|block\w*"
    r"|hang\w*|hung|pending|slow|bomb\w*|blowing up|blew up|tank\w*|bounc\w*|chok\w*|struggl\w*|going badly"
    r"|loop\w*|tim\w+ ?outs?|mismatch\w*|skip\w*|" + NOT
)
NAMED = r"<terminal>|<area>|<merchant>|<model>|<vendor>|<carrier>"
DEVICE = (
    rf"(?:{NAMED}|terminals?|devices?|pos|machines?|units?|fleet|estate|tills?|readers?|boxes|everything"
    r"|sites?|they|them)"
)
WHY = r"why|caus\w+|reason|happen\w*|how come|explain|went|go|gone"
HOW_MANY = (
    r"how many|count|number of|how much of|what (?:share|percent\w*|proportion)|list|which (?:terminals|devices|ones)"
)
CONFIG = (
    r"param\w*|emv|configs?|configurations?|templates?|<template>|(?:keys?) (?:config|push|update|version|load"
    r"|injection)|keys|capks?|settings"
)
PUSH = r"push\w*"
APP = (
    r"<package>|roll(?:ed|ing)?[ -]?outs?|packages?|apps?|applications?|apk|software|upgrad\w+|(?:re)?install\w*"
    r"|releases?|canary|<wave>|waves?|deploy\w*"
)
UPDATE = r"ota|updat\w+|patch"
BEHIND = (
    rf"{NOT}{SOME} (?:latest|newest|current|target|new|up to date|right)|(?:still|stuck) (?:on|at|running|has"
    r"|shows?|showing|using)|stale|outdated"
    r"|out of (?:date|sync)|drift\w*|behind(?! (?:the|this|that|it))|lagging|old(?:er)?|(?:stops?|stopping"
    r"|blocking|keeps?|keeping)(?: \S+){1,5} from"
    rf"|{NOT}(?: \S+)? (?:tak\w+|get\w*|got|receiv\w+|pick\w*|appl\w+|land\w*|reach(?:ing|ed)?|accept\w*"
    r"|arriv\w+|updat\w+|pull\w*|load\w*|install\w*)"
)
RUN = (
    r"recon(?!nect|fig)\w*|matching|mis|settlements?|eod|end of day|dumps?"
    r"|checkpoints?|cut-?offs?|sign-?off|(?:morning|<part>|nightly|overnight|daily|batch) (?:run|batch)"
    r"|payout (?:run|file|batch)"
)
LATE = (
    r"late|delay\w*|breach\w*|miss\w*|overdue|overr[au]n\w*|slip\w*|behind|held up|hold ?up|on time|deadline"
    r"|so long|blew|blown|die[ds]?|crash\w*|finish\w*|ran over"
)
MONEY = (
    r"paid|unpaid|underpaid|pay ?outs?|settle\w*|(?<!losing )(?<!lost )money|funds?|funded|credited|owed?|deposit\w*"
)
PAYMENTS = r"payments|transactions|txn|sales|cards?|qr|auths|authori[sz]ations|approvals|purchases"
MERCHANT = r"<merchant>|merchant(?:s(?= (?:money|payout|settlement)))?|shop|store"
GONE_DARK = (
    r"(?<!not )(?<!isnt )(?<!wasnt )(?<!never )off[ -]?line|outages?|black-?outs?|downtime|dark|unreachable"
    r"|unresponsive|disconn\w+|flap\w*|flaky"
    r"|intermittent\w*|reconnect(?:s|ing|ions)"
    r"|(?:dip|fall|drop|dent|slump)s? in (?:the )?(?:number of )?(?:online|connected|heart ?beats?)"
    r"|none of(?: \S+){1,6} (?:connect\w*|online|respond\w*|report\w*|checking in)"
    r"|(?:switch|turn|shut|power)\w* (?:it|them)sel\w+ (?:off|down)"
    r"|silent|silence|flat-?lin\w+|in and out|on and off|up and down|mia|awol|f[ae]ll(?:ing|en)? over"
    r"|off the (?:grid|air|map|radar|network)"
    r"|(?:went|go|goes|gone|going|fell) (?:quiet|mute|awol|mia)|drop-?outs?|drop-?offs?|vanish\w*"
    r"|(?:dropp?\w*|fell|fall\w*|knock\w*|kick\w*) (?:off|out)"
    r"|(?:no|lost|los\w+|miss\w+|without|stopped)(?: \w+){0,2} (?:heart ?beats?|comms|contact|connection"
    r"|connectivity|signal|check-?ins?|service|network|link|touch|sight|visibility)"
    r"|heart ?beats? (?:\w+ )?(?:stop\w*|gaps?|lost|loss|miss\w*|drop\w*)|(?:connection|connectivity|comms) "
    r"(?:loss|lost|drop\w*|issues?|problems?)"
)
PLACES = ("terminal", "merchant", "segment", "fleet")

TXN_KIND = Kind(
    "txn",
    "One payment",
    "What happened to the payment {subject}?",
    {
        r"(?:a|the|this|that|one|my|his|her|customers?)(?: \w+)? (?:payment|transaction|txn|sale)|rrn|trace"
        r"|auth code|stan|invoice": 6.5
    },
    ("terminal", "merchant"),
)
OFFLINE_KIND = Kind(
    "offline",
    "Going offline",
    "Why did {subject} go offline?",
    {
        ("<area>|<merchant>", GONE_DARK): 8.6,
        GONE_DARK: 8,
        rf"{NOT}(?: been| come| coming| back| stay\w*)* (?:check\w*[ -]in|report(?:ing|ed)?(?! (?:the |its )?"
        r"(?:new|latest))|respond\w*|(?:re)?connect\w*|communicat\w+|online|reachable|heart ?beat\w*|ping\w*"
        r"|(?:phon|call)\w+ (?:home|in)|talking|hear(?:d|ing))": 8,
        rf"{DEVICE}(?: (?:<\w+>|in|at|of|on|is|are|was|were|all|just|keeps?|kept|have|has|been|suddenly|still"
        r"|s))* (?:(?:went|go|goes|going|gone) )?(?:down|dead|die[ds]?|dying|drop\w*|disappear\w*)"
        r"|(?:lost|lose|losing|took down|take down|took out|wiped out|brought down|killed|knocked)(?: the"
        rf"| all| our| so many| a| bunch| lot| of| half| \d+)* {DEVICE}": 7.9,
        r"(?:only|just) (?:this|that|the one|one|<terminal>|<merchant>|them|us|here)|(?:others?|other \w+"
        r"|anyone else|anywhere else)(?: \S+){0,3} (?:affected|too|as well)|isolated|widespread": 3,
        r"(?<!track )(?<!slow )(?<!break )(?<!narrow )down(?! to)|drop\w*|dead|die[ds]?|dying|(?:shut|switch"
        r"|power|turn|cut)\w* (?:off|out)|(?:went|go|goes|going|gone) (?:off|out|away|missing)|disappear\w*"
        r"|unavailable|stopped working|out of (?:service|action|order)": 5,
        # With no symptom named, something that happened to terminals at a stated time is most often an outage.
        (
            NAMED,
            r"<day>|<clock>|<part>|<length>",
            rf"{WHY}|incident|rca|wrong|problems?|issues?|going on|up with|what gives|investigate",
        ): 3.75,
        (r"last (?:seen|heard|heartbeat|check\w*[ -]in)", r"why|caus\w+|reason|rca|<day>|<clock>"): 7.5,
        r"(?:carrier|telco|network|sim) (?:issue|problem|fault|failure)s?": 7.1,
        (NAMED, "<clock>"): 2.8,
        r"heart ?beats?|connectivity|connection|battery|signal|power|reboot(?:s|ing|ed)|network|comms|broker|mqtt": 2.5,
    },
    PLACES,
)
PUSH_KIND = Kind(
    "push",
    "Configuration pushes",
    "Why are configuration pushes to {subject} failing?",
    {
        (CONFIG, BEHIND): 8.4,
        ("<terminal>", rf"(?:{CONFIG})(?: [^\s,?.]+){{0,5}} (?:{TROUBLE}|being dropped|gets dropped)"): 8.15,
        (CONFIG, TROUBLE): 7.4,
        (PUSH, rf"{TROUBLE}|{BEHIND}"): 7,
        CONFIG: 4.4,
        PUSH: 3.8,
        ("<terminal>", rf"{UPDATE}|versions?|<version>", rf"{TROUBLE}|{BEHIND}"): 6,
        ("<terminal>", r"out of (?:date|sync)|outdated|stale|drift\w*|(?:non-?|not )compliant|behind"): 5,
        "checksums?|artefacts?|artifacts?": 3,
    },
    (*PLACES, "template"),
)
ROLLOUT_KIND = Kind(
    "rollout",
    "App rollouts",
    "Why is the app rollout to {subject} failing?",
    {
        (r"<package>|roll(?:ed|ing)?[ -]?outs?|apps?|packages?|apk", BEHIND): 7.3,
        (APP, TROUBLE): 7.2,
        (
            APP,
            r"(?:download|install|upgrade|update)\w* (?:\w+ ){0,2}(?:drop\w*|d(?:ie|yi)\w+|tim\w+ ?out"
            r"|cut\w*|crash\w*)",
        ): 8.2,
        (r"<package>|roll(?:ed|ing)?[ -]?outs?", r"rates?|(?:installs|downloads|upgrades) (?:are )?down"): 8.3,
        ("<package>", rf"{NOT} (?:download|install)\w*|(?:download|install)\w* fail\w*"): 8.2,
        APP: 4.2,
        (rf"{UPDATE}|download\w*|<version>", TROUBLE): 5.5,
        rf"{UPDATE}|download\w*|<version>": 2,
    },
    (*PLACES, "package"),
)
SLA_KIND = Kind(
    "sla",
    "The settlement run",
    "Why was settlement late?",
    {
        r"slas?": 9,
        (RUN, LATE): 8.3,
        (RUN, TROUBLE): 7.5,
        (
            r"pay ?outs?|merchants(?: \w+){0,2} paid|approv(?:al|ed)|report",
            r"late|delay\w*|overdue|on time|deadline|held up|breach\w*",
        ): 6.8,
        r"breach\w*": 5.1,
        RUN: 4,
    },
)
RISK_KIND = Kind(
    "risk",
    "Risk rule hits",
    "Why did risk rules fire so often for {subject}?",
    {
        r"<rule>": 8.8,
        r"(?:risk|fraud) (?:rules?|hits?|holds?|alerts?|flags?|engine|queue)|false positives?": 8.6,
        (
            r"(?<!group )rules?|risk|fraud",
            r"fir\w+|trigger\w*|trip\w*|hits?|hitting|spik\w+|flag\w*|holds?|held|nois\w+"
            r"|(?:blow\w*|blew) up|going off|went off|flood\w*|alerts?",
        ): 8.5,
        r"(?<!group )rules?|fraud\w*|flagged|holds|on hold|(?:being|getting|were|are) held(?! up)|hits": 6.6,
        r"risk": 3,
    },
    ("merchant", "fleet", "rule"),
)
PAYMENTS_KIND = Kind(
    "payments",
    "Declined or stuck payments",
    "Why are payments failing for {subject}?",
    {
        r"declines|declin\w+(?! in | the)|<response_code>|(?:approval|success|auth) rates?|do not hono(?:u)?r"
        r"|issuer (?:\w+ )?(?:unavailable|down|inoperative)|reversals": 8.25,
        (
            PAYMENTS,
            r"tim(?:e|ed|es|ing)[ -]?outs?|stuck|pending|fail\w*|reject\w*|refused|hang\w*|bounc\w+|errors?",
        ): 7.6,
        (PAYMENTS, rf"{TROUBLE}|down|drop\w*"): 6.7,
        r"qr (?:outage|down)|(?:payments?|card|issuer|switch) outage": 8.3,
        r"response codes?": 5.8,
        r"tim(?:e|ed|es|ing)[ -]?outs?": 3.9,  # terminals time out too, so the data decides
        r"qr|wallets?": 5,
        "payments|transactions|sales": 1.5,
    },
    PLACES,
)
CHANGES_KIND = Kind(
    "changes",
    "What changed",
    "What changed for {subject}?",
    {
        r"(?:what|whats|anything|something|who)(?: \w+){0,3} (?:chang\w+|different|modified|touched)"
        r"|(?:any|recent|list|show|all|which|what)(?: \w+){0,2} changes|change ?(?:log|history)"
        r"|(?:what|whats|anything|something)(?: (?:was|were|got|did|has|have|been|we|get))+ (?:push|deploy"
        r"|roll|sen[dt]|releas|updat|ship)\w*|anything (?:pushed|deployed|rolled)"
        r"|(?:did|have) we (?:push|deploy|change|roll|ship)\w*(?: out)? anything|any (?:pushes|rollouts"
        r"|deployments)(?! fail)": 6.9,
        r"chang(?:e|es|ed)": 3.5,
    },
    PLACES,
)
LOOKUP_TERMINAL_KIND = Kind(
    "lookup.terminal",
    "Status and versions",
    "What is the status of {subject}?",
    {
        (
            r"<terminal>|(?:this|that|the) (?:terminal|device)|its?",
            r"(?:what|which|whats)(?: (?:is|are|the|its|current|app|emv|param\w*|config|keys|and))* "
            r"(?:versions?|firmware|model|tid|mid|serial|sn|merchant|area|carrier)|(?:who|whose) (?:owns|has"
            r"|is|terminal)|belongs? to|last (?:seen|heard|heartbeat|check\w*[ -]in)",
        ): 7.1,
        r"^(?:is|are) (?:the )?(?:<terminal>|it)(?: still| back| currently| now)* (?:online|up|alive"
        r"|connected|offline|down|ok|working)(?: or \w+)?(?: right| now| again| yet| currently)*\W*$": 9,
        (
            "<terminal>",
            r"status|state|details?|info\w*|look ?up|show|tell me about|versions?|firmware|online|where is"
            r"|running|tid|mid|serial",
        ): 3.6,
    },
    ("terminal",),
)
LOOKUP_FLEET_KIND = Kind(
    "lookup.fleet",
    "How many are online",
    "How many terminals are online for {subject}?",
    {
        rf"^(?!.*\b(?:{WHY}|dropped|did|fail\w*)\b).*?(?<![a-z])(?:{HOW_MANY})(?: \S+){{0,7}} (?:online"
        r"|offline|up|down|connected|active|alive|live)": 9,
        rf"(?:{HOW_MANY})(?: of)?(?: the| our| <\w+>)* (?:terminals|devices|pos|machines|units)"
        r"|(?:fleet|estate|terminal) (?:status|health|snapshot|overview|size|count|summary)": 3.7,
        (r"<area>|<carrier>|<model>|<vendor>|fleet|estate|terminals", r"status|health|snapshot|overview|online"): 3.2,
    },
    ("merchant", "segment", "fleet"),
)
LOOKUP_KYC_KIND = Kind(
    "lookup.kyc",
    "KYC status",
    "What is the KYC status of {subject}?",
    {r"e?ky[cb]|know your customer|due diligence": 10, r"onboard\w*|trade licen[cs]e|verified|verification": 4.5},
    ("merchant",),
)
LOOKUP_MDR_KIND = Kind(
    "lookup.mdr",
    "MDR rates",
    "What is the MDR of {subject}?",
    {
        r"mdrs?|msc|discount rates?": 10,
        r"fees?|commission|pricing|tariff": 7.7,
        (MERCHANT, r"rates?|charg(?:e|ed|ing)"): 5.2,
        r"(?:what|which) rates?": 7.8,
    },
    ("merchant",),
)
LOOKUP_MERCHANT_KIND = Kind(
    "lookup.merchant",
    "Merchant profile",
    "Show the profile of {subject}.",
    {
        r"risk (?:profile|tier|level|rating|score|category)|(?:high|low)[ -]risk|risky|mcc|merchant "
        r"(?:profile|details|category)|contract": 8.7,
        (
            "<merchant>",
            r"profile|details?|info\w*|who is|whos|tell me about|look ?up|overview|know about|show|status|name",
        ): 3.1,
    },
    ("merchant",),
)
LOOKUP_SETTLEMENT_KIND = Kind(
    "lookup.settlement",
    "What the merchant was paid",
    "What was {subject} paid?",
    {
        ("<merchant>", MONEY, rf"{LATE}|{TROUBLE}"): 8.45,
        ("<merchant>", MONEY): 7.85,
        ("<merchant>", r"(?:settlement|amount|payout|payment|net|money) (?:due|owed|payable)"): 8.45,
        (MERCHANT, rf"{MONEY}|receive\w*|net amount|pay"): 6.55,
        rf"should{SOME} (?:been|be|get) paid|{NOT} (?:got|get|received?|seen?|been|getting)(?: \w+)? (?:money"
        r"|paid|funds|payout)": 6.75,
        r"paid|pay ?outs?|owed?": 3.4,
    },
    ("merchant",),
)
LOOKUP_EXCEPTIONS_KIND = Kind(
    "lookup.exceptions",
    "Reconciliation exceptions",
    "Which recon exceptions are open for {subject}?",
    {
        r"unmatched|unreconciled|recon\w* (?:exceptions?|breaks|mismatches)": 7.8,
        r"exceptions?": 7.3,
        (r"exceptions?", rf"open|age?ing|aged|old\w*|outstanding|unresolved|overdue|backlog|{HOW_MANY}"): 8.9,
    },
    ("merchant", "fleet"),
)

# Details that a question of these kinds may state: the field, and the cue for each of its values.
DETAILS = {
    "push": (
        "config_type",
        {
            "emv_config": r"emv|capks?|kernel",
            "keys_config": r"keys?",
            "parameter": r"(?<!emv )(?<!kernel )(?<!key )(?<!keys )param\w*",
            "application": r"app\w* config\w*",
        },
    ),
    "payments": ("channel", {"qr": r"qr|wallets?", "card": r"cards?|chip|contactless|visa|mastercard"}),
    "sla": (
        "checkpoint",
        {
            "recon": r"recon\w*",
            "mis_approved": r"(?:un)?approv\w+|sign(?:ed)?[ -]?off",
            "mis_generated": r"^(?!.*(?:approv|sign(?:ed)?[ -]?off)).*?\b(?:mis|settlement report)",
        },
    ),
}
