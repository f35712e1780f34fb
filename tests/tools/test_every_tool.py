"""What must hold for every registered tool, those not yet written included."""

import json

import pytest

from apps.estate.errors import SourceUnavailable
from apps.estate.facts.shapes import Arguments, Result
from apps.estate.models import Push, Terminal
from apps.tools import boundary
from apps.tools.contract import all_tools, read_tool
from tests.support.secret_estate import SECRETS, add_rows, arguments_for, keys_of


def answers(tool, user):
    for arguments in arguments_for(tool):
        try:
            reading = boundary.read(tool, arguments, boundary.Caller.of(user, "test", rate_limited=False))
            yield arguments, {"summary": reading.result.summary(), **reading.as_json}
        except (boundary.BadArguments, SourceUnavailable) as refusal:
            yield arguments, {"no answer": str(refusal)}


def faults(estate, limited):
    """A limited user's answers must be the very same before and after another merchant joins the estate."""
    add_rows(estate, merchant=0)
    alone = {name: list(answers(tool, limited)) for name, tool in all_tools().items()}
    add_rows(estate, merchant=1)
    for name, tool in all_tools().items():
        scoped, whole = list(answers(tool, limited)), list(answers(tool, None))
        for (arguments, before), (_, after) in zip(alone[name], scoped, strict=True):
            if before != after:
                yield name, f"tells of another merchant, given {arguments}: {before} became {after}"
        for arguments, answer in scoped + whole:
            if shown := [secret for secret in SECRETS if secret in json.dumps(answer)]:
                yield name, f"shows {shown}, given {arguments}: {answer}"
        if all("no answer" in answer for _, answer in whole):
            yield name, f"never answered; teach tests/support/secret_estate.py its arguments: {whole[-1]}"


@pytest.fixture
def limited(make_user):
    return make_user(merchants=[keys_of(0)["mid"]])


def test_no_tool_shows_a_secret_or_anything_of_another_merchant(estate, limited):
    found = [f"{name} {fault}" for name, fault in faults(estate, limited)]
    assert not found, "\n\n".join(found)


class Answer(Result):
    count: int = 0
    serial_number: str = ""

    def summary(self):
        return "An answer."


def test_a_new_tool_that_leaks_is_caught(estate, limited, monkeypatch):
    @read_tool("tms")
    def counts_everyone(args: Arguments) -> Answer:
        return Answer(count=Terminal.unscoped.count())

    @read_tool("tms")
    def trusts_a_device(args: Arguments) -> Answer:
        return Answer(serial_number=Push.objects.earliest("id").push_details["serial_number"])

    @read_tool("tms")
    def behaves(args: Arguments) -> Answer:
        return Answer(count=Terminal.objects.count())

    for name in list(all_tools()):
        monkeypatch.delitem(all_tools(), name)
    for tool in (counts_everyone, trusts_a_device, behaves):
        monkeypatch.setitem(all_tools(), tool.name, tool)

    assert {name for name, _ in faults(estate, limited)} == {"counts_everyone", "trusts_a_device"}
