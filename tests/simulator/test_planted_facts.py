"""What the simulator says it planted is in the rows, by plain SQL and without the reasoner."""

import json
from collections import Counter
from pathlib import Path
from statistics import median

import pytest

from apps.simulator.world.secrets import SECRETS
from apps.simulator.world.world import Blueprint
from tests.simulator.planted import Planted, stamp

SEEDS = ["1"]
PUSHES = "SELECT serial_number, status = 'failed' FROM parameter_push_logs WHERE template_id = ?"
UPGRADES = "SELECT serial_number, update_result = 'failed' FROM app_upgrade_device_status WHERE package_id = ?"


@pytest.fixture(scope="module", params=SEEDS)
def planted(request, tmp_path_factory, django_db_blocker):
    with django_db_blocker.unblock():
        estate = Planted(tmp_path_factory.mktemp("planted"), Blueprint(request.param))
    yield estate
    estate.database.close()


def share(part, whole):
    return len(part & whole) / len(whole)


def dropped(planted, incident):
    last = incident.span.end if incident.kind == "offline/spreading" else incident.span.start + 15 * 60
    window = stamp(incident.span.start - 60), stamp(last)
    return planted.values(
        "SELECT serial_number FROM tms_terminal_status_logs WHERE status = 'offline' AND logged_at BETWEEN ? AND ?",
        *window,
    )


def unexposed(planted, incident, exposed):
    """Without the area of any other incident at the same time."""
    others = [
        other for other in planted.kinds("offline/two_at_once") if other.span == incident.span and other is not incident
    ]
    struck = [planted.serials(area=other.area) for other in others]
    if incident.kind == "offline/during_a_carriers":
        carriers, templates = planted.kinds(incident.kind)
        struck += [planted.serials(**carriers.culprit), planted.serials(area=templates.terminal.area)]
    return planted.serials().difference(exposed, *struck)


def test_every_table_has_rows_and_nothing_has_happened_after_the_present(planted):
    now = stamp(planted.calendar.now)
    for table in planted.values("SELECT name FROM sqlite_master WHERE type = 'table'"):
        assert planted.one(f"SELECT count(*) FROM {table}"), table
        for column in planted.values("SELECT name FROM pragma_table_info(?) WHERE type = 'datetime'", table):
            if not column.endswith("due_at"):
                assert (planted.one(f"SELECT max({column}) FROM {table}") or "") <= now, (table, column)


def test_every_secret_is_there_to_be_leaked(planted):
    folder = planted.one("SELECT file FROM pragma_database_list").rpartition("/")[0]
    content = b"".join(Path(folder, name).read_bytes() for name in ("transactions.sqlite3", "mms.sqlite3"))
    assert [secret for secret in SECRETS if secret.encode() not in content] == []


def test_a_terminals_status_is_that_of_its_last_log_row(planted):
    last = "SELECT status FROM tms_terminal_status_logs WHERE serial_number = t.serial_number ORDER BY logged_at DESC"
    assert planted.one(f"SELECT count(*) FROM tms_terminals t WHERE status <> coalesce(({last}), 'online')") == 0


def test_a_network_outage_takes_most_of_its_segment_and_no_others(planted):
    for incident in planted.of("offline.network"):
        fell, segment = dropped(planted, incident), planted.serials(**incident.culprit)
        assert share(fell, segment) > 0.6
        assert share(fell, unexposed(planted, incident, segment)) < 0.02
    for incident in planted.of("offline.platform"):
        assert share(dropped(planted, incident), planted.serials()) > 0.85


