"""A question that is no query: one payment's trace, a "why", or a look-up. Each is a scope for its topic."""

import re
from collections.abc import Sequence
from datetime import timedelta

from apps.core import clock, wording
from apps.investigations.parsing.diagnosis.inheriting import inherit, scope_of
from apps.investigations.parsing.diagnosis.leftovers import account_for
from apps.investigations.parsing.diagnosis.subjects import (
    PLACES,
    fit_to_kind,
    has_place,
    settle_subjects,
    subject_in_words,
)
from apps.investigations.parsing.diagnosis.timing import apply_window
from apps.investigations.parsing.earlier import Earlier
from apps.investigations.parsing.readers import catalogue, names, unknown
from apps.investigations.parsing.readers.calendar import Window
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.identifiers import PAYMENT_KEYS, read_unknown_numbers
from apps.investigations.parsing.readers.reckoning import Shift
from apps.investigations.parsing.readers.words import is_ordinary
from apps.investigations.parsing.symptoms import Says, details_of, kinds_pointed_to
from apps.investigations.parsing.terms import tokens_of
from apps.investigations.scope.kinds import Kind, all_kinds
from apps.investigations.scope.subject import NOT_UNDERSTOOD, Choice, NeedsInput, Scope

WHAT_TO_SAY = "Say what went wrong or what to look up, and name a terminal, a payment, a merchant or an area."
RESOLVERS = {
    "package": catalogue.resolve_package,
    "template": catalogue.resolve_template,
    "rule": catalogue.resolve_rule,
}
TROUBLES_AT_A_TIME = ("offline", "payments")
TROUBLES_OF_A_TERMINAL = ("push", "offline", "rollout")
TRIED_ON_THE_DATA = {*TROUBLES_AT_A_TIME, *TROUBLES_OF_A_TERMINAL}
OF_A_PAYMENT = ("txn", "payments", "payout", "lookup.settlement")
OF_A_STATUS = ("lookup.terminal", "lookup.merchant", "lookup.kyc")
ALL_TERMINALS = r"off[ -]?line|outage|terminals|devices|fleet|estate"
NAMED_PLACES = ("area", "merchant", "carrier", "model", "vendor")
NAMELESS = re.compile(r"\W*(?:why (?:is|are) )?(it|they)(?:'s|'re| is| are)? (?:still )?(?:not working|down|broken)")
PROPOSED = re.compile(
    r"\b(?:(?:safe|ok|okay|fine|wise|good|ready|clear) to|(?:should|can|could|shall) (?:we|i)) "
    r"(?:now )?(?:roll(?! ?back)|push|deploy|send|release|install|expand)"
)
ABOUT_A_PAYOUT = re.compile(
    r"\b(?:payouts?|settlements?|deposit|transfer|deduct\w*|(?:were|was|been) (?:paid|short)|receiv\w+)\b"
)
ABOUT_ONE_PAYMENT = re.compile(r"\b(?:payment|transaction|txn|sale|purchase|customer|charged?|card|took|sold)\b")


def diagnosis_of(draft: Draft, window: Window | None, earlier: Earlier | None, as_kind: str | None) -> Scope:
    """Raises NeedsInput, with as much as was understood."""
    scope, before = draft.scope, scope_of(earlier, draft.directory) if earlier else None
    of_payment = _are_of_payments(_kinds_said(draft)[0])
    read_unknown_numbers(draft, of_payment=of_payment or bool(ABOUT_ONE_PAYMENT.search(draft.text.rest)))
    kinds, is_plain = ([all_kinds()[as_kind]], True) if as_kind else _kinds_meant(draft, before, window)
    kind = kinds[0] if len(kinds) == 1 or (kinds and all(each.name in TRIED_ON_THE_DATA for each in kinds)) else None
    scope.kind = kind.name if kind else None
    _require_a_subject(draft, has_context=bool(earlier or window or draft.mentions))
    _read_details(draft, kind, is_follow_up=earlier is not None)
    settle_subjects(draft, kind)
    if window := _shifted(draft, window, before):
        apply_window(draft, window, scope.kind)
    for subject in RESOLVERS.keys() & kind.subjects if kind and kind.name != "lookup.difference" else ():
        RESOLVERS[subject](draft)
    if kind and kind.name == "lookup.difference":
        catalogue.resolve_two_templates(draft)
    if (
        scope.kind == "rollout"
        and scope.package_id
        and PROPOSED.search(draft.text.rest)
        and catalogue.is_superseded(draft, scope.package_id)
    ):
        scope.kind = "lookup.downgrade"
    if before and earlier:
        inherit(draft, before, kind, earlier.named)
    if kind:
        account_for(draft, kind, is_follow_up=earlier is not None)
    if not (is_plain or draft.doubts):
        scope.open_kinds = _kinds_left_open(scope, kinds)
    if kind:
        fit_to_kind(draft, kind)
    else:
        _ask_what_about(draft, kinds)
    if draft.doubts:
        raise NeedsInput(str(draft.doubts[0]).strip(), draft.doubts[0].choices, scope)
    return scope


