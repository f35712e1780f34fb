"""When one terminal was online, and what it said of its battery."""

from contextlib import suppress
from datetime import datetime

from apps.console.charts import Curve, Series
from apps.console.charts.periods import Period, Periods
from apps.console.pictures import Picture, picture, reading
from apps.estate.facts.fleet.terminals import StatusHistory, StatusItems
from apps.estate.facts.shapes import Window
from apps.investigations.report import Report
from apps.tools.lookups import get_status_items, get_terminal_status_history


def presence(history: StatusHistory, start: datetime, end: datetime) -> Periods:
    changes = sorted(filter(None, [history.before, *history.changes]), key=lambda change: change.at)
    ends = [*(change.at for change in changes[1:]), end]
    periods = [
        Period(max(change.at, start), until, change.status, "good" if change.status == "online" else "bad")
        for change, until in zip(changes, ends, strict=False)
    ]
    return Periods("Online and offline", periods, start, end)


def battery(items: StatusItems) -> Curve | None:
    points = []
    for item in items.readings:
        with suppress(ValueError):  # a device may say anything
            if item.item_key == "battery_pct" and 0 <= (level := float(item.item_value or "")) <= 100:
                points.append((item.reported_at, level / 100))
    series = Series("Charge, as the terminal reported it", sorted(points), filled=True)
    return Curve("Battery", [series], as_percent=True) if len(points) > 1 else None


@picture(rank=2)
def terminal_presence(report: Report) -> Picture | None:
    found = reading(report, get_terminal_status_history)
    if not (found and found.data.changes):
        return None
    params = next(entry.params for entry in report.evidence if entry.id == found.id)
    window = Window(start=params["start"], end=params["end"])
    return Picture(presence(found.data, window.start, min(window.end, report.as_of)), [found.id])


@picture(rank=3)
def flat_battery(report: Report) -> Picture | None:
    found = reading(report, get_status_items, item_key="battery_pct")
    drawing = battery(found.data) if found and report.cause == "offline.battery" else None
    return Picture(drawing, [found.id]) if found and drawing else None
