"""Areas, merchants, carriers, models, packages, templates and rules, found by name: whole, in part, or nearly."""

import re
from collections.abc import Iterator, Sequence

from apps.estate.facts.directory import ATTRIBUTES
from apps.investigations.parsing.phrases import singular
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.text import Span
from apps.investigations.parsing.readers.words import is_ordinary
from apps.investigations.scope.name_index import TOKEN, UNSAID, Name, key_of, tokens_of
from apps.investigations.scope.spelling import fold, within_slips

Run = Sequence[re.Match[str]]
MOST_ALIKE = 5
LONGEST_NAME = 10  # tokens
DEVICES = r"terminals?|devices?|pos|machines?|units?|fleet|estate|tills?|readers?|merchants|shops|stores|sites|boxes"
LABELS = {
    "area": r"area|region|district|zone|neighbou?rhood|sector|city|town",
    "carrier": r"carrier|network|telco|provider|sims?",
    "connectivity": r"connectivity|connection",
    "model": r"model",
    "vendor": r"vendor|make|manufacturer|brand",
    "group_name": r"group",
    "tier": r"tier",
    "category": r"category|sector",
    "merchant": r"merchant|shop|store|retailer|client",
    "package": r"package|app|rollout|release",
    "template": r"template|profile",
    "rule": r"rule",
}
TITLES = {**{field: field for field in LABELS}, "group_name": "group", "firmware_band": "firmware"}
PLACED = r"(?:in|at|across|around|near|throughout|for|of|on|over|from|to)(?: the| all)?"
# Such values are everyday words wherever they are used: retail, gold, wifi.
DESCRIPTIVE = ("group_name", "tier", "connectivity", "category")
SYNONYMS = {
    **dict.fromkeys(("sim", "gprs", "gsm", "lte", "mobile", "#4g", "#3g"), "cellular"),
    "lan": "ethernet",
    "wired": "ethernet",
}
NUMBERED = re.compile(rf"\b(?:{LABELS['area']})s? ?(?:no\.? ?|#|-)?(\d{{1,4}}|(?<![a-z])[b-z])\b(?![:.']\w)")
ANOTHER = re.compile(r"(?:,? and |, ?| or | ?& ?| vs\.? )(\d{1,3})\b(?![:./-]\d| ?[ap]m)")


def read_whole_names(draft: Draft, *, everyday: bool) -> None:
    """Names made of `everyday` words, such as March or Three, wait until the times are taken, and need a context."""
    indexes = draft.directory.indexes()
    found = []
    for run in runs_of_words(draft):
        key = key_of(token[0] for token in run)
        for spelling in (key, key.removesuffix("s"), SYNONYMS.get(key)):
            if spelling and (names := [name for index in indexes for name in index.by_key.get(spelling, ())]):
                found.append((run, names))
                break
    for run, names in sorted(found, key=lambda each: -len(each[0])):
        span = span_of(run)
        if not _is_free(draft, span) or not _stands_alone(draft, span) or _begins_a_longer_name(draft, run):
            continue
        alike = {name.field: name for name in names}
        meant = {field for field, name in alike.items() if _is_meant(draft, run, name, everyday)}
        if names := [name for name in names if name.field in meant]:
            draft.mention(span, _labelled(draft, span, names) or names)


def read_partial_names(draft: Draft, fields: Sequence[str]) -> None:
    """The longest run of words that is part of a name, for each of `fields` that no whole name has filled."""
    if "area" in fields:
        _numbered_areas(draft)
    tried = set()
    for run in sorted(runs_of_words(draft, longest=4), key=lambda run: -len(run)):
        span, words = span_of(run), tuple(token[0] for token in run)
        if words in tried or not _is_free(draft, span) or not _stands_alone(draft, span):
            continue
        tried.add(words)
        if names := _partly_named(draft, span, list(words), [field for field in fields if is_open(draft, field)]):
            draft.mention(span, names)
            if len({name.spelling for name in names}) == 1:
                draft.assume(f"{draft.quote(span)} was read as {describe(names[0])}.")


