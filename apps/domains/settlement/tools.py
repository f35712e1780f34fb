"""The read tools on settlement, and the TMS's jobs."""

from apps.domains.settlement import kept
from apps.estate.facts import jobs
from apps.estate.facts.money import fees, transfers
from apps.estate.facts.settlement import exceptions, merchants, runs
from apps.tools.contract import read_tool

get_recon_exceptions = read_tool("settlement")(exceptions.get_recon_exceptions)
get_exception_clusters = read_tool("settlement")(exceptions.get_exception_clusters)
get_exception_volume = read_tool("settlement")(exceptions.get_exception_volume)
get_merchant_settlement_summary = read_tool("settlement")(merchants.get_merchant_settlement_summary)
get_money_owed = read_tool("settlement", scans_fleet=True)(kept.get_money_owed)
get_payouts = read_tool("settlement")(transfers.get_payouts)
find_payout = read_tool("settlement")(transfers.find_payout)
get_settlement_balance = read_tool("settlement", scans_fleet=True)(kept.get_settlement_balance)
get_fee_differences = read_tool("settlement", scans_fleet=True)(fees.get_fee_differences)
get_sla_checkpoint_history = read_tool("settlement")(runs.get_sla_checkpoint_history)
get_settlement_timeline = read_tool("settlement")(runs.get_settlement_timeline)
get_settlement_jobs = read_tool("settlement")(runs.get_settlement_jobs)
get_oban_failures = read_tool("tms")(jobs.get_oban_failures)
get_job_queue_stats = read_tool("tms")(jobs.get_job_queue_stats)
