"""Typed queries, and the datasets that they run over."""

from ninja import Field, Schema

from apps.accounts.access import UserRequest
from apps.api.inputs import example
from apps.api.routing import Routes
from apps.queries.answers import Cell, Column
from apps.queries.catalogue import DatasetDescription, descriptions
from apps.queries.query import Query
from apps.tools import boundary
from apps.tools.queries import run_query

router = Routes(tags=["queries"])


class AskedQuery(Query):
    model_config = example(dataset="terminals", measures=["count"], group_by=["area"])


class QueryAnswer(Schema):
    query: Query
    headline: str
    reading: str
    columns: list[Column]
    rows: list[list[Cell]] = Field(description="500 at most. Money is text, so that it stays exact.")
    row_count: int = Field(description="Of all rows, after any limit that was asked for.")
    notes: list[str]


@router.post("/queries", response=QueryAnswer)
def run(request: UserRequest, query: AskedQuery) -> dict[str, object]:
    """Counts, totals, ranks or lists the rows of one dataset, within your merchants. It changes nothing."""
    answer = boundary.read(run_query, query.model_dump(mode="json"), boundary.Caller.of(request.user, "api")).result
    return dict(answer) | {"row_count": answer.all_rows}


@router.get("/datasets", response=list[DatasetDescription])
def list_datasets(request: UserRequest) -> list[DatasetDescription]:
    """What can be asked: each dataset, with its fields and its measures."""
    return descriptions()
