"""The read tools on terminals and their outages."""

from apps.estate.facts.fleet import changes, exposure, outages, status
from apps.tools.contract import read_tool

get_cohort_changes = read_tool("tms", scans_fleet=True)(changes.get_cohort_changes)
get_group_rule_changes = read_tool("tms")(changes.get_group_rule_changes)
compare_outage_with_changes = read_tool("tms", scans_fleet=True)(exposure.compare_outage_with_changes)
get_fleet_snapshot = read_tool("tms", scans_fleet=True)(status.get_fleet_snapshot)
get_heartbeat_gaps = read_tool("tms", scans_fleet=True)(status.get_heartbeat_gaps)
get_outage_curve = read_tool("tms", scans_fleet=True)(status.get_outage_curve)
segment_outage = read_tool("tms", scans_fleet=True)(outages.segment_outage)
get_outage_impact = read_tool("tms", scans_fleet=True)(outages.get_outage_impact)
