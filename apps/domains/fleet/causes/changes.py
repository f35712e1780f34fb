"""Terminals dropped after applying a template or installing a package."""

from apps.core import wording
from apps.domains.config.tools import diff_versions
from apps.domains.fleet.causes.orientation import offline
from apps.domains.fleet.causes.outage import Outage, SharedCause, confidence_if
from apps.domains.fleet.tools import compare_outage_with_changes
from apps.domains.shared.suggestions import pause, roll_back, suggest
from apps.estate.facts.fleet.changes import ChangeKind
from apps.estate.facts.fleet.exposure import (
    CERTAIN,
    Exposure,
    Exposures,
    is_in_step,
    is_prompt,
    is_to_blame,
    lacks_comparison,
)
from apps.estate.facts.fleet.outages import EXPLAINS
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.report import Claim, SuggestedAction
from apps.investigations.topics import Missing, Refuted, Supported, Untested, Verdict


@offline.cause("offline.bad_config", "Terminals dropped after applying a template", rank=10)
def bad_config(inquiry: Inquiry, outage: Outage) -> Verdict:
    verdict = _judge(inquiry, outage, "template")
    if isinstance(verdict, Supported):
        template_id = verdict.culprit["template_id"]
        if (diff := inquiry.read_if_able(diff_versions, template_id=template_id)) and diff.data.against:
            verdict.claims.append(cite(diff.data.summary(), diff))
        verdict.actions = [
            suggest(
                f"Quarantine template {template_id}, so that no more get it.",
                "T3",
                "quarantine_template",
                template_id=template_id,
            ),
            SuggestedAction(description="Push the version before it to the affected terminals.", risk_tier="T2"),
        ]
    return verdict


@offline.cause("offline.bad_release", "Terminals dropped after installing a package", rank=20)
def bad_release(inquiry: Inquiry, outage: Outage) -> Verdict:
    verdict = _judge(inquiry, outage, "package")
    if isinstance(verdict, Supported):
        package_id = int(verdict.culprit["package_id"])
        verdict.actions = [
            pause(inquiry, package_id, f"Pause the rollout of package {package_id}."),
            roll_back(inquiry, package_id, f"Roll back package {package_id} where it is installed."),
        ]
    return verdict


def _judge(inquiry: Inquiry, outage: Outage, kind: ChangeKind) -> Verdict:
    found = inquiry.read(compare_outage_with_changes, **outage.arguments)
    if kind in found.data.unreadable:
        return Missing(f"Which terminals took a {kind} could not be read.")
    changes = [change for change in found.data.exposures if change.kind == kind]
    if not changes:
        return Refuted(cite(f"No terminal took a new {kind} in the 24 hours before.", found))
    needed = max(1, EXPLAINS * found.data.cohort_dropped)
    suspects = [change for change in changes if change.cohort_dropped_after >= needed]
    if overlapping := next((change for change in changes if change.beside_outage_of and is_to_blame(change)), None):
        outage.overlapping[f"without_{kind}_id"] = overlapping.id
        if overlapping not in suspects:
            also = _compared(overlapping, found)
            inquiry.mention(also.model_copy(update={"text": f"A second fault at the same time: {also.text}"}))
    if not suspects:
        nearest = max(changes, key=lambda change: change.cohort_dropped_after)
        if nearest.set_aside_for and nearest.applied:
            return Refuted(_compared(nearest, found))
        took = "few of the terminals that dropped" if outage.together else "the terminal"
        return Refuted(
            cite(f"In the 24 hours before, {took} took {'a' if outage.together else 'no'} new {kind}.", found)
        )
    if guilty := next(filter(is_to_blame, suspects), None):
        return _supported(inquiry, outage, guilty, found)
    if unclear := next(filter(lacks_comparison, suspects), None):
        return Untested(
            f"Too few like terminals went without {unclear.label()} to tell it from a coincidence.",
            f"Apply {unclear.label()} to a test terminal, and see whether it drops.",
        )
    return Refuted(_compared(suspects[0], found))


def _supported(inquiry: Inquiry, outage: Outage, change: Exposure, found: Evidence[Exposures]) -> Supported:
    claims = [_compared(change, found)]
    if change.median_lag_minutes is not None:
        lag = f"They dropped a median of {wording.count(change.median_lag_minutes, 'minute')} after taking it"
        claims.append(cite(lag + (", each in step with its own update." if is_in_step(change) else "."), found))
    inquiry.mark(change.first_applied, cite(f"The first terminal takes {change.label()}", found))
    share = change.cohort_dropped_after / found.data.cohort_dropped
    if share > 0.5:
        outage.shared_cause = SharedCause(f"the outage after {change.kind} {change.id}", claims[0])
    # Long after the change, whatever else sets these terminals apart may be to blame.
    prompt = is_prompt(change)
    return Supported(
        headline=f"Terminals dropped after taking {change.label()}.",
        claims=claims,
        culprit={f"{change.kind}_id": change.id},
        confidence=confidence_if(change.chance < CERTAIN and prompt and share > 0.5, prompt),
        weight=share,
        would_confirm=["Return a few affected terminals to the version before, and see that they stay online."],
    )


def _compared(change: Exposure, found: Evidence[Exposures]) -> Claim:
    took_another = change.set_aside_for and f"those that took {change.set_aside_for}"
    cut_off = change.beside_outage_of and f"{change.beside_outage_of}, which had an outage of its own"
    left_out = wording.listed(filter(None, (took_another, cut_off)))
    aside = f"Leaving out {left_out}, of" if left_out else "Of"
    text = (
        f"{aside} the {wording.count(change.applied, 'terminal')} that took {change.label()}, "
        f"{change.dropped_after:,} then dropped. Of the {change.peers:,} in the same areas and on the same carriers "
        f"that did not, {change.peers_dropped:,} dropped."
    )
    if change.dropped_before:
        text += f" Another {change.dropped_before:,} dropped before taking it."
    return cite(text, found)
