"""The push is not refused, and still has no effect: it is never sent, never received, or never applied."""

from datetime import datetime, timedelta

from apps.core import clock, wording
from apps.domains.config.causes.situation import OneBehind, StalledPush, times, type_name
from apps.domains.config.causes.topic import PUSH
from apps.domains.config.tools import get_push_backlog, get_push_history, get_template_delivery
from apps.domains.settlement.tools import get_job_queue_stats
from apps.domains.shared.suggestions import suggest
from apps.estate.facts.config.pushes import GRACE, OFFLINE_EXPLAINS, Stage
from apps.estate.facts.deployments import SEVERAL
from apps.estate.facts.fleet.terminals import StatusHistory
from apps.estate.facts.jobs import PUSH_QUEUE
from apps.estate.facts.shapes import WINDOW_DAYS
from apps.investigations.evidence import Inquiry, cite
from apps.investigations.report import Claim, Confidence, SuggestedAction
from apps.investigations.topics import Refuted, Supported, Untested, Verdict
from apps.tools.lookups import get_terminal_status_history


def _window_from(start: datetime) -> dict[str, datetime]:
    return {"start": start, "end": min(max(clock.now(), start + GRACE), start + timedelta(days=WINDOW_DAYS))}


@PUSH.cause("push.device_offline", "The terminal is offline, and cannot receive the push.", rank=5)
def device_offline(inquiry: Inquiry, push: StalledPush) -> Verdict:
    if push.one and push.stages.keys() & {Stage.UNANSWERED, Stage.UNSENT}:
        return _one_offline(inquiry, push, push.one)
    if Stage.UNANSWERED not in push.stages:
        return push.not_stuck_at("The terminal answered its latest push.", "No more went unanswered than usually do.")
    silent, offline = push.stages[Stage.UNANSWERED], push.outcomes.data.unanswered_and_offline
    claim = cite(f"Of the {silent:,} that never answered, {offline:,} are offline now.", push.outcomes)
    if 2 * offline <= silent:
        return Untested(claim.text, "Asked about singly, these terminals prove to have been offline when it was sent.")
    return _offline(
        push, [claim], Confidence.HIGH if offline >= OFFLINE_EXPLAINS * silent else Confidence.MEDIUM_HIGH, offline
    )


def _one_offline(inquiry: Inquiry, push: StalledPush, one: OneBehind) -> Verdict:
    heart, is_offline = one.terminal.heart, one.terminal.status == "offline"
    if Stage.UNANSWERED not in push.stages:
        if not (is_offline and heart):
            return Refuted(cite("The terminal is online, and nothing was sent to it.", one.found, push.outcomes))
        # A TMS may hold pushes back for a silent terminal, but a stuck queue comes first.
        claim = cite(f"The terminal is offline; its last heartbeat was on {wording.moment(heart)}.", one.found)
        return _offline(push, [claim], Confidence.MEDIUM, weight=0.8)

    sent = [row.sent_at or row.inserted_at for row in one.attempts if row.status == "sent"]
    if heart and heart <= sent[0] and (is_offline or heart < clock.now() - GRACE):
        inquiry.mark(heart, cite("The terminal sent its last heartbeat.", one.found))
        missed = wording.count(sum(heart <= at for at in sent), "push", "pushes")
        text = f"It has been silent since its heartbeat on {wording.moment(heart)}, and so missed {missed}."
        inquiry.report.recovery = cite("The terminal is still offline.", one.found)
        return _offline(push, [cite(text, one.found, push.outcomes)], Confidence.HIGH)

    history = inquiry.read(
        get_terminal_status_history, serial_number=one.terminal.serial_number, **_window_from(sent[-1])
    )
    missed_offline = [at for at in sent if _was_offline(history.data, at)]
    if 2 * len(missed_offline) < len(sent) and sent[0] not in missed_offline:
        return Refuted(cite("The terminal was online when its latest push was sent.", history, push.outcomes))
    if not is_offline:
        inquiry.report.recovery = cite("The terminal is online again, but still behind.", one.found)
    text = f"It was offline for {len(missed_offline):,} of the pushes that got no answer."
    confidence = Confidence.HIGH if len(missed_offline) == len(sent) else Confidence.MEDIUM_HIGH
    return _offline(push, [cite(text, history, push.outcomes)], confidence)


def _was_offline(history: StatusHistory, moment: datetime) -> bool:
    """The TMS logs a terminal as offline only some minutes after it falls silent."""
    changes = [*filter(None, [history.before]), *history.changes]
    earlier = [change.status for change in changes if change.at <= moment]
    soon = [change.status for change in changes if moment < change.at <= moment + GRACE]
    return "offline" in earlier[-1:] + soon


def _offline(push: StalledPush, claims: list[Claim], confidence: Confidence, weight: float = 1) -> Supported:
    return Supported(
        headline=f"The push of {push.template.label()} found {push.whom} offline.",
        claims=claims,
        confidence=confidence,
        weight=weight,
        would_confirm=["A push is accepted once the connection is back."],
        actions=push.suggest(push.again("once the connection is back")),
    )


@PUSH.cause("push.not_applied", "The terminal acknowledges the push, and stays on its old version.", rank=6)
def not_applied(inquiry: Inquiry, push: StalledPush) -> Verdict:
    if Stage.NOT_APPLIED not in push.stages:
        return push.not_stuck_at(
            "The terminal has not acknowledged it.", "Those that acknowledge it report its version."
        )
    if push.one:
        return _one_not_applied(inquiry, push, push.one)
    stale = push.outcomes.data.at(Stage.NOT_APPLIED).phrase()
    claim = cite(f"Of those that acknowledged it, {stale} still report another version.", push.outcomes)
    return _not_applied(push, [claim], Confidence.HIGH)


