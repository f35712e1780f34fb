"""What the TMS itself sends to terminals once a job is run again, or a group's rule is changed."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from apps.estate.facts.config.drift import drifts, reporting, unfit_for, version_columns
from apps.estate.facts.config.templates import find_template, templates_of_version
from apps.estate.facts.jobs import PACKAGE_QUEUES, PUSH_QUEUE, jobs_by_id
from apps.estate.facts.receipts import Change, Deliveries
from apps.estate.models import DeviceUpgrade, Push


def sent_by_job(job_id: int) -> Deliveries:
    """A job that does not say what it sends may send anything of its kind that its terminal lacks."""
    job = next(iter(jobs_by_id([job_id])), None)
    if not (job and (serial := str(job.args.get("serial_number", "")))):
        return {}
    if str(template_id := job.args.get("template_id")).isdecimal():
        changes = [Change("template", int(str(template_id)))]
    elif str(package_id := job.args.get("package_id")).isdecimal():
        changes = [Change("package", int(str(package_id)))]
    elif job.queue in PACKAGE_QUEUES:
        sent = DeviceUpgrade.objects.filter(serial_number=serial, pushed_time__isnull=False)
        latest = sent.order_by("-pushed_time", "-id").values_list("package_id", "update_result")[:1]
        changes = [Change("package", number) for number, result in latest if number and result != "success"]
    elif job.queue == PUSH_QUEUE or "config_type" in job.args:
        changes = [Change("template", number) for number in _templates_lacked(serial, job.args.get("config_type"))]
    else:
        changes = []
    return {change: [serial] for change in changes}


def _templates_lacked(serial: str, config_type: object) -> list[int]:
    """Its targets, and what it was last sent in vain, which may have been quarantined since."""
    pushes = Push.objects.filter(serial_number=serial).order_by("inserted_at", "id")
    rows = pushes.values_list("config_type", "template_id", "status")
    last = {kind: (number, status) for kind, number, status in rows}
    lacked = {(kind, number) for kind, (number, status) in last.items() if number and status != "acknowledged"}
    lacked |= {(drift.target.config_type, drift.target.template_id) for drift in drifts([serial])}
    return sorted(number for kind, number in lacked if config_type in (None, kind))


def sent_by_rule(members: Collection[str], config_type: str, version: str) -> Deliveries:
    """With no version, they follow their active templates."""
    if not version:
        behind = (drift for drift in drifts(members) if drift.target.config_type == config_type)
        return _by_template((drift.target.template_id, drift.serial_number) for drift in behind)
    lacking = set(members) - (reporting(version, config_type, members) if config_type in version_columns() else set())
    templates = filter(None, map(find_template, templates_of_version(config_type, version)))
    return _by_template(
        (each.template_id, serial) for each in templates for serial in lacking - unfit_for(each, lacking)
    )


def _by_template(pairs: Iterable[tuple[int, str]]) -> Deliveries:
    found = defaultdict(list)
    for template_id, serial in sorted(pairs):
        found[Change("template", template_id)].append(serial)
    return dict(found)
