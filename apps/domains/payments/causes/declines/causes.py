"""A storm of failed payments is told by what the failures say, and by where they fall."""

from collections.abc import Callable
from functools import wraps

from apps.analysis.chance import fisher_tail, poisson_tail
from apps.core import wording
from apps.domains.payments.causes.declines.sentences import outcome_name, outcomes_told, share, subject_name
from apps.domains.payments.causes.declines.topic import PAYMENTS, Failures, Storm, segments_of
from apps.estate.facts.payments.attempts import BY_RULE, STUCK, SYSTEM_ERRORS
from apps.estate.facts.payments.failures import Outcome
from apps.estate.facts.payments.segments import (
    CERTAIN,
    ENOUGH_TO_SHOW_A_SEGMENT,
    MANY_MERCHANTS,
    MOST_OF_A_STORM,
    SEGMENT_CERTAIN,
    SOME_OF_A_STORM,
    FailingSegment,
    FailureSegments,
    Group,
)
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.report import Confidence, SuggestedAction
from apps.investigations.topics import Missing, Refuted, Supported, Test, Untested, Verdict


def given_a_storm(test: Callable[[Inquiry, Failures, Storm], Verdict]) -> Test[Failures]:
    @wraps(test)
    def guarded(inquiry: Inquiry, failures: Failures) -> Verdict:
        if not failures.storm:
            return Untested("Too few payments are on record to tell what is usual.")
        return test(inquiry, failures, failures.storm)

    return guarded


def _for_a_person(description: str) -> list[SuggestedAction]:
    return [SuggestedAction(description=description, risk_tier="T4")]


def _part(storm: Storm, outcomes: list[Outcome]) -> float:
    """These outcomes' part of the storm."""
    return sum(outcome.failed - (outcome.usual_failed or 0) for outcome in outcomes) / storm.burst.excess


def _has_risen(group: Group, whole: Group) -> bool:
    """By more than chance, and by enough to be a real part of the whole rise."""
    return group.excess >= max(whole.excess / 3, group.usual_failed / 2) and (
        poisson_tail(group.failed, max(group.usual_failed, 0.1)) < 1e-3
    )


def _only_the_subject(where: FailureSegments) -> bool:
    """The subject was named beforehand, so it needs no allowance for the many segments searched."""
    own, others = where.subject, where.outside_subject
    if not others.payments or _has_risen(others, where.estate):
        return False
    return fisher_tail(own.failed, own.payments, others.failed, others.payments) < 1e-3


def _relevant(where: FailureSegments) -> list[FailingSegment]:
    """Those that hold a real part of the subject's failures; with no subject, of the estate's."""
    return [segment for segment in where.segments if 5 * segment.subject_failed >= max(1, where.subject.excess)]


def _evenly(where: Evidence[FailureSegments], what: str) -> Refuted:
    return Refuted(cite(f"No {what} stands out among the {where.data.estate.failed:,} failures.", where))


@PAYMENTS.cause("payments.host_failure", "The switch or its link to the acquiring host failed for everyone.", rank=1)
@given_a_storm
def host_failure(inquiry: Inquiry, failures: Failures, storm: Storm) -> Verdict:
    errors = [outcome for outcome in storm.burst.outcomes if outcome.outcome in SYSTEM_ERRORS]
    if _part(storm, errors) < MOST_OF_A_STORM:
        text = f"The rise is not in card timeouts or system errors: {outcomes_told(storm.burst)}."
        return Refuted(cite(text, storm.stats))
    where = segments_of(inquiry, storm, failures.subject)
    data = where.data
    if not data.segments and _only_the_subject(data):
        return Refuted(cite(f"Elsewhere, {share(data.outside_subject)}.", where))
    if not _has_risen(data.rest, data.estate):
        return Refuted(cite(f"{'Elsewhere' if data.segments else 'Across the estate'}, {share(data.rest)}.", where))
    if data.merchant_count < MANY_MERCHANTS:
        return Untested("Too few merchants had failures to tell a fault of the host from one of their own.")
    code, merchants = errors[0].outcome, wording.count(data.merchant_count, "merchant")
    spread = "even outside the worst segments" if data.segments else "and no BIN or kind of terminal stands out"
    return Supported(
        headline=f"Payments failed across the estate {outcome_name(code)}: the switch or its host was at fault.",
        claims=[cite(f"The failures reached {merchants}, {spread}: {share(data.rest)}.", where)],
        culprit={"response_code": code},
        confidence=Confidence.HIGH if data.rest.excess >= ENOUGH_TO_SHOW_A_SEGMENT else Confidence.MEDIUM_HIGH,
        weight=data.rest.excess / data.estate.excess,
        would_confirm=["The switch's log of its acquirer links at that time."],
        actions=_for_a_person("Have the switch's owners check its acquirer links, and the reversals left behind."),
    )


def _in_segment(inquiry: Inquiry, where: Evidence[FailureSegments], segments: list[FailingSegment]) -> Supported:
    (segment, *others), data = segments, where.data
    name = subject_name(segment.attributes)
    claims = [cite(f"For {name}, {share(segment)}. Elsewhere, {share(data.rest)}.", where)]
    for other in others:
        inquiry.mention(cite(f"Also, for {subject_name(other.attributes)}, {share(other)}.", where))
    if segment.lookalikes:
        rivals = wording.listed(map(subject_name, segment.lookalikes[:3]), "or")
        claims.append(cite(f"The failures fit {rivals} nearly as well.", where))
    sure = segment.chance < SEGMENT_CERTAIN and not segment.lookalikes and not _has_risen(data.rest, data.estate)
    return Supported(
        headline=f"The failures are confined to {name}." if not others else f"The failures are worst for {name}.",
        claims=claims,
        culprit=dict(segment.attributes),
        confidence=Confidence.HIGH if sure else Confidence.MEDIUM if segment.lookalikes else Confidence.MEDIUM_HIGH,
        weight=segment.excess / max(data.estate.excess, segment.excess),
    )


