"""Why a configuration has not reached a terminal, or a group of them."""

from apps.domains.config.causes.group import orient_on_group
from apps.domains.config.causes.situation import StalledPush
from apps.domains.config.causes.terminal import orient_on_terminal
from apps.domains.config.tools import diff_versions
from apps.domains.shared.suggestions import suggest
from apps.estate.facts import records
from apps.estate.facts.config.pushes import Stage
from apps.investigations.evidence import Inquiry, cite
from apps.investigations.report import UNDETERMINED, Affected
from apps.investigations.subjects import serial_asked_about
from apps.investigations.topics import Answer, Topic

FAULTS_OF_THE_CONTENT = ("push.bad_template", "push.incompatible")
FAULTS_BEYOND_ONE_TERMINAL = (*FAULTS_OF_THE_CONTENT, "push.corrupt_artifact", "push.queue_stuck")


def orient(inquiry: Inquiry) -> StalledPush | Answer:
    serial = serial_asked_about(inquiry)
    return orient_on_terminal(inquiry, serial) if serial else orient_on_group(inquiry)


PUSH = Topic[StalledPush](
    "push",
    orient,
    "Devices' error texts differ by vendor and were not relied on. Versions and attributes are those reported now.",
    records.OF_PUSHES,
)


@PUSH.elaborates
def show_what_changed(inquiry: Inquiry, push: StalledPush) -> None:
    if inquiry.report.cause in FAULTS_OF_THE_CONTENT:
        diff = inquiry.read(diff_versions, template_id=push.template.template_id)
        if diff.data.compared:
            inquiry.report.finding.append(cite(diff.data.summary(), diff))


@PUSH.elaborates
def list_those_behind(inquiry: Inquiry, push: StalledPush) -> None:
    if not push.one:
        delivery = push.outcomes
    elif inquiry.report.cause in FAULTS_BEYOND_ONE_TERMINAL:
        delivery = push.everywhere(inquiry)
    else:
        return
    if delivery.data.behind:
        inquiry.report.affected = Affected(
            count=delivery.data.behind, evidence_id=delivery.id, field="terminals_behind"
        )


@PUSH.elaborates
def suggest_a_closer_look(inquiry: Inquiry, push: StalledPush) -> None:
    if inquiry.report.cause == UNDETERMINED and push.one and Stage.UNSENT not in push.stages:
        inquiry.report.suggested_actions = push.suggest(
            suggest(
                "Start a remote log session, and push while it runs.",
                "T1",
                "start_remote_log_session",
                serial_number=push.serial_number,
            )
        )
