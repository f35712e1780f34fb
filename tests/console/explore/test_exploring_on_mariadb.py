import os
import subprocess
import sys
from pathlib import Path


def test_history_offers_and_files_with_the_portal_on_mariadb(mariadb):
    """JSON look-ups, binary columns and collation all differ there."""
    files = [Path(__file__).with_name(name) for name in ("test_asking.py", "test_dispute_files.py")]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-k", "history or crosses or uploader", *files],
        env=os.environ | {"TEST_PORTAL_DATABASE": mariadb.fresh_database("portal")},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