@PAYMENTS.cause("payments.issuer", "One issuer's cards, told by their BIN, were failing.", rank=2)
@given_a_storm
def issuer(inquiry: Inquiry, failures: Failures, storm: Storm) -> Verdict:
    if storm.channel == "qr":
        return Refuted(cite("The rise is in QR payments, which use no card.", storm.stats))
    where = segments_of(inquiry, storm, failures.subject)
    if not where.data.bins_known:
        return Missing("The estate does not record the cards' BINs.")
    if not (bins := [segment for segment in _relevant(where.data) if segment.attributes.keys() == {"bin"}]):
        return _evenly(where, "card BIN")
    verdict, card_bin = _in_segment(inquiry, where, bins), bins[0].attributes["bin"]
    verdict.headline = f"Cards of BIN {card_bin} were failing, which points to their issuer."
    verdict.would_confirm = ["The issuer's or the scheme's notice of an outage."]
    verdict.actions = _for_a_person(f"Raise BIN {card_bin} with its issuer, through the scheme.")
    return verdict


@PAYMENTS.cause("payments.segment", "The failures were confined to one merchant or one kind of terminal.", rank=3)
@given_a_storm
def segment(inquiry: Inquiry, failures: Failures, storm: Storm) -> Verdict:
    where = segments_of(inquiry, storm, failures.subject)
    data = where.data
    if found := [segment for segment in _relevant(data) if segment.attributes.keys() != {"bin"}]:
        verdict = _in_segment(inquiry, where, found)
    elif not _relevant(data) and _only_the_subject(data):
        name = subject_name(failures.subject)
        verdict = Supported(
            headline=f"The failures are confined to {name}.",
            claims=[cite(f"For {name}, {share(data.subject)}. Elsewhere, {share(data.outside_subject)}.", where)],
            culprit={"merchant_id" if key == "mid" else key: value for key, value in failures.subject.items()},
            confidence=Confidence.MEDIUM_HIGH,
        )
    elif data.merchant_count < MANY_MERCHANTS and not data.segments:
        return Untested("Too few merchants had failures to tell whether they share anything.")
    else:
        return _evenly(where, "merchant or kind of terminal")
    verdict.would_confirm = ["What these terminals share: a recent push, a network, or their set-up at the switch."]
    verdict.actions = [SuggestedAction(description="Start a remote log session on one of them.", risk_tier="T1")]
    return verdict


def _by_outcome(storm: Storm, outcome: Outcome) -> Supported:
    """What a QR failure says of itself outranks where it fell."""
    told = f"{outcome.failed:,} were {outcome_name(outcome.outcome)}, against a usual {outcome.usual_failed:g}."
    return Supported(
        headline="",
        claims=[cite(f"{told} The failures reached {wording.count(storm.burst.merchants, 'merchant')}.", storm.stats)],
        confidence=Confidence.HIGH if storm.burst.chance < CERTAIN else Confidence.MEDIUM_HIGH,
        weight=1 + _part(storm, [outcome]),
    )


def _risen(storm: Storm, prefix: str) -> Outcome | None:
    fitting = (outcome for outcome in storm.burst.outcomes if outcome.outcome.startswith(prefix))
    return next((outcome for outcome in fitting if _part(storm, [outcome]) >= SOME_OF_A_STORM), None)


@PAYMENTS.cause("payments.qr_wallet", "The wallet did not answer, so QR payments stuck as pending.", rank=4)
@given_a_storm
def qr_wallet(inquiry: Inquiry, failures: Failures, storm: Storm) -> Verdict:
    if not (stuck := _risen(storm, STUCK)):
        return Refuted(cite(f"The rise is not in stuck QR payments: {outcomes_told(storm.burst)}.", storm.stats))
    verdict = _by_outcome(storm, stuck)
    verdict.headline = f"{stuck.failed:,} QR payments stuck as pending, because the wallet's answer never came."
    verdict.would_confirm = ["The Cloud Layer's log of its polls to the wallet."]
    verdict.actions = _for_a_person(
        "Ask the wallet for the final state of the stuck payments; some may have been charged."
    )
    return verdict


@PAYMENTS.cause("payments.qr_rule", "One rule of the QR rules engine was declining payments.", rank=5)
@given_a_storm
def qr_rule(inquiry: Inquiry, failures: Failures, storm: Storm) -> Verdict:
    if not (declines := _risen(storm, BY_RULE)):
        return Refuted(cite(f"The rise is not in one QR rule's declines: {outcomes_told(storm.burst)}.", storm.stats))
    verdict, rule = _by_outcome(storm, declines), declines.outcome.removeprefix(BY_RULE)
    verdict.headline, verdict.culprit = (
        f"The QR rule {rule} declined {declines.failed:,} payments.",
        {"decline_rule": rule},
    )
    verdict.would_confirm = [f"The rules engine's history of changes to {rule}."]
    verdict.actions = _for_a_person(f"Have the Cloud Layer's owners review the rule {rule}.")
    return verdict
