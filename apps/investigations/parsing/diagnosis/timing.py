"""What a window means to each kind of question: a period, a payment's day, or a settlement run."""

from datetime import date, timedelta

from apps.core import clock, wording
from apps.investigations.parsing.readers.calendar import Window
from apps.investigations.parsing.readers.draft import Draft

DAY = timedelta(days=1)
SETTLEMENT_DATE = (
    r"(?:(?:settlement|settle|business|trading|value|txn|transaction)[ _-](?:date|day)|dated|(?:transactions"
    r"|sales|takings) (?:of|from|on))(?: of| is| was)?(?: the)?"
)
STATEMENT = r"statement|payout|deposit|mis|report"
DAYS_TRADE = r"'?s? ?(?:transactions|sales|takings|trading|business|settlement date)"
FOR_THE_DAY = r"for(?: the)?|(?:settlement|mis|recon|reconciliation|dump|report) of(?: the)?"


def apply_window(draft: Draft, window: Window, kind: str | None) -> None:
    scope = draft.scope
    first, last = clock.local(window.start).date(), clock.local(window.end - timedelta(microseconds=1)).date()
    if kind == "sla" and window.end - window.start <= timedelta(hours=25):
        scope.settlement_date = _settlement_date(draft, window, first, last)
    elif kind == "payout" and first == last:
        scope.settlement_date = first - DAY * (first == clock.today())  # today's payouts are for yesterday
    elif kind in ("lookup.settlement", "lookup.exceptions") and first == last and _is_settlement_date(draft, window):
        scope.settlement_date = first
    elif kind == "txn" and (window.is_open or _dates_a_statement(draft, window)):
        draft.assume(f"{draft.quote(window.span)} does not date the payment itself, so it was sought on any day.")
    elif kind == "txn":  # a receipt's clock and the switch's need not agree, so the time only picks the day
        scope.start, scope.end, scope.focus = clock.at(first), clock.at(last + DAY), window.focus
        if window.focus:
            scope.start, scope.end = clock.day_bounds(clock.local(window.focus).date())
    else:
        scope.start, scope.end, scope.focus = window.start, window.end, window.focus


def _dates_a_statement(draft: Draft, window: Window) -> bool:
    before, after = rf"(?:{STATEMENT})(?: (?:of|for|on|from|dated))?(?: the)?", rf"'?s? ?(?:{STATEMENT})"
    return draft.text.follows(before, window.span) or draft.text.precedes(after, window.span)


def _is_settlement_date(draft: Draft, window: Window) -> bool:
    return draft.text.follows(SETTLEMENT_DATE, window.span) or draft.text.precedes(DAYS_TRADE, window.span)


def _settlement_date(draft: Draft, window: Window, first: date, last: date) -> date:
    text, span = draft.text, window.span
    names_a_morning = "<part>" in text.tagged(span[0] - 24, span[1] + 12) or text.precedes(r"'?s? ?run", span)
    if _is_settlement_date(draft, window) or (
        text.follows(FOR_THE_DAY, span) and not names_a_morning and first < clock.today()
    ):
        draft.assume(f"Settlement date {wording.day(first)} is run on the morning of {wording.day(first + DAY)}.")
        return first
    morning = first + DAY if window.is_night else clock.local(window.focus).date() if window.focus else last
    draft.assume(
        f"The run on the morning of {wording.day(morning)} is for settlement date {wording.day(morning - DAY)}."
    )
    return morning - DAY
