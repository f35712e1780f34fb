"""The read tools on payments."""

from apps.estate.facts.payments import failures, latest, segments, traces
from apps.tools.contract import read_tool

get_payment_failure_segments = read_tool("switch", scans_fleet=True)(segments.get_payment_failure_segments)
get_response_code_stats = read_tool("switch", scans_fleet=True)(failures.get_response_code_stats)
get_qr_payment_stats = read_tool("switch", scans_fleet=True)(failures.get_qr_payment_stats)
get_latest_payments = read_tool("switch")(latest.get_latest_payments)
trace_transaction = read_tool("settlement")(traces.trace_transaction)
get_switch_transaction = read_tool("switch")(traces.get_switch_transaction)
