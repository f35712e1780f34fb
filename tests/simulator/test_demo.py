import json
import os
import re
import sqlite3
import subprocess
from contextlib import closing
from urllib.parse import urlsplit

from apps.simulator.live.faults.catalogue import KINDS
from tests.support.processes import MANAGE
from tests.support.servers import is_listening, wait_until

IN_AN_INCIDENT = (
    "SELECT 1 FROM agent_findings WHERE subject_ref = ? AND incident_id AND condition = 'terminal.clock_skew'"
)


def test_the_demo_raises_an_incident_for_an_injected_fault_and_leaves_nothing_running(tmp_path):
    options = {"env": {"PATH": os.environ["PATH"], "TILLWATCH_HOME": str(tmp_path)}, "cwd": tmp_path, "text": True}

    def inject(*fault):
        return subprocess.run([*MANAGE, "demo", "inject", *fault], capture_output=True, **options)

    def incidents_about(serial):
        with closing(sqlite3.connect(tmp_path / "demo/portal.sqlite3")) as portal:
            return portal.execute(IN_AN_INCIDENT, [serial]).fetchall()

    assert [line.split()[0] for line in inject().stdout.splitlines()] == list(KINDS)
    with subprocess.Popen([*MANAGE, "demo", "--port=0", "--speed=60"], stdout=subprocess.PIPE, **options) as demo:
        try:
            printed = ""
            while "http://" not in printed:
                line = demo.stdout.readline()
                assert line, printed
                printed += line
            assert "60× real time" in printed
            assert len(set(json.loads((tmp_path / "demo/examples.json").read_text()))) == 8
            addresses = line.split()[3], json.loads((tmp_path / "demo/live.json").read_text())["url"]
            serial = re.search(r"Injected clock_skew: terminal (\S+)\.", inject("clock_skew").stdout)[1]
            wait_until(lambda: incidents_about(serial), "the incident", 300)  # the opening outage may hide it at first
        finally:
            demo.terminate()
    assert demo.returncode == 0
    assert not any(is_listening(urlsplit(address).port) for address in addresses)
    assert "No demo is running" in inject("hung").stderr
