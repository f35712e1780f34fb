"""What the push and rollout topics share: who was asked about, and how far a pattern of failures can be trusted."""

from collections.abc import Sequence

from apps.analysis.usual import Excess, Share, excess
from apps.core import wording
from apps.estate.facts.cohorts import Cohort, describe
from apps.estate.facts.deployments import BEYOND_DOUBT, NEARLY_ALL, FailingSegment, Failures, Slice
from apps.investigations.report import Confidence
from apps.investigations.scope.subject import Scope
from apps.investigations.topics import Untested


def cohort_asked_about(scope: Scope) -> dict[str, str]:
    """As a tool's arguments; empty for the whole fleet."""
    named = scope.segment | {"mid": scope.mid or scope.segment.get("merchant_id") or ""}
    return {name: value for name, value in named.items() if value and name in Cohort.model_fields}


def describe_cohort(cohort: dict[str, str]) -> str:
    return describe({"merchant_id" if name == "mid" else name: value for name, value in cohort.items()})


def above(seen: Failures, usual: Failures | None) -> Excess:
    return excess(seen.share, usual.share if usual else None)


def trust_in(segment: FailingSegment, likely: Sequence[str]) -> Confidence:
    """`likely` are the attributes that could cause this kind of failure."""
    if segment.lookalikes or not segment.attributes.keys() & set(likely):
        return Confidence.MEDIUM
    sure = segment.chance < BEYOND_DOUBT and segment.attributes.keys() <= set(likely)
    return Confidence.HIGH if sure else Confidence.MEDIUM_HIGH


def blind_spot(missing: Sequence[str], likely: Sequence[str]) -> Untested | None:
    """No segment was found, but the estate lacks an attribute by which one might have been."""
    names = [name for name in likely if name in missing]
    return Untested(f"The estate does not record {wording.listed(names, 'or')}.") if names else None


def lookalike_warning(segment: FailingSegment) -> str:
    others = wording.listed(map(describe, segment.lookalikes[:3]), "or")
    return f"The failures fit {others} nearly as well, since these are largely the same terminals."


def possible_hiding_place(whole: Failures, slices: Sequence[Slice], usual: Failures | None) -> Slice | None:
    """A large slice outside which the failures are not above normal, so they may not be spread evenly after all."""
    for part in slices:
        outside = Share(whole.failed - part.failed, whole.total - part.total)
        is_large = 2 * part.failed > whole.failed and part.total < NEARLY_ALL * whole.total
        if is_large and excess(outside, usual.share if usual else None) < Excess.MARKED:
            return part
    return None
