"""Which reasoners answer a question, and within which budgets."""

from collections.abc import Callable

from apps.investigations import loop
from apps.investigations.inquiry import Budget, Inquiry
from apps.investigations.models import Investigation
from apps.investigations.report import Report, Status
from apps.tools.boundary import Caller


def answer(
    investigation: Investigation, report: Report, caller: Caller, on_progress: Callable[[Report], None] | None
) -> Status:
    """Fill in `report`, and return the status that it has earned."""
    earlier = investigation.parent.report().scope if investigation.parent else None
    return loop.reason(Inquiry(report, caller, Budget(), on_progress), earlier)
