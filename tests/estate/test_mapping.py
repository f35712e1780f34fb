"""Through a mapping, or with none for case and padding, every query sees clean values and keeps its indexes."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Count, Exists, F, Max, Min, OuterRef, Q, Sum

from apps.estate import mapping
from apps.estate import models as tables
from apps.estate.columns import is_named
from apps.estate.dialect import currency
from apps.estate.errors import SourceUnavailable
from apps.estate.facts.reading import fetch
from apps.estate.facts.shapes import Row, Window
from apps.estate.facts.slots import Slots
from apps.estate.identity import having
from apps.estate.standing import unchecked

HOUR = timedelta(hours=1)


def stored(moment, zone):
    return moment.astimezone(ZoneInfo(zone)).replace(tzinfo=UTC)


def assert_indexed(rows, index):
    if "sqlite" in str(type(rows.query.get_compiler(rows.db).connection)):
        assert f"INDEX {index} (" in rows.explain()


def test_words_are_translated_in_results_filters_and_groups(any_estate):
    words = ["Disconnected ", "offline", " ONLINE", "up", "asleep"]
    any_estate.add_all(tables.StatusLog, [{"status": word} for word in words])
    any_estate.add_all(tables.RiskHit, [{"status": word} for word in ("HOLD", "let go")])
    any_estate.add_all(tables.DeviceUpgrade, [{"update_result": word} for word in ("n/a", "", "0")])
    any_estate.add(tables.ObanJob, state="AVAILABLE", queue="payouts")
    with (
        unchecked(),
        any_estate.mapped("""
        tms_terminal_status_logs.values.status = { offline = ["disconnected"], online = "UP" }
        risk_rule_hits.values.status.released = ["let go"]
        app_upgrade_device_status.values.update_result = { none = ["n/a"], success = [0] }
    """),
    ):
        logs = tables.StatusLog.objects.order_by("id")
        assert [log.status for log in logs] == ["offline", "offline", "online", "online", "asleep"]
        assert (logs.filter(status="offline").count(), logs.exclude(status__in=["online"]).count()) == (2, 3)
        assert not logs.filter(status="disconnected").exists()
        assert dict(logs.order_by().values_list("status").annotate(Count("id"))) == {
            "offline": 2,
            "online": 2,
            "asleep": 1,
        }
        assert list(tables.RiskHit.objects.order_by("id").values_list("status", flat=True)) == ["Hold", "Released"]
        upgrades = tables.DeviceUpgrade.objects
        assert (upgrades.filter(update_result=None).count(), upgrades.filter(update_result="success").count()) == (2, 1)
        waiting = tables.ObanJob.objects.filter(state="available", queue="payouts")
        assert waiting.count() == 1
        assert_indexed(waiting, "oban_jobs_state")


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_local_times_are_read_as_utc_across_changes_of_the_clocks(any_estate, zone):
    times = [datetime(2030, 3, 1, 0, 0, 7, tzinfo=UTC) + n * 173 * HOUR for n in range(52)]
    times += [datetime(2031, 3, 9, hour, tzinfo=UTC) for hour in (6, 7, 8)]  # New York's clocks go forward at 07:00
    any_estate.add_all(tables.StatusLog, [{"serial_number": "S", "logged_at": stored(at, zone)} for at in times])
    any_estate.add(tables.Terminal, serial_number="S", heart=times[20])
    with any_estate.mapped(f'tms_terminal_status_logs.time_zone = "{zone}"'):
        logs = tables.StatusLog.objects
        assert list(logs.order_by("logged_at").values_list("logged_at", flat=True)) == times
        for at in (times[0], times[20], *times[-3:]):
            assert logs.filter(logged_at__gte=at, logged_at__lt=at + HOUR).get().logged_at == at
        ends = logs.aggregate(first=Min("logged_at"), last=Max("logged_at", filter=Q(id__lt=5)))
        assert ends == {"first": times[0], "last": times[3]}
        assert logs.get(logged_at=F("terminal__heart")).logged_at == times[20]
        assert logs.filter(Exists(logs.filter(logged_at__gt=OuterRef("logged_at")))).count() == len(times) - 1
        slots = Slots(Window(start=times[-3], end=times[-1] + HOUR), None, 0)
        assert slots.count(logs.all(), "logged_at") == {None: {0: 1, 6: 1, 12: 1}}
        assert_indexed(logs.filter(logged_at__range=times[:2]), "status_logs_time")


def test_minor_units_follow_the_currency_of_each_row(any_estate):
    rows = [(42125, "784"), (100, "784"), (500, "392"), (1250, "414")]
    any_estate.add_all(tables.ApprovedPayment, [{"total_amount": a, "currency_code": code} for a, code in rows])
    with any_estate.mapped('pos_transaction.minor_units = ["total_amount"]'):
        payments = tables.ApprovedPayment.objects.order_by("id")
        assert [str(one.total_amount) for one in payments] == ["421.25", "1.00", "500.00", "1.25"]
        assert payments.get(total_amount=Decimal("421.25")).id == 1
        assert str(payments.filter(total_amount__lt=2).aggregate(sum=Sum("total_amount"))["sum"]) == "2.25"


def test_three_decimals_are_kept(any_estate):
    any_estate.add(tables.ApprovedPayment, total_amount=Decimal("12.340"), currency_code="414")
    any_estate.add(tables.CoreTransaction, amount=12345)
    with any_estate.mapped('core_transactions.minor_units = ["amount"]'):
        assert currency.settlement_currency() == "KWD"
        assert str(tables.ApprovedPayment.objects.get().total_amount) == "12.340"
        assert str(tables.CoreTransaction.objects.get().amount) == "12.345"


@pytest.mark.parametrize(
    "spell",
    [str.lower, lambda key: key.ljust(20), lambda key: f" {key} ", lambda key: key.lower() if "1" in key else key],
    ids=["lower", "filled", "margins", "some"],
)
def test_case_and_padding_of_keys_need_no_mapping(any_estate, spell):
    serials = [f"AB{'X' * n}{n}" for n in range(7)]
    any_estate.add_all(tables.Terminal, [{"serial_number": serial, "area": serial} for serial in serials])
    any_estate.add_all(tables.StatusLog, [{"serial_number": spell(serial)} for serial in serials])
    logs, terminals = tables.StatusLog.objects.order_by("id"), tables.Terminal.objects
    assert list(logs.values_list("serial_number", "terminal__area")) == [(serial, serial) for serial in serials]
    assert sorted(having(logs.values_list("serial_number", flat=True), "serial_number", serials)) == sorted(serials)
    assert logs.filter(serial_number__in=terminals.values("serial_number")).count() == 7
    assert terminals.filter(Exists(logs.filter(serial_number=OuterRef("serial_number")))).count() == 7
    assert_indexed(logs.filter(serial_number=serials[1]), "status_logs_serial")


def test_a_name_has_one_spelling_and_a_placeholder_is_none(any_estate):
    vendors = ["O'Hara", "O'HARA  ", "o'hara", "N/A", "100% {x}", " Vexa"]
    any_estate.add_all(tables.Terminal, [{"serial_number": f"S{n}", "vendor": one} for n, one in enumerate(vendors)])
    any_estate.add(tables.Template, vendor="VEXA", version="3.1 ")
    counts = tables.Terminal.objects.values_list("vendor").annotate(Count("id"))
    assert dict(counts) == {"O'Hara": 3, None: 1, "100% {x}": 1, "Vexa": 1}
    assert tables.Terminal.objects.filter(vendor="O'Hara").count() == 3
    assert list(tables.Template.objects.values_list("vendor", "version")) == [("Vexa", "3.1")]


def test_a_serial_number_is_spelled_as_the_tms_has_it(estate):
    estate.add(tables.Terminal, serial_number="ab1")
    estate.add(tables.PosTerminal, serial_number="AB1")
    assert tables.PosTerminal.objects.get(serial_number="ab1").serial_number == "ab1"


def test_a_rare_short_auth_code_is_found_and_trimmed(estate):
    estate.add_all(tables.CoreTransaction, [{"auth_number": "ab12  " if n == 52 else "123456"} for n in range(900)])
    assert tables.CoreTransaction.objects.get(auth_number="ab12").auth_number == "AB12"


def test_optional_columns_are_null_unless_named(any_estate):
    any_estate.add(tables.CoreTransaction)
    core = tables.CoreTransaction.objects
    assert list(core.values_list("payment_type", "tip_amount").annotate(Count("id"))) == [(None, None, 1)]
    assert (is_named(core.model, "tip_amount"), core.filter(payment_type="refund").count()) == (False, 0)
    unmapped = mapping.digest()
    with any_estate.mapped("""
        [core_transactions]
        columns = { payment_type = "kind", tip_amount = "tip" }
        values.payment_type.refund = ["20"]
    """):
        any_estate.add(tables.CoreTransaction, payment_type="20", tip_amount=Decimal("1.5"))
        assert core.get(payment_type="refund").tip_amount == Decimal("1.50")
        assert mapping.digest() != unmapped


def test_no_mapping_reveals_key_material(estate):
    estate.add(tables.Template, config_type="keys_config")
    with estate.mapped('parameter_templates.values.config_type.parameter = ["keys_config"]'):
        assert not tables.TemplateContent.objects.exists()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('payout_items.values.status.settled = ["x"]', "'settled' is not one of .* pending, paid and failed"),
        ('payout_items.values.status = { paid = ["x"], failed = ["X"] }', "'x' is given two meanings"),
        ('payout_items.values.failure_reason.a = ["x"]', "gives no meaning"),
        ('payout_items.minor_units = ["status"]', "status is no amount"),
        ('payout_batches.time_zone = "Dubai"', "'Dubai' is neither a zone"),
        ('core_transactions.minor_units = ["tip_amount"]', "only if columns.tip_amount"),
    ],
)
def test_a_faulty_mapping_is_explained_and_changes_nothing(text, complaint):
    with pytest.raises(ImproperlyConfigured, match=complaint):
        mapping.apply(text)
    assert mapping.in_force() == {}


def test_one_unreadable_row_is_left_out_but_a_table_of_them_is_refused(any_estate):
    class Logged(Row):
        logged_at: datetime

    any_estate.add_all(tables.StatusLog, [{}] * 10)
    spoil = "UPDATE tms_terminal_status_logs SET logged_at = '0000-00-00 00:00:00' WHERE id <= %s"
    if "mysql" in any_estate.urls["tms"]:
        any_estate.execute(tables.StatusLog, "SET sql_mode = ''")
    any_estate.execute(tables.StatusLog, spoil, [1])
    assert len(fetch(tables.StatusLog.objects.all(), Logged)) == 9
    any_estate.execute(tables.StatusLog, spoil, [8])
    with pytest.raises(SourceUnavailable, match="Most rows of tms_terminal_status_logs"):
        fetch(tables.StatusLog.objects.all(), Logged)