def _require_a_subject(draft: Draft, *, has_context: bool) -> None:
    if not has_context and (pointer := NAMELESS.match(draft.text.rest)):
        draft.doubt(f"What does {draft.quote(pointer.span(1))} stand for? {WHAT_TO_SAY}")


def is_of_one_payment(draft: Draft) -> bool:
    if draft.mentioned(*PAYMENT_KEYS):
        return True
    rest = draft.text.rest
    has_an_amount = len(draft.mentioned("amount")) == 1
    return has_an_amount and bool(ABOUT_ONE_PAYMENT.search(rest) or not ABOUT_A_PAYOUT.search(rest))


def _kinds_said(draft: Draft) -> tuple[list[Kind], Says]:
    kinds, says = kinds_pointed_to(draft, tokens_of(draft))
    if draft.mentioned("bank_reference"):
        return [all_kinds()["payout"]], Says.SYMPTOM
    is_paid_sum = says is Says.SYMPTOM and kinds[0].name not in OF_A_PAYMENT and not draft.mentioned(*PAYMENT_KEYS)
    is_paid_sum = is_paid_sum and not (kinds[0].name in OF_A_STATUS and ABOUT_ONE_PAYMENT.search(draft.text.rest))
    if is_of_one_payment(draft) and not is_paid_sum:
        return [all_kinds()["txn"]], Says.SYMPTOM
    named = {mention.field.removesuffix("_id") for mention in draft.mentions if not draft.is_aside(mention.span)}
    named |= (
        {"package"} if "version" in named and "<package>" in draft.text.tagged() and _are_of_payments(kinds) else set()
    )
    if (catalogued := named & RESOLVERS.keys()) and not named & {*PLACES, *NAMED_PLACES}:
        # With no terminals named, "package 7 keeps falling over" is about the package.
        about_it = [each for each in all_kinds().values() if catalogued & set(each.subjects) and not each.is_look_up]
        is_a_look_up = any(each.is_look_up or each.name == "agent" for each in kinds) and says is Says.SYMPTOM
        if (
            len(about_it) == 1
            and not is_a_look_up
            and not (says >= Says.HINT and re.search(ALL_TERMINALS, draft.text.rest) and about_it[0] not in kinds)
        ):
            return about_it, max(says, Says.NOUN_IN_TROUBLE)
    return kinds, says


def _are_of_payments(kinds: Sequence[Kind]) -> bool:
    return all(kind.name in OF_A_PAYMENT for kind in kinds)


def _kinds_meant(draft: Draft, before: Scope | None, window: Window | None) -> tuple[list[Kind], bool]:
    """With whether the words plainly point to one."""
    kinds, says = _kinds_said(draft)
    if (kind := all_kinds().get(before.kind or "") if before else None) and (says <= Says.LOOSE_NOUN or kind in kinds):
        return [kind], True
    has_a_subject = bool(draft.mentioned("serial_number", "tid", "mid", *NAMED_PLACES))
    if not kinds and window and has_a_subject and re.search(SOMETHING_HAPPENED, draft.text.rest):
        kinds, says = [all_kinds()["offline"]], Says.NOTHING  # most often so, and the data is asked
    if (
        len(kinds) > 1
        and says in (Says.LOOSE_NOUN_IN_TROUBLE, Says.NOUN_IN_TROUBLE, Says.NOUN)
        and not all(each.name in TRIED_ON_THE_DATA for each in kinds)
    ):
        kinds = kinds[:1]
    is_plain = len(kinds) == 1 and says not in (Says.NOTHING, Says.LOOSE_NOUN, Says.HINT)
    if len(kinds) == 1 and says <= Says.LOOSE_NOUN:
        draft.assume(f"The question was taken to be about this: {_in_a_sentence(kinds[0].label)}.")
    overlooks_terminal = any(not each.subjects for each in kinds) and bool(draft.mentioned("serial_number", "tid"))
    return kinds, is_plain and not overlooks_terminal


SOMETHING_HAPPENED = (
    r"\b(?:why|caus\w+|reason|happen\w*|explain|went|incident|rca|wrong|problems?|issues?|going on"
    r"|up with|investigate)\b"
)