def read_names_left_over(draft: Draft, spans: Sequence[Span]) -> None:
    """In a query, a word with no other meaning may be a name however it is placed: "gold", "restaurants"."""
    free = [
        run for run in runs_of_words(draft, longest=4) if any(span_of(run)[0] <= s[0] < span_of(run)[1] for s in spans)
    ]
    for run in sorted(free, key=lambda run: -len(run)):
        key, span = key_of(token[0] for token in run), span_of(run)
        spellings = (key, key.removesuffix("s"), f"{key}s", re.sub("ies$", "y", key), re.sub("ers?$", "ery", key))
        names = [
            name
            for index in draft.directory.indexes()
            for each in dict.fromkeys(spellings)
            for name in index.by_key.get(each, ())
        ]
        if names and _is_free(draft, span) and _stands_alone(draft, span):
            draft.mention(span, _labelled(draft, span, names) or names)
    if spans:
        read_partial_names(draft, ["rule", "template"])
    for span in (each for each in spans if _is_free(draft, each)):
        _read_a_slip(draft, span)


def _read_a_slip(draft: Draft, span: Span) -> None:
    """There are few vendors and carriers, so a word one slip from just one of them means it."""
    word = draft.text.whole[slice(*span)]
    if word.isalpha() and len(word) > 3 and not is_ordinary(word):
        known = (name for field in ("vendor", "carrier") for name in draft.directory.names(field))
        if len(near := [name for name in known if within_slips(word, fold(name.spelling), 1)]) == 1:
            draft.mention(span, near)
            draft.assume(f"{draft.quote(span)} was read as {describe(near[0])}.")


def question_near_misses(draft: Draft) -> None:
    """ "Heron Bakery" is not Heron Travel, and "Lotus Spa Express" may not be Lotus Spa."""
    text = draft.text
    for mention in (each for each in draft.mentioned("area") if len(each.names) > 1):  # "Nroth Quay"
        if (slip := re.search(r"[a-z]+ $", text.rest[: mention.span[0]])) and not is_ordinary(slip[0].strip()):
            mention.span = slip.start(), mention.span[1]
            text.take(mention.span, "area")
    for mention in draft.mentioned("merchant"):
        start, end = mention.span
        after, before = re.match(r" ([^\W_]+)", text.rest[end:]), re.search(r"([^\W_]+) $", text.rest[:start])
        is_whole = any(
            key_of(tokens_of(name.spelling)) == key_of(tokens_of(text.whole[start:end].removesuffix("'s")))
            for name in mention.names
        )
        beside = (after and (after[1], (end + 1, end + after.end())), before and (before[1], before.span(1)))
        for word, span in filter(None, beside):
            is_capitalised = text.is_capitalised(span) and not text.original.istitle()
            is_in_names = (
                not is_ordinary(word) and word not in draft.known and bool(_containing(draft, [word], ["merchant"]))
            )
            is_more = is_in_names or (is_capitalised and not is_ordinary(word) and span[0] > start)
            if is_more or (not is_whole and (word.isdigit() or is_capitalised or not is_ordinary(word))):
                whole = min(start, span[0]), max(end, span[1])
                if number := re.match(r" \d+\b", text.rest[whole[1] :]):  # a branch's
                    whole = whole[0], whole[1] + number.end()
                words = tokens_of(text.whole[slice(*whole)])
                alike = [
                    *mention.names,
                    *(
                        name
                        for n in range(len(words))
                        if len(words) > 2
                        for name in _containing(draft, words[:n] + words[n + 1 :], ["merchant"])
                    ),
                ]
                shared = sorted(alike, key=lambda name: (words[-1] not in tokens_of(name.spelling), name.spelling))[
                    :MOST_ALIKE
                ]
                draft.mentions.remove(mention)
                draft.text.take(whole, "merchant")
                draft.ask(f"No merchant is called {draft.quote(whole)}.", whole, readings_of(shared))
                break


