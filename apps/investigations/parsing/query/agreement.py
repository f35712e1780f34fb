"""The check that a query answers the question that was asked, and not a neighbouring one."""

from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.query.sentence import IDLE, Sentence, Unfit
from apps.investigations.parsing.terms import Term
from apps.queries.query import Query

HARMLESS = (*IDLE, Role.AND, Role.THEY, Role.THAT, Role.EVER, Role.WHAT, Role.ALL, Role.ANY, Role.NOW)


def check_the_rest(sentence: Sentence, query: Query) -> None:
    left = [term for term in sentence.unused() if term.role not in HARMLESS]
    left += [term for term in sentence.unused(Role.NOW) if _is_too_late_for(term, sentence, query)]
    if left:
        raise Unfit(*left)


def _is_too_late_for(now: Term, sentence: Sentence, query: Query) -> bool:
    """A log has no "right now", unless it is asked for what is still in some state."""
    is_in_a_state = any(each.field in sentence.main.own for each in (*query.filters, *query.share)) or query.group_by
    return bool(
        sentence.main.time
        and not query.window
        and not is_in_a_state
        and sentence.main.name != "owed"
        and now.text not in ("still", "current")
    )
