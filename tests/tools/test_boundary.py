from datetime import timedelta
from typing import Any

import pytest
from django.utils import timezone
from hypothesis import given, settings

from apps.estate import models as tables
from apps.estate.errors import SourceUnavailable
from apps.estate.facts.reading import note, once, sample
from apps.estate.facts.shapes import ROW_CAP, Arguments, Result, Row, Window
from apps.estate.names import models_by_table
from apps.estate.visibility import OutOfScope, Owner, View, is_limited, limited_to
from apps.tools import boundary
from apps.tools.boundary import BadArguments, Caller, TooManyScans
from apps.tools.contract import ReadTool
from apps.tools.models import ToolCall
from tests.support.cards import CARD, MASKED, digits, digits_in, with_check_digit, written_cards
from tests.support.estates import NOW
from tests.support.inquiries import call


class Lookup(Arguments):
    text: str = ""


class Found(Row):
    id: int = 0
    reading: int = 0
    serial_number: str
    mid: str = ""
    rrn: str = ""
    remark: str | None = None
    details: Any = None


class Rows(Result):
    rows: list[Found]

    def summary(self):
        return "Some rows."


class Stored(Row):
    serial_number: str
    remark: str | None = None


def tool_of(query, arguments=Lookup, scans_fleet=False):
    return ReadTool("probe", "", "tms", arguments, Rows, query, scans_fleet)


def returning(**fields):
    return tool_of(lambda args: Rows(rows=[Found(**{"serial_number": "A1"} | fields)]))


def terminals(args):
    return Rows(rows=[Found(**dict(row)) for row in sample(tables.Terminal.objects.order_by("id"), Stored)])


TERMINALS, ECHO = tool_of(terminals), tool_of(lambda args: Rows(rows=[Found(serial_number=args.text)]))


@settings(max_examples=60)
@given(case=written_cards())
def test_no_card_number_passes_or_is_recorded(estate, case):
    number, text = case
    details = {"serial_number": text, "rrn": [number], text: int(number)}
    results = call(returning(remark=text, details=details)), call(ECHO, text=text)
    assert number not in digits_in(f"{results} {ToolCall.objects.latest('id').params}")


@settings(max_examples=30)
@given(serial=digits(13).map(with_check_digit), mid=digits(14).map(with_check_digit), rrn=digits(11))
def test_identifiers_pass_whole_in_their_own_fields(estate, serial, mid, rrn):
    row = {"id": int(CARD), "serial_number": serial, "mid": mid, "rrn": with_check_digit(rrn)}
    assert call(returning(**row)).rows == [Found(**row)]


def test_identifiers_pass_whole_in_text_and_arguments_where_the_estate_knows_them(any_estate):
    serial, mid = with_check_digit("7731000012345"), with_check_digit("45000000001234")
    any_estate.add(tables.Terminal, serial_number=serial)
    any_estate.add_merchant(mid)
    assert call(returning(remark=f"{serial} {mid} {CARD}")).rows[0].remark == f"{serial} {mid} {MASKED}"
    assert call(ECHO, text=serial).rows[0].serial_number == serial


def test_an_estate_that_cannot_be_asked_vouches_for_nothing(estate):
    estate.add(tables.Terminal, serial_number=CARD)
    estate.drop(tables.Terminal)
    assert call(returning(remark=CARD)).rows[0].remark == MASKED


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"start": NOW}, "end: Field required"),
        ({"start": "soon", "end": NOW}, "start: Input should be a valid datetime"),
        ({"start": NOW, "end": NOW}, "must end after it starts"),
        ({"start": NOW - timedelta(days=91), "end": NOW}, "90 days at most"),
        ({"start": "0001-01-01T00:00:00", "end": NOW}, "from 1970 to 2200"),
        ({"start": NOW - timedelta(days=1), "end": NOW, CARD: 1}, rf"{MASKED[:6]}\*+1486: Extra inputs"),
    ],
)
def test_bad_arguments_are_refused_and_recorded(estate, arguments, complaint):
    with pytest.raises(BadArguments, match=complaint) as refusal:
        call(tool_of(pytest.fail, Window), **arguments)
    assert ToolCall.objects.get().error == str(refusal.value)


def test_a_window_may_be_ninety_days_and_is_in_business_time(estate):
    given_window = {"start": "2031-01-01T00:00", "end": "2031-04-01T00:00"}
    reading = boundary.read(tool_of(terminals, Window), given_window, Caller("test"))
    assert reading.params == {"start": "2030-12-31T18:30:00Z", "end": "2031-03-31T18:30:00Z"}


