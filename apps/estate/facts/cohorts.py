"""Groups of terminals, named by their attributes."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from django.db.models import Q, QuerySet
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from apps.core import wording
from apps.estate import identity
from apps.estate.facts.reading import once, present
from apps.estate.facts.shapes import Arguments
from apps.estate.models import Terminal

# Where two of these select the same terminals, the earlier one names the segment.
ATTRIBUTES = (
    "area",
    "carrier",
    "connectivity",
    "model",
    "vendor",
    "firmware_band",
    "group_name",
    "tier",
    "merchant_id",
)
NETWORK_ATTRIBUTES = ("area", "carrier", "connectivity")
DEVICE_ATTRIBUTES = ("model", "vendor", "firmware_band")

COLUMNS = {name: "firmware_version" if name == "firmware_band" else name for name in ATTRIBUTES}
_LABELS = {"firmware_band": "firmware", "group_name": "group", "merchant_id": "merchant"}


class Cohort(Arguments):
    """The terminals that fit every attribute given; with none, the whole fleet."""

    area: str | None = None
    carrier: str | None = None
    connectivity: str | None = Field(default=None, description="cellular, wifi or ethernet")
    vendor: str | None = None
    model: str | None = None
    firmware_band: str | None = Field(default=None, description="major.minor")
    group_name: str | None = None
    tier: str | None = None
    mid: str | None = Field(default=None, description="the terminals that belong to this merchant")
    serial_number: str | None = None
    excluding: SkipJsonSchema[str | None] = Field(default=None, pattern=f"^({'|'.join(ATTRIBUTES[:-1])})=.+")

    def terminal_filter(self, path: str = "") -> Q:
        """`path` leads from the queried model to its terminal, as in "terminal__"."""
        exact = self.model_dump(
            include=set(Cohort.model_fields) - {"firmware_band", "mid", "excluding"}, exclude_none=True
        )
        condition = Q(**{path + name: value for name, value in exact.items()})
        if band := self.firmware_band:
            condition &= Q(**{f"{path}firmware_version": band}) | Q(
                **{f"{path}firmware_version__startswith": f"{band}."}
            )
        if self.mid:
            condition &= Q(**{f"{path}serial_number__in": _serials_of(self.mid)})
        if self.excluding:
            left_out = Cohort.model_validate(dict([self.excluding.split("=", 1)]))
            condition &= ~left_out.terminal_filter(path)
        return condition

    def serial_numbers(self) -> QuerySet[Terminal, str]:
        """A subquery, by which a table that is indexed on serial number is reached."""
        return Terminal.objects.filter(self.terminal_filter()).values_list("serial_number", flat=True)

    def members(self) -> frozenset[str]:
        return _members(self.alone())

    def size(self) -> int:
        return len(self.members()) if self.terminal_filter() else _fleet_size()

    def alone(self) -> "Cohort":
        """Without the window or whatever else a tool's arguments add, so that tools can share work on it."""
        return Cohort(**self.model_dump(include=set(Cohort.model_fields)))

    def among(self, serials: Collection[str]) -> set[str]:
        if self.terminal_filter() or len(serials) > identity.KEYS_PER_QUERY:
            return set(self.members().intersection(serials))
        return set(identity.having(self.serial_numbers(), "serial_number", serials))


class Listed(Cohort):
    serials: frozenset[str]

    def terminal_filter(self, path: str = "") -> Q:
        return Q(**{f"{path}serial_number__in": sorted(self.serials)})

    def alone(self) -> Cohort:
        return self


@once
def _members(cohort: Cohort) -> frozenset[str]:
    return frozenset(cohort.serial_numbers())


@once
def _fleet_size() -> int:
    return Terminal.objects.count()


@once
def _serials_of(mid: str) -> list[str]:
    return sorted(identity.serials_of([mid]))


def attribute_columns(names: Iterable[str] = ATTRIBUTES, path: str = "") -> dict[str, str]:
    """The column to select or group by for each attribute that this estate has."""
    wanted = {name: COLUMNS[name] for name in names}
    found = present(Terminal, *wanted.values())
    return {name: path + column for name, column in wanted.items() if column in found}


def attribute_value(name: str, stored: Any) -> str | None:
    if not stored:
        return None
    return ".".join(str(stored).split(".")[:2]) if name == "firmware_band" else str(stored)


def describe(segment: Mapping[str, Any]) -> str:
    """As in "carrier Aurora and area North Quay". A value that names its own attribute stands alone."""
    if left_out := segment.get("excluding"):
        rest = describe({name: value for name, value in segment.items() if name != "excluding"})
        return f"{rest or 'the fleet'} apart from {describe(dict([left_out.split('=', 1)]))}"
    labelled = ((_LABELS.get(name, name), str(value)) for name, value in segment.items())
    return wording.listed(value if label in value.lower() else f"{label} {value}" for label, value in labelled)
