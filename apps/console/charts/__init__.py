"""Charts drawn on the server. Make one, and show it with `{% load charts %}{% chart it %}`.

Positions across are percentages, so a chart fits any width while its text keeps its size.
"""

from apps.console.charts.bars import Bar, Bars
from apps.console.charts.curves import Curve, Marker, Series
from apps.console.charts.deadlines import Deadlines, Milestone
from apps.console.charts.periods import Period, Periods

__all__ = ["Bar", "Bars", "Curve", "Deadlines", "Marker", "Milestone", "Period", "Periods", "Series"]
