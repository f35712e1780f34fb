from typing import Any, ClassVar, NoReturn, Self, TypeVar

from django.db import models

from apps.estate.dialect.compiler import EstateQuery
from apps.estate.visibility import Owner, current_view

Row = TypeVar("Row", bound="EstateModel")


class EstateIsReadOnly(Exception):
    def __init__(self) -> None:
        super().__init__("The estate's databases belong to other systems; Tillwatch never writes to them.")


class CleanManager(models.Manager[Row]):
    """Every row, in our words, in UTC and in major units, from a source that is sound."""

    def get_queryset(self) -> models.QuerySet[Row]:
        return models.QuerySet(self.model, EstateQuery(self.model), using=self._db)


class ScopedManager(CleanManager[Row]):
    """Only the rows that the current merchant scope may see, so that no query can forget to ask."""

    def get_queryset(self) -> models.QuerySet[Row]:
        return current_view().restrict(super().get_queryset(), self.model.owner, self.model.owner_field)


class EstateModel(models.Model):
    source: ClassVar[str] = "tms"
    owner: ClassVar[Owner] = Owner.ACQUIRER
    owner_field: ClassVar[str] = ""

    objects: ClassVar[ScopedManager[Self]] = ScopedManager()
    unscoped: ClassVar[CleanManager[Self]] = CleanManager()

    class Meta:
        abstract = True
        managed = False
        base_manager_name = "unscoped"

    def save(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise EstateIsReadOnly


class NumberedModel(EstateModel):
    id = models.BigIntegerField(primary_key=True)

    class Meta(EstateModel.Meta):
        abstract = True


# Nothing in the estate guarantees that a reference has a row, and nothing there is ours to delete.
LOOSE: dict[str, Any] = {"on_delete": models.DO_NOTHING, "db_constraint": False, "db_index": False}
PAYMENT_TYPES = "sale refund void preauth completion cash verification"
