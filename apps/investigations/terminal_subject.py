"""The terminal that a question is about."""

from apps.investigations.inquiry import Evidence, Inquiry
from apps.investigations.scope.subject import NeedsInput
from apps.tools.cohorts import describe
from apps.tools.read_tools.terminals import FoundTerminal, TerminalDetail, find_terminals, get_terminal


def serial_asked_about(inquiry: Inquiry) -> str | None:
    """None if the question names no terminal. A TID that leads to no terminal, or to several, gets a question back."""
    scope = inquiry.scope
    if scope.serial_number or not scope.tid:
        return scope.serial_number
    serials = [row.serial_number for row in inquiry.read(find_terminals, tid=scope.tid).data.terminals]
    if len(serials) != 1:
        found = f"several terminals: {', '.join(serials[:10])}" if serials else "no terminal in the TMS"
        raise NeedsInput(f"TID {scope.tid} leads to {found}. Which serial number do you mean?")
    scope.serial_number = serials[0]
    return scope.serial_number


def read_terminal(inquiry: Inquiry, serial_number: str) -> tuple[TerminalDetail, Evidence[FoundTerminal]]:
    found = inquiry.read(get_terminal, serial_number=serial_number)
    if not found.data.terminal:
        raise NeedsInput(f"There is no terminal with serial number {serial_number}. Could you check it?")
    return found.data.terminal, found


def cohort_asked_about(inquiry: Inquiry) -> tuple[dict[str, str], str]:
    """The arguments that select the question's terminals in any cohort tool, and a name for them."""
    scope = inquiry.scope
    if serial_number := serial_asked_about(inquiry):
        return {"serial_number": serial_number}, f"terminal {serial_number}"
    segment = {name: value for name, value in scope.segment.items() if name != "merchant_id"}
    if mid := scope.mid or scope.segment.get("merchant_id"):
        return segment | {"mid": mid}, describe({"merchant_id": mid} | segment)
    return segment, describe(segment) or ("the fleet" if inquiry.caller.view.mids is None else "your merchants")
