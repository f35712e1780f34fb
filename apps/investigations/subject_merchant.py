"""The merchant that a question names, by its MID or by one of its terminals."""

from apps.investigations.inquiry import Inquiry, cite
from apps.investigations.scope.subject import NeedsInput
from apps.tools.read_tools.identities import resolve_identity


def merchant_in_scope(inquiry: Inquiry) -> str | None:
    """None if the question names none. A terminal whose merchant is in doubt gets a question back."""
    scope = inquiry.scope
    if mid := scope.mid or scope.segment.get("merchant_id"):
        return mid
    if not (scope.serial_number or scope.tid):
        return None
    key = {"serial_number": scope.serial_number} if scope.serial_number else {"tid": scope.tid}
    terminal = f"Terminal {scope.serial_number}" if scope.serial_number else f"TID {scope.tid}"
    found = inquiry.read(resolve_identity, **key)
    if not found.data.mid:
        why = (
            "has different merchants in the TMS and the switch"
            if found.data.owner_disputed
            else "leads to no one merchant"
        )
        raise NeedsInput(f"{terminal} {why}. Which MID do you mean?")
    source = ", as typed in the TMS; the switch does not confirm it" if found.data.owner_from_tms else ""
    inquiry.mention(cite(f"{terminal} belongs to MID {found.data.mid}{source}.", found))
    return found.data.mid
