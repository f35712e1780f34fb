"""Each fault answers to what would mend it, and to nothing else."""

from datetime import timedelta

import pytest
from django.db.models import F

from apps.core import clock
from apps.domains.rollouts.actions import next_step
from apps.estate import models as tables
from apps.estate.facts.settlement.explanations import explain
from apps.simulator.live.run import OldRules


@pytest.fixture
def live(start_live):
    return start_live(old_rules=OldRules(False, False, False))


def act(live, tool, **params):
    status, answer = live.act(tool, params)
    assert status == 200, answer


def offline(fault):
    return tables.Terminal.objects.filter(serial_number__in=fault.serials, status="offline").count()


def behind(fault):
    template = tables.Template.objects.get(pk=fault.culprit["template_id"])
    column = f"{template.config_type.removesuffix('_config')}_config_version"
    return tables.Terminal.objects.filter(serial_number__in=fault.serials).exclude(**{column: template.version}).count()


def push_thrice(live, fault):
    for _ in range(3):
        act(live, "push_config_to_cohort", template_id=fault.culprit["template_id"], serial_numbers=fault.serials)
        live.run(minutes=10)


def inject_where(live, kind, is_wanted):
    """The first such settlement run, at 05:00."""
    fault = next(filter(is_wanted, (live.inject(kind, strength=0.5) for _ in range(20))))
    live.step(clock.at(fault.culprit["settlement_date"]) + timedelta(days=1, hours=5))
    return fault, str(fault.culprit["settlement_date"])


def test_only_a_reboot_mends_a_badly_hung_terminal_and_nothing_a_network(live):
    hung, site = live.inject("hung", strength=1), live.inject("site_outage")
    for command, still_hung in (("reconnect", 1), ("reboot", 0)):
        live.run(minutes=5)
        for serial in (*hung.serials, *site.serials):
            act(live, "send_device_command", serial_number=serial, command=command)
        live.run(minutes=5)
        assert (offline(hung), offline(site)) == (still_hung, len(site.serials))
    assert (hung.ended_by, hung.is_fixable, site.is_fixable) == ("send_device_command", True, False)
    live.run(hours=7)
    assert site.ended_by == "itself"


@pytest.mark.parametrize(
    ("kind", "tool", "params", "is_healthy"),
    [
        ("clock_skew", "send_device_command", {"command": "sync_clock"}, lambda value: abs(value) < 5),
        ("storage_full", "escalate_to_field_ops", {"reason": "full"}, lambda value: value > 100),
    ],
)
def test_a_mended_terminal_reports_a_healthy_reading(live, kind, tool, params, is_healthy):
    fault = live.inject(kind)
    key = {"clock_skew": "clock_offset_s", "storage_full": "free_storage_mb"}[kind]
    readings = tables.StatusItem.objects.filter(serial_number=fault.serials[0], item_key=key).order_by("id")
    assert not is_healthy(int(readings.last().item_value))
    whom = {"serial_number": fault.serials[0]} if "command" in params else {"serial_numbers": fault.serials}
    act(live, tool, **whom, **params)
    live.run(hours=24.1)
    assert fault.ended_by == tool
    assert is_healthy(int(readings.last().item_value))


@pytest.mark.parametrize(("kind", "is_mended"), [("corrupt_artifact", True), ("bad_template", False)])
def test_rebuilding_mends_a_corrupt_file_and_not_a_bad_template(live, kind, is_mended):
    fault = live.inject(kind, strength=1)
    template_id = fault.culprit["template_id"]
    push_thrice(live, fault)
    assert behind(fault) == len(fault.serials)
    received = tables.Push.objects.filter(template_id=template_id, status="failed").first().push_details["checksum"]
    assert (received != tables.ConfigFile.objects.get(template_id=template_id).checksum) == is_mended
    act(live, "regenerate_config_artifact", template_id=template_id)
    push_thrice(live, fault)
    assert behind(fault) == (offline(fault) if is_mended else len(fault.serials))