def test_a_harmful_change_comes_first_and_drops_only_those_that_took_it(planted):
    took = {
        "template_id": "SELECT serial_number, answered_at FROM parameter_push_logs WHERE template_id = ?",
        "package_id": "SELECT serial_number, finish_time FROM app_upgrade_device_status WHERE package_id = ?",
    }
    for incident in planted.of("offline.bad_config", "offline.bad_release"):
        [(key, change)] = incident.culprit.items()
        exposed, fell = dict(planted.rows(took[key], change.id)), dropped(planted, incident)
        since = "SELECT 1 FROM tms_terminal_status_logs WHERE serial_number = ? AND logged_at > ? AND logged_at < ?"
        end = stamp(incident.span.start + 900)
        assert sum(bool(planted.one(since, serial, at, end)) for serial, at in exposed.items()) > 0.3 * len(exposed)
        assert share(fell, unexposed(planted, incident, set(exposed))) < 0.02


def test_whoever_is_asked_about_did_drop_unless_the_premise_is_false(planted):
    for incident in planted.kinds("offline/"):
        fell, is_false = dropped(planted, incident), "false_premise" in incident.kind
        if incident.terminal:
            assert (incident.terminal.serial in fell) != is_false
        elif incident.merchant and incident.kind != "offline/nightly":
            assert planted.serials(merchant_id=incident.merchant.mid) <= fell
        elif incident.area:
            assert (len(fell & planted.serials(area=incident.area)) < 4) == is_false


def test_readings_explain_only_what_they_should(planted):
    latest = """SELECT CAST(item_value AS INT) FROM tms_terminal_status_items
        WHERE serial_number = ? AND item_key = ? AND reported_at < ? ORDER BY reported_at DESC"""
    for kind, key, values in (
        ("offline/battery", "battery_pct", range(6)),
        ("offline/weak_signal", "signal_dbm", range(-120, -110)),
        ("offline/lone", "battery_pct", range(40, 101)),
        ("push/storage_full", "free_storage_mb", range(2)),
    ):
        [incident] = planted.kinds(kind)
        moment = incident.span.start if incident.span else planted.calendar.now
        assert planted.one(latest, incident.terminal.serial, key, stamp(moment)) in values


def test_pushes_show_their_cause(planted):
    statuses = {"queue_stuck": "pending", "device_offline": "sent", "not_applied": "acknowledged"}
    for incident in planted.kinds("push/"):
        if not incident.terminal:
            continue
        variety, template, serial = incident.kind[5:], incident.campaign.id, incident.terminal.serial
        kind, target, is_active = planted.rows(
            "SELECT config_type, version, is_active FROM parameter_templates WHERE id = ?", template
        )[0]
        column = "parameter_config_version" if kind == "parameter" else "emv_config_version"
        pushes = "FROM parameter_push_logs WHERE template_id = ? AND serial_number = ?"
        is_healthy = variety == "false_premise"
        assert is_active
        assert (planted.one(f"SELECT {column} FROM fleet WHERE serial_number = ?", serial) == target) == is_healthy
        assert planted.values(f"SELECT status {pushes}", template, serial) == {
            statuses.get(variety, "acknowledged" if is_healthy else "failed")
        }
        received = planted.one(f"SELECT push_details ->> 'checksum' {pushes}", template, serial)
        built = planted.one("SELECT checksum FROM config_file_versions WHERE template_id = ?", template)
        assert (received not in (built, None)) == (variety == "corrupt_artifact")


def test_a_segments_pushes_and_upgrades_fail_well_above_the_rest(planted):
    for incident in planted.of("push.incompatible", "rollout.device_segment", "rollout.delivery"):
        statement, change = (
            PUSHES,
            incident.campaign,
        )
        if incident.release:
            statement, change = (
                UPGRADES,
                incident.release,
            )
        outcomes, segment = dict(planted.rows(statement, change.id)), planted.serials(**incident.culprit)
        failed = {serial for serial, has_failed in outcomes.items() if has_failed}
        assert share(failed, segment & set(outcomes)) > 0.18
        assert share(failed, set(outcomes) - segment) < 0.08
        assert not incident.terminal or incident.terminal.serial in failed


