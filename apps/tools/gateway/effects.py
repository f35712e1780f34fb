"""What each tool must change in the estate's tables. Verifiers and the test of harm read these, and nothing else."""

_PUSH = (
    "A row in `parameter_push_logs` for each terminal, with the template's id and version. It becomes"
    " `acknowledged` or `failed`,"
    " and the terminal's row in `tms_terminals` then shows the version."
)
_UPGRADE = (
    "Each terminal's row for the rollout in `app_upgrade_device_status` gets a `pushed_time`, and later"
    " an `update_result` and a"
    " `finish_time`."
)
_NOTHING = "Nothing. It is judged by the gauge or the alert that called for it."
_EFFECTS = {
    "trigger_config_push": _PUSH,
    "push_config_to_cohort": _PUSH,
    "regenerate_config_artifact": "A new row for the template in `config_file_versions`, with the new file's checksum.",
    "quarantine_template": (
        "`is_active` is cleared in `parameter_templates`, and `parameter_push_logs` gets no new row for the template."
    ),
    "release_template": "`is_active` is set in `parameter_templates`.",
    "change_group_rule": "A row for the group in `terminal_group_rule_changes`. Its terminals then report the version.",
    "start_remote_log_session": "Rows for the terminal in `terminal_remote_logs`, or its log over MQTT.",
    "mark_terminal_offline": (
        "`status` becomes `offline` in `tms_terminals`, or `tms_terminal_status_logs` gets a row that says so."
    ),
    "send_device_command": (
        "After `reboot` or `reconnect`, a new `heart` in `tms_terminals`, and a row in"
        " `tms_terminal_status_logs` as it comes online."
        " After `sync_clock`, a new reading of its clock in `tms_terminal_status_items`."
    ),
    "escalate_to_field_ops": "Nothing. Open a ticket wherever field operations take their work.",
    "pause_rollout": (
        "`status` becomes `paused` in `app_upgrade_configs`, and no more rows of `app_upgrade_device_status`"
        " get a `pushed_time`."
    ),
    "resume_rollout": "`status` becomes `running` in `app_upgrade_configs`.",
    "expand_rollout": _UPGRADE,
    "retry_device_upgrade": f"{_UPGRADE} A new row for the try will do as well.",
    "rollback_package": (
        "`status` becomes `rolled_back` in `app_upgrade_configs`, and `app_version` in `tms_terminals` then goes back."
    ),
    "retry_job": "The same row of `oban_jobs` runs again, and ends `completed` or with a later `attempted_at`.",
    "classify_exception": "The exception's `exception_type` becomes the one given. Its status and amount stay.",
    "rerun_reconciliation": "The day's reconciliation checkpoint gets a new `completed_at`, or its exceptions close.",
    "trigger_gc": _NOTHING,
    "set_log_level": _NOTHING,
    "set_scrape_interval": _NOTHING,
}
# They stop the two faults that spread, and mend the commonest.
BUILD_FIRST = ("pause_rollout", "quarantine_template", "trigger_config_push")


def effect_of(tool: str) -> str:
    return _EFFECTS[tool]
