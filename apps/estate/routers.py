from typing import Any

from django.db.models import Model

from apps.core.databases import ESTATE_ALIASES
from apps.estate.models.base import EstateIsReadOnly, EstateModel


class EstateRouter:
    """Sends each estate model to the TMS, the switch or the MMS, and refuses every write and migration there."""

    def db_for_read(self, model: type[Model], **hints: Any) -> str | None:
        return model.source if issubclass(model, EstateModel) else None

    def db_for_write(self, model: type[Model], **hints: Any) -> None:
        if issubclass(model, EstateModel):
            raise EstateIsReadOnly

    def allow_migrate(self, db: str, app_label: str, **hints: Any) -> bool:
        return db not in ESTATE_ALIASES and app_label != "estate"
