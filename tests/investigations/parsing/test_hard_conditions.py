import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from apps.core import clock
from apps.estate import models as tables
from apps.estate.errors import EstateDown
from apps.estate.facts.shapes import LONGEST_WINDOW
from apps.estate.visibility import View, limited_to
from apps.investigations.parsing.parser import LONGEST_QUESTION
from apps.investigations.scope import kinds
from apps.investigations.scope.subject import NeedsInput
from tests.support.estates import reading
from tests.support.inquiries import scope_of

FRAGMENTS = """
why offline push rollout settlement late rule template package wave rrn tid sn mid auth stan core terminal
merchant kyc Zone Quay Harbour Lotus Spa March TillPay 4.1 v5.0.1
0 1 2 10 12 24 29 30 31 99 1400 2030 2031 9999 0001 20000011
55010020030041 99999999999999999999 feb dec may 12th 31st 29/02
3/3/31 2031-03-19 0000-00-00 9999-12-31 23:59 24:00 25:61
am pm noon midnight night morning yesterday today tomorrow last next this past week month year days hours ago since
between and to from at on in for - , . ? : / ' UTC GMT+99 IST Asia/Dubai Asia/.. monday half ٣ ² ¤ ß ﷺ 3e+11 AED
""".split()  # noqa: SIM905
SOUP = st.builds(str.join, st.sampled_from([" ", " ", ""]), st.lists(st.sampled_from(FRAGMENTS), max_size=12))


def asked(question):
    with pytest.raises(NeedsInput) as raised:
        scope_of(question)
    return " ".join([str(raised.value), *(choice.question for choice in raised.value.choices)])


@settings(max_examples=600, suppress_health_check=list(HealthCheck))
@given(st.text(max_size=60) | SOUP | SOUP.map("outage {}".format))
def test_any_text_gives_a_sound_scope_or_a_question_back(named_estate, question):
    try:
        scope = scope_of(question)
    except NeedsInput as unclear:
        assert str(unclear)  # noqa: PT017
        return
    assert scope.query or scope.kind in kinds.all_kinds()
    assert (scope.start is None) == (scope.end is None)
    if scope.start and scope.kind != "txn":
        assert scope.start < scope.end <= min(clock.now(), scope.start + LONGEST_WINDOW)


@pytest.mark.parametrize("question", ["", "  \n", "???", "asdf qwer zxcv", "x" * (LONGEST_QUESTION + 1)])
def test_nothing_to_go_on(named_estate, question):
    assert "name a terminal" in asked(question)


def test_other_merchants_are_simply_unknown(named_estate):
    scope_of("kyc of Cafe Ole")  # names that were read for someone else must not be reused
    with limited_to(View(["770000000000011"])):
        assert scope_of("why is 55010020030041 offline").tid == "20000011"
        assert "No terminal" in asked("why is SN 55010020030058 offline")
        assert "No merchant" in asked("kyc of MID 770000000000022")
        assert "770000000000022" not in asked("kyc of Cafe Ole") + asked("kyc of MID 770000000000023")
        assert "55010020030058" not in asked("why is SN 55010020030059 offline")
        assert "Zone 1" not in asked("outage in Zone 7")


def test_a_missing_table_or_column_costs_only_its_names(any_estate, fill_names):
    fill_names(any_estate)
    any_estate.drop(tables.RiskRule)
    any_estate.drop(tables.Merchant)
    any_estate.drop(tables.Terminal, "carrier")
    assert scope_of("outage of A920 terminals in north quay").segment == {"area": "North Quay", "model": "A920"}
    assert scope_of("kyc of joes diner").mid == "770000000000011"
    assert scope_of("why is px7k-220431 offline").serial_number == "PX7K-220431"
    assert scope_of("why did rule 2 fire").rule_id == 2
    assert "Aurora" in asked("why are Aurora terminals offline")


def test_a_new_name_is_known_at_once(estate):
    estate.add(tables.Terminal, serial_number="1", area="Hillside")
    assert "Lakeview" in asked("outage in Lakeview")
    estate.add(tables.Terminal, serial_number="2", area="Lakeview")
    assert scope_of("outage in Lakeview").segment == {"area": "Lakeview"}


def test_an_mms_that_is_down_is_not_needed(named_estate, tmp_path):
    with reading({"mms": f"sqlite:///{tmp_path}/gone.sqlite3"}):
        assert scope_of("why is Joe's Diner offline").mid == "770000000000011"


@pytest.mark.parametrize("question", ["outage in North Quay", "why is SN 12345678901 offline", "rollout 4.1.2 failing"])
def test_a_tms_that_is_down_is_not_mistaken_for_an_unknown_name(named_estate, tmp_path, question):
    with reading({"tms": f"sqlite:///{tmp_path}/gone.sqlite3"}), pytest.raises(EstateDown):
        scope_of(question)


def test_another_app_can_add_a_kind(named_estate, monkeypatch):
    monkeypatch.setitem(
        kinds.all_kinds(), "weather", kinds.Kind("weather", "The weather", "Did it rain?", symptoms="rain, sandstorm")
    )
    assert scope_of("was there a sandstorm yesterday").kind == "weather"
