"""Plain questions about terminals: how one stands, how a cohort stands, and what was changed."""

from datetime import timedelta

from apps.core import wording
from apps.domains.config.tools import diff_versions
from apps.domains.fleet.tools import get_cohort_changes, get_fleet_snapshot, get_group_rule_changes, get_heartbeat_gaps
from apps.estate.facts import records
from apps.investigations.evidence import Inquiry, cite
from apps.investigations.querying import read_query
from apps.investigations.report import Claim, Confidence
from apps.investigations.scope.found import filters_of
from apps.investigations.scope.spelling import in_order
from apps.investigations.scope.subject import NeedsInput
from apps.investigations.subjects import cohort_asked_about, read_terminal, serial_asked_about
from apps.investigations.topics import Answer, Situation, Topic
from apps.queries.query import Filter, Query
from apps.tools.lookups import resolve_identity

CHANGES_TOLD = 10


def _terminal(inquiry: Inquiry) -> Answer:
    if not (serial_number := serial_asked_about(inquiry)):
        raise NeedsInput("Which terminal do you mean? Give its serial number or its TID.")
    terminal, found = read_terminal(inquiry, serial_number)
    heard = f"; last heard at {wording.moment(terminal.heart)}" if terminal.heart else ""
    headline = f"Terminal {serial_number} is {terminal.status or 'of unknown status'}{heard}."
    identity = {
        "Model": " ".join(filter(None, [terminal.vendor, terminal.model])),
        "firmware": terminal.firmware_version,
        "area": terminal.area,
        "group": terminal.group_name,
        "connection": " by ".join(filter(None, [terminal.connectivity, terminal.carrier])),
    }
    versions = {
        "Application": terminal.app_version,
        "parameters": terminal.parameter_config_version,
        "EMV configuration": terminal.emv_config_version,
        "keys": terminal.keys_config_version,
    }
    claims = [cite(headline, found)]
    for facts in (identity, versions):
        claims.append(cite("; ".join(f"{name}: {value or 'unknown'}" for name, value in facts.items()) + ".", found))
    if chain := inquiry.read_if_able(resolve_identity, serial_number=serial_number):
        claims.append(cite(chain.data.summary(), chain))
    return Answer(headline=headline, claims=claims)


def _fleet(inquiry: Inquiry) -> Answer:
    cohort, subject = cohort_asked_about(inquiry)
    snapshot = inquiry.read(get_fleet_snapshot, **cohort)
    fleet = snapshot.data
    headline = f"Online in {subject}: {fleet.online:,} of {fleet.terminals:,}. Offline: {fleet.offline:,}."
    claims = [cite(headline, snapshot)]
    areas = [share for share in fleet.shares if share.attribute == "area" and share.offline]
    if len(areas) > 1:
        most = wording.listed(f"{share.value} ({share.offline:,} of {share.terminals:,})" for share in areas[:3])
        claims.append(cite(f"Most of those offline are in {most}.", snapshot))
    start, end = inquiry.scope.start, inquiry.scope.end
    if start and end:
        gaps = inquiry.read(get_heartbeat_gaps, start=start, end=end, **cohort)
        dropped = (
            f"{wording.count(gaps.data.dropped, 'terminal')} of {subject} went offline {wording.period(start, end)}"
        )
        headline = f"{dropped}, closing hours aside."
        claims = [cite(gaps.data.summary(), gaps), cite(f"At present: {fleet.summary()}", snapshot)]
    return Answer(headline=headline, claims=claims)


