"""The TMS's templates and their pushes."""

from typing import ClassVar

from django.db import models

from apps.estate.models.base import LOOSE, NumberedModel, ScopedManager
from apps.estate.models.fleet import DeviceRecord
from apps.estate.visibility import Owner


class Template(NumberedModel):
    """One version of a template. The active row is the target for its type, vendor and model; a null fits any."""

    owner = Owner.EVERYONE

    name = models.CharField(max_length=128)
    config_type = models.CharField(max_length=32)
    vendor = models.CharField(max_length=32, null=True)
    model = models.CharField(max_length=32, null=True)
    version = models.CharField(max_length=32)
    is_active = models.BooleanField()
    inserted_at = models.DateTimeField()

    class Meta(NumberedModel.Meta):
        db_table = "parameter_templates"


class ContentManager(ScopedManager["TemplateContent"]):
    def get_queryset(self) -> models.QuerySet["TemplateContent"]:
        return super().get_queryset().exclude(config_type__icontains="key")


class TemplateContent(NumberedModel):
    """The only way to a template's content. Both managers leave out key material, so it is never fetched."""

    owner = Owner.EVERYONE

    config_type = models.CharField(max_length=32)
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
    config_type = models.CharField(max_length=32)
    vendor = models.CharField(max_length=32, null=True)
    model = models.CharField(max_length=32, null=True)
    version = models.CharField(max_length=32)
    file_path = models.CharField(max_length=255)
    file_size = models.BigIntegerField()
    checksum = models.CharField(max_length=64)
    inserted_at = models.DateTimeField()

    class Meta(NumberedModel.Meta):
        db_table = "config_file_versions"


class Push(DeviceRecord):
    """Goes from pending to sent, then acknowledged or failed. `push_details` has the checksum that the device saw."""

    template = models.ForeignKey(Template, **LOOSE)
    config_type = models.CharField(max_length=32)
    version = models.CharField(max_length=32)
    status = models.CharField(max_length=16)
    error_message = models.TextField(null=True)
    push_details = models.JSONField(null=True)
    triggered_by = models.CharField(max_length=64, null=True)
    inserted_at = models.DateTimeField()
    sent_at = models.DateTimeField(null=True)
    answered_at = models.DateTimeField(null=True)

    class Meta(DeviceRecord.Meta):
        db_table = "parameter_push_logs"
        indexes = [
            models.Index(fields=["serial_number", "inserted_at"], name="push_logs_serial"),
            models.Index(fields=["template", "inserted_at"], name="push_logs_template"),
            models.Index(fields=["inserted_at"], name="push_logs_time"),
        ]
