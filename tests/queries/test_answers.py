import json
from datetime import UTC, datetime, timedelta
from io import StringIO
from random import Random

import pytest
from django.core.management import CommandError, call_command

from apps.core import clock
from apps.estate import models as tables
from apps.estate.errors import SourceUnavailable
from apps.queries.datasets import all_datasets
from apps.tools.boundary import BadArguments
from apps.tools.models import ToolCall
from tests.support import secret_estate
from tests.support.cards import CARD, with_check_digit
from tests.support.estates import NOW
from tests.support.trading import MIDS, add_fleet, add_payment, ask, days_ago, serial_of, where

HIGHEST_SALES = [{"by": "sales", "descending": True}]


@pytest.fixture
def shops(estate):
    """Shop 0 sold 30.30 today and 10 three days ago; Shop 1 sold 20 today, and 500.125 in dinars."""
    add_fleet(estate, Random(1))
    for rrn, (amount, hours, terminal) in enumerate([("10", 72, 0), ("10.10", 2, 0), ("20.20", 1, 0), ("20", 1, 1)]):
        add_payment(estate, amount, NOW - timedelta(hours=hours), terminal, rrn)
    add_payment(estate, "500.125", terminal=1, currency_code="414")
    return estate


def test_a_total_names_its_currency_and_merchant(shops):
    answer = ask("payments", measures=["sales"], filters=[where("mid", MIDS[0])])

    assert answer.headline == f"For payments of Shop 0 (MID {MIDS[0]}), sales came to AED 40.30."
    assert answer.rows == [["AED", "40.30"]]
    assert ToolCall.objects.get().tool == "run_query"


def test_currencies_are_neither_added_nor_ranked_together(shops):
    assert "AED 60.30 and KWD 500.125" in ask("payments", measures=["sales"]).headline
    ranking = ask("payments", measures=["sales"], group_by=["mid"], order=HIGHEST_SALES)
    assert f"Shop 0 (MID {MIDS[0]}) has the highest sales, AED 40.30" in ranking.headline


def test_a_ranking_gives_its_leader_and_a_share_its_whole(shops):
    ranking = ask("payments", measures=["count"], group_by=["mid"], order=[{"by": "count", "descending": True}])
    share = ask("terminals", measures=["count"], share=[where("status", "online")])

    assert ranking.headline.startswith(f"Of the 2 merchants with payments, Shop 0 (MID {MIDS[0]}) has the most")
    assert share.headline == "There are 12 terminals, and 9 of them (75.0%) are online."


def test_a_comparison_gives_the_difference(shops):
    own = [where("currency", "AED")]
    answer = ask("payments", measures=["sales"], filters=own, window=days_ago(2), compare=days_ago(4, 2))

    assert answer.rows == [["AED", "50.30", "10.00", "40.30", 403.0]]
    assert "up AED 40.30, or 403.0%" in answer.headline


def test_groups_can_be_counted_averaged_and_filled(shops):
    by_merchant = {"measures": ["count"], "group_by": ["mid"]}

    assert ask("payments", **by_merchant, having=[where("count", 2, op="over")], count_groups=True).rows == [[1]]
    assert [row[-1] for row in ask("payments", **by_merchant, share_of_total=True).rows] == [60, 40]
    assert ask("payments", **by_merchant, average_groups=True).rows == [[2.5, 2]]
    assert [row[-1] for row in ask("payments", **by_merchant, empty_groups=True).rows] == [3, 2, 0, 0]
    daily = ask("payments", measures=["count"], per="day", window=days_ago(4), empty_groups=True)
    assert [count for _, count in daily.rows] == [0, 1, 0, 0, 4]


def test_days_and_hours_are_business_time_across_a_change_of_clocks(estate, settings):
    settings.TIME_ZONE = "Europe/London"
    for rrn, moment in enumerate(["2030-10-26T23:30", "2030-10-27T00:30", "2030-10-27T01:30", "2030-10-27T23:30"]):
        add_payment(estate, "1", datetime.fromisoformat(moment).replace(tzinfo=UTC), rrn=rrn)

    assert ask("payments", measures=["count"], per="day").rows == [["2030-10-27", 4]]
    assert ask("payments", measures=["count"], per="hour_of_day").rows == [[0, 1], [1, 2], [23, 1]]
    assert ask("payments", measures=["count"], window={"from_time": "23:00", "to_time": "01:00"}).rows == [[2]]
    assert ask("payments", measures=["count"], window={"weekdays": [6]}).rows == [[0]]
    add_payment(estate, "1", datetime(2021, 7, 1, 23, 30, tzinfo=UTC))
    assert ask("payments", measures=["count"], per="day").rows[0] == ["2021-07-02", 1]


