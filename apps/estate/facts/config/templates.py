"""Configuration templates, the files built from them, and how one version differs from another."""

import hashlib
import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from pydantic import Field

from apps.core import clock, wording
from apps.core.redaction import redact
from apps.estate.facts.reading import fetch, note, sample
from apps.estate.facts.shapes import Arguments, Result, Row, RowId
from apps.estate.models import ConfigFile, Template, TemplateContent

CHANGES_IN_A_SENTENCE = 4


class TemplateRow(Row):
    template_id: int = Field(validation_alias="id")
    name: str
    config_type: str
    version: str
    vendor: str | None = None
    model: str | None = None
    is_active: bool
    inserted_at: datetime

    def label(self) -> str:
        return f"template {self.template_id} ({self.name} {self.version})"

    def fits(self, vendor: str | None, model: str | None) -> bool:
        """A template that names no vendor, or no model, is made for any."""
        pairs = (self.vendor, vendor), (self.model, model)
        return all(not own or own.strip().lower() == (other or "").strip().lower() for own, other in pairs)


def find_template(template_id: int) -> TemplateRow | None:
    return _first(Template.objects.filter(id=template_id))


def templates_of_version(config_type: str, version: str) -> list[int]:
    return sorted(Template.objects.filter(config_type=config_type, version=version).values_list("id", flat=True))


def last_built_at(template_id: int) -> datetime | None:
    files = ConfigFile.objects.filter(template_id=template_id)
    return files.order_by("-inserted_at").values_list("inserted_at", flat=True).first()


def replaced_at(template_id: int) -> datetime | None:
    """When a newer template was added for the same type, vendor and model."""
    if not (template := find_template(template_id)):
        return None
    line = Template.objects.filter(config_type=template.config_type, vendor=template.vendor, model=template.model)
    newer = line.filter(inserted_at__gt=template.inserted_at, inserted_at__lte=clock.now())
    return newer.order_by("inserted_at").values_list("inserted_at", flat=True).first()


class TemplateSearch(Arguments):
    template_id: RowId | None = None
    name: str | None = None
    config_type: str | None = Field(default=None, description="parameter, emv_config, keys_config or application")
    vendor: str | None = Field(default=None, description="templates for any vendor are included")
    model: str | None = Field(default=None, description="templates for any model are included")
    active_only: bool = False


class ConfigVersions(Result):
    total: int
    templates: list[TemplateRow]

    def summary(self) -> str:
        return f"{wording.count(self.total, 'template version')} found."


def get_config_versions(args: TemplateSearch) -> ConfigVersions:
    """Template versions, newest first. The active one is the target for its type, vendor and model."""
    exact = {"id": args.template_id, "name": args.name, "config_type": args.config_type}
    rows = Template.objects.filter(**{name: value for name, value in exact.items() if value is not None})
    for name, value in (("vendor", args.vendor), ("model", args.model)):
        if value:
            rows = rows.filter(Q(**{name: value}) | Q(**{f"{name}__isnull": True}))
    if args.active_only:
        rows = rows.filter(is_active=True)
    return ConfigVersions(total=rows.count(), templates=sample(rows.order_by("-inserted_at", "-id"), TemplateRow))


class OneTemplate(Arguments):
    template_id: RowId


class BuiltFile(Row):
    file_path: str
    file_size: int
    checksum: str
    built_at: datetime = Field(validation_alias="inserted_at")


class StoredFile(Row):
    file_path: str
    exists: bool
    file_size: int | None = None
    checksum: str | None = None
    modified_at: datetime | None = None


class Artifacts(Result):
    built: list[BuiltFile]
    on_disk: list[StoredFile]

    def summary(self) -> str:
        return f"{wording.count(len(self.built), 'file')} built; {len(self.on_disk)} checked on disk."


def get_artifact_metadata(args: OneTemplate) -> Artifacts:
    """Size, SHA-256 and time of the files built from a template, newest first, and of those files on disk now."""
    files = ConfigFile.objects.filter(template_id=args.template_id).order_by("-inserted_at", "-id")
    paths = files.exclude(config_type__icontains="key").values_list("file_path", flat=True)
    stored = [_stored_file(path) for path in dict.fromkeys(paths)] if settings.ARTIFACT_ROOT else []
    return Artifacts(built=sample(files, BuiltFile), on_disk=[file for file in stored if file])


