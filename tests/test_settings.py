import os
import subprocess

import pytest

from tests.support.processes import MANAGE


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("TIME_ZONE", "Mars/Base", "Incorrect timezone setting: Mars/Base"),
        ("DATABASE_URL", "postgres://db/portal", "starts with sqlite:// or mysql://"),
        ("REDIS_URL", "cache:6379", "REDIS_URL starts with redis://"),
    ],
)
def test_a_bad_setting_is_named_without_a_traceback(name, value, message):
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "config.settings", name: value}
    run = subprocess.run([*MANAGE, "investigate", "Why?"], env=environment, capture_output=True, text=True)
    assert (run.returncode, message in run.stderr, "Traceback" in run.stderr) == (1, True, False)