def _partly_named(draft: Draft, span: Span, words: list[str], fields: list[str]) -> list[Name]:
    if all(is_ordinary(word) or singular(word) in draft.known for word in words):
        fields = [field for field in fields if _says_enough(words, field) and has_label(draft, span, field)]
    elif len(words) == 1 and not (is_placed(draft, span) or has_label(draft, span, "merchant")):
        fields = [field for field in fields if field != "merchant"]
    one = [*words[:-1], words[-1].removesuffix("s")]
    names = _containing(draft, words, fields) or _containing(draft, one, fields)
    return _labelled(draft, span, names) or [name for name in names if name.field != "merchant"] or names


def unknown_name(draft: Draft, span: Span, field: str) -> None:
    draft.directory.require_tms()
    listed = field or ("area" if draft.text.follows(r"(?:in|across)(?: the)?", span) else "")
    known = draft.directory.names(listed) if listed not in ("", "merchant") else []
    what = TITLES[field] if field else "terminal, area, merchant, carrier or model"
    unread = "".join(f" {failure}" for failure in {str(failure) for failure in draft.directory.failures.values()})
    problem = f"No {what} is known as {draft.quote(span)}.{unread}"
    draft.text.take(span, field or "area")
    draft.ask(problem, span, readings_of(known), "Could you check the name, or give a number instead?")


def describe(name: Name) -> str:
    if name.field == "merchant":
        return f"{name.spelling} (MID {name.value})"
    title = TITLES[name.field]
    return name.spelling if title in name.spelling.lower() else f"{title} {name.spelling}"


def readings_of(names: Sequence[Name]) -> dict[str, str]:
    """For each name, the words that mean it and nothing else."""
    distinct = {(name.field, name.value if name.field == "merchant" else name.spelling): name for name in names}
    in_order = sorted(
        distinct.values(),
        key=lambda name: [token.zfill(9) if token.isdigit() else token for token in tokens_of(name.spelling)],
    )
    return {describe(name): f"MID {name.value}" if name.field == "merchant" else describe(name) for name in in_order}


def runs_of_words(draft: Draft, longest: int = LONGEST_NAME) -> Iterator[Run]:
    tokens = list(TOKEN.finditer(draft.text.rest))
    for first, token in enumerate(tokens):
        for last in range(first, min(first + longest, len(tokens)) if token[0] not in UNSAID else first):
            if last > first and draft.text.rest[tokens[last - 1].end() : tokens[last].start()].strip(" -'&.,_()/+"):
                break
            if tokens[last][0] not in UNSAID:
                yield tokens[first : last + 1]


def span_of(run: Run) -> Span:
    return run[0].start(), run[-1].end()


def _is_free(draft: Draft, span: Span) -> bool:
    return draft.text.rest[slice(*span)] == draft.text.whole[slice(*span)]


def is_open(draft: Draft, field: str) -> bool:
    rivals = ("area", "merchant", "mid", "serial_number", "tid") if field in ("area", "merchant") else ()
    return not draft.mentioned(field, f"{field}_id", *rivals)


def _stands_alone(draft: Draft, span: Span) -> bool:
    """Not the start of a serial number or of a time of day, nor the end of a contraction."""
    before, last, after = draft.text.whole[: span[0]][-1:], draft.text.whole[span[1] - 1], draft.text.whole[span[1] :]
    glued = (
        re.match(r"s\b|(?![^\W_]|[-/]\d{3}| ?[ap]m\b)" if last.isdigit() else r"v?\d+\.\d|(?![^\W_]|-\d{3})", after)
        is None
    )
    return not (before.isalnum() or glued or (before == "'" and span[1] - span[0] < 3))


def _containing(draft: Draft, words: list[str], fields: Sequence[str]) -> list[Name]:
    said = [word for word in words if word not in UNSAID]
    indexes = draft.directory.indexes(fields) if said else []
    return [name for index in indexes for name in index.containing(said) if name.field in fields]


def _begins_a_longer_name(draft: Draft, run: Run) -> bool:
    """The area Creek is not meant by "Creek Grill", if a merchant's name holds both words."""
    following = TOKEN.match(draft.text.rest, run[-1].end() + 1)
    if not following or is_ordinary(following[0]) or draft.text.rest[run[-1].end()] != " ":
        return False
    return bool(_containing(draft, [token[0] for token in (*run, following)], ("merchant", "area")))


