"""From what a question mentions to the terminal, merchant, segment or payment that it is about."""

import re
from decimal import Decimal

from apps.estate.facts.directory import ATTRIBUTES
from apps.investigations.parsing.readers.draft import Draft, Mention
from apps.investigations.parsing.readers.identifiers import PAYMENT_KEYS, TITLES
from apps.investigations.parsing.readers.names import describe, readings_of
from apps.investigations.scope.kinds import Kind
from apps.investigations.scope.name_index import Name
from apps.investigations.scope.subject import Scope

SEGMENT = (*ATTRIBUTES, "firmware_band", "excluding")
CAN_EXCLUDE = ("offline", "rollout")
PLACES = ("serial_number", "tid", "mid", "merchant", *SEGMENT)
EXCLUDED = (
    r"(?:not|non-?|except|excluding|ignoring|outside|other than|apart from|aside from|besides|but not)"
    r"(?: (?:in|on|for|of|the))*"
)
POINTING = (
    r"\b(?:this|that|the same|the|my|our|its|their|an?|one) (?:(?P<terminal>terminal|device|pos|machine)"
    r"|(?P<merchant>merchant|shop|store)|(?P<area>area|district|region))(?:'s)?\b(?! (?:fleet|estate|terminals"
    r"|devices|machines|network|outage))"
)
ASK_FOR = {
    "terminal": "Which terminal do you mean? Give its serial number or its TID.",
    "merchant": "Which merchant do you mean? Give its MID or its name.",
    "area": "Which area do you mean?",
}


def has_place(scope: Scope) -> bool:
    return bool(scope.serial_number or scope.tid or scope.mid or scope.segment)


def settle_subjects(draft: Draft, kind: Kind | None) -> None:
    """Put what was mentioned in the scope, one value to a field."""
    scope = draft.scope
    _drop_suspects(draft, kind)
    _one_field_each(draft)
    for field in ("serial_number", "tid", *PAYMENT_KEYS, "wave", "response_code"):
        if value := _only(draft, TITLES.get(field, field.replace("_", " ")), draft.mentioned(field)):
            setattr(scope, field, int(value) if field in ("core_id", "wave") else value)
    scope.mid = _only(draft, "merchant", draft.mentioned("mid", "merchant"))
    scope.segment = {
        field: value for field in SEGMENT if (value := _only(draft, field.partition("_")[0], draft.mentioned(field)))
    }
    scope.bank_reference = _only(draft, TITLES["bank_reference"], draft.mentioned("bank_reference"))
    if kind and kind.name == "txn" and not scope.rrn and (masked := draft.mentioned("masked")):
        scope.last_four = scope.last_four or masked[0].value[-4:]
    if len(amounts := {each.value for each in draft.mentioned("amount")}) == 1 and kind and kind.name == "txn":
        scope.amount = Decimal(amounts.pop())
    else:
        scope.currency = None


def fit_to_kind(draft: Draft, kind: Kind) -> None:
    """Follow the estate from the subject named to the one that this kind of question takes, or ask for it."""
    scope = draft.scope
    _link_terminal(draft, needs_serial=kind.name not in ("txn", "payments") and "terminal" in kind.subjects)
    if kind.name == "txn":
        _require_payment_key(draft)
        scope.segment = {}
        return
    pointed = {match.lastgroup for match in re.finditer(POINTING, draft.text.rest)}
    if re.match(r"\W*(?:terminal|device|machine) (?:is|not|isn|was|won|keeps)", draft.text.rest):
        pointed.add("terminal")
    if (
        scope.serial_number
        and "area" in pointed
        and "area" not in scope.segment
        and kind.name in ("changes", "lookup.fleet")
    ):
        _widen_to_area(draft, scope.serial_number)
    elif scope.serial_number and "terminal" not in kind.subjects and "merchant" in kind.subjects and not scope.mid:
        _widen_to_merchant(draft, scope.serial_number)
    if scope.segment and (scope.serial_number or scope.tid or "segment" not in kind.subjects):
        if not (scope.serial_number or scope.tid or scope.mid):
            by = " or ".join(scope.segment.values())
            draft.doubt(f"This kind of question cannot be narrowed by {by}. Ask it without, or ask for a count there.")
        scope.segment = {}
    if scope.serial_number and "terminal" in kind.subjects:
        scope.mid = None
    _require_subject(draft, kind, pointed)


def _require_subject(draft: Draft, kind: Kind, pointed: set[str | None]) -> None:
    """A look-up needs its subject, and "this terminal" must never widen to the fleet."""
    scope = draft.scope
    if kind.subjects and kind.subjects[0] in ASK_FOR and "fleet" not in kind.subjects:
        if not (scope.mid if kind.subjects[0] == "merchant" else scope.serial_number):
            draft.doubt(ASK_FOR[kind.subjects[0]])
    elif kind.subjects and not (has_place(scope) or scope.package_id or scope.template_id or scope.rule_id):
        for what in ("terminal", "merchant", "area"):
            if what in pointed and {"area": "segment"}.get(what, what) in kind.subjects:
                draft.doubt(ASK_FOR[what])


