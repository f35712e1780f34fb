import threading
from datetime import datetime

import pytest
from django.db import connections

from apps.core import clock
from apps.estate.facts.shapes import Arguments, Result
from apps.estate.visibility import View, current_view
from apps.investigations.evidence import Budget, BudgetReached, Inquiry, Read
from apps.investigations.report import Report
from apps.tools.boundary import Caller
from apps.tools.contract import ReadTool
from apps.tools.models import ToolCall
from tests.support.estates import NOW


class Turn(Arguments):
    number: int


class Glimpse(Result):
    at: datetime
    mids: list[str]

    def summary(self):
        return "Seen."


@pytest.mark.django_db(transaction=True)
def test_reads_overlap_keep_their_order_and_context_and_close_their_connections():
    finished, used = [threading.Event() for _ in range(4)], []
    finished[3].set()

    def glimpse(args):
        assert finished[args.number + 1].wait(10)  # so they end last first, and only if they overlap
        used.append(connections["default"])
        finished[args.number].set()
        return Glimpse(at=clock.now(), mids=sorted(current_view().mids))

    tool = ReadTool("glimpse", "", "tms", Turn, Glimpse, glimpse, scans_fleet=False)
    report = Report(question="", as_of=NOW)
    inquiry = Inquiry(report, Caller("test", view=View(["77"])), Budget(tool_calls=3))
    with clock.stopped_at(NOW):
        *read, refused = inquiry.read_together([Read.of(tool, {"number": number}) for number in (0, 1, 0, 2, 3)])

    assert [evidence.id for evidence in read] == ["E1", "E2", "E1", "E3"]
    assert [entry.params["number"] for entry in report.evidence] == [0, 1, 2]
    assert all((evidence.data.at, evidence.data.mids) == (NOW, ["77"]) for evidence in read)
    assert isinstance(refused, BudgetReached)
    assert ToolCall.objects.count() == report.tool_call_count == 3
    assert [connection.connection for connection in used] == [None] * 3
