"""Numbers that identify a terminal, a merchant or a payment: by their label, or else by looking them up."""

import re
import string

from apps.investigations.parsing.readers.days import MONTH
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.text import Span

PAYMENT_KEYS = ("rrn", "auth_number", "stan", "invoice_number", "core_id", "reference", "last_four")
WIDTHS = {"rrn": 12, "auth_number": 6, "stan": 6, "invoice_number": 6, "tid": 8, "mid": 15}
TITLES = {"serial_number": "serial number", "tid": "TID", "mid": "MID", "rrn": "RRN", "stan": "STAN"}
TITLES |= {"auth_number": "auth code", "invoice_number": "invoice", "core_id": "core transaction"}
TITLES |= {"reference": "reference", "bank_reference": "bank reference", "last_four": "card"}
TAGS = {"serial_number": "terminal", "tid": "terminal", "mid": "merchant"}
SUBJECTS = ("serial_number", "tid", "mid")
MOST_NUMBERS = 12  # each costs look-ups

LABELS = {
    "core_id": r"core(?:[ _-]?(?:transactions?|txn|tx|ledger|record|row|ref)){0,2}",
    "rrn": r"r\.?r\.?n\.?s?|retrieval(?: ref(?:erence)?)?|ref(?:erence)?(?=\D{0,9}\d[\d ]{7})",
    "auth_number": r"(?:auth(?:ori[sz]ation)?|appr(?:oval)?|apprv)\.?(?:[ _-]?code)?|(?:app|approved) code"
    r"|code(?=\W{1,3}\d{6}\b)|(?:approved|authori[sz]ed)(?: with| as| under)?(?= \d{6}\b)",
    "stan": r"stan|(?:system )?trace(?: audit)?(?= n[ou])",
    "invoice_number": r"inv(?:oice)?|receipt|bill|slip|roc",
    "tid": r"tids?|term(?:inal)?[ _-]?id",
    "mid": r"mids?|merchant[ _-]?(?:id|ref(?:erence)?)",
    "serial_number": r"s[/.]?n\.?s?|serials?|ser",
}
LOOSE_LABELS = {"serial_number": r"terminal|term|device|pos|machine|unit|reader|till|pdq", "mid": r"merchant"}
JOINT = r"(?:[ _.-]?(?:number|num|nbr|nr|no|id)\.?)?(?: is| was| of)?[ :=#\"'(\[.,-]{0,4}"
NOT_A_TIME = (
    rf"(?![:/]\d|-\d\d?-\d| ?(?:[ap]m\b|st\b|nd\b|rd\b|th\b)|(?<!\d{{3}}) (?:{MONTH}|days?|hours?|min\w*|times)\b)"
)
GROUPED = rf"\d{{2,6}}(?P<gap>[ ,-])\d{{2,6}}(?:(?P=gap)\d{{1,6}}){{0,5}}\b{NOT_A_TIME}"
CODE = r"(?=[a-z-]{0,12}\d)[a-z0-9]{1,40}(?:-[a-z]{0,4}\d[a-z0-9]{0,20}){0,4}"
VALUE = rf"(?P<value>{GROUPED}|{CODE})(?:\.0+)?(?![^\W_]|\.\d){NOT_A_TIME}"
LABELLED = {field: re.compile(rf"(?<![a-z])(?:{label}){JOINT}{VALUE}") for field, label in LABELS.items()}
LONE_LABELS = {field: re.compile(rf"\b(?:{LABELS[field]})\b") for field in ("auth_number", "stan", "invoice_number")}
LOOSELY = {
    field: re.compile(rf"\b(?:{label}){JOINT}(?=[\w-]{{4}}|\d\d+ \d{{3}}){VALUE}")
    for field, label in LOOSE_LABELS.items()
}
BARE = re.compile(rf"(?<!\w)(?<!\w-)(?<!\d[.:])(?<!/\d\d/)(?=[\w-]{{5}}|\d\d+[ ,]\d{{3}}){VALUE}")
DATE_OR_TIME = re.compile(
    rf"\d{{4}}-\d\d?-\d\d?(?:t\d+)?|\d\d?-\d\d?-\d+|\d+-?{MONTH}[\d-]*|{MONTH}[\d-]+|[\dh-]+(?:[ap]m|h|hrs)[\dapmh-]*"
)