def _changes(inquiry: Inquiry) -> Answer:
    cohort, subject = cohort_asked_about(inquiry)
    start, end = inquiry.window(timedelta(hours=24))
    sent = inquiry.read(get_cohort_changes, start=start, end=end, **cohort)
    claims: list[Claim] = []
    for change in sorted(sent.data.changes, key=lambda change: -change.sent_to)[:CHANGES_TOLD]:
        went = f"{change.label()} went to {wording.count(change.sent_to, 'terminal')}"
        claims.append(
            cite(f"From {wording.moment(change.first_sent)}, {went}, and {change.applied_by:,} took it.", sent)
        )
        inquiry.mark(change.first_sent, cite(f"The TMS sends {change.label()}", sent))
        diff = inquiry.read_if_able(diff_versions, template_id=change.id) if change.kind == "template" else None
        if diff and diff.data.changes:
            claims.append(cite(diff.data.summary(), diff))
    total = len(sent.data.changes)
    if edits := inquiry.read_if_able(get_group_rule_changes, start=start, end=end, **cohort):
        total += edits.data.total
        for edit in edits.data.changes[:CHANGES_TOLD]:
            how = f": “{edit.description[:160]}”" if edit.description else "."
            claims.append(
                cite(f"At {wording.moment(edit.changed_at)} the rule of group {edit.group_name} changed{how}", edits)
            )
            inquiry.mark(edit.changed_at, cite(f"The rule of group {edit.group_name} changes", edits))
    if gaps := inquiry.read_if_able(get_heartbeat_gaps, start=start, end=end, **cohort):
        for burst in gaps.data.bursts:
            dropped = (
                f"{wording.count(burst.terminals, 'terminal')} went offline from {wording.moment(burst.first_drop)}"
            )
            inquiry.mention(cite(f"{dropped}. Ask why, to test whether a change was the cause.", gaps))
    headline = (
        f"{wording.count(total, 'change') if total else 'No change'} reached {subject} {wording.period(start, end)}."
    )
    nothing = cite("No template or package was sent to it.", sent)
    return Answer(
        headline=headline, claims=claims or [nothing], confidence=Confidence.HIGH if edits else Confidence.MEDIUM
    )


def _difference(inquiry: Inquiry) -> Answer:
    scope = inquiry.scope
    if scope.template_id is None:
        raise NeedsInput("Which template do you mean? Give its number, or its name and version.")
    diff = inquiry.read(diff_versions, template_id=scope.template_id, against_id=scope.against_template_id)
    if not diff.data.template:
        raise NeedsInput(f"There is no template {scope.template_id}. Could you check it?")
    changes = [cite(f"{change.phrase()}.", diff) for change in diff.data.changes]
    return Answer(headline=diff.data.summary(), claims=[cite(diff.data.summary(), diff), *changes])


def _downgrade(inquiry: Inquiry) -> Answer:
    if inquiry.scope.package_id is None:
        raise NeedsInput("Which package or version do you mean?")
    of_it = [Filter(field="package_id", values=[inquiry.scope.package_id])]
    rollouts = read_query(inquiry, Query(dataset="rollouts", filters=of_it, fields=["version"], limit=1))
    past = read_query(inquiry, Query(dataset="upgrades", filters=of_it, measures=["first_try_failure_rate"]))
    by_version = Query(
        dataset="terminals",
        filters=filters_of(inquiry.scope, "terminals"),
        measures=["count"],
        group_by=["app_version"],
    )
    fleet = read_query(inquiry, by_version)
    if not rollouts.data.rows:
        raise NeedsInput(f"Package {inquiry.scope.package_id} has never been rolled out, so nothing is known of it.")
    version, counts = str(rollouts.data.rows[0][0]), {str(name): int(str(number)) for name, number in fleet.data.rows}
    newer = sum(number for name, number in counts.items() if in_order(name) > in_order(version))
    total = wording.count(sum(counts.values()), "terminal")
    headline = f"That would be a downgrade: {newer:,} of {total} already run a later version than {version}."
    if not newer:
        headline = f"None of the {total} runs a later version than {version}, although a later one has been rolled out."
    return Answer(headline=headline, claims=[cite(headline, fleet, rollouts), cite(past.data.headline, past)])


LOOKUP_DOWNGRADE_TOPIC: Topic[Situation] = Topic(
    "lookup.downgrade", _downgrade, "Versions are compared by their numbers, as the terminals last reported them."
)
LOOKUP_DIFFERENCE_TOPIC: Topic[Situation] = Topic(
    "lookup.difference", _difference, "This compares the templates' settings, and not the files built from them."
)
LOOKUP_TERMINAL_TOPIC: Topic[Situation] = Topic(
    "lookup.terminal", _terminal, "Status and versions are what the terminal last reported to the TMS."
)
LOOKUP_FLEET_TOPIC: Topic[Situation] = Topic(
    "lookup.fleet",
    _fleet,
    "A terminal is offline if the TMS says so or no longer hears it, as at closing.",
    records.OF_STATUSES,
)
CHANGES_TOPIC: Topic[Situation] = Topic(
    "changes",
    _changes,
    "Only pushes, rollouts and group rules are recorded; changes outside the TMS are not.",
    records.OF_CHANGES,
)
