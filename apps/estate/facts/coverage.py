"""Whether a name that a supervisor types is one of the estate's, and how many terminals it covers."""

from collections.abc import Callable
from typing import TypeVar

from apps.estate import identity
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.cohorts import ATTRIBUTES, Cohort, attribute_columns, attribute_value
from apps.estate.models import AcquirerMerchant, Terminal

T = TypeVar("T")


class EstateDirectory:
    def terminals_with(self, attribute: str, value: str) -> int | None:
        if attribute in ATTRIBUTES:  # a window matches whatever the letter case
            value = next(
                (each for each in self.values_of(attribute) or [] if each.casefold() == value.casefold()), value
            )
        cohort = Cohort.model_validate({attribute: value} if attribute else {})
        return _if_known(lambda: cohort.serial_numbers().count() if Terminal.objects.exists() else None)

    def values_of(self, attribute: str) -> list[str] | None:
        def read() -> list[str]:
            columns = attribute_columns([attribute]).values()
            stored = Terminal.objects.values_list(*columns, flat=True).order_by().distinct() if columns else []
            return sorted(set(filter(None, (attribute_value(attribute, each) for each in stored))))

        return _if_known(read) or None

    def unknown_mids(self, mids: list[str]) -> list[str] | None:
        def read() -> list[str] | None:
            others = set(mids) - identity.existing_mids(mids)
            unknown = [mid for mid in sorted(others) if not identity.mms_users_of([mid])]
            return unknown if AcquirerMerchant.objects.exists() else None

        return _if_known(read)


def _if_known(read: Callable[[], T]) -> T | None:
    try:
        with explaining_failures():
            return read()
    except SourceUnavailable:
        return None
