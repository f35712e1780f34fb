"""A question that names a subject, but not plainly what went wrong with it: the data may say."""

from apps.core import wording
from apps.investigations.examination import examine
from apps.investigations.inquiry import Inquiry
from apps.investigations.report import NOTHING_UNUSUAL, UNDETERMINED, Status
from apps.investigations.scope.kinds import all_kinds
from apps.investigations.scope.subject import NeedsInput, Scope


def scope_shown_by_data(inquiry: Inquiry, unsure: Scope) -> Scope | None:
    """The one open kind of question under which something happened, if there is just one.

    The kind that the words lean to needs no more than that. Its reads stay in the ledger, and are not made again.
    """
    explained, unexplained = list[Scope](), list[Scope]()
    for kind in unsure.open_kinds:
        scope = unsure.model_copy(update={"kind": kind}, deep=True)
        try:
            with inquiry.aside(inquiry.report.question) as trial:
                trial.report.scope = scope.model_copy(deep=True)
                status = examine(trial)
        except NeedsInput:
            continue
        if status is not Status.COMPLETE:
            return None
        if trial.report.cause not in (None, NOTHING_UNUSUAL):
            if kind == unsure.kind:
                return None
            (unexplained if trial.report.cause == UNDETERMINED else explained).append(scope)
    if len(found := explained or unexplained) != 1:
        if not found and len(unsure.open_kinds) > 1:
            tried = wording.listed(all_kinds()[kind].label.lower() for kind in unsure.open_kinds)
            unsure.assumptions.append(f"The words could mean more than one trouble, so each was tried: {tried}.")
        return None
    [scope] = found
    label = all_kinds()[str(scope.kind)].label
    scope.assumptions.append(f"The question does not say what went wrong, so this follows the data: {label}.")
    return scope
