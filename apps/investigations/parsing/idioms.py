"""Turns of phrase that are reworded before a question is read, since their meaning hangs on distant words."""

import re

from apps.investigations.parsing.readers.identifiers import CURRENCY
from apps.investigations.parsing.readers.text import Text

UP_ON = re.compile(r"\b(?:that|we|or|sales|takings|volumes?|declines) (?:up|down) on\b")
ALL_BUT = re.compile(r"\b(?:all|every) (?:the |our )?[a-z]+ but\b(?! (?:no|not|never)\b)")
WISE = re.compile(r"\b(?!like|other|clock|money|value|count)[a-z]{3,}[ -]?wise\b(?<!\bit wise)")  # "area-wise"
HOW_CONNECTED = re.compile(r"\bhow (?:are|is) [^?.]{1,60}\bconnected\b")
WITHOUT_VAT = re.compile(r"\b(?:ex|excl\.?|excluding|before|without|net of) vat\b")
TRADE = "sales|takings|turnover|volumes?|revenue|trade|transactions|payments"
WHOSE_TRADE = re.compile(rf"\b(?:whose|which \w+'?s?) (?:{TRADE}) (?:(?:have|has|had|are|were|is|was) )?")
MOVES = {
    "moved down": re.compile(r"\b(?:fell|fallen|dropped|decreased|shrank|(?:went |gone )?down)\b(?! (?:the )?most)"),
    "moved up": re.compile(r"\b(?:rose|risen|grew|grown|increased|(?:went |gone )?up)\b(?! (?:the )?(?:most|fastest))"),
}
LEAVE_OUT = re.compile(r"\b(?:leave|leaving) (?!out\b|it\b|them\b)(?:[\w-]+ ){1,4}out\b(?! of\b)")
SIDE_BY_SIDE = re.compile(r"(?:^|(?<=^please ))(?:put|set) (?:[\w'-]+ ){1,5}(?:next to|beside|alongside|against)\b")
AND_WHO_MADE_IT = re.compile(r",? and who (?:made|did) (?:it|them|each)\b")  # which a list of changes always shows
EACH_OF_THE_LAST = re.compile(r"\b(?:for|on|in) each of(?= the (?:last|past) \w+ (hour|day|week|month)s\b)")
ONE_BY_ONE = re.compile(r"\b(?!side|line|one|row)([a-z]+) by \1\b")  # "rule by rule"
# Each turn of phrase, and what it plainly says.
PLAINLY = [
    (r"\bwhere(?= (?:do|does|are|is) [^?.]{1,60}\bstand)", "how"),
    (r"\bstill(?= (?:downloading|installing))", "unfinished"),
    (rf"\bhow many (?:{CURRENCY})\b", "how much money"),
    (r"(?<=how many )(?:of|in|for) each(?= (?!of\b)[a-z])", "per"),
    (r"\b(?:got|had|have|received|there's|there is) an (?:alert|alarm|email) (?:that|saying)\b", "fyi"),
    (r"(?<=, )(?:across |for )?all (?:channels|areas|carriers|models|types|schemes)(?=\W*$)", "overall"),
    (r"^dump(?= (?:me|all|the|today'?s|yesterday'?s) (?!.*\b(?:late|arriv|file)))", "list"),
    (r"(?:^|(?<=\byou )|(?<=please )|(?<=pls )|(?<=\bto ))group(?= (?!by\b)(?:\S+ ){1,8}by\b)", "split"),
    (r"^(?:what(?:'s| is) the )?(?:status|state) of the hold\b", "list the holds"),
    (r"\bevery change(?: made)?\b", "the list of changes"),
    (r"\b(?:on )?how many occasions\b", "how many times"),
    (r"\b(?:by|before) close of (?:business|play)\b", "please"),
    (r"(?<=[.,?] )cause(?=\?*$)", "why"),
    (r"(?:^|(?<=^please ))(?:put|set|place)(?= .* side by side\b)", "show"),
    (r"\b(?:transaction )?monitoring(?= rules?\b)", "risk"),
    # When the answer is due.
    (r"(?<=\bcheck )(?:before|by) \d\d?(?: ?[ap]m)?(?=\W*$)", "please"),
    # Elsewhere, "confirm" only asks for an answer.
    (r"(?<=\bdid we )confirm\b", "confirmed"),
    (r"\bto (?:investigate|diagnose|look into)(?: this| it| further)*\b(?=[^.?]*\bhow many\b)", "fyi"),
    (r"^anything(?= (?:that|which)(?: has|'s)? (?:dropped|flapped|(?:went|gone) offline))", "terminals"),
    (r"\bstacks? up (?:against|to|with)\b", "compare with"),
    (r"\b(?:nos?|nbr|num|nr)\.? of\b", "number of"),
    (
        r"\bhow much(?= (?:[a-z]+ )?(?:terminals|devices|merchants|shops|transactions|txns"
        r"|pushes|hits|exceptions|declines)\b)"
        r"(?! (?:d\w+|[hw]a\w+|were|are|in|of|from|for|on|was)\b)",
        "how many",
    ),
    (r"^any(?:one|body)(?= (?!knowing|having a)(?:\w+ing|with|without|still) )", "who is"),
    (r"\bon or after\b", "since"),
    (r"\bon or before\b", "up to and including"),
]


def reword(text: Text) -> None:
    if period := re.search(r"\bthis (week|month|quarter|year)\b", text.whole):  # "more this week than last"
        _replace(text, re.compile(r"(?:(?<=than )|(?<=vs )|(?<=versus ))last(?! ?\w)"), f"last {period[1]}")
    if HOW_CONNECTED.search(text.whole):  # by what means, and not whether
        _replace(text, re.compile(r"\bconnected\b"), "by connectivity")
    if re.search(r"\b(?:mdr|fees|commission)\b", text.whole):  # which is what a fee is without it
        _replace(text, WITHOUT_VAT, "mdr")
    if each := EACH_OF_THE_LAST.search(text.whole):
        _replace(text, EACH_OF_THE_LAST, f"per {each[1]} in")
    for plain, pattern in MOVES.items():
        if (subject := WHOSE_TRADE.search(text.whole)) and pattern.match(text.whole, subject.end()):
            _replace(text, pattern, plain)
    text.respell(LEAVE_OUT, lambda phrase: f"except {' '.join(phrase.split()[1:-1])}")
    if re.search(r"\bchanges?\b", text.whole):
        _replace(text, AND_WHO_MADE_IT, " ")
    for phrase, plain in PLAINLY:
        _replace(text, re.compile(phrase), plain)
    text.respell(
        SIDE_BY_SIDE, lambda phrase: re.sub(r"^\w+(.*) (?:next to|\w+side|against)$", r"compare\1 with", phrase)
    )
    text.respell(WISE, lambda phrase: f"by {phrase[:-4].rstrip(' -')}")
    text.respell(UP_ON, lambda phrase: f"{phrase.removesuffix('on')}against")
    text.respell(ALL_BUT, lambda phrase: f"{phrase.removesuffix('but')}except")
    text.respell(ONE_BY_ONE, lambda phrase: phrase.partition(" ")[2])


def _replace(text: Text, pattern: re.Pattern[str], plain: str) -> None:
    text.respell(pattern, lambda _: plain)
