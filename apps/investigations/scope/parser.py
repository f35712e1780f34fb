"""From an operator's words to a scope, or to a question back."""

import re
from datetime import timedelta

from apps.core import clock, wording
from apps.investigations.scope import catalogue, names, unknown
from apps.investigations.scope.cues import DETAILS
from apps.investigations.scope.directory import Directory
from apps.investigations.scope.draft import Draft
from apps.investigations.scope.follow_up import inherit
from apps.investigations.scope.identifiers import PAYMENT_KEYS, read_identifiers, read_unknown_numbers
from apps.investigations.scope.kinds import PLAINLY_SAID, Kind, all_kinds, likeliest
from apps.investigations.scope.numerals import SPELT_OUT, in_figures
from apps.investigations.scope.subject import NOT_UNDERSTOOD, Choice, NeedsInput, Scope
from apps.investigations.scope.subjects import PLACES, fit_to_kind, has_place, settle_subjects, subject_in_words
from apps.investigations.scope.text import WORD, Text, fold
from apps.investigations.scope.timing import apply_window
from apps.investigations.scope.window import read_window
from apps.investigations.scope.words import is_ordinary, respelt
from apps.investigations.scope.zones import read_zone

LONGEST_QUESTION = 2000
WHAT_TO_SAY = "Say what went wrong or what to look up, and name a terminal, a payment, a merchant or an area."
RESOLVERS = {
    "package": catalogue.resolve_package,
    "template": catalogue.resolve_template,
    "rule": catalogue.resolve_rule,
}
TROUBLES_AT_A_TIME = ("offline", "payments")
TROUBLES_OF_A_TERMINAL = ("push", "offline", "rollout")
TROUBLES = {*TROUBLES_AT_A_TIME, *TROUBLES_OF_A_TERMINAL, "sla", "risk"}
UNMISTAKABLE_SYMPTOM = 8.2
ALL_TERMINALS = r"off[ -]?line|outage|terminals|devices|fleet|estate"
NAMED_PLACES = ("area", "merchant", "carrier", "model", "vendor")


def parse_question(question: str, earlier: Scope | None = None, as_kind: str | None = None) -> Scope:
    """A follow-up keeps whatever of the `earlier` scope it does not restate. `as_kind` overrules the cues."""
    draft = _begin(question)
    scope = draft.scope
    zone = read_zone(draft)
    if needs_names := _may_hold_names(draft.text):
        names.read_whole_names(draft, everyday=False)
    catalogue.read_references(draft)
    read_identifiers(draft)
    catalogue.read_response_codes(draft)
    window = read_window(draft, zone, clock.local(earlier.start).date() if earlier and earlier.start else None)
    if needs_names or not draft.mentions:
        names.read_whole_names(draft, everyday=True)
        if not draft.mentioned(*PAYMENT_KEYS):
            names.read_partial_names(draft, NAMED_PLACES)
    read_unknown_numbers(
        draft, of_payment=all(kind.name in ("txn", "payments", "lookup.settlement") for kind in _kinds_cued(draft)[0])
    )

    kinds, is_plain = ([all_kinds()[as_kind]], True) if as_kind else _kinds_meant(draft, earlier)
    kind = kinds[0] if len(kinds) == 1 else None
    scope.kind = kind.name if kind else None
    _read_details(draft, kind, is_follow_up=earlier is not None)
    settle_subjects(draft, kind)
    if window:
        apply_window(draft, window, scope.kind)
    for subject in RESOLVERS.keys() & kind.subjects if kind else ():
        RESOLVERS[subject](draft)
    if earlier:
        inherit(draft, earlier, kind)
    if not (is_plain or draft.doubts):
        scope.open_kinds = _kinds_left_open(scope, kinds)
    if kind:
        fit_to_kind(draft, kind)
    else:
        _ask_what_about(draft, kinds)
    if draft.doubts:
        first = draft.doubts[0]
        raise NeedsInput(str(first).strip(), first.choices, scope)
    return scope


def _begin(question: str) -> Draft:
    if len(question) > LONGEST_QUESTION or len(fold(question)) > 2 * LONGEST_QUESTION:
        raise NeedsInput(f"That is too long: a question has {LONGEST_QUESTION:,} characters at most. {WHAT_TO_SAY}")
    if not any(map(str.isalnum, question)):
        raise NeedsInput(f"{NOT_UNDERSTOOD}? {WHAT_TO_SAY}")
    text, directory = Text(question), Directory()

    def is_in_a_name(words: str) -> bool:
        return any(index.containing(words.split()) for index in directory.indexes())

    text.respell(WORD, lambda word: word if respelt(word) == word or is_in_a_name(word) else respelt(word))
    text.respell(SPELT_OUT, lambda phrase: phrase if is_in_a_name(phrase) else in_figures(phrase))
    return Draft(text, directory)