def test_what_comes_after_the_clock_has_not_happened(shops):
    with clock.stopped_at(NOW - timedelta(days=1)):
        assert ask("payments", measures=["sales"]).rows == [["AED", "10.00"]]


def test_a_zero_says_when_it_rests_on_no_records_or_an_unknown_value(shops):
    def headline(**query):
        return ask("payments", measures=["count"], **query).headline

    assert headline(window=days_ago(60, 30)).endswith("; the records go back only to 17 Mar 2031.")
    assert headline(window=days_ago(-1, -2)).endswith("; that time has not come yet.")
    assert headline(filters=[where("area", "Nroth")]).endswith("; “Nroth” is no known area.")
    assert headline(filters=[where("mid", MIDS[3])]) == f"There are no payments of Shop 3 (MID {MIDS[3]})."


def test_payments_that_no_terminal_accounts_for_are_not_left_out_unseen(shops):
    def headline(*filters):
        return ask("payments", measures=["count"], filters=list(filters)).headline

    placed = {"field": "model", "op": "not_empty"}
    assert "no terminal" not in headline(placed)
    add_payment(shops, "7", rrn=77, s_tid="99999999")
    assert headline(placed).endswith("; the TID of 1 payment leads to no terminal, so this may miss some.")
    assert "no terminal" in ask("payments", measures=["count"], group_by=["model"]).headline
    assert "no terminal" not in headline() + headline(placed, where("mid", MIDS[1]))


def test_groups_that_are_all_shown_and_add_up_are_totalled(shops):
    def headline(measure, **more):
        return ask("payments", measures=[measure], group_by=["mid"], **more).headline

    dirhams = [where("currency", "AED")]
    assert headline("sales", filters=dirhams).endswith("; AED 60.30 in all.")
    assert headline("count").endswith("; 5 in all.")
    assert "in all" not in headline("sales")  # of two currencies
    assert "in all" not in headline("avg:amount", filters=dirhams)
    assert "in all" not in headline("count", order=[{"by": "count", "descending": True}], limit=2)


def test_kyc_records_that_lead_to_no_mid_are_counted_beside_the_merchants(estate):
    estate.add_merchant(MIDS[0])
    known, unlinked = tables.Merchant.objects.get().pk, estate.add(tables.Merchant, name="No MID yet")["id"]
    pending = [where("kyc_status", "pending")]
    estate.add(tables.KycRequest, user_id=known, method="passport", status="pending")
    assert "MMS" not in ask("merchants", measures=["count"], filters=pending).headline
    estate.add(tables.KycRequest, user_id=unlinked, method="passport", status="pending")
    headline = ask("merchants", measures=["count"], filters=pending).headline
    assert headline.startswith("There is 1 merchant")
    assert headline.endswith("the MMS has 1 more whose MID it does not hold, which makes 2.")


def test_payments_of_no_known_terminal_never_lead_a_ranking_of_terminals(shops):
    for rrn in range(70, 76):
        add_payment(shops, "7", rrn=rrn, s_tid="99999999")
    busiest = [{"by": "count", "descending": True}]
    rows = ask("payments", measures=["count"], group_by=["serial_number"], order=busiest).rows
    assert rows == [[serial_of(0), 3], [serial_of(1), 2], [None, 6]]


def test_a_cut_list_counts_all_of_its_rows(shops):
    answer = ask("terminals", row_cap=5)

    assert (len(answer.rows), answer.all_rows, answer.capped) == (5, 12, True)
    assert answer.headline == "There are 12 terminals."
    assert ask("terminals", filters=[where("status", "offline")]).all_rows == 3