def _one_not_applied(inquiry: Inquiry, push: StalledPush, one: OneBehind) -> Verdict:
    accepted = [row.answered_at or row.inserted_at for row in one.attempts if row.status == "acknowledged"]
    heart, template = one.terminal.heart, push.template
    if heart and heart <= accepted[-1]:
        return Untested(
            "The terminal has sent no heartbeat since it acknowledged the push, so its version may be out of date.",
            "It still reports the old version when it is back online.",
        )
    history = inquiry.read(get_push_history, config_type=template.config_type, **push.cohort)
    latest = next(row for row in [*history.data.pushes, *one.attempts] if row.status == "acknowledged")
    if latest.template_id != template.template_id:
        return Refuted(cite(f"It has since acknowledged template {latest.template_id}, which replaced it.", history))

    since = f"its heartbeat on {wording.moment(heart)}" if heart else "it"
    text = f"It acknowledged the push {times(len(accepted))}, yet {since} still gives the old version."
    claims = [cite(text, push.outcomes, one.found)]
    others = inquiry.read_if_able(get_template_delivery, template_id=template.template_id)
    if others and (took := others.data.accepted):
        claims.append(cite(f"The same template took effect on {wording.count(took, 'terminal')}.", others))
    return _not_applied(push, claims, Confidence.HIGH if heart and heart > accepted[-1] + GRACE else Confidence.MEDIUM)


def _not_applied(push: StalledPush, claims: list[Claim], confidence: Confidence) -> Supported:
    kind = type_name(push.template.config_type)
    return Supported(
        headline=f"The push of {push.template.label()} is acknowledged, but the {kind} version on {push.whom} stays.",
        claims=claims,
        confidence=confidence,
        weight=push.stages[Stage.NOT_APPLIED],
        would_confirm=["A remote log shows the file received and not loaded."],
        actions=push.suggest(
            suggest(
                f"Reboot {push.whom} to load it. Pushing again is unlikely to help.",
                "T2",
                "send_device_command",
                serial_number=push.serial_number,
                command="reboot",
            )
        ),
    )


@PUSH.cause("push.queue_stuck", "The TMS never sent the push.", rank=7)
def queue_stuck(inquiry: Inquiry, push: StalledPush) -> Verdict:
    if Stage.UNSENT not in push.stages:
        return push.not_stuck_at("No push of it is waiting to be sent.", "No more are waiting than usually do.")
    label, one = push.template.label(), push.one
    if one and not one.attempts:
        return Supported(
            headline=f"The TMS never queued a push of {label} for {push.whom}.",
            claims=[cite("Nothing was sent, so the terminal had nothing to accept or refuse.", push.outcomes)],
            confidence=Confidence.MEDIUM,
            weight=0.7,
            would_confirm=["The terminal's group rule leaves it out, or the TMS's scheduler has not run."],
            actions=push.suggest(push.pushing(f"Push {label} to the terminal.")),
        )

    queued_at = (
        min(r.inserted_at for r in one.attempts if r.status == "pending") if one else push.outcomes.data.first_pushed_at
    )
    claims, is_stuck = _queue_state(inquiry, queued_at)
    if one:
        waited = wording.duration(clock.now() - queued_at)
        claims.insert(0, cite(f"Its push has waited {waited} in the TMS, and has never left it.", push.outcomes))
    else:
        claims.insert(
            0,
            cite(
                f"Pushes to {push.outcomes.data.at(Stage.UNSENT).phrase('terminal')} never left the TMS.", push.outcomes
            ),
        )
    return Supported(
        headline=f"The TMS has not sent {label}" + (": its push queue is stuck." if is_stuck else f" to {push.whom}."),
        claims=claims,
        confidence=Confidence.HIGH if is_stuck else Confidence.MEDIUM_HIGH,
        weight=(1 if is_stuck else 0.7) * push.stages[Stage.UNSENT],
        would_confirm=[f"The waiting pushes go out once the TMS's {PUSH_QUEUE} queue runs again."],
        actions=push.suggest(
            SuggestedAction(
                description=f"Have the TMS's owners check the workers of its {PUSH_QUEUE} queue.", risk_tier="T3"
            )
        ),
    )


def _queue_state(inquiry: Inquiry, queued_at: datetime) -> tuple[list[Claim], bool]:
    """What else has waited since about then, and whether that shows a queue that does not move."""
    window = _window_from(queued_at - GRACE)
    claims, is_stuck = [], False
    if backlog := inquiry.read_if_able(get_push_backlog, **window):
        data, last = backlog.data, backlog.data.last_sent_at
        left = f"the last one left on {wording.moment(last)}" if last else "none has been sent"
        claims.append(cite(f"Of the pushes queued since about then, {data.pending:,} still wait, and {left}.", backlog))
        is_stuck = data.terminals >= SEVERAL and not (last and last > clock.now() - GRACE)
    jobs = inquiry.read_if_able(get_job_queue_stats, queue=PUSH_QUEUE, **window)
    if jobs and jobs.data.queues and (since := jobs.data.queues[0].waiting_since):
        waiting = wording.count(jobs.data.queues[0].waiting, "job")
        claims.append(cite(f"The {PUSH_QUEUE} queue holds {waiting} that no worker has taken up.", jobs))
        inquiry.mark(since, cite("The oldest job still waiting in the queue fell due.", jobs))
    return claims, is_stuck
