"""Packages, templates and risk rules, by number, version or name."""

import re
from collections.abc import Sequence

from apps.investigations.parsing.readers.days import MONTH
from apps.investigations.parsing.readers.draft import Draft, Mention
from apps.investigations.scope.name_index import Name
from apps.investigations.scope.spelling import in_order

NUMBER = (
    r"(?:[ _-]?(?:id|no\.?|number))?[ :=#(.-]{0,3}(?P<value>\d{1,9})(?![^\W_]|[.:/]\d|-\d\d-| ?[ap]m\b"
    rf"| (?:times|days|hours)| {MONTH}\b(?! \d\d?\b(?![:-])))"
)
BY_NUMBER = {
    "package_id": (re.compile(rf"\b(?:package|pkg|release){NUMBER}"), "package"),
    "rollout_id": (re.compile(rf"\broll[ -]?out{NUMBER}"), "package"),
    "template_id": (re.compile(rf"\btemplate{NUMBER}"), "template"),
    "rule_id": (re.compile(rf"\b(?:rule|r(?=\d\d?\b)){NUMBER}"), "rule"),
    "wave": (re.compile(rf"\bwave{NUMBER}"), "wave"),
}
NTH_WAVE = re.compile(r"\b(?P<value>\d)(?:st|nd|rd|th) wave\b|\bcanary\b")
RESPONSE_CODE = re.compile(
    r"\b(?:rc(?!=-)|de ?39|(?:response|resp|decline|error|reason) code|response|(?<!auth )code"
    r"|(?<=many )(?=\d\ds))[ :=#-]{0,3}(?P<value>\d\d?|[a-z]\d)s?\b(?![:.]\d)"
)
FIRMWARE = re.compile(
    r"\b(?:firmware|fw)(?: version| band)?[ :=]{0,2}v?(?P<value>\d{1,4}\.\d{1,4})(?:\.[\dx]+)*"
    r"|\bv?(?P<before>\d{1,4}\.\d{1,4})(?:\.[\dx]+)* (?:firmware|fw)\b"
)
VERSION = re.compile(
    r"(?<!\w)(?<!\d[,.:])(?P<said>v(?:er(?:sion)?)?[ .]?)?(?P<value>\d{1,4}(?:\.\d{1,6}){1,3}"
    r"(?:-?(?:rc|beta|hotfix|b)\.?\d*)?)(?:\.x)?(?![^\W_]|\.\d| ?[ap]m\b)"
)
DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.20\d\d|20\d\d\.\d\d?\.\d\d?|\d\d\.\d\d\.\d\d")
VERSIONED = (
    r"<package>|<template>|app|package|release|rollout(?: of)?|update|upgrade|ota|build|params?|parameters?|emv"
    r"|config|template"
)
LEFT_BEHIND = r"from|(?:stuck|still|stays?|staying) (?:on|at|running)"
ANOTHER = re.compile(r" (?:and|vs\.?|with|to|from) (?P<value>\d{1,9})\b(?![.:/]\d)")
LATEST_RELEASE = re.compile(
    r"\b(?P<which>latest|newest|current|most recent|last)(?= (?:(?:app|application|software)"
    r"(?! versions| releases)|release|(?P<sent>rollout|upgrade))\b)"
)
NEWEST = re.compile(r"\b(?:latest|last|newest|current|new|recent|ongoing)\b")


def read_references(draft: Draft) -> None:
    text = draft.text
    for match in text.find(FIRMWARE):
        draft.note(match.span(), "firmware_band", match["value"] or match["before"])
    for match in text.find(VERSION):
        span, value = match.span(), match["value"]
        labelled = match["said"] or text.follows(VERSIONED, span) or text.precedes(f"{VERSIONED}|rollout|install", span)
        is_time_or_amount = re.fullmatch(r"\d+\.\d\d", value) or DOTTED_DATE.fullmatch(value)
        is_quantity = value.count(".") == 1 and (
            text.follows("on|last|past|for", span) or text.precedes("%|h|hrs|hours|days", span)
        )
        if labelled or not (is_time_or_amount or is_quantity):
            is_package = any(_fits(version, value) for _, _, version in draft.directory.packages())
            draft.note(span, "version", value, "package" if is_package else "version")
    for field, (pattern, tag) in BY_NUMBER.items():
        for match in text.find(pattern):
            draft.note(match.span(), field, str(int(match["value"])), tag)
    for match in text.find(NTH_WAVE):
        draft.note(match.span(), "wave", match["value"] or "1")