def has_label(draft: Draft, span: Span, field: str) -> bool:
    label = LABELS[field]
    return draft.text.follows(rf"(?:{label})(?: called| named)?", span) or draft.text.precedes(
        rf"(?:risk )?(?:{label})", span
    )


def _labelled(draft: Draft, span: Span, names: list[Name]) -> list[Name]:
    fields = {name.field for name in names}
    before = {field for field in fields if draft.text.follows(LABELS[field], span)}
    labelled = before or {field for field in fields if has_label(draft, span, field)}
    return [name for name in names if name.field in labelled]


def is_placed(draft: Draft, span: Span) -> bool:
    text = draft.text
    foreign = not text.whole[slice(*span)].isascii()
    return (
        foreign
        or text.follows(PLACED, span)
        or text.precedes(rf"(?:s )?(?:{DEVICES}|outage)|(?<=')s", span)
        or text.is_capitalised(span)
    )


def _says_enough(words: list[str], field: str) -> bool:
    """Everyday words beside a label name a thing only if they are more than grammar, a count or the label again."""
    telling = [
        word for word in words if len(word) > 3 and not re.fullmatch(f"{LABELS[field]}|risk|this|that|with|from", word)
    ]
    return len(telling) == len(words) and (field in ("rule", "area") or (field != "merchant" and words[0].isdigit()))


def _is_meant(draft: Draft, run: Run, name: Name, everyday: bool) -> bool:
    text, span, words = draft.text, span_of(run), [token[0] for token in run]
    if name.field in DESCRIPTIVE:
        if (name.field in ("category", "connectivity") and draft.is_query) or name.field == "category":
            return False  # a query's own words have these
        used = text.precedes(DEVICES, span) or text.follows(rf"(?:{DEVICES}) (?:on|over|using|in)", span)
        return everyday and (used or has_label(draft, span, name.field))
    if not all(map(is_ordinary, words)):
        return True
    is_phrase = len(words) > 1 and (words[-1].isdigit() or key_of(words) == key_of(tokens_of(name.spelling)))
    is_phrase &= not words[0].isdigit() and len(tokens_of(name.spelling)) > 1
    if is_phrase and (name.field != "merchant" or is_placed(draft, span)):
        return True
    if not everyday:
        is_alone = not (draft.mentions or re.search(r"\d{8}", text.rest) or text.precedes(r"\d+", span))
        is_place = name.field == "area" and is_alone and text.follows("in", span)
        return text.is_capitalised(span) and (is_place or has_label(draft, span, name.field))
    if name.field == "area" and (text.follows("in|across|around", span) or text.precedes(DEVICES, span)):
        return True
    on_it = name.field in ATTRIBUTES and text.follows(rf"(?:{DEVICES}) (?:on|using)", span)
    return on_it or has_label(draft, span, name.field) or (text.is_capitalised(span) and not text.original.istitle())


def _numbered_areas(draft: Draft) -> None:
    for mention in draft.mentioned("area"):
        stem = tokens_of(mention.names[0].spelling)
        more = ANOTHER.match(draft.text.rest, mention.span[1])
        if more and stem[-1].isdigit() and (names := _containing(draft, [*stem[:-1], more[1]], ["area"])):
            if draft.is_query:
                draft.mention(more.span(1), names)
                _numbered_areas(draft)
                return
            draft.ask(
                "A question covers one area at a time.",
                (mention.span[0], more.end()),
                readings_of([*mention.names, *names]),
            )
    for match in draft.text.find(NUMBERED) if is_open(draft, "area") or draft.is_query else ():
        if names := _containing(draft, [match[1]], ["area"]):
            draft.mention(match.span(), names)
            draft.assume(f"{draft.quote(match.span())} was read as {describe(names[0])}.")
            _numbered_areas(draft)
            return
        unknown_name(draft, match.span(), "area")
