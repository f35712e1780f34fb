"""A rollout fails on one kind of device, in one network, or everywhere alike."""

from typing import Literal

from apps.analysis.usual import Excess
from apps.core import wording
from apps.domains.rollouts.causes.topic import ROLLOUT, FailingRollout
from apps.domains.shared.deployment_causes import above, blind_spot, lookalike_warning, possible_hiding_place, trust_in
from apps.domains.shared.suggestions import pause, roll_back
from apps.estate.facts.cohorts import DEVICE_ATTRIBUTES, NETWORK_ATTRIBUTES, describe
from apps.estate.facts.deployments import FailingSegment, Failures
from apps.estate.facts.rollouts.progress import ENOUGH_FAILURES, RolloutSegments
from apps.investigations.evidence import Inquiry, cite
from apps.investigations.report import Confidence, SuggestedAction
from apps.investigations.topics import Refuted, Supported, Verdict

Step = Literal["download", "install"]
SUSPECTS = {"download": NETWORK_ATTRIBUTES, "install": DEVICE_ATTRIBUTES}


@ROLLOUT.cause("rollout.device_segment", "Installs fail on one kind of device.", rank=1)
def device_segment(inquiry: Inquiry, rollout: FailingRollout) -> Verdict:
    return _segment_verdict(inquiry, rollout, "install", "No kind of device fails to install it more than the rest.")


@ROLLOUT.cause("rollout.delivery", "Downloads fail in one network or region.", rank=2)
def delivery(inquiry: Inquiry, rollout: FailingRollout) -> Verdict:
    return _segment_verdict(inquiry, rollout, "download", "No network or region fails to get it more than the rest.")


@ROLLOUT.cause("rollout.package", "The package fails evenly, whatever the device or network.", rank=3)
def package(inquiry: Inquiry, rollout: FailingRollout) -> Verdict:
    pattern, label = rollout.pattern(inquiry), rollout.package.label()
    faults = rollout.faults(pattern.data)
    spread = pattern.data.elsewhere if faults else pattern.data.terminals
    where = f"Outside {wording.listed(describe(s.attributes) for s in faults)}" if faults else "In all"
    level = above(spread, rollout.usual)
    if level < Excess.MARKED:
        return Refuted(
            cite(f"{where}, {spread.phrase('terminal')} failed, which is not markedly above normal.", pattern)
        )

    claims = [cite(f"{where}, {spread.phrase('terminal')} failed, and no segment of them stands out.", pattern)]
    confidence = (
        Confidence.HIGH if level is Excess.CLEAR and spread.failed >= ENOUGH_FAILURES else Confidence.MEDIUM_HIGH
    )
    slices = pattern.data.elsewhere_by_attribute
    if part := possible_hiding_place(pattern.data.elsewhere, slices, rollout.usual):
        text = f"Too few failed outside {describe(part.attributes)} to be sure that the fault reaches beyond it."
        claims.append(cite(text, pattern))
        confidence = Confidence.MEDIUM
    if blind_spot(pattern.data.missing_attributes, (*DEVICE_ATTRIBUTES, *NETWORK_ATTRIBUTES)):
        confidence = Confidence.MEDIUM
    elif only := next((s for s in slices if s.total == spread.total and "model" in s.attributes), None):
        inquiry.admit(f"It was sent only to {describe(only.attributes)}, so other models may take it.")
        confidence = confidence.at_most(Confidence.MEDIUM_HIGH)
    return Supported(
        headline=f"The fault is in {label} itself: it fails alike on every kind of terminal that it was sent to.",
        claims=claims,
        culprit={"package_id": rollout.package.package_id},
        confidence=confidence,
        weight=_excess_failures(spread, rollout),
        would_confirm=["The package fails on a bench terminal that installs the version before it."],
        actions=[
            *_pause(inquiry, rollout),
            roll_back(inquiry, rollout.package.package_id, f"Roll back {label}, and have it rebuilt."),
        ],
    )


def _blamed_on(step: Step, rollout: FailingRollout, pattern: RolloutSegments) -> list[tuple[Step, FailingSegment]]:
    """The segments that point at this step's usual suspects, each with the step at which it fails."""
    found: list[tuple[Step, FailingSegment]] = [
        *(("download", segment) for segment in rollout.faulty(pattern.download_segments)),
        *(("install", segment) for segment in rollout.faulty(pattern.install_segments)),
    ]

    def points_at(failed_at: Step, segment: FailingSegment) -> str:
        return next((name for name, names in SUSPECTS.items() if segment.attributes.keys() <= set(names)), failed_at)

    return [pair for pair in found if points_at(*pair) == step]


def _segment_verdict(inquiry: Inquiry, rollout: FailingRollout, step: Step, denial: str) -> Verdict:
    pattern, label = rollout.pattern(inquiry), rollout.package.label()
    found = _blamed_on(step, rollout, pattern.data)
    if not found:
        return blind_spot(pattern.data.missing_attributes, SUSPECTS[step]) or Refuted(cite(denial, pattern))
    own = [pair for pair in found if rollout.terminal is None or pair[1].holds(rollout.terminal)]
    if not own:
        named = describe(found[0][1].attributes)
        return Refuted(cite(f"It fails on {named}, but this terminal is not among those.", pattern))

    (failed_at, segment), named = own[0], describe(own[0][1].attributes)
    claims = [
        cite(
            f"With {describe(each.attributes)}, {each.phrase('terminal')} failed to {at} it,"
            f" against {each.rest.phrase()} of the rest.",
            pattern,
        )
        for at, each in own
    ]
    if segment.lookalikes:
        claims.append(cite(lookalike_warning(segment), pattern))
    confidence = trust_in(segment, SUSPECTS[failed_at])
    if step == "install":
        headline = f"One kind of device is at fault: terminals with {named} fail to {failed_at} {label}."
        check = f"The package fails on a bench terminal with {named}, and installs on another."
        action = SuggestedAction(description=f"Keep {named} out of the rollout until a build suits it.", risk_tier="T3")
    else:
        headline = f"Delivery is at fault: terminals with {named} fail to {failed_at} {label}."
        check = "A terminal that failed gets the package over another connection."
        action = SuggestedAction(description=f"Retry the failed upgrades once {named} is mended.", risk_tier="T1")
    return Supported(
        headline=headline,
        claims=claims,
        culprit={**segment.attributes},
        confidence=confidence if len(own) == 1 else confidence.at_most(Confidence.MEDIUM_HIGH),
        weight=_excess_failures(segment, rollout),
        would_confirm=[check],
        actions=[*_pause(inquiry, rollout), action],
    )


def _excess_failures(seen: Failures, rollout: FailingRollout) -> float:
    return seen.failed - seen.total * (rollout.usual.share.rate if rollout.usual else 0)


def _pause(inquiry: Inquiry, rollout: FailingRollout) -> list[SuggestedAction]:
    if rollout.package.state != "running":
        return []
    return [pause(inquiry, rollout.package.package_id, "Pause the rollout, so that no more terminals are tried.")]