def read_latest_release(draft: Draft) -> None:
    for product in draft.mentioned("package"):  # before a version, the product's name is only its label
        if any(0 <= each.span[0] - product.span[1] <= 1 for each in draft.mentioned("version")) or draft.text.precedes(
            "versions?|releases?", product.span
        ):
            draft.mentions.remove(product)
    versions = {key: version for key, _, version in draft.directory.packages()} if draft.mentioned("package") else {}
    for release in draft.mentioned("package") if draft.mentioned("version") else ():  # "TillPay 4.1 and 4.2"
        if len(release.names) == 1 and (version := versions.get(int(release.value))):
            release.names = [Name("version", version, version)]
    for match in draft.text.find(LATEST_RELEASE):
        versions = {key: version for key, _, version in draft.directory.packages()}
        started = [versions[key] for key in draft.directory.packages_started() if key in versions]
        if started and not (match["sent"] and draft.mentioned("serial_number", "tid")):
            version = started[-1] if match["sent"] or match["which"] == "last" else max(started, key=in_order)
            draft.note(match.span("which"), "version", version, "package")
            draft.assume(f"The latest {match['sent'] or 'release'} is {version}.")


def is_superseded(draft: Draft, package_id: int) -> bool:
    """A higher version of the same package has been rolled out."""
    packages = {key: (name, in_order(version)) for key, name, version in draft.directory.packages()}
    name, version = packages.get(package_id, ("", ()))
    return any(
        packages[key][0] == name and packages[key][1] > version
        for key in draft.directory.packages_started()
        if key in packages
    )


def read_response_codes(draft: Draft) -> None:
    for match in draft.text.find(RESPONSE_CODE):
        draft.note(match.span(), "response_code", match["value"].upper().zfill(2))


def resolve_rule(draft: Draft) -> None:
    mentions = draft.mentioned("rule", "rule_id")
    rules = draft.directory.rules()
    labels = {key: f"rule {key} ({name})" for key, name in rules.items()}
    draft.scope.rule_id = _agreed(draft, "rule", [(each, _ids(each)) for each in mentions], labels)


def resolve_package(draft: Draft) -> None:
    packages = draft.directory.packages()
    rollouts = draft.directory.rollout_packages()
    said = []
    for mention in [*draft.mentioned("package", "package_id", "rollout_id"), *_versions(draft)]:
        ids = _ids(mention) if mention.field != "version" else with_version(packages, mention.value)
        said.append((mention, {rollouts.get(key, key) for key in ids} if mention.field == "rollout_id" else ids))
    # A product's name alone fits all its releases.
    is_product = bool(said) and all(mention.field == "package" and len(ids) > 1 for mention, ids in said)
    if is_product and (draft.scope.serial_number or draft.scope.start):
        return  # the topic takes the one that bears on that terminal or time
    if is_product or (
        not said and NEWEST.search(draft.text.rest) and not (draft.scope.serial_number or draft.scope.start)
    ):
        started = draft.directory.packages_started()
        if fitting := [key for key in started if all(key in ids for _, ids in said)]:
            draft.scope.package_id = fitting[-1]
            draft.assume(f"The latest rollout was taken, which is that of package {fitting[-1]}.")
            return
    labels = {key: f"package {key} ({name} {version})" for key, name, version in reversed(packages)}
    draft.scope.package_id = _agreed(draft, "package", said, labels)


