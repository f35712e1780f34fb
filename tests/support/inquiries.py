from apps.core import clock
from apps.investigations import answering
from apps.investigations.evidence import Inquiry
from apps.investigations.parsing.parser import parse
from apps.investigations.report import Report, Status
from apps.investigations.scope.subject import Scope
from apps.tools import boundary


def call(tool, user=None, **arguments):
    """A tool's result, as it leaves the boundary."""
    return boundary.read(tool, arguments, boundary.Caller.of(user, "test")).result


def investigate(question="", user=None, budget=None, **scope):
    """The built-in reasoner's report on a question, or on a scope given by its fields. It must be well formed."""
    report = Report(question=question, as_of=clock.now(), scope=Scope(**scope))
    report.status = answering.reason(Inquiry(report, boundary.Caller.of(user, "test"), budget))
    if report.status is Status.COMPLETE:
        decided = [hypothesis for hypothesis in report.hypotheses if hypothesis.verdict != "untested"]
        assert report.finding
        assert report.limitations
        for claim in [*report.finding, *report.timeline, *report.context, *decided]:
            assert claim.evidence_ids
            assert set(claim.evidence_ids) <= {entry.id for entry in report.evidence}
    return report


def scope_of(question, *before):
    """The request that a question becomes, after the earlier requests of its conversation."""
    return parse(question, [Report(question="", as_of=clock.now(), scope=scope) for scope in before]).scope


def verdicts(report):
    return {hypothesis.cause: hypothesis.verdict for hypothesis in report.hypotheses}
