"""Orienting on one terminal: which template is meant, and where its pushes stopped."""

from apps.core import clock, wording
from apps.domains.config.causes.situation import OneBehind, StalledPush, times, type_name
from apps.domains.config.tools import get_config_drift, get_config_versions, get_push_history
from apps.estate.facts.config.drift import VERSION_COLUMNS, ConfigDrift, Target
from apps.estate.facts.config.pushes import GRACE, PushHistory, PushRow, Stage
from apps.estate.facts.config.templates import ConfigVersions, TemplateRow
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.report import Claim, Confidence
from apps.investigations.scope.subject import NeedsInput
from apps.investigations.subjects import read_terminal
from apps.investigations.topics import Answer, NothingUnusual


def read_template(inquiry: Inquiry, template_id: int) -> tuple[TemplateRow, Evidence[ConfigVersions]]:
    found = inquiry.read(get_config_versions, template_id=template_id)
    if not found.data.templates:
        raise NeedsInput(f"There is no template {template_id}. Which one do you mean?")
    return found.data.templates[0], found


def orient_on_terminal(inquiry: Inquiry, serial: str) -> StalledPush | Answer:
    terminal, found = read_terminal(inquiry, serial)
    drift = inquiry.read(get_config_drift, serial_number=serial)
    template, source, confidence = _template_meant(inquiry, serial, drift)
    if not template:
        text = f"No such template is meant for terminal {serial}, and none was pushed to it."
        return NothingUnusual(headline=text, claims=[cite(text, drift)], confidence=Confidence.MEDIUM)
    kind = type_name(template.config_type)
    for other in drift.data.targets:
        if other.template.config_type != template.config_type and other.reported_version and not other.is_met:
            text = f"Its {type_name(other.template.config_type)} version is {other.reported_version},"
            inquiry.mention(cite(f"{text} where the target is {other.template.version}.", drift))

    history = inquiry.read(get_push_history, serial_number=serial, template_id=template.template_id)
    attempts = history.data.pushes
    reported = getattr(terminal, VERSION_COLUMNS.get(template.config_type, ""), None)
    is_target = any(target.template.template_id == template.template_id for target in drift.data.targets)
    role = "its target is" if is_target else "the question is about"
    reports = f"reports {kind} version {reported}" if reported else f"reports no {kind} version"
    claims = [cite(f"Terminal {serial} {reports}, and {role} {template.label()}.", found, source), _attempts(history)]
    _mark(inquiry, template, source, history)

    accepted = next((row for row in attempts if row.status == "acknowledged"), None)
    if reported == template.version:
        headline = f"Terminal {serial} has {kind} version {reported}, so nothing is stopping the push."
        return NothingUnusual(headline=headline, claims=claims, confidence=confidence)
    if accepted and not (reported and is_target):
        headline = f"Terminal {serial} acknowledged {template.label()}."
        return NothingUnusual(headline=headline, claims=claims, confidence=Confidence.MEDIUM)
    if not attempts and not (reported and is_target):
        headline = f"No push of {template.label()} was meant for terminal {serial}."
        return NothingUnusual(headline=headline, claims=claims, confidence=Confidence.MEDIUM)
    if not (stages := _stages(template, attempts)):
        headline = f"The push to terminal {serial} is still under way, and is not late."
        return NothingUnusual(headline=headline, claims=claims, confidence=Confidence.MEDIUM_HIGH)
    return StalledPush(
        claims=claims,
        confidence=confidence,
        template=template,
        cohort={"serial_number": serial},
        one=OneBehind(terminal=terminal, found=found, attempts=attempts),
        stages=dict.fromkeys(stages, 1),
        outcomes=history,
    )


