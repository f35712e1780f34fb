from datetime import UTC, datetime
from decimal import Decimal

import pytest

from apps.queries import datasets
from apps.queries.datasets import Aggregate, Dataset, Field, Measure, Type
from apps.queries.engine import table_of
from apps.queries.query import BadQuery, Filter, Query


def at(day, hour):
    return datetime(2031, 3, day, hour, tzinfo=UTC)


def declare(name, rows, *fields, **more):
    shown = [field.name for field in fields]
    return Dataset(name=name, noun=(name, name), meaning="", fields=fields, shown=shown, rows=lambda _: rows, **more)


SERIAL, MID = Field("serial_number", Type.TEXT, ""), Field("mid", Type.TEXT, "", shown_with="merchant")
APPROVED = [Filter(field="outcome", values=["approved"])]
DECLARED = [
    declare("merchants", [("M1", "Tea"), ("M2", "Jam")], MID, Field("merchant", Type.TEXT, "")),
    declare(
        "terminals",
        [("A", "M1", "North"), ("B", "M1", None), ("C", "M2", "South")],
        *(SERIAL, MID, Field("area", Type.TEXT, "", is_dimension=True)),
    ),
    declare(
        "payments",
        [
            ("A", at(1, 10), Decimal("0.10"), "AED", "approved"),
            ("A", at(1, 20), Decimal("0.20"), "AED", "approved"),
            ("B", at(2, 10), Decimal("5.125"), "KWD", "approved"),
            ("B", at(2, 11), Decimal(9), "AED", "declined"),
        ],
        *(SERIAL, Field("at", Type.TIME, ""), Field("amount", Type.MONEY, ""), Field("currency", Type.TEXT, "")),
        Field("outcome", Type.TEXT, "", values={"approved": (), "declined": ()}),
        time="at",
        measures=[
            Measure("sales", Aggregate.SUM, "", field="amount", where=APPROVED),
            Measure("approval_rate", Aggregate.RATE, "", where=APPROVED),
        ],
    ),
]


@pytest.fixture(autouse=True)
def small_datasets(monkeypatch):
    monkeypatch.setattr(datasets, "all_datasets", lambda: {each.name: each for each in DECLARED})


def rows(dataset, **query):
    return table_of(Query(dataset=dataset, **query))[1]


def test_totals_are_exact_and_currencies_stay_apart():
    assert rows("payments", measures=["sales"]) == [["AED", "0.30"], ["KWD", "5.125"]]


def test_a_dataset_reaches_its_terminals_and_their_merchants():
    assert rows("payments", measures=["count", "approval_rate"], group_by=["mid"]) == [["M1", "Tea", 4, 75.0]]


def test_a_negation_keeps_the_rows_with_no_value():
    outside = [{"field": "area", "op": "is_not", "values": ["north"]}]
    assert rows("terminals", filters=outside, fields=["serial_number"]) == [["B"], ["C"]]


def test_days_are_business_days():
    assert rows("payments", measures=["count"], per="day") == [["2031-03-01", 1], ["2031-03-02", 3]]


def test_has_none_of():
    assert rows("merchants", related=[{"dataset": "payments", "has": False}]) == [["M2", "Jam"]]


def test_a_comparison_and_a_share():
    windows = {"window": {"start": "2031-03-02", "end": "2031-03-03"}, "compare": {"end": "2031-03-02"}}
    assert rows("payments", measures=["count"], share=APPROVED, **windows) == [
        ["before 2 Mar 2031 00:00", 1, 1, 100.0],
        ["on 2 Mar 2031", 3, 2, 66.67],
    ]


@pytest.mark.parametrize("value", ["all", "", "null"])
def test_a_value_that_can_match_nothing_is_refused(value):
    with pytest.raises(BadQuery, match="outcome"):
        rows("payments", filters=[{"field": "outcome", "values": [value]}])
