"""The TMS's templates and their pushes."""

from typing import ClassVar

from django.db import models
from django.db.models.lookups import IContains

from apps.estate.dialect.compiler import AsStored
from apps.estate.dialect.fields import Flag, Label, Moment, Word
from apps.estate.models.base import LOOSE, NumberedModel, ScopedManager
from apps.estate.models.fleet import DeviceRecord
from apps.estate.visibility import Owner

CONFIG_TYPES = "parameter emv_config keys_config application"


class Template(NumberedModel):
    """One version of a template. The active row is the target for its type, vendor and model; a null fits any."""

    owner = Owner.EVERYONE

    name = models.CharField(max_length=128)
    config_type = Word(CONFIG_TYPES, is_open=True, max_length=32)
    vendor = Label(as_terminals_have_it=True, max_length=32, null=True)
    model = Label(as_terminals_have_it=True, max_length=32, null=True)
    version = Label(max_length=32)
    is_active = Flag()
    inserted_at = Moment()

    class Meta(NumberedModel.Meta):
        db_table = "parameter_templates"


class ContentManager(ScopedManager["TemplateContent"]):
    def get_queryset(self) -> models.QuerySet["TemplateContent"]:
        stored_type = AsStored("config_type")  # no mapping can turn a keys template into another kind
        rows = super().get_queryset().exclude(config_type__icontains="key")
        return rows.exclude(IContains(stored_type, "key"))


class TemplateContent(NumberedModel):
    """The only way to a template's content. Both managers leave out key material, so it is never fetched."""

    owner = Owner.EVERYONE

    config_type = Word(CONFIG_TYPES, is_open=True, max_length=32)
    content = models.JSONField(null=True)

    objects: ClassVar[ContentManager] = ContentManager()
    unscoped: ClassVar[ContentManager] = ContentManager()

    class Meta(NumberedModel.Meta):
        db_table = "parameter_templates"
        base_manager_name = "objects"


class ConfigFile(NumberedModel):
    """The file built from a template, with its SHA-256 at build time."""

    owner = Owner.EVERYONE

    template = models.ForeignKey(Template, **LOOSE)
    config_type = Word(CONFIG_TYPES, is_open=True, max_length=32)
    vendor = Label(as_terminals_have_it=True, max_length=32, null=True)
    model = Label(as_terminals_have_it=True, max_length=32, null=True)
    version = Label(max_length=32)
    file_path = models.CharField(max_length=255)
    file_size = models.BigIntegerField()
    checksum = models.CharField(max_length=64)
    inserted_at = Moment()

    class Meta(NumberedModel.Meta):
        db_table = "config_file_versions"


class Push(DeviceRecord):
    """Goes from pending to sent, then acknowledged or failed. `push_details` has the checksum that the device saw."""

    template = models.ForeignKey(Template, **LOOSE)
    config_type = Word(CONFIG_TYPES, is_open=True, max_length=32)
    version = Label(max_length=32)
    status = Word("pending sent acknowledged failed")
    error_message = models.TextField(null=True)
    push_details = models.JSONField(null=True)
    triggered_by = models.CharField(max_length=64, null=True)
    inserted_at = Moment()
    sent_at = Moment(null=True)
    answered_at = Moment(null=True)

    class Meta(DeviceRecord.Meta):
        db_table = "parameter_push_logs"
        indexes = [
            models.Index(fields=["serial_number", "inserted_at"], name="push_logs_serial"),
            models.Index(fields=["template", "inserted_at"], name="push_logs_template"),
            models.Index(fields=["inserted_at"], name="push_logs_time"),
        ]