GROUPED_RRN = re.compile(r"(?<![\w-])(?:\d{4}[ -]\d{4}[ -]\d{4}|\d{3}(?:[ ,-]\d{3}){3})\b")
TRANSACTION = re.compile(rf"\b(?:transaction|txn|tx){JOINT}(?P<value>[1-9]\d{{0,7}})\b(?![ ,.]\d{{2}}){NOT_A_TIME}")
MASKED = re.compile(r"(?<![\w*])\d{4,6}[\d ]{0,3}[*x•][*x• -]{2,16}\d{4}\b")
ROUNDED = re.compile(r"(?<![\w.])\d[.,]\d{1,15} ?e\+?\d\d?\b|\b\de\+\d\d?\b")
OTHER_SYSTEMS = re.compile(
    r"\b(?:ticket|case|inc|incident|jira|sr|req|chg|batch|order|ext|extension|po box|p\.o\. box|our ref|zendesk)"
    rf"{JOINT}(?:[a-z]{{2,6}}-?)?\d{{3,12}}\b(?![:/]\d|\.\d\d\b)(?:-\d+)*|[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    r"|(?:(?<=\[)|(?<=\[ )|^)(?!rrn|tid|mid|sn|dec-|act-)(?:[a-z]{2,5}-|#)\d{3,9}\b(?=\]|:| -)"
    r"|(?:(?<=\] )|(?<=\[)|^)(?:p|sev ?)[1-4]\b(?![.\d-])"  # a page's priority
)
TELEPHONE = re.compile(
    r"\b(?:(?:tele)?phone|tel|ph|mob(?:ile)?|cell|fax|whats ?app|hotline|landline|contact|call ?back|my number"
    r"|(?:call|ring|text|contact|phone|reach(?= (?:me|us|him|her|them)))(?:ed|ing|s)?(?: (?:me|us|him|her|them|back))*)"
    rf"(?: (?:me|us|on|at|from))*{JOINT}\+?\(?\d[\d ()-]{{5,18}}\d\b(?![:/]\d)(?<!\d{{14}})"
    r"|(?<![\d:])(?<!utc)(?<!gmt)\+\d[\d ()-]{8,16}\d|(?<![\w:/.-])(?:0\d\d?[ -]\d{3}[ -]?\d{4}"
    r"|800[ -]\d{4,7})\b(?![ -]\d{3})"
)
LAST_FOUR = re.compile(
    r"(?:\b(?:end(?:ing|s|ed)(?: in| with)?|last ?(?:4|four)(?: digits)?(?: of (?:the |his "
    r"|her )?card)?(?: are| is| were)?"
    r"|card(?: no\.?| number)?(?= \d{4}\b(?! \d{4})))[ :=#.*x-]*|(?<![\w*])[*x•]{2,}[*x• -]*)"
    r"(?P<value>\d{4})\b(?![.:]\d)"
)
LETTERED_AUTH_CODE = re.compile(
    r"\b(?:auth(?:ori[sz]ation)?|approval) code[ :#=]+(?!(?:on|for|and|is|was|of|tid|rrn)\b)"
    r"(?=\d*[a-z])(?P<value>[a-z0-9]{2,6})\b"
)
WITH_LETTERS = r"(?P<value>(?=[a-z]{0,6}\d{4})[a-z0-9]{6,30})\b"
REFERENCES = {
    "bank_reference": re.compile(
        r"\b(?:(?:bank|payout)(?:'s)?(?: transfer)? (?:ref(?:erence)?|transfer)|transfer(?: ref(?:erence)?)?|utr)"
        rf"{JOINT}{WITH_LETTERS}"
    ),
    "reference": re.compile(rf"\b(?:(?:acquirer|acq|scheme|network)(?:'s)? ref(?:erence)?|arn){JOINT}{WITH_LETTERS}"),
}
CURRENCY = r"(?:aed|usd|eur|gbp|sar|qar|kwd|omr|bhd|egp|inr|dhs?|dirhams?|dollars?|euros?|pounds?|rs)"
FIGURE = r"(?P<figure>(?:\d{1,3}(?:,\d{3}){1,3}|\d{1,9})(?:\.\d{1,3})?)(?!\.?\d)"
AMOUNTS = (
    re.compile(rf"(?:\b(?:{CURRENCY}|amount(?: of| is| was)?|amt)|[$€£])[ :=.]{{0,3}}{FIGURE}"),
    re.compile(rf"(?<![\w.,:-]){FIGURE} ?{CURRENCY}\b"),
)
BY_A_TIME = "at|around|about|on|from|to|and"
PLAIN_AMOUNT = re.compile(rf"(?<![\w.,:-])(?=[\d,]{{1,13}}\.\d\d\b){FIGURE}(?! ?[ap]m\b|-\d| ?%)")


def _set_aside_other_numbers(draft: Draft) -> None:
    text = draft.text
    for match in text.find(ROUNDED):
        text.take(match.span(), "number")
        draft.doubt(
            f"{draft.quote(match.span())} is in scientific notation, as a spreadsheet shows a long number, so its "
            "last digits may be lost. What is the whole number?"
        )
    for match in text.find(MASKED):
        draft.note(match.span(), "masked", match[0])
    for match in text.find(LAST_FOUR):
        draft.note(match.span(), "last_four", match["value"])
    for match in text.find(LETTERED_AUTH_CODE):
        if text.written(match.span("value")).isupper() or not match["value"].isalpha():
            draft.note(match.span(), "auth_number", match["value"].upper())
    for field, pattern in REFERENCES.items():
        for match in text.find(pattern):
            draft.note(match.span(), field, match["value"].upper())


def set_aside_contacts(draft: Draft) -> None:
    """Tickets, telephone numbers and addresses, before any of them is taken for a name or a key."""
    for pattern in (TELEPHONE, OTHER_SYSTEMS):
        for match in draft.text.find(pattern):
            if not DATE_OR_TIME.search(match[0].rpartition(" ")[2][-10:]) or "@" in match[0]:
                draft.text.take(match.span(), "contact")


def read_identifiers(draft: Draft) -> None:
    _set_aside_other_numbers(draft)
    for match in _codes(draft, BARE):  # a serial number may itself begin like a label: SN4410, INV-204
        if not match["value"][0].isdigit():
            _look_up(draft, match, ("serial_number",))
    for field, pattern in LABELLED.items():
        for match in _codes(draft, pattern):
            (_payment_key if field in PAYMENT_KEYS else _subject)(draft, match, field)
    for field, pattern in LOOSELY.items():
        for match in _codes(draft, pattern):
            _subject(draft, match, field)
    _amounts(draft)
    for match in _codes(draft, BARE):
        _look_up(draft, match, (*SUBJECTS, "rrn") if match["value"][0].isdigit() else (*SUBJECTS, "bank_reference"))
    for match in draft.text.find(GROUPED_RRN) if not draft.mentioned(*PAYMENT_KEYS) else ():
        _read_as(draft, match.span(), "rrn", re.sub(r"\D", "", match[0]))
    for match in draft.text.find(TRANSACTION) if not draft.mentioned(*PAYMENT_KEYS, "serial_number", "tid") else ():
        _read_as(draft, match.span("value"), "core_id", match["value"])


def _read_as(draft: Draft, span: Span, field: str, key: str) -> None:
    draft.note(span, field, key)
    draft.assume(f"{draft.quote(span)} was read as {TITLES[field]} {key}.")


def read_unknown_numbers(draft: Draft, *, of_payment: bool) -> None:
    """What still looks like an identifier once the names and the times are taken."""
    for match in _codes(draft, BARE):
        span, value = match.span(), re.sub("[ ,]", "", match["value"])
        if sum(map(str.isdigit, value)) < 5:
            continue
        if of_payment and value.isdigit() and 9 <= len(value) <= 12 and not draft.mentioned(*PAYMENT_KEYS):
            _read_as(draft, span, "rrn", value.zfill(12))
        elif of_payment and re.fullmatch(r"[a-z]{1,3}\d{7,}", value) and not draft.mentioned(*PAYMENT_KEYS):
            _read_as(draft, span, "reference", value.upper())
        elif draft.is_query and len(value) < 8:
            continue
        elif len(value) <= 6 and draft.mentioned("tid", "serial_number") and (field := _label_left_over(draft)):
            _read_as(draft, span, field, value.zfill(6))
        elif (
            len(value) <= 6
            and draft.mentioned("tid", "serial_number")
            and of_payment
            and not draft.mentioned(*PAYMENT_KEYS)
        ):
            readings = [f"{TITLES[field]} {value}" for field in ("auth_number", "invoice_number", "stan")]
            draft.ask(f"It is not clear what {value} is.", span, {reading: reading for reading in readings})
        elif len(value) < 8 and (draft.mentions or draft.text.precedes("terminals|payments|hits|declines", span)):
            draft.assume(f"{draft.quote(span)} identifies nothing here, and was left aside.")
        elif draft.mentioned(*PAYMENT_KEYS):
            draft.assume(f"{draft.quote(span)} identifies nothing here, so the payment was sought without it.")
        else:
            _unknown(draft, span, value, SUBJECTS, "terminal, merchant or payment has the number")


def _label_left_over(draft: Draft) -> str | None:
    """As in "12345678 / 555137 (TID / auth)", where the label stands apart from its number."""
    fields = [field for field, label in LONE_LABELS.items() if label.search(draft.text.rest)]
    return fields[0] if len(fields) == 1 and not draft.mentioned(*PAYMENT_KEYS) else None


def _codes(draft: Draft, pattern: re.Pattern[str]) -> list[re.Match[str]]:
    found = [match for match in draft.text.find(pattern) if not DATE_OR_TIME.fullmatch(match["value"])]
    if len(found) > MOST_NUMBERS:
        draft.doubt("A question covers one subject at a time. For a list of payments, use `trace --file`.")
    return found[:MOST_NUMBERS]


def _readings(match: re.Match[str]) -> list[tuple[str, Span]]:
    """Digits in groups may be one number, or a number and what follows it. Longest first."""
    if not match["gap"]:
        return [(match["value"], match.span())]
    start, groups = match.start("value"), match["value"].split(match["gap"])
    heads = (groups[:count] for count in range(len(groups), 0, -1))
    return [("".join(head), (match.start(), start + len(" ".join(head)))) for head in heads]


def _spellings(field: str, value: str) -> set[str]:
    plain = value.replace("-", "")
    if not plain.isdigit():
        return {value, value.upper(), plain, plain.upper()}
    widths = [WIDTHS[field]] if field in WIDTHS else range(len(plain), len(plain) + 7)
    return {value, plain, *(plain.zfill(width) for width in widths)}


def _look_up(draft: Draft, match: re.Match[str], fields: tuple[str, ...], label: str = "") -> bool:
    for value, span in _readings(match):
        if len(value) < 5 and not label:
            continue
        found = {}
        for field in fields:
            if keys := draft.directory.existing(field, _spellings(field, value) | {match["value"]}):
                found[field] = min(keys, key=len)
                if field == label:
                    break
        exact = {field: key for field, key in found.items() if len(key) == len(value)}
        if len(found := exact or found) > 1:
            readings = [f"{TITLES[field]} {key}" for field, key in found.items()]
            draft.text.take(span, "number")
            draft.ask(f"{value} identifies more than one thing.", span, {reading: reading for reading in readings})
        for field, key in found.items() if len(found) == 1 else ():
            draft.note(span, field, key, TAGS.get(field, ""))
            if key.lower() != value or field != (label or "serial_number"):
                draft.assume(f"{draft.quote(span)} was read as {TITLES[field]} {key}.")
        if found:
            return True
    return False


def _subject(draft: Draft, match: re.Match[str], label: str) -> None:
    if _look_up(draft, match, (label, *(field for field in SUBJECTS if field != label)), label):
        return
    readings = _readings(match)
    value, span = readings[0]
    if len(value) < 5 and match.re in LOOSELY.values() and draft.mentioned("merchant", "area"):
        return
    if label == "serial_number":
        draft.directory.require_tms()
    key = value.upper().zfill(WIDTHS.get(label, 0))
    # A payment on a TID that exists nowhere is a payment that exists nowhere, and its trace says so.
    if draft.directory.cannot_tell(label) or (label == "tid" and len(key) == 8 and draft.mentioned(*PAYMENT_KEYS)):
        draft.note(span, label, key, TAGS[label])
        draft.assume(f"{TITLES[label]} {key} could not be confirmed in the estate, and was taken as written.")
    else:
        _unknown(draft, span, value, (label,), f"{TAGS[label]} has the {TITLES[label]}")


def _unknown(draft: Draft, span: Span, value: str, fields: tuple[str, ...], what: str) -> None:
    draft.directory.require_tms()
    value = value.upper()
    cuts = [(value[:place], value[place:]) for place in range(len(value) + 1)] if len(value) <= 32 else []
    slips = {head + digit + rest for head, tail in cuts for rest in (tail, tail[1:]) for digit in ("", *string.digits)}
    slips |= {head + tail[1::-1] + tail[2:] for head, tail in cuts}
    near = [
        f"{TITLES[field]} {key}"
        for field in fields
        if not draft.doubts
        for key in draft.directory.existing(field, slips)
    ]
    draft.text.take(span, TAGS[fields[0]])
    draft.ask(f"No {what} {value}.", span, {reading: reading for reading in near}, "Could you check it?")


def _payment_key(draft: Draft, match: re.Match[str], field: str) -> None:
    readings, width = _readings(match), WIDTHS.get(field, 18)
    in_even_groups = re.fullmatch(r"\d{1,4}(?:\D\d{3,4})+", match["value"]) and len(readings[0][0]) <= width
    whole = next((reading for reading in readings if len(reading[0]) == width), None)
    value, span = whole or readings[0 if in_even_groups else -1]
    value = value.replace("-", "").upper()
    if not value.isdigit() and (field not in ("rrn", "auth_number") or len(value) != width):
        return
    if len(value) < 3 and match[0].startswith(("appr", "receipt")) and "code" not in match[0]:
        return
    if len(value) == WIDTHS["rrn"] > width and re.search(r"\b(?:rrn|ref)", draft.text.rest):  # "the RRN on the receipt"
        draft.note(span, "rrn", value)
        return
    if len(value.lstrip("0")) > width:
        draft.text.take(span, field)
        draft.doubt(
            f"{TITLES[field]} {value} is too long: it has {len(value)} digits, not {width}. Could you check it?"
        )
        return
    key = value.lstrip("0").zfill(WIDTHS.get(field, 1))
    draft.note(span, field, key)
    if len(key) > len(value):
        draft.assume(f"{TITLES[field]} {value} was read as {key}, with its leading zeros restored.")


def _amounts(draft: Draft) -> None:
    for pattern in (*AMOUNTS, PLAIN_AMOUNT):
        for match in draft.text.find(pattern):
            could_be_a_time = pattern is PLAIN_AMOUNT and re.fullmatch(r"(?:[01]?\d|2[0-3])\.[0-5]\d", match[0])
            if not could_be_a_time or (
                draft.text.follows("of|for|took|paid|charged|sold|the|a", match.span())
                or (draft.mentioned(*PAYMENT_KEYS) and not draft.text.follows(BY_A_TIME, match.span()))
            ):
                draft.note(match.span(), "amount", match["figure"].replace(",", ""))
                if code := re.search(r"\b(?!amt|dhs)[a-z]{3}(?![a-z])", re.sub(r"\bwas\b", "", match[0])):
                    draft.scope.currency = code[0].upper()