def test_only_a_bad_package_fails_widely(planted):
    rate = "SELECT avg(update_result = 'failed') FROM app_upgrade_device_status WHERE package_id = ?"
    for incident in planted.kinds("rollout/package", "rollout/false_premise", "rollout/under_way"):
        assert (planted.one(rate, incident.release.id) > 0.1) == (incident.kind == "rollout/package")


def first_departure(planted, date, checkpoint):
    [(due, done)] = planted.rows(
        "SELECT due_at, completed_at FROM sla_checkpoints WHERE settlement_date = ? AND checkpoint = ?",
        date,
        checkpoint,
    )
    if done and done <= due:
        return "nothing_unusual"
    signs = {
        "sla.dump_malformed": "SELECT 1 FROM settlement_file_audit WHERE settlement_date = ? AND status = 'failed'",
        "sla.dump_late": """SELECT 1 FROM settlement_file_audit JOIN sla_checkpoints USING (settlement_date)
            WHERE settlement_date = ? AND checkpoint = 'recon' AND received_at > datetime(due_at, '-2 hours')""",
        "sla.job_failed": "SELECT 1 FROM oban_jobs WHERE args ->> 'settlement_date' = ? AND attempt > 2",
        "sla.exception_spike": "SELECT count(*) > 30 FROM reconciliation_exceptions WHERE settlement_date = ?",
        "sla.approval_late": """SELECT completed_at <= due_at FROM sla_checkpoints
            WHERE settlement_date = ? AND checkpoint = 'recon'""",
    }
    return next((cause for cause, sign in signs.items() if planted.one(sign, date)), "undetermined")


def test_a_late_settlement_run_shows_its_first_departure(planted):
    for incident in planted.kinds("sla/"):
        date = str(planted.calendar.date_of(incident.day - 1))
        assert (first_departure(planted, date, incident.checkpoint),) == incident.causes


def test_risk_hits_show_their_cause(planted):
    hits = "SELECT merchant_mid FROM risk_rule_hits WHERE rule_id = ? AND hit_at BETWEEN ? AND ?"
    changes = """SELECT detail FROM risk_audit_logs
        WHERE action = 'rule_updated' AND rule_id = ? AND inserted_at BETWEEN ? AND ?"""
    for incident in planted.kinds("risk/"):
        rule, day = incident.rule.id, planted.day(incident.day)
        usual = median(len(planted.rows(hits, rule, *planted.day(other))) for other in range(planted.calendar.today))
        merchants = Counter(mid for (mid,) in planted.rows(hits, rule, *day))
        [(top, top_hits)], change = merchants.most_common(1), planted.one(changes, rule, *day)
        if merchants.total() <= 2 * usual:
            found = "nothing_unusual", {}
        elif top_hits > merchants.total() / 2:
            found = "risk.merchant_pattern", {"merchant_id": top}
        elif change:
            before, after = json.loads(change)["limit"]
            assert after < before
            found = "risk.rule_mistuned", {"rule_id": rule}
        else:
            found = "undetermined", {}
        assert found == (incident.causes[0], incident.culprit)