def test_rows_are_capped_and_the_result_says_so(estate):
    estate.add_all(tables.Terminal, [{"serial_number": f"A{number}"} for number in range(ROW_CAP)])
    assert not call(TERMINALS).capped
    estate.add_all(tables.Terminal, [{"serial_number": "B1"}, {"serial_number": "B2"}])
    capped, whole = call(TERMINALS), boundary.read(TERMINALS, {}, Caller("test"), row_cap=None).result
    assert (len(capped.rows), capped.capped, len(whole.rows), whole.capped) == (ROW_CAP, True, ROW_CAP + 2, False)


def test_a_missing_optional_column_is_noted(estate):
    estate.drop(tables.Terminal, "remark")
    assert call(TERMINALS).notes == ["The estate has no column remark in tms_terminals."]


def test_a_row_of_the_wrong_shape_makes_the_read_unavailable_without_quoting_it(estate):
    with pytest.raises(SourceUnavailable, match=r"probe cannot read a row \(Found.id: ") as failure:
        call(returning(id="hunter2"))
    assert "hunter2" not in str(failure.value)
    with pytest.raises(SourceUnavailable, match="cannot read a row"):
        call(returning(reading=int(CARD)))


def test_fleet_scans_are_limited_for_each_user(estate, make_user, monkeypatch):
    monkeypatch.setattr(boundary, "FLEET_SCANS_PER_MINUTE", 2)
    scan, olive = tool_of(terminals, scans_fleet=True), make_user()
    call(scan, olive), call(scan, olive)
    with pytest.raises(TooManyScans):
        call(scan, olive)
    call(TERMINALS, olive), call(scan, make_user("omar"))
    boundary.read(scan, {}, Caller.of(olive, "test", rate_limited=False))
    ToolCall.objects.filter(error="").update(at=timezone.now() - timedelta(seconds=61))
    call(scan, olive), call(scan, olive)


def test_every_call_is_recorded_even_one_that_breaks(estate, make_user):
    olive = make_user()
    call(ECHO, olive, text=CARD)
    with pytest.raises(ZeroDivisionError):
        call(tool_of(lambda args: 1 / 0))
    assert list(ToolCall.objects.order_by("id").values_list("user", "via", "tool", "params", "row_count", "error")) == [
        (olive.pk, "test", "probe", {"text": MASKED}, 1, ""),
        (None, "test", "probe", {}, 0, "The tool failed with ZeroDivisionError."),
    ]


@pytest.fixture
def two_merchants(any_estate):
    """One row in each table for each of two merchants. Row 1 is always M1's."""
    for n in "12":
        any_estate.register(f"S{n}", f"T{n}", any_estate.add_merchant(f"M{n}"))
    filled = {tables.Merchant, tables.MerchantMetadata, tables.AcquirerMerchant, tables.PosTerminal}
    for model, *_ in models_by_table().values():
        for n in "12" if model not in filled | {tables.AcquirerTerminal, tables.TerminalLink} else "":
            key = {Owner.SERIAL: f"S{n}", Owner.MID: f"M{n}", Owner.TID: f"T{n}", Owner.MMS_USER: int(n)}
            any_estate.add(model, **({model.owner_field: key[model.owner]} if model.owner in key else {}))


def test_a_merchant_scope_narrows_every_table(two_merchants):
    for model in (model for models in models_by_table().values() for model in models):
        assert model.objects.count() == 2
        for mids, own in ((["M1"], [1]), ([], [])):
            with limited_to(View(mids)):
                if model.owner is Owner.ACQUIRER:
                    with pytest.raises(OutOfScope):
                        model.objects.count()
                else:
                    expected = [1, 2] if model.owner is Owner.EVERYONE else own
                    assert sorted(model.objects.values_list("id", flat=True)) == expected, model


def test_the_callers_scope_holds_for_the_call_alone(estate, make_user):
    for n in "12":
        estate.add(tables.Terminal, serial_number=f"S{n}", merchant_id=estate.add_merchant(f"M{n}")["mid"])
    assert [row.serial_number for row in call(TERMINALS, make_user(merchants=["M2"])).rows] == ["S2"]
    assert not is_limited()


def test_work_is_shared_only_within_one_investigation_and_scope_and_keeps_its_notes(estate):
    runs = []

    @once
    def census():
        runs.append(is_limited())
        note("A column is missing.")

    tool, shared = tool_of(lambda args: census() or Rows(rows=[])), {}
    for _ in range(2):
        assert boundary.read(tool, {}, Caller("test"), shared=shared).result.notes == ["A column is missing."]
    boundary.read(tool, {}, Caller("test", view=View(["M1"])), shared=shared)
    boundary.read(tool, {}, Caller("test"))
    assert runs == [False, True, False]
