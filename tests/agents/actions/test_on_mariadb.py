import os
import subprocess
import sys
from pathlib import Path


def test_caps_approvals_kill_switches_and_killed_workers_across_processes(mariadb):
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--durations=5", Path(__file__).with_name("across_processes.py")],
        env=os.environ | {"TEST_PORTAL_DATABASE": mariadb.fresh_database("portal")},
        capture_output=True,
        text=True,
    )
    print(run.stdout)
    assert run.returncode == 0, run.stdout + run.stderr
