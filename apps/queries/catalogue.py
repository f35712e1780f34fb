"""What can be asked, for programs and for models."""

from pydantic import BaseModel, Field

from apps.queries.datasets import Dataset, Type, all_datasets


class FieldDescription(BaseModel):
    name: str
    type: Type
    meaning: str
    values: list[str] = Field(description="The words that it takes, where they are Tillwatch's own.")
    unit: str
    dataset: str = Field(description="Where it is held: here, or on the row's terminal or merchant.")


class MeasureDescription(BaseModel):
    name: str
    type: Type
    meaning: str


class DatasetDescription(BaseModel):
    name: str
    meaning: str
    time: str | None = Field(description="The field that a window applies to.")
    fields: list[FieldDescription]
    measures: list[MeasureDescription]


def descriptions() -> list[DatasetDescription]:
    return [_described(dataset) for dataset in all_datasets().values()]


def _described(dataset: Dataset) -> DatasetDescription:
    fields = [
        FieldDescription(
            name=name, type=of.type, meaning=of.meaning, values=list(of.values), unit=of.unit, dataset=holder.name
        )
        for name, (holder, of) in dataset.reach.items()
    ]
    measures = [
        MeasureDescription(name=each.name, type=dataset.type_of(each), meaning=each.meaning)
        for each in (dataset.measure_named("count"), *dataset.measures)
    ]
    return DatasetDescription(
        name=dataset.name, meaning=dataset.meaning, time=dataset.time or None, fields=fields, measures=measures
    )


def in_brief() -> str:
    """A line for each dataset, short enough to send with every request to a model."""
    lines = ["A dataset with a serial_number or a mid also has the attributes of its terminal and its merchant."]
    for dataset in all_datasets().values():
        fields = ", ".join(each.name + (f"({'|'.join(each.values)})" if each.values else "") for each in dataset.fields)
        measures = ", ".join(each.name for each in dataset.measures)
        lines.append(f"{dataset.name}: {dataset.meaning} Fields: {fields}.{measures and f' Measures: {measures}.'}")
    return "\n".join(lines)
