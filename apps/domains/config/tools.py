"""The read tools on templates and their pushes."""

from apps.estate.facts.config import drift, pushes, refusals, templates
from apps.tools.contract import read_tool

compare_push_checksums = read_tool("tms")(refusals.compare_push_checksums)
compare_free_storage = read_tool("tms")(refusals.compare_free_storage)
segment_push_failures = read_tool("tms", scans_fleet=True)(refusals.segment_push_failures)
get_config_drift = read_tool("tms")(drift.get_config_drift)
get_push_history = read_tool("tms")(pushes.get_push_history)
get_push_outcome_stats = read_tool("tms", scans_fleet=True)(pushes.get_push_outcome_stats)
get_template_delivery = read_tool("tms")(pushes.get_template_delivery)
get_push_norm = read_tool("tms", scans_fleet=True)(pushes.get_push_norm)
get_push_backlog = read_tool("tms", scans_fleet=True)(pushes.get_push_backlog)
get_config_versions = read_tool("tms")(templates.get_config_versions)
get_artifact_metadata = read_tool("tms")(templates.get_artifact_metadata)
diff_versions = read_tool("tms")(templates.diff_versions)
