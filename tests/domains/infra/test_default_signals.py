"""The default queries, evaluated by Prometheus's own tool on series as each exporter names them."""

import json
import subprocess

from apps.sensors.prometheus.signals import DEFAULTS, MEMORY, RUN_QUEUE
from tests.support.servers import program

EXPORTED = {
    "prom_ex": {
        "shop_prom_ex_beam_memory_allocated_bytes{}": 30,
        "shop_prom_ex_beam_memory_ets_total_bytes{}": 4,
        'shop_prom_ex_beam_stats_run_queue_count{type="normal"}': 7,
        'shop_prom_ex_beam_stats_run_queue_count{type="dirty"}': 1,
    },
    "erl_6": {
        'erlang_vm_memory_bytes{kind="system"}': 10,
        'erlang_vm_memory_bytes{kind="processes"}': 20,
        "erlang_vm_statistics_run_queues_length{}": 7,
    },
    "erl_4": {'erlang_vm_memory_bytes_total{kind="system"}': 30, "erlang_vm_statistics_run_queues_length_total{}": 7},
}


def test_every_exporter_gives_the_same_memory_and_run_queue(tmp_path):
    series = [
        {"series": name.replace("{", f'{{job="tms",instance="{instance}",'), "values": str(value)}
        for instance, exported in (EXPORTED | {"both": EXPORTED["prom_ex"] | EXPORTED["erl_6"]}).items()
        for name, value in exported.items()
    ]
    expected = [
        {
            "expr": DEFAULTS[signal]["query"],
            "exp_samples": [{"labels": f'{{instance="{name}"}}', "value": value} for name in (*EXPORTED, "both")],
        }
        for signal, value in ((MEMORY, 30), (RUN_QUEUE, 7))
    ]
    file = tmp_path / "signals.yml"
    file.write_text(json.dumps({"tests": [{"interval": "1m", "input_series": series, "promql_expr_test": expected}]}))
    run = subprocess.run([program("promtool", "prometheus"), "test", "rules", file], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
