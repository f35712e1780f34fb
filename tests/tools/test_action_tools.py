from datetime import date

import pytest

from apps.agents.actions.local import local_tools
from apps.domains.rollouts.actions import next_step
from apps.domains.settlement.actions import is_known_worker
from apps.estate import models as tables
from apps.tools.action_contract import ActionRefused, all_action_tools, tool_named, tools_of
from apps.tools.contract import all_tools
from tests.support.actions import add_template, add_terminals
from tests.support.estates import NOW

ROSTER = {
    "A1": "T1 start_remote_log_session, T1 mark_terminal_offline, T2 send_device_command, T3 escalate_to_field_ops",
    "A2": "T1 trigger_config_push, T1 regenerate_config_artifact, T1 start_remote_log_session, T2 adjust_cooldown, "
    "T2 push_config_to_cohort, T3 quarantine_template, T3 release_template, T3 change_group_rule",
    "A3": "T1 retry_device_upgrade, T2 pause_rollout, T2 resume_rollout, T2 expand_rollout, T3 rollback_package",
    "A4": "T1 retry_job, T1 classify_exception, T2 rerun_reconciliation",
    "A5": "T1 enrich_risk_hit",
    "A6": "",
    "A7": "",
    "A8": "T1 trigger_gc, T1 set_log_level, T1 set_scrape_interval",
}


def resolve(name, **params):
    return tool_named(name).resolve(params)


def test_each_agent_has_its_tools_at_their_tiers():
    for agent, tools in ROSTER.items():
        assert {f"{tool.tier} {name}" for name, tool in tools_of(agent).items()} == set(filter(None, tools.split(", ")))


def test_the_declarations_agree():
    tools = all_action_tools()
    assert not tools.keys() & all_tools().keys()
    assert {name for name, tool in tools.items() if tool.is_local} == local_tools().keys()
    for tool in tools.values():
        assert "$defs" not in tool.arguments.model_json_schema()
        if tool.inverse:
            assert tools[tool.inverse.tool].arguments is tool.arguments
            assert tool.inverse.former in ("", *tool.arguments.model_fields)


@pytest.mark.parametrize("spelling", ["keys_config", "KEYS_CONFIG", "Keys-Config", "kеys_config", "tmk", ""])
def test_no_tool_reaches_keys(estate, spelling):
    [serial], keys = add_terminals(estate, 1, group_name="Cafes"), add_template(estate, spelling)
    job = {"state": "discarded", "queue": "parameter_push", "worker": "PushWorker"}
    estate.add(tables.Push, serial_number=serial, config_type=spelling, status="pending")
    jobs = [
        estate.add(tables.ObanJob, **job, args={"serial_number": serial} | args)["id"]
        for args in (
            {},
            {"config_type": spelling},
            {"template_id": keys},
            {"template_id": str(keys), "config_type": "parameter"},
        )
    ]
    for name, params in [
        ("trigger_config_push", {"serial_number": serial, "template_id": keys}),
        ("push_config_to_cohort", {"serial_numbers": serial, "template_id": keys}),
        *(
            (name, {"template_id": keys})
            for name in ("regenerate_config_artifact", "quarantine_template", "release_template")
        ),
        ("change_group_rule", {"group_name": "Cafes", "config_type": spelling, "version": "2"}),
        *(("retry_job", {"job_id": job_id}) for job_id in jobs),
    ]:
        with pytest.raises(ActionRefused, match=r"keys|config_type"):
            resolve(name, **params)


def test_a_push_needs_an_active_template_that_fits_terminals_spelled_exactly(any_estate):
    first, second = add_terminals(any_estate, 2, vendor="Acme", model="A1")
    fitting = add_template(any_estate, vendor="Acme")
    targets = resolve("push_config_to_cohort", template_id=fitting, serial_numbers=f"{second}, {first} {first}")
    assert targets.serial_numbers == [first, second]
    for template_id, serial, complaint in [
        (add_template(any_estate, is_active=False), first, "not active"),
        (add_template(any_estate, model="B2"), first, "not for the vendor and model"),
        (fitting, first.lower(), "has no terminal"),
        (99, first, "has no template"),
    ]:
        with pytest.raises(ActionRefused, match=complaint):
            resolve("trigger_config_push", template_id=template_id, serial_number=serial)