def _kinds_left_open(scope: Scope, said: Sequence[Kind]) -> list[str]:
    """The troubles worth trying on this subject and time. A look-up, or a bare "anything wrong?", leaves none open."""
    open_kinds = [kind.name for kind in said]
    if len(open_kinds) == 1 and open_kinds[0] not in TRIED_ON_THE_DATA:
        return []
    if scope.start and scope.end and (has_place(scope) or scope.end - scope.start <= timedelta(hours=12)):
        open_kinds += TROUBLES_AT_A_TIME
    elif scope.serial_number and open_kinds:
        open_kinds += TROUBLES_OF_A_TERMINAL if "payments" not in open_kinds else ()
    elif not has_place(scope) and len(open_kinds) < 2:
        return []
    return [name for name in dict.fromkeys(open_kinds) if name in TRIED_ON_THE_DATA]


def _shifted(draft: Draft, window: Window | None, before: Scope | None) -> Window | None:
    for span, shift in draft.values.items():
        if not isinstance(shift, Shift) or draft.is_aside(span):
            continue
        if window:
            draft.ask_for_one("day or period", [window.span, span])
            return window
        if shift.is_from_an_event and not before:
            draft.doubt(f"It is not clear when {draft.quote(span)} was. Could you give a date?")
            return None
        if before and before.settlement_date:
            start, end = shift.applied(*clock.day_bounds(before.settlement_date + timedelta(days=before.kind == "sla")))
        else:
            start, end = (
                shift.applied(before.start, before.end)
                if before and before.start and before.end
                else shift.from_today()
            )
        if start >= clock.now():
            draft.doubt(f"{draft.quote(span)} is in the future. Which time do you mean?")
            return None
        draft.assume(f"{draft.quote(span)} was read as {wording.period(start, end)}.")
        return Window(clock.as_utc(start), clock.as_utc(min(end, clock.now())), span)
    return window


def _in_a_sentence(label: str) -> str:
    return label[0].lower() + label[1:] if label[1].islower() else label


def _read_details(draft: Draft, kind: Kind | None, *, is_follow_up: bool) -> None:
    """What can be read only once the kind is known, and whatever is left that looks like a subject."""
    for name, value in details_of(draft, tokens_of(draft), kind).items() if kind else ():
        setattr(draft.scope, name, value)
    is_identified = draft.mentioned(*PAYMENT_KEYS, "serial_number", "tid", "mid", "amount")
    for mention in draft.mentioned("masked") if not is_identified else ():
        draft.doubt(
            f"{mention.value} was masked, since it looks like a card number and is no serial number or MID known here. "
            "If it was meant as one, could you check it? To find a payment, give its RRN, or its TID and auth code."
        )
    if kind and (not kind.subjects or (kind.name == "txn" and draft.mentioned("rrn", "core_id", "reference"))):
        return
    own = [subject for subject in RESOLVERS if kind and subject in kind.subjects]
    has_subject = bool(draft.mentioned(*PLACES, *own, *(f"{each}_id" for each in own), *["version"] * bool(own)))
    if not has_subject or not all(map(is_ordinary, re.findall(r"[^\W\d_]+", draft.text.rest))):
        names.read_partial_names(draft, own)
        has_subject = has_subject or bool(draft.mentioned(*own))
        if kind or not has_subject or is_follow_up:
            unknown.question_strange_words(draft, [*own, *NAMED_PLACES], has_subject=has_subject)
    if not has_subject:
        unknown.question_labels(draft)


def _ask_what_about(draft: Draft, tied: Sequence[Kind]) -> None:
    scope = draft.scope
    subjects = {"terminal": scope.serial_number or scope.tid, "merchant": scope.mid, "segment": scope.segment}
    subject = next((name for name, value in subjects.items() if value), "fleet")
    fitting = tied or [
        k for k in all_kinds().values() if subject in k.subjects or (subject == "fleet" and not k.subjects)
    ]
    when = f" {wording.period(scope.start, scope.end)}" if scope.start and scope.end else ""
    choices = [
        Choice(
            label=kind.label,
            question=kind.example[:-1].format(subject=subject_in_words(scope)) + when + kind.example[-1],
        )
        for kind in fitting
        if kind.name != "txn"
    ]
    if has_place(scope) or tied:
        options = wording.listed((_in_a_sentence(choice.label) for choice in choices), "or")
        draft.doubt(f"{NOT_UNDERSTOOD} about {subject_in_words(scope)}: {options}?", choices)
    else:
        draft.doubt(f"{NOT_UNDERSTOOD}? {WHAT_TO_SAY}", choices)