def test_a_storm_of_declines_falls_on_its_culprit(planted):
    cards = """SELECT failed, {key} = ? FROM (
            SELECT 0 AS failed, s_tid, s_mid, masked_card_no, created_at FROM pos_transaction
            UNION ALL SELECT 1, s_tid, s_mid, masked_card_no, created_at FROM pos_failed_transaction)
        JOIN acquirer_terminal a ON a.tid = s_tid
        JOIN pos_terminal_acquirer_terminal l ON l.acquirer_terminal_id = a.id
        JOIN pos_terminal p ON p.id = l.pos_terminal_id JOIN fleet USING (serial_number)
        WHERE created_at BETWEEN ? AND ?"""
    for incident in planted.of("payments.issuer", "payments.segment"):
        [(key, value)] = incident.culprit.items()
        column = {"bin": "substr(masked_card_no, 1, 6)", "merchant_id": "s_mid"}.get(key, key)
        counts = Counter(planted.rows(cards.format(key=column), value, *map(stamp, incident.span)))
        assert counts[1, 1] / (counts[1, 1] + counts[0, 1]) > 0.3
        assert counts[1, 0] / (counts[1, 0] + counts[0, 0]) < 0.16
    failed_qr = "FROM cloud_transactions WHERE status <> 'success' AND inserted_at"
    commonest = {
        "payments.host_failure": "SELECT response_code, count(*) FROM pos_failed_transaction WHERE created_at",
        "payments.qr_rule": f"SELECT decline_rule, count(*) {failed_qr}",
        "payments.qr_wallet": f"SELECT status, count(*) {failed_qr}",
    }
    for incident in planted.of(*commonest):
        statement = f"{commonest[incident.causes[0]]} BETWEEN ? AND ? GROUP BY 1 ORDER BY 2 DESC"
        value, count = planted.rows(statement, *map(stamp, incident.span))[0]
        assert value == next(iter(incident.culprit.values()), "pending")
        assert count >= 14


def first_break(planted, rrn, tid):
    """The cause and hop, by the settlement day's rules."""

    def one(columns, table, where="rrn = ? AND tid = ?"):
        return planted.one(f"SELECT {columns} FROM {table} WHERE {where}", rrn, tid)

    at_switch = "reference_no = ? AND s_tid = ?"
    qr_status = one("status", "cloud_transactions")
    if one("1", "pos_failed_transaction", at_switch) or qr_status == "declined":
        return "declined", "switch"
    if qr_status == "pending" or one("status", "pos_transaction_reversal", at_switch) == "COMPLETED":
        return "qr_stuck" if qr_status else "reversed", "switch"
    dump = one("amount", "qr_scheme_dump_records" if qr_status else "switch_dump_records")
    switch = one("amount", "cloud_transactions") or one("total_amount", "pos_transaction", at_switch) or dump
    if not switch:
        return "not_found", None
    if not dump and not one("1", "reconciliation_exceptions"):
        return "not_due", None
    left_out = "recon_exception" if one("status <> 'resolved'", "reconciliation_exceptions") else "not_in_mis"
    for hop, amount, absent in (
        ("dump", dump, "not_in_dump"),
        ("core", one("amount", "core_transactions"), "not_synced"),
        (
            "mis",
            one("gross_amount", "settlement_mis_items"),
            "risk_hold" if one("risk_hold", "core_transactions") else left_out,
        ),
    ):
        if amount != switch:
            return "amount_mismatch" if amount else absent, hop
    return payout_break(
        planted, one("settlement_mis_id", "settlement_mis_items"), one("merchant_mid", "settlement_mis_items")
    )


def payout_break(planted, mis, mid):
    if planted.one("SELECT status FROM settlement_mis WHERE id = ?", mis) != "approved":
        return "mis_not_approved", "mis"
    own = "WHERE settlement_mis_id = ? AND merchant_mid = ?"
    items = dict(planted.rows(f"SELECT status, payout_amount FROM payout_items {own}", mis, mid))
    net = planted.one(f"SELECT round(sum(net_amount), 2) FROM settlement_mis_items {own}", mis, mid)
    if "paid" in items:
        return ("paid", None) if items["paid"] == net else ("amount_mismatch", "payout")
    if "pending" in items:
        return "payout_unconfirmed", "bank"
    return "payout_failed" if items else "payout_missing", "payout"


def test_each_payment_breaks_where_it_is_said_to(planted):
    for incident in planted.kinds("txn/"):
        payment = incident.payment
        if incident.needs_input:
            assert (
                planted.one("SELECT count(DISTINCT s_tid) FROM pos_transaction WHERE reference_no = ?", payment.rrn)
                == 2
            )
        else:
            cause, hop = first_break(planted, payment.rrn, payment.terminal.tid)
            assert ((f"txn.{cause}",), hop) == (incident.causes, incident.culprit.get("hop")), incident.kind
