import json
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from apps.core import clock
from apps.estate.facts.shapes import Arguments, Moment, Result
from apps.estate.models import Terminal
from apps.investigations.evidence import Inquiry
from apps.investigations.models import Investigation, StoredEvidence, scope_key
from apps.policy.models import Switch
from apps.tools import contract
from apps.tools.boundary import Caller
from apps.tools.contract import ReadTool
from tests.support.estates import NOW


class Fleet(Result):
    at: Moment
    terminals: list[dict]

    def summary(self):
        return "The fleet."


def list_fleet(args):
    return Fleet(at=clock.now(), terminals=list(Terminal.objects.order_by("id").values("serial_number", "remark")))


FLEET = ReadTool("list_fleet", "", "tms", Arguments, Fleet, list_fleet, scans_fleet=False)


@pytest.fixture
def fleet(estate, monkeypatch):
    monkeypatch.setitem(contract.all_tools(), FLEET.name, FLEET)
    for n in "12":
        estate.add(Terminal, serial_number=f"S{n}", merchant_id=estate.add_merchant(f"M{n}")["mid"], remark="ok")
    return estate


def report_of(user=None):
    investigation = Investigation.objects.create(
        user=user, merchant_scope=scope_key(user), as_of=NOW, status="complete"
    )
    inquiry = Inquiry(investigation.report(), Caller.of(user, "test"))
    inquiry.read_if_able(FLEET)
    entry = inquiry.report.evidence[0].model_dump(mode="json")
    StoredEvidence.objects.create(investigation=investigation, number=1, entry=entry)
    return investigation.ref


def replay(*arguments):
    output = StringIO()
    try:
        with clock.stopped_at(NOW + timedelta(days=30)):
            call_command("replay", *arguments, stdout=output)
    except SystemExit as stop:
        return stop.code, output.getvalue()
    return 0, output.getvalue()


def outcome(ref):
    status, output = replay(ref, "--json")
    [entry] = json.loads(output)["evidence"]
    return status, entry["outcome"], entry["differences"]


def test_unchanged_evidence_is_the_same_under_the_reports_own_scope_and_clock(fleet, make_user):
    user = make_user(merchants=["M1"])
    ref = report_of(user)
    user.merchants = None
    user.save()
    fleet.execute(Terminal, "UPDATE tms_terminals SET remark = 'new' WHERE serial_number = 'S2'")
    assert replay(ref) == (0, f"E1  list_fleet: same\n{ref}: none of 1 read came out differently.\n")


def test_what_changed_is_shown(fleet):
    ref = report_of()
    fleet.execute(Terminal, "UPDATE tms_terminals SET remark = %s WHERE serial_number = 'S2'", ["\x1b[2J"])
    assert outcome(ref) == (1, "changed", [r'terminals[1].remark was "ok", is "\u001b[2J"'])
    fleet.execute(Terminal, "DELETE FROM tms_terminals WHERE serial_number = 'S2'")
    assert outcome(ref) == (1, "changed", ['terminals lost {"remark": "ok", "serial_number": "S2"}'])
    fleet.add_all(Terminal, [{"serial_number": f"N{n}"} for n in range(20)])
    assert outcome(ref)[2][10:] == ["and more"]


def test_a_failure_is_evidence_too(fleet):
    sound = report_of()
    fleet.drop(Terminal, "remark")
    failed = report_of()
    assert (outcome(sound)[:2], outcome(failed)) == ((1, "unreadable"), (0, "same", []))
    fleet.execute(Terminal, "ALTER TABLE tms_terminals ADD COLUMN remark TEXT")
    assert "It can be read now" in outcome(failed)[2][0]


def test_an_outside_read_is_not_repeated_under_local_only(fleet):
    ref = report_of()
    StoredEvidence.objects.update(entry=StoredEvidence.objects.get().entry | {"tool": "outside_desk_find"})
    assert outcome(ref) == (1, "unreadable", ["There is no longer a tool called outside_desk_find."])
    Switch.objects.update_or_create(name=Switch.Name.LOCAL_ONLY, defaults={"is_on": True})
    assert outcome(ref) == (1, "unreadable", ['Outside servers are not contacted under "local only".'])


def test_a_report_that_is_unknown_or_hidden_is_refused(fleet, make_user):
    for arguments in (["INV-999"], ["what"], [report_of(), "--user", make_user(merchants=["M1"]).username]):
        with pytest.raises(CommandError, match="There is no report") as refusal:
            replay(*arguments)
        assert refusal.value.returncode == 2


def test_a_sentence_that_has_since_gained_its_currency_is_no_change(fleet, settings):
    settings.CURRENCY = "AED"
    fleet.execute(Terminal, "UPDATE tms_terminals SET remark = 'It has 5.00.'")
    ref = report_of()
    for remark, expected in (
        ("It has AED 5.00.", "same"),
        ("It has AED 6.00.", "changed"),
        ("It has USD 5.00.", "changed"),
    ):
        fleet.execute(Terminal, f"UPDATE tms_terminals SET remark = '{remark}'")
        assert outcome(ref)[1] == expected
