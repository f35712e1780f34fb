"""The audit chain, and the guards on whatever it covers."""

from typing import Any, NoReturn, TypeVar

from django.db import models

Row = TypeVar("Row", bound=models.Model)


class AppendOnly(Exception):
    def __init__(self) -> None:
        super().__init__("Decisions, actions and their audit entries are never edited or deleted.")


class SealedRows(models.QuerySet[Row]):
    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AppendOnly

    update = delete = bulk_update = bulk_create = _raw_delete = _refuse


class Sealed(models.Model):
    """Only `apps.agents.audit.chain` writes these rows, each time with an entry in the chain."""

    class Meta:
        abstract = True
        default_permissions = ["view"]

    def save(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AppendOnly

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AppendOnly


class AuditEntry(Sealed):
    number = models.PositiveBigIntegerField(primary_key=True)
    at = models.DateTimeField(db_index=True)
    kind = models.CharField(max_length=16)
    subject_id = models.PositiveBigIntegerField()
    event = models.CharField(max_length=32)
    actor = models.CharField(max_length=150)
    changes = models.TextField(help_text="JSON, kept as text so that no database rewrites it.")
    row_digest = models.CharField(max_length=64, help_text="Of the whole decision or action after the change.")
    mac = models.CharField("HMAC", max_length=64, help_text="Of this entry and the HMAC of the one before.")

    objects = SealedRows.as_manager()

    class Meta(Sealed.Meta):
        db_table = "agent_audit_entries"
        verbose_name_plural = "audit entries"
        indexes = [models.Index(fields=["kind", "subject_id", "number"], name="audit_entries_subject")]

    def __str__(self) -> str:
        return f"Entry {self.number}: {self.kind} {self.subject_id} {self.event}"