def test_a_push_to_an_offline_terminal_is_never_delivered_by_itself(live):
    serial = live.inject("hung").serials[0]
    template_id = live.inject("new_template", serial=serial).culprit["template_id"]
    live.run(minutes=10)
    act(live, "send_device_command", serial_number=serial, command="reboot")
    live.run(hours=5)
    assert tables.Push.objects.get(serial_number=serial, template_id=template_id).status == "sent"


def test_an_acknowledged_version_may_need_a_restart(live):
    fault = live.inject("not_applied", strength=1)
    push_thrice(live, fault)
    assert behind(fault) == len(fault.serials) > 2
    for serial in fault.serials:
        act(live, "send_device_command", serial_number=serial, command="reboot")
    live.run(minutes=5)
    assert behind(fault) == offline(fault)
    assert fault.ended_by == ("" if offline(fault) else "send_device_command")


def test_a_stuck_queue_holds_pushes_until_it_is_restarted(live):
    fault = live.inject("stuck_queue")
    live.run(hours=1)
    pushes = tables.Push.objects.filter(template_id=fault.culprit["template_id"])
    assert set(pushes.values_list("status", flat=True)) == {"pending"}
    assert tables.ObanJob.objects.filter(state="available").count() == len(fault.serials)
    live.run(hours=8)
    assert not pushes.filter(status="pending").exists()


def test_the_old_rule_pushes_every_half_hour_until_a_quarantine(live):
    live.old_rules.repush = True
    fault = live.inject("bad_template", strength=1)
    template_id = fault.culprit["template_id"]
    live.run(hours=2.2)
    pushes = tables.Push.objects.filter(serial_number=fault.serials[0], template_id=template_id).order_by("id")
    first, *later = pushes.values_list("inserted_at", flat=True)
    assert [(at - first) / timedelta(minutes=30) for at in later] == [1, 2, 3, 4]
    act(live, "quarantine_template", template_id=template_id)
    live.run(hours=2)
    assert (pushes.count(), tables.Template.objects.get(pk=template_id).is_active) == (5, False)
    act(live, "release_template", template_id=template_id)
    live.run(minutes=31)
    assert pushes.count() == 6


@pytest.mark.parametrize(("kind", "status"), [("good_rollout", "completed"), ("bad_rollout", "paused")])
def test_the_watcher_expands_a_good_rollout_and_pauses_a_bad_one(live, kind, status):
    live.old_rules.rollout_watcher = True
    fault = live.inject(kind, strength=1)
    live.run(days=1)
    assert tables.Rollout.objects.get(pk=fault.culprit["rollout_id"]).status == status


def test_a_rollout_goes_only_as_far_as_it_is_let_and_can_be_rolled_back(live):
    fault = live.inject("release_outage", strength=1)
    number = fault.culprit["rollout_id"]
    reached = tables.DeviceUpgrade.objects.filter(config_id=number, pushed_time__isnull=False)
    act(live, "pause_rollout", rollout_id=number)
    live.run(minutes=40)
    assert reached.count() == 0
    act(live, "resume_rollout", rollout_id=number)
    live.run(minutes=40)
    assert set(reached.values_list("wave", flat=True)) == {1}
    canary = reached.count()
    act(live, "expand_rollout", rollout_id=number, serial_numbers=next_step(number, 10))
    live.run(minutes=15)
    installed = reached.filter(update_result="success").count()
    assert reached.count() == canary + 10
    assert offline(fault) >= installed > 10
    act(live, "rollback_package", rollout_id=number)
    live.run(minutes=20)
    version = tables.Package.objects.get(pk=fault.culprit["package_id"]).version
    assert offline(fault) < 4
    assert not tables.Terminal.objects.filter(app_version=version).exists()


@pytest.mark.parametrize("is_fixable", [True, False])
def test_a_retry_saves_the_checkpoint_only_where_it_could(live, is_fixable):
    _, day = inject_where(
        live, "failed_job", lambda fault: (fault.culprit["queue"], fault.is_fixable) == ("reconciliation", is_fixable)
    )
    job = tables.ObanJob.objects.get(queue="reconciliation", state="discarded")
    assert len(job.errors) == job.attempt == job.max_attempts
    act(live, "retry_job", job_id=job.pk)
    live.run(hours=6)
    checkpoint = tables.Checkpoint.objects.get(settlement_date=day, checkpoint="recon")
    assert (checkpoint.completed_at <= checkpoint.due_at) == is_fixable