@pytest.mark.parametrize(
    ("queue", "worker", "is_known"),
    [
        ("parameter_push", "Tms.Workers.PushParameters", True),
        ("parameter_push", "Acme.EMVConfigPushJob", True),
        ("reconciliation", "Acme.Jobs.DailyReconWorker", True),
        ("settlements", "Tms.Workers.BuildMis", True),
        ("payouts", "send_payouts", True),
        ("parameter_push", "KeysPushWorker", False),
        ("reconciliation", "ReleaseHoldWorker", False),
        ("reconciliation", "SendPayouts", False),
        ("payouts", "AdjustPayoutAmount", False),
        ("payouts", "Worker", False),
        ("mailers", "ReportWorker", False),
    ],
)
def test_a_worker_is_known_by_a_name_that_says_its_queues_work(queue, worker, is_known):
    assert is_known_worker(queue, worker) is is_known


def test_a_retried_job_has_the_tier_and_the_device_of_what_it_does(estate, settings):
    def retry(queue, worker, state="discarded", **args):
        return resolve(
            "retry_job", job_id=estate.add(tables.ObanJob, queue=queue, worker=worker, state=state, args=args)["id"]
        )

    [serial] = add_terminals(estate, 1)
    assert retry("reconciliation", "Reconcile").tier is None
    assert retry("settlements", "BuildMis").tier == retry("payouts", "SendPayouts").tier == "T3"
    assert retry("parameter_push", "Push", serial_number=serial, config_type="parameter").serial_numbers == [serial]
    for job, args, complaint in [
        (("payouts", "SendPayouts", "completed"), {}, "has failed"),
        (("reconciliation", "Oddity"), {}, "not a known worker"),
        (("parameter_push", "Push"), {"group": "Cafes"}, "the one terminal"),
        (("parameter_push", "Push"), {"serial_number": serial}, "may push keys"),
    ]:
        with pytest.raises(ActionRefused, match=complaint):
            retry(*job, **args)
    settings.RETRY_JOB_WORKERS = ["*:Odd*"]
    assert (retry("reconciliation", "Oddity").tier, retry("mailers", "Oddity").tier) == (None, "T3")
    with pytest.raises(ActionRefused, match="not a known worker"):
        retry("reconciliation", "Reconcile")


def test_a_rollouts_tools_count_the_devices_that_they_reach(estate):
    serials, rollout = (
        add_terminals(estate, 40),
        {"rollout_id": estate.add(tables.Rollout, package_id=1, status="running")["id"]},
    )
    rows = [{"config_id": 1, "package_id": 1, "serial_number": serial, "wave": 2} for serial in serials]
    rows[0] |= {"wave": 1, "pushed_time": NOW, "update_result": "success"}
    rows[1] |= {"wave": 1, "pushed_time": NOW, "update_result": "failed"}
    rows[2] |= {"wave": 3}
    estate.add_all(tables.DeviceUpgrade, rows)
    assert resolve("pause_rollout", **rollout).serial_numbers == []
    assert resolve("rollback_package", **rollout).serial_numbers == serials[:1]
    assert resolve("retry_device_upgrade", serial_number=serials[1], **rollout).serial_numbers == serials[1:2]
    step = resolve("expand_rollout", serial_numbers=next_step(1), **rollout).serial_numbers
    assert len(step) == 25
    assert set(step) <= set(serials[3:])
    for name, params in [
        ("retry_device_upgrade", {"serial_number": serials[0]}),
        ("retry_device_upgrade", {"serial_number": serials[5]}),
        ("expand_rollout", {"serial_numbers": serials[2:4]}),
        ("expand_rollout", {"serial_numbers": serials[3:29]}),
        ("resume_rollout", {}),
    ]:
        with pytest.raises(ActionRefused):
            resolve(name, **rollout, **params)
    estate.execute(tables.Rollout, "UPDATE app_upgrade_configs SET status = 'paused'")
    assert resolve("resume_rollout", **rollout).serial_numbers == serials[2:]


def test_no_tool_takes_an_amount_or_a_host_or_reopens_an_approved_day(estate):
    day = date(2031, 3, 19)
    exception = {"exception_id": estate.add(tables.ReconException, status="open", settlement_date=day)["id"]}
    estate.add(tables.DumpFile, settlement_date=day)
    assert resolve("classify_exception", exception_type="duplicate", **exception).subjects == [f"settlement_day:{day}"]
    assert resolve("rerun_reconciliation", settlement_date=day).serial_numbers == []
    estate.add(tables.Mis, settlement_date=day, approved_at=NOW)
    for name, params in [
        ("classify_exception", exception | {"exception_type": "duplicate", "amount": 1}),
        ("trigger_gc", {"instance": "jpos"}),
        ("rerun_reconciliation", {"settlement_date": day}),
    ]:
        with pytest.raises(ActionRefused):
            resolve(name, **params)