def resolve_template(draft: Draft) -> None:
    scope, named = draft.scope, draft.mentioned("template", "template_id")
    versions = _versions(draft) if named or not scope.serial_number else []
    if not named and not versions:
        return
    rows = draft.directory.templates()
    typed = [row for row in rows if named or scope.config_type in (None, row[3])]
    said = [(each, _ids(each)) for each in named] + [(each, with_version(typed, each.value)) for each in versions]
    fitting = [row for row in rows if all(row[0] in ids for _, ids in said)]
    models = [each.value.lower() for each in draft.mentioned("model")]
    of_the_model = [row for row in fitting if any(model in row[1].lower().split() for model in models)]
    if len(fitting) > 1 and len(of_the_model) == 1:
        said = [(said[0][0], {of_the_model[0][0]})]
    elif len(fitting) > 1 and len(active := [row for row in fitting if row[4]]) == 1:
        said = [(said[0][0], {active[0][0]})]
        draft.assume(f"Of the templates that fit, the active one was taken: {active[0][1]} {active[0][2]}.")
    labels = {row[0]: f"template {row[0]} ({row[1]} {row[2]})" for row in reversed(rows)}
    scope.template_id = _agreed(draft, "template", said, labels)


def resolve_two_templates(draft: Draft) -> None:
    """With one named, the other is the version before it."""
    numbered = draft.mentioned("template_id")
    if len(numbered) == 1 and (second := ANOTHER.match(draft.text.rest, numbered[0].span[1])):
        draft.note(second.span("value"), "template_id", second["value"], "template")
    if len(numbered := draft.mentioned("template_id")) != 2:
        resolve_template(draft)
        return
    labels = {row[0]: f"template {row[0]} ({row[1]} {row[2]})" for row in reversed(draft.directory.templates())}
    ids = [_agreed(draft, "template", [(each, _ids(each))], labels) or 0 for each in numbered]
    draft.scope.against_template_id, draft.scope.template_id = sorted(ids)


def _ids(mention: Mention) -> set[int]:
    return {int(name.value) for name in mention.names}


def _versions(draft: Draft) -> list[Mention]:
    """Without the version that a terminal is leaving."""
    return [each for each in draft.mentioned("version") if not draft.text.follows(LEFT_BEHIND, each.span)]


def _fits(version: str, written: str) -> bool:
    return f"{version.lower().removeprefix('v')}.".replace("-", ".").startswith(f"{written}.".replace("-", "."))


def with_version(rows: Sequence[tuple[int, str, str] | tuple[int, str, str, str, bool]], written: str) -> set[int]:
    exact = {row[0] for row in rows if row[2].lower().removeprefix("v") == written}
    return exact or {row[0] for row in rows if _fits(row[2], written)}


def _agreed(draft: Draft, what: str, said: list[tuple[Mention, set[int]]], labels: dict[int, str]) -> int | None:
    """The one row that fits everything said of it."""
    said = [each for each in said if not draft.is_aside(each[0].span)] or said
    if not said:
        return None
    if failure := draft.directory.failure_of(what):
        if said[0][0].field != f"{what}_id":
            raise failure
        return int(said[0][0].value)
    for mention, ids in said:
        if not ids & labels.keys():
            stem = mention.value.rpartition(".")[0] or mention.value
            near = [key for key, label in labels.items() if f" {stem}" in label.partition("(")[2]] or labels
            draft.ask(
                f"No {what} fits {draft.quote(mention.span)}.",
                mention.span,
                {labels[key]: f"{what} {key}" for key in near},
                "Could you check it?",
            )
            return None
    fitting = [key for key in labels if all(key in ids for _, ids in said)]
    if len(fitting) == 1:
        if not any(mention.field == f"{what}_id" for mention, _ in said):
            draft.assume(f"{draft.quote(said[-1][0].span)} is {labels[fitting[0]]}.")
        return fitting[0]
    if fitting:
        span = said[-1][0].span
        draft.ask(
            f"More than one {what} fits {draft.quote(span)}.", span, {labels[key]: f"{what} {key}" for key in fitting}
        )
    else:
        draft.ask_for_one(what, [mention.span for mention, _ in said])
    return None