def _stored_file(relative: str) -> StoredFile | None:
    root = Path(settings.ARTIFACT_ROOT).resolve()
    path = (root / relative).resolve()
    if not path.is_relative_to(root) or "key" in f"{Path(relative).parent} {path.relative_to(root).parent}".lower():
        note("A file outside ARTIFACT_ROOT, or under a keys directory, was not opened.")
        return None
    if not path.is_file():
        return StoredFile(file_path=relative, exists=False)
    try:
        with path.open("rb") as file:
            checksum, status = hashlib.file_digest(file, "sha256").hexdigest(), path.stat()
    except OSError as error:
        note(f"A file under ARTIFACT_ROOT could not be opened: {error.strerror}.")
        return None
    modified_at = datetime.fromtimestamp(status.st_mtime, UTC)
    return StoredFile(
        file_path=relative, exists=True, file_size=status.st_size, checksum=checksum, modified_at=modified_at
    )


class TwoTemplates(OneTemplate):
    against_id: RowId | None = Field(default=None, description="by default, the version before it")


class Change(Row):
    setting: str
    before: str | None
    after: str | None

    def phrase(self) -> str:
        if self.before is None:
            return f"{self.setting} added as {self.after}"
        if self.after is None:
            return f"{self.setting} removed"
        return (
            f"{self.setting} changed"
            if self.before == self.after
            else f"{self.setting} from {self.before} to {self.after}"
        )


class VersionDiff(Result):
    template: TemplateRow | None = None
    against: TemplateRow | None = None
    compared: bool = False
    change_count: int = 0
    changes: list[Change] = []

    def summary(self) -> str:
        if not (self.template and self.against):
            return "There is no earlier version to compare with." if self.template else "There is no such template."
        if not self.compared:
            return "Key material is never read, so these versions were not compared."
        versions = f"Version {self.template.version} of {self.template.name}"
        if not self.changes:
            return f"{versions} has the same content as {self.against.version}."
        shown = "; ".join(change.phrase() for change in self.changes[:CHANGES_IN_A_SENTENCE])
        more = ", among other changes" if self.change_count > CHANGES_IN_A_SENTENCE else ""
        return f"{versions} differs from {self.against.version}: {shown}{more}."


def diff_versions(args: TwoTemplates) -> VersionDiff:
    """The settings that differ between two versions of a template. Key templates are never compared."""
    template = find_template(args.template_id)
    if not template:
        return VersionDiff()
    against = _first(Template.objects.filter(id=args.against_id) if args.against_id else _versions_before(template))
    if not against:
        return VersionDiff(template=template)
    ids = [against.template_id, template.template_id]
    contents = dict(TemplateContent.objects.filter(id__in=ids).values_list("id", "content"))
    if not contents.keys() >= set(ids):
        return VersionDiff(template=template, against=against)
    before, after = (_flattened(contents[template_id]) for template_id in ids)
    changed = sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
    # Redacted here, while each value still stands under the name that marks it as secret.
    shown_before, shown_after = (_flattened(redact(contents[template_id])) for template_id in ids)
    changes = [
        Change(setting=name, before=_shown(name, before, shown_before), after=_shown(name, after, shown_after))
        for name in changed
    ]
    return VersionDiff(template=template, against=against, compared=True, change_count=len(changes), changes=changes)


def _first(rows: QuerySet[Template]) -> TemplateRow | None:
    return next(iter(fetch(rows.order_by("-inserted_at", "-id")[:1], TemplateRow)), None)


def _versions_before(template: TemplateRow) -> QuerySet[Template]:
    earlier = Q(inserted_at__lt=template.inserted_at) | Q(inserted_at=template.inserted_at, id__lt=template.template_id)
    return Template.objects.filter(earlier, name=template.name, config_type=template.config_type)


def _flattened(content: Any, path: str = "") -> dict[str, str]:
    if isinstance(content, list):
        content = dict(enumerate(content))
    if not isinstance(content, dict):
        return {path or "content": json.dumps(content, ensure_ascii=False)}
    nested = (_flattened(value, f"{path}.{name}" if path else str(name)) for name, value in content.items())
    return {name: value for settings_below in nested for name, value in settings_below.items()}


def _shown(name: str, actual: dict[str, str], redacted: dict[str, str]) -> str | None:
    return redacted.get(name, "a hidden value") if name in actual else None
