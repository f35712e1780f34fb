"""The read tools that every domain shares: one terminal, and one merchant."""

from apps.estate.facts.fleet import terminals
from apps.estate.facts.merchants import identities, profiles
from apps.tools.contract import read_tool

get_terminal = read_tool("tms")(terminals.get_terminal)
find_terminals = read_tool("tms")(terminals.find_terminals)
get_terminal_status_history = read_tool("tms")(terminals.get_terminal_status_history)
get_status_items = read_tool("tms")(terminals.get_status_items)
search_logs = read_tool("tms", scans_fleet=True)(terminals.search_logs)
resolve_identity = read_tool("settlement")(identities.resolve_identity)
get_kyc_status = read_tool("settlement")(profiles.get_kyc_status)
get_merchant_mdr_profile = read_tool("settlement")(profiles.get_merchant_mdr_profile)
get_merchant_risk_profile = read_tool("settlement")(profiles.get_merchant_risk_profile)
find_merchants = read_tool("settlement")(profiles.find_merchants)