def test_identifiers_and_figures_stay_whole_and_no_filter_can_probe_a_card(estate):
    gone = with_check_digit("77310000123400")
    estate.add(
        tables.Push, serial_number=gone, status="failed", error_message=f"bad card {CARD}", config_type="parameter"
    )
    add_payment(estate, with_check_digit("411111111111"))

    ((serial, error),) = ask("pushes", fields=["serial_number", "error"]).rows
    assert serial == gone
    assert CARD not in error
    assert ask("pushes", filters=[where("error", CARD[4:11], op="contains")]).all_rows == 0
    assert ask("payments", measures=["sales"]).rows == [["AED", f"{with_check_digit('411111111111')}.00"]]


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ({"dataset": "weather"}, "no dataset called 'weather'"),
        ({"dataset": "terminals", "fields": ['area" FROM x --']}, "has no field"),
        ({"dataset": "terminals", "filters": [where("status", "asleep")]}, "never 'asleep'"),
        ({"dataset": "terminals", "filters": [where("area", "null")]}, "no value for area"),
        ({"dataset": "terminals", "window": days_ago(1)}, "has no time"),
        ({"dataset": "terminals", "measures": ["sum:area"]}, "no sum of area"),
        ({"dataset": "payments", "filters": [where("amount", "1e400", op="over")]}, "no value for amount"),
    ],
)
def test_a_bad_query_is_told_why(estate, query, reason):
    with pytest.raises(BadArguments, match=reason):
        ask(**query)


def test_a_missing_column_spoils_only_the_queries_that_name_it(shops):
    shops.drop(tables.Terminal, "carrier")

    assert ask("terminals").all_rows == 12
    with pytest.raises(SourceUnavailable, match="carrier of terminals is not recorded"):
        ask("terminals", measures=["count"], filters=[where("carrier", "Aurora")])


def test_uptime_leaves_out_the_time_offline_even_if_it_began_earlier(estate):
    estate.add(tables.Terminal, serial_number=serial_of(1), status="online", heart=NOW)
    for hours, status in ((100, "online"), (30, "offline"), (18, "online")):
        estate.add(tables.StatusLog, serial_number=serial_of(1), status=status, logged_at=NOW - timedelta(hours=hours))

    assert ask("availability", measures=["uptime", "hours_lost"], window=days_ago(1)).rows == [[75.0, 6.0]]


def test_a_terminal_counts_once_for_a_package(estate):
    for hours, result in ((5, "failed"), (4, "failed"), (3, "success")):
        when = NOW - timedelta(hours=hours)
        estate.add(tables.DeviceUpgrade, serial_number="A", status="installing", update_result=result, pushed_time=when)

    assert ask("upgrades", measures=["count", "failure_rate", "first_try_failure_rate"]).rows == [[1, 0.0, 100.0]]


def everything(user):
    for name, dataset in all_datasets().items():
        asked = [field for field in dataset.own if field not in ("payment_type", "tip")]
        measures = [each.name for each in dataset.measures if each.name not in ("refunds", "tips")]
        for query in ({"fields": asked}, {"measures": ["count", *measures]})[: 1 if user else 2]:
            try:
                yield name, ask(name, user, **query).model_dump(mode="json")
            except SourceUnavailable as refusal:
                yield name, str(refusal)


def test_every_dataset_answers_and_shows_no_secret_and_no_other_merchant(estate, make_user):
    limited = make_user(merchants=[secret_estate.keys_of(0)["mid"]])
    secret_estate.add_rows(estate, merchant=0)
    alone = dict(everything(limited))
    secret_estate.add_rows(estate, merchant=1)
    whole = list(everything(None))

    assert dict(everything(limited)) == alone
    assert [(name, answer) for name, answer in whole if isinstance(answer, str)] == []
    assert not [secret for secret in secret_estate.SECRETS if secret in json.dumps([alone, whole])]


def command(*arguments):
    call_command("query", *arguments, stdout=(out := StringIO()), stderr=StringIO())
    return out.getvalue()


def test_the_command_gives_text_json_and_csv_within_a_scope(shops, make_user):
    make_user("owner", merchants=MIDS[:1])
    sales = '{"dataset": "payments", "measures": ["sales"]}', "--user", "owner", "--as-of", NOW.isoformat()

    assert command(*sales).startswith("Sales came to AED 40.30.\n")
    assert json.loads(command(*sales, "--json"))["row_count"] == 1
    assert command(*sales, "--csv") == "currency,sales\nAED,40.30\n"
    assert "payouts" in command("--datasets")
    with pytest.raises(CommandError, match="not JSON"):
        command("how many terminals?")
