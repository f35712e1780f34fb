"""The brief, as the answer to a question."""

from apps.domains.overview.tools import get_brief
from apps.investigations.evidence import Inquiry, cite
from apps.investigations.report import Confidence
from apps.investigations.topics import Answer, Situation, Topic


def orient(inquiry: Inquiry) -> Answer:
    evidence = inquiry.read(get_brief)
    brief = evidence.data
    inquiry.scope.start, inquiry.scope.end = brief.since, brief.until
    for item in brief.blind_spots:
        inquiry.admit(item.text)
    items = [*brief.needs, *brief.estate, *brief.happened, *brief.agents]
    return Answer(
        headline=brief.headline,
        claims=[cite(item.text, evidence) for item in items],
        confidence=Confidence.MEDIUM if brief.blind_spots else Confidence.HIGH,
    )


BRIEF = Topic[Situation](
    "brief",
    orient,
    "The brief covers all that you may see since the last shift began. Incidents are as they stand now.",
)