def _template_meant(
    inquiry: Inquiry, serial: str, drift: Evidence[ConfigDrift]
) -> tuple[TemplateRow | None, Evidence[ConfigDrift] | Evidence[ConfigVersions], Confidence]:
    scope = inquiry.scope
    if scope.template_id is not None:
        return *read_template(inquiry, scope.template_id), Confidence.HIGH
    targets = [target for target in drift.data.targets if scope.config_type in (None, target.template.config_type)]
    if scope.start or not targets:
        history = inquiry.read(get_push_history, serial_number=serial, config_type=scope.config_type)
        start, end = scope.start, scope.end
        dated = [row for row in history.data.pushes if not (start and end) or start <= row.inserted_at < end]
        targets = [t for t in targets if any(row.template_id == t.template.template_id for row in dated)] or targets
        if dated and all(row.template_id != t.template.template_id for row in dated for t in targets):
            accepted = {row.template_id for row in history.data.pushes if row.status == "acknowledged"}
            chosen = next((row for row in dated if row.template_id not in accepted), dated[0])
            if chosen.template_id not in accepted or all(target.is_met for target in targets):
                return *read_template(inquiry, chosen.template_id), Confidence.MEDIUM_HIGH
    if not targets:
        return None, drift, Confidence.MEDIUM
    behind = [target for target in targets if not target.is_met and (target.reported_version or target.last_pushed_at)]
    target = max(behind or targets, key=_urgency)
    if len(behind) > 1:
        kind = type_name(target.template.config_type)
        scope.assumptions.append(f"It is behind on several types. This is about {kind}; name another to ask about it.")
    return target.template, drift, Confidence.MEDIUM_HIGH if len(behind) > 1 else Confidence.HIGH


def _urgency(target: Target) -> tuple[bool, object]:
    return bool(target.last_pushed_at), target.last_pushed_at or target.template.inserted_at


def _stages(template: TemplateRow, attempts: list[PushRow]) -> set[Stage]:
    """Where the pushes are stuck. Retries can be stuck at another stage than the first try; none, if it is too soon."""
    overdue = clock.now() - GRACE
    if not attempts:
        return {Stage.UNSENT} if template.inserted_at < overdue else set()
    if accepted := [row.answered_at or row.inserted_at for row in attempts if row.status == "acknowledged"]:
        return {Stage.NOT_APPLIED} if min(accepted) < overdue else set()
    stages = {Stage.REFUSED} if any(row.status == "failed" for row in attempts) else set()
    for row in attempts:
        if row.status == "failed":
            break
        if (row.sent_at or row.inserted_at) < overdue:
            stages.add(Stage.UNSENT if row.status == "pending" else Stage.UNANSWERED)
    return stages


def _attempts(history: Evidence[PushHistory]) -> Claim:
    if not history.data.pushes:
        return cite("No push of it was ever queued for this terminal.", history)
    words = {"failed": "refused", "sent": "unanswered", "pending": "not sent"}
    counts = {words.get(status, status): count for status, count in history.data.by_status.items()}
    outcomes = wording.listed(f"{count:,} {word}" for word, count in counts.items())
    if len(counts) == 1:
        outcomes = f"{'and' if history.data.total == 1 else 'each time'} {min(counts)}"
    since = wording.moment(history.data.pushes[-1].inserted_at)
    return cite(f"From {since}, the push was queued {times(history.data.total)}, {outcomes}.", history)


def _mark(
    inquiry: Inquiry,
    template: TemplateRow,
    source: Evidence[ConfigDrift] | Evidence[ConfigVersions],
    history: Evidence[PushHistory],
) -> None:
    inquiry.mark(template.inserted_at, cite(f"Version {template.version} of {template.name} was created.", source))
    events = {
        "pending": "A push was queued, and has not been sent.",
        "sent": "A push was sent, and got no answer.",
        "failed": "The terminal refused a push.",
        "acknowledged": "The terminal acknowledged a push.",
    }
    attempts = history.data.pushes
    for row in [*attempts[:3], *attempts[3:][-1:]]:
        if row.status in events:
            inquiry.mark(row.answered_at or row.sent_at or row.inserted_at, cite(events[row.status], history))