def subject_in_words(scope: Scope) -> str:
    if scope.serial_number or scope.tid:
        return f"terminal {scope.serial_number or scope.tid}"
    words = [describe(Name(field, value, value)) for field, value in scope.segment.items() if field != "excluding"]
    return ", ".join([f"MID {scope.mid}"] * bool(scope.mid) + words) or "the fleet"


def _drop_suspects(draft: Draft, kind: Kind | None) -> None:
    """ "Area 4 went dark, was it Nimbus?" is about all of Area 4, whatever the answer."""
    places = draft.mentioned(*PLACES)
    excluded = [each for each in places if each.field in SEGMENT and draft.text.follows(EXCLUDED, each.span)]
    main = [each for each in places if not draft.is_aside(each.span) and each not in excluded]
    for mention in excluded:
        draft.mentions.remove(mention)
        places.remove(mention)
        if draft.is_aside(mention.span) or (
            draft.text.follows("not", mention.span) and any(each.field == mention.field for each in main)
        ):
            draft.assume(f"{draft.quote(mention.span)} was not used to narrow the question.")
        elif not (kind and kind.name in CAN_EXCLUDE) or draft.mentioned("excluding"):
            draft.doubt(f"This kind of question cannot leave out {draft.quote(mention.span)}. Name what to include.")
        else:
            draft.mentions.append(Mention(mention.span, [Name("excluding", f"{mention.field}={mention.value}", "")]))
    for mention in places:
        narrows = mention.field not in ("area", "serial_number", "tid", "mid", "merchant") or any(
            each.field == mention.field for each in main
        )
        if main and mention not in main and narrows:
            draft.mentions.remove(mention)
            draft.assume(f"{draft.quote(mention.span)} was not used to narrow the question.")


def _one_field_each(draft: Draft) -> None:
    for mention in list(draft.mentions):
        if len({name.field for name in mention.names}) > 1:
            draft.mentions.remove(mention)
            draft.ask(
                f"{draft.quote(mention.span)} names more than one thing.", mention.span, readings_of(mention.names)
            )


def _only(draft: Draft, what: str, mentions: list[Mention]) -> str | None:
    if not mentions:
        return None
    values = set.intersection(*({name.value for name in mention.names} for mention in mentions))
    if len(values) == 1:
        return values.pop()
    if values:
        mention = mentions[0]
        draft.ask(f"More than one {what} fits {draft.quote(mention.span)}.", mention.span, readings_of(mention.names))
    else:
        draft.ask_for_one(what, [mention.span for mention in mentions])
    return None


def _link_terminal(draft: Draft, *, needs_serial: bool) -> None:
    scope = draft.scope
    if serial := scope.serial_number:
        visible = draft.directory.tids_of(serial)
        if scope.tid and visible and scope.tid not in visible:
            draft.ask_for_one("terminal", [each.span for each in draft.mentioned("serial_number", "tid")])
        scope.tid = scope.tid or next(iter(visible), None)
    elif tid := scope.tid:
        serials = draft.directory.serials_with(tid)
        if len(serials) == 1:
            scope.serial_number = serials[0]
            if needs_serial:
                draft.assume(f"TID {tid} is the terminal with serial number {serials[0]}.")
        elif needs_serial and (failure := draft.directory.failure_of("link")):
            raise failure
        elif needs_serial:
            problem = f"The switch links TID {tid} to {'several serial numbers' if serials else 'no serial number'}."
            span = next((each.span for each in draft.mentioned("tid")), (0, len(draft.text.whole)))
            draft.ask(
                problem, span, {f"SN {each}": f"SN {each}" for each in serials}, "What is the terminal's serial number?"
            )


def _require_payment_key(draft: Draft) -> None:
    scope = draft.scope
    has_place_or_day = scope.tid or scope.mid or scope.start
    if scope.rrn or scope.core_id is not None or scope.reference or (scope.auth_number and not scope.serial_number):
        return
    if scope.last_four or (scope.amount and has_place_or_day):
        return
    if not (scope.auth_number or scope.stan or scope.invoice_number):
        draft.doubt("Which payment do you mean? Give its RRN, its auth code, or its amount with the shop and the day.")
    elif not scope.tid and scope.serial_number:
        draft.doubt(f"The switch has no single TID for terminal {scope.serial_number}. What is the TID on the receipt?")
    elif not scope.tid:
        draft.doubt("STANs and invoice numbers repeat across terminals. What is the TID, or the RRN?")


def _widen_to_area(draft: Draft, serial: str) -> None:
    if area := draft.directory.area_of(serial):
        draft.scope.segment, draft.scope.serial_number, draft.scope.tid = {"area": area}, None, None
        draft.assume(f"Terminal {serial} is in {area}.")


def _widen_to_merchant(draft: Draft, serial: str) -> None:
    if not (mid := draft.directory.owner_of(serial)):
        draft.doubt(f"Terminal {serial} belongs to no one merchant beyond doubt. What is the merchant's MID?")
        return
    draft.scope.mid, draft.scope.serial_number, draft.scope.tid = mid, None, None
    draft.assume(f"Terminal {serial} belongs to MID {mid}.")
