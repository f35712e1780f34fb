"""What code found at a model's request, and the one test that no topic holds: of a group within an outage."""

from dataclasses import dataclass

from apps.analysis.chance import fisher_tail, poisson_tail
from apps.core import wording
from apps.estate.facts.cohorts import NETWORK_ATTRIBUTES, Cohort, describe
from apps.investigations.evidence import Inquiry, cite
from apps.investigations.report import UNDETERMINED, Confidence, Hypothesis, Report, Status
from apps.investigations.subjects import cohort_asked_about
from apps.tools.boundary import BadArguments
from apps.tools.contract import all_tools

CONCENTRATED = "offline.concentrated"
LUCK = 1e-6  # strict, since the model chose this group from many, after seeing the data
LEAST_SHARE_OF_GROUP = 0.5
LEAST_SHARE_OF_EXCESS = 0.8
LEAST_RATIO = 5


@dataclass(frozen=True)
class Trial:
    report: Report  # what the test found
    objection: str = ""  # why it cannot settle the question, if it cannot


class Group(Cohort):
    """Test whether the outage asked about falls on one group of its terminals, and spares the rest.

    Code compares the group with the others, and with its own usual days, over the question's window.
    """


def compare_group(inquiry: Inquiry, group: Group) -> Trial:
    """Code picks the measure, the window and the others, so that the model cannot pick flattering ones."""
    before, scope = inquiry.report, inquiry.scope
    asked = cohort_asked_about(inquiry)[0] if scope.kind == "offline" else {}
    culprit = {name: value for name, value in group.model_dump(exclude_none=True).items() if name not in asked}
    if scope.kind != "offline" or not scope.start or not culprit:
        raise BadArguments("This test is for a question about an outage, and needs a group within its terminals.")
    gaps = all_tools()["get_heartbeat_gaps"]
    everyone = inquiry.read(gaps, start=scope.start, end=scope.end, **asked)
    members = inquiry.read(gaps, start=scope.start, end=scope.end, **asked, **culprit)
    inside, overall = members.data, everyone.data
    others_dropped, others = overall.dropped - inside.dropped, overall.terminals - inside.terminals

    report = Report(question=before.question, as_of=before.as_of, scope=scope, status=Status.COMPLETE)
    if not inside.terminals or others <= 0 or not 0 <= others_dropped <= others:
        return Trial(report, "The group must hold some of the terminals asked about, but not all.")
    contrast = cite(
        f"With {describe(culprit)}, {inside.dropped:,} of {wording.count(inside.terminals, 'terminal')} dropped, "
        f"against {inside.usual:g} on a usual day. Counting those, {overall.dropped:,} of all "
        f"{overall.terminals:,} did.",
        members,
        everyone,
    )
    report.finding, rate = [*before.finding, contrast], inside.dropped / inside.terminals
    if not (
        rate >= max(LEAST_SHARE_OF_GROUP, LEAST_RATIO * others_dropped / others)
        and inside.dropped - inside.usual >= LEAST_SHARE_OF_EXCESS * (overall.dropped - overall.usual)
        and fisher_tail(inside.dropped, inside.terminals, others_dropped, others) < LUCK
        and poisson_tail(inside.dropped, inside.usual) < LUCK
    ):
        return Trial(report, "The difference is too small, or explains too few of the drops.")
    if before.cause != UNDETERMINED:
        return Trial(report, "The built-in tests have settled the question.")
    if any(hypothesis.verdict == "untested" for hypothesis in before.hypotheses):
        return Trial(report, "A built-in cause is untested, and may be what sets this group apart.")
    if "mid" in culprit or culprit.keys() <= set(NETWORK_ATTRIBUTES):
        return Trial(report, "This is a site or a network under another name, and the built-in tests refuted those.")
    statement = "The outage is confined to one group of terminals."
    supported = Hypothesis(statement=statement, cause=CONCENTRATED, verdict="supported", reason=contrast.text)
    supported.evidence_ids = contrast.evidence_ids
    report.cause, report.culprit, report.confidence = CONCENTRATED, culprit, Confidence.MEDIUM
    report.headline = f"The outage fell on the terminals with {describe(culprit)}."
    report.hypotheses = [supported]
    report.limitations = ["The comparison shows which terminals dropped, and not why they did."]
    return Trial(report)