@pytest.mark.parametrize("kind", ["late_dump", "malformed_dump", "late_approval"])
def test_a_troubled_settlement_run_misses_a_checkpoint_and_then_ends(live, kind):
    fault, day = inject_where(live, kind, bool)
    live.run(hours=8)
    assert tables.Checkpoint.objects.filter(settlement_date=day, completed_at__gt=F("due_at")).exists()
    assert tables.DumpFile.objects.filter(status="failed").count() == (kind == "malformed_dump")
    assert fault.ended_by == "people"


@pytest.mark.parametrize("exception_type", ["duplicate", "late_presentment", "missing_in_core", "amount_mismatch"])
def test_a_spike_shows_in_the_rows_and_is_closed_by_its_own_remedy_alone(live, exception_type):
    fault, day = inject_where(live, "exception_spike", lambda fault: fault.culprit["exception_type"] == exception_type)
    live.run(hours=4)
    spike = [case.id for case in live.parts.settlement.exceptions.raised if case.fault is fault]
    left = tables.ReconException.objects.filter(pk__in=spike, settlement_date=day, status="open")
    assert len(spike) > 10
    with clock.stopped_at(live.now):
        shown = [each.exception_type or each.would_match for each in explain(fault.culprit["settlement_date"], set())]
    assert shown.count(exception_type == "missing_in_core" or exception_type) > 0.9 * len(spike)
    for tool, calls in (
        ("", [{"exception_id": number, "exception_type": "others"} for number in spike]),
        ("rerun_reconciliation", [{"settlement_date": day}]),
        ("classify_exception", [{"exception_id": number, "exception_type": exception_type} for number in spike]),
    ):
        for params in calls if left.exists() else ():
            act(live, tool or "classify_exception", **params)
        live.run(minutes=61)
        if tool in fault.remedies:
            assert (left.count(), fault.ended_by) == (0, tool)
            return
        assert left.count() == len(spike)


def test_clerks_close_ten_exceptions_on_a_working_day(live):
    inject_where(live, "exception_spike", bool)  # on a Friday
    live.old_rules.exception_clerks = True
    closed = tables.ReconException.objects.filter(resolved_at__gt=live.now + timedelta(hours=3))
    live.run(days=1)
    assert closed.count() == 10


@pytest.mark.parametrize(("kind", "verdict"), [("fraud", "Confirmed"), ("mistuned_rule", "Released")])
def test_fraud_is_at_one_merchant_and_a_mistuned_rule_at_many(live, kind, verdict):
    began, fault = live.now, live.inject(kind)
    live.run(days=2)
    hits = tables.RiskHit.objects.filter(rule_id=fault.culprit["rule_id"], hit_at__gt=began, status=verdict)
    assert hits.count() > 10
    assert (len(set(hits.values_list("merchant_mid"))) > 5) == (kind == "mistuned_rule")


@pytest.mark.parametrize(("kind", "fails"), [("memory_leak", False), ("native_leak", True), ("memory_plateau", False)])
def test_collecting_garbage_holds_off_only_a_leak_that_it_can_reach(live, kind, fails):
    fault = live.inject(kind, strength=1)
    live.run(lambda: act(live, "trigger_gc"), timedelta(hours=1), hours=10)
    assert bool(fault.failed_at) == fails


def test_a_killing_template_harms_only_those_that_it_is_pushed_to(live):
    fault = live.inject("killing_template", strength=1)
    live.run(minutes=20)
    before, template_id = offline(fault), fault.culprit["template_id"]
    assert behind(fault) == len(fault.serials)
    act(live, "push_config_to_cohort", template_id=template_id, serial_numbers=fault.serials[:10])
    live.run(minutes=3)
    assert offline(fault) == before
    live.run(minutes=15)
    assert 7 <= offline(fault) - before <= 10


def test_terminals_that_fall_back_are_mended_by_a_push(live):
    fault = live.inject("fall_back", strength=1)
    assert behind(fault) == len(fault.serials) > 5
    push_thrice(live, fault)
    assert (behind(fault), fault.ended_by) == (0, "push_config_to_cohort")