def _may_hold_names(text: Text) -> bool:
    """A long number among everyday words is the commonest question, and need not wait for the estate's names."""
    is_plain = text.whole.isascii() and all(map(is_ordinary, WORD.findall(text.whole)))
    return not (is_plain and re.search(r"\d{8}", text.whole)) or bool(
        re.search(r"rule|template|profile|area|\bin\b", text.whole)
    )


def _words(draft: Draft, *, asides: bool) -> str:
    edges = [0, *(edge for span in draft.asides if not asides for edge in span), len(draft.text.rest)]
    words = " , ".join(draft.text.tagged(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True))
    spaced = re.sub(r"<\w+>|[,;?!.()\"]", r" \g<0> ", re.sub(r"(?<=>)'s|'", "", words))
    return " ".join(re.sub(r"(?<=emv)_|(?<=keys)_|(?<=parameter)_|[():\"]", " ", spaced).split())


def _kinds_meant(draft: Draft, earlier: Scope | None) -> tuple[list[Kind], bool]:
    """With whether the words plainly point to one."""
    kinds, weight = _kinds_cued(draft)
    before = all_kinds().get(earlier.kind or "") if earlier else None
    if before and (not kinds or before in kinds):
        return [before], True
    if len(kinds) == 1 and weight < PLAINLY_SAID:
        draft.assume(f"The question was taken to be about this: {_in_a_sentence(kinds[0].label)}.")
    overlooks_terminal = any(not kind.subjects for kind in kinds) and bool(draft.mentioned("serial_number", "tid"))
    return kinds, len(kinds) == 1 and weight >= PLAINLY_SAID and not overlooks_terminal


def _kinds_left_open(scope: Scope, cued: list[Kind]) -> list[str]:
    """The troubles worth trying on this subject and time. A look-up, or a bare "anything wrong?", leaves none open."""
    names = [kind.name for kind in cued]
    if len(names) == 1 and names[0] not in TROUBLES:
        return []
    if scope.start and scope.end and (has_place(scope) or scope.end - scope.start <= timedelta(hours=12)):
        names += TROUBLES_AT_A_TIME
    elif scope.serial_number and names:
        names += TROUBLES_OF_A_TERMINAL
    elif not has_place(scope) and len(names) < 2:
        return []
    return [name for name in dict.fromkeys(names) if name in TROUBLES]


def _in_a_sentence(label: str) -> str:
    return label[0].lower() + label[1:] if label[1].islower() else label


def _kinds_cued(draft: Draft) -> tuple[list[Kind], float]:
    if draft.mentioned(*PAYMENT_KEYS):
        return [all_kinds()["txn"]], PLAINLY_SAID
    kinds, weight = likeliest(_words(draft, asides=False), _words(draft, asides=True))
    named = {mention.field.removesuffix("_id") for mention in draft.mentions if not draft.is_aside(mention.span)}
    if (
        (catalogued := named & RESOLVERS.keys())
        and not named & {*PLACES, *NAMED_PLACES}
        and weight < UNMISTAKABLE_SYMPTOM
    ):
        # With no terminals named, "package 7 keeps falling over" is about the package.
        about_it = [kind for kind in all_kinds().values() if catalogued & set(kind.subjects)]
        if len(about_it) == 1 and about_it[0] not in kinds and not re.search(ALL_TERMINALS, draft.text.rest):
            return about_it, PLAINLY_SAID
    return kinds, weight


def _read_details(draft: Draft, kind: Kind | None, *, is_follow_up: bool) -> None:
    """What can be read only once the kind is known, and whatever is left that looks like a subject."""
    if kind and kind.name in DETAILS:
        field, cues = DETAILS[kind.name]
        words = _words(draft, asides=False)
        if len(said := [value for value, cue in cues.items() if re.search(rf"(?<![a-z])(?:{cue})\b", words)]) == 1:
            setattr(draft.scope, field, said[0])
    for mention in (
        draft.mentioned("masked") if not draft.mentioned(*PAYMENT_KEYS, "serial_number", "tid", "mid") else ()
    ):
        draft.doubt(
            f"{mention.value} was masked, since it looks like a card number and is no serial number or MID known here. "
            "If it was meant as one, could you check it? To find a payment, give its RRN, or its TID and auth code."
        )
    if kind and (kind.name == "txn" or not kind.subjects):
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


def _ask_what_about(draft: Draft, tied: list[Kind]) -> None:
    scope = draft.scope
    subject = (
        "terminal"
        if scope.serial_number or scope.tid
        else "merchant"
        if scope.mid
        else "segment"
        if scope.segment
        else "fleet"
    )
    fitting = tied or [
        kind for kind in all_kinds().values() if subject in kind.subjects or (subject == "fleet" and not kind.subjects)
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
        options = wording.listed(
            (_in_a_sentence(choice.label) for choice in choices),
            "or",
        )
        draft.doubt(f"{NOT_UNDERSTOOD} about {subject_in_words(scope)}: {options}?", choices)
    else:
        draft.doubt(f"{NOT_UNDERSTOOD}? {WHAT_TO_SAY}", choices)
