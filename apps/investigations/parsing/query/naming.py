"""Something that a question names, as a filter on a dataset."""

import re
from collections.abc import Sequence

from apps.investigations.parsing.readers.catalogue import with_version
from apps.investigations.parsing.readers.draft import Draft, Mention
from apps.investigations.parsing.readers.names import readings_of
from apps.queries.datasets import Dataset, Field
from apps.queries.query import Filter, Value

# Where a dataset calls it something else. The first that it has is taken.
FIELDS = {
    "merchant": ("mid",),
    "package": ("package_id", "app_version"),
    "package_id": ("package_id", "app_version"),
    "rollout_id": ("rollout_id", "package_id"),
    "template": ("template_id",),
    "rule": ("rule_id",),
    "model": ("model", "for_model"),
    "vendor": ("vendor", "for_vendor"),
    "version": ("version", "app_version"),
    "auth_number": ("auth_code",),
    "invoice_number": ("invoice",),
    "tid": ("tid", "serial_number"),
    "serial_number": ("serial_number",),
}
NAMES_ONE = ("merchant", "area", "carrier", "model", "vendor", "rule")  # a part of a name that fits several is a doubt


def field_for(mention: Mention, dataset: Dataset, labels: Sequence[Field] = ()) -> Field | None:
    """`labels` are the fields that the words beside it name, as "EMV" does in "on EMV 3.1.0"."""
    if mention.field == "version" and (label := next((each for each in labels if is_a_version(each)), None)):
        return label
    names = (name for name in FIELDS.get(mention.field, (mention.field,)) if name in dataset.reach)
    return next(map(dataset.field_named, names), None)


def is_a_version(of: Field) -> bool:
    return of.name.endswith("version") or of.name.startswith("firmware")


def filter_for(draft: Draft, mention: Mention, dataset: Dataset, of: Field) -> Filter | None:
    values: list[Value] = list(dict.fromkeys(name.value for name in mention.names))
    name, directory = of.name, draft.directory
    if mention.field == "firmware_band" and (whole := re.search(r"\d+\.\d+\.\d+", draft.text.written(mention.span))):
        name, values = "firmware", [whole[0]]
    elif mention.field == "version" and name == "firmware" and mention.value.count(".") == 1:
        name = "firmware_band"
    elif mention.field == "version" and name in ("version", "app_version"):
        rows = directory.packages() if name == "app_version" or "package_id" in dataset.own else directory.templates()
        ids = with_version(rows, mention.value)
        values = sorted({row[2] for row in rows if row[0] in ids}) or values
        if name == "app_version" and _could_be_firmware(draft, mention):
            firmware = "firmware" if mention.value.count(".") > 1 else "firmware_band"
            return None if ids else Filter(field=firmware, values=[mention.value])
        if (
            not ids
            and of.name == "version"
            and with_version([*directory.packages(), *directory.templates()], mention.value)
        ):
            return None  # it is a version of the other kind
    elif mention.field in ("package", "package_id") and name == "app_version":
        values = [version for key, _, version in directory.packages() if str(key) in values]
    elif mention.field == "rollout_id" and name == "package_id":
        values = [directory.rollout_packages().get(int(mention.value), mention.value)]
    elif mention.field == "tid" and name == "serial_number":
        values = [*directory.serials_with(mention.value)] or values
    return Filter(field=name, values=values)


def _could_be_firmware(draft: Draft, mention: Mention) -> bool:
    """Unless it is called an app, or is exactly one of the releases."""
    is_a_release = any(version == mention.value for _, _, version in draft.directory.packages())
    if is_a_release or re.search(r"\b(?:app|application|software|release|rollout)", draft.text.rest):
        return False
    return any(f"{each}.".startswith(f"{mention.value}.") for each in draft.directory.versions("firmware_version"))


def question_names(draft: Draft) -> None:
    """A query about something that does not exist would count nothing, and seem to have answered."""
    directory = draft.directory
    known = {
        "template_id": lambda: {str(row[0]) for row in directory.templates()},
        "package_id": lambda: {str(row[0]) for row in directory.packages()},
        "rule_id": lambda: set(map(str, directory.rules())),
    }
    for mention in draft.mentions:
        meant = {(name.field, name.value) for name in mention.names}
        if len({field for field, _ in meant}) > 1 or (len(meant) > 1 and mention.field in NAMES_ONE):
            draft.ask(
                f"More than one thing fits {draft.quote(mention.span)}.", mention.span, readings_of(mention.names)
            )
        elif mention.field in known and mention.value not in known[mention.field]():
            what = mention.field.removesuffix("_id")
            if failure := directory.failure_of(what):
                raise failure
            draft.doubt(f"No {what} fits {draft.quote(mention.span)}. Could you check it?")
