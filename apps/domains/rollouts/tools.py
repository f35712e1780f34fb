"""The read tools on application rollouts."""

from apps.estate.facts.rollouts import progress
from apps.tools.contract import read_tool

get_rollout_status = read_tool("tms")(progress.get_rollout_status)
get_rollout_norm = read_tool("tms", scans_fleet=True)(progress.get_rollout_norm)
get_device_upgrade_history = read_tool("tms")(progress.get_device_upgrade_history)
segment_rollout_failures = read_tool("tms", scans_fleet=True)(progress.segment_rollout_failures)
get_package_rollouts = read_tool("tms")(progress.get_package_rollouts)
