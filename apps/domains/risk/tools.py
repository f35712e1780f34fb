"""The read tools on risk rules and their hits."""

from apps.estate.facts import risk
from apps.tools.contract import read_tool

get_risk_hits = read_tool("risk")(risk.get_risk_hits)
get_risk_rule_stats = read_tool("risk", scans_fleet=True)(risk.get_risk_rule_stats)
get_risk_hit_spread = read_tool("risk")(risk.get_risk_hit_spread)
get_risk_rule_changes = read_tool("risk")(risk.get_risk_rule_changes)
