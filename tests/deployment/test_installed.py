"""The wheel, and the settings that docs/deployment.md gives."""

import json
import logging
import os
import subprocess
import sys
import zipfile

from django.conf import settings
from hatchling.builders.wheel import WheelBuilder

from apps.core.logs import JsonFormatter
from tests.support.cards import CARD, MASKED
from tests.support.processes import MANAGE

VISIT = """
import config
from django.test import Client
from apps.accounts.roles import Role
from apps.accounts.users import add_user
client = Client(headers={"host": "localhost"})
client.force_login(add_user("sam", Role.SUPERVISOR)[0])
print(config.__file__, *(client.get(path).status_code for path in ["/agents/", "/admin/", "/static/portal/base.css"]))
"""
DEATHS = """
import os, sys, threading, weakref, django
os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
django.setup()
from django_q.cluster import get_mp_context
def fail(place):
    raise ValueError(f"{place} {sys.argv[1]}")
for target, argument in [(fail, "child"), (sys.exit, f"timeout {sys.argv[1]}"), (sys.exit, 3)]:
    child = get_mp_context().Process(target=target, args=[argument], name="worker")
    child.start(), child.join(), print(child.exitcode, flush=True)
thread = threading.Thread(target=fail, args=["thread"])
thread.start(), thread.join()
weakref.finalize(set(), fail, "finalizer")
fail("main")
"""


def run(command, folder, **more):
    environment = {"PATH": os.environ["PATH"], "TILLWATCH_HOME": str(folder / "home"), **more}
    done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_is_whole_and_serves_pages_away_from_the_checkout(tmp_path):
    [wheel] = WheelBuilder(str(settings.BASE_DIR)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed := tmp_path / "installed")
    for folder in ("apps", "static", "templates"):
        for path in (settings.BASE_DIR / folder).rglob("*.*"):
            assert ".py" in path.name or (installed / path.relative_to(settings.BASE_DIR)).exists()

    tillwatch = [sys.executable, "-c", "from config.cli import main; main()"]
    run([*tillwatch, "migrate"], tmp_path, PYTHONPATH=str(installed))
    shown = run([*tillwatch, "shell", "--no-imports", "-c", VISIT], tmp_path, PYTHONPATH=str(installed))
    assert shown.split() == [str(installed / "config/__init__.py"), "200", "200", "200"]


def test_the_example_settings_pass_the_deployment_checks(tmp_path):
    example = str(settings.BASE_DIR / "deploy/example.env")
    check = [*MANAGE, "check", "--deploy", "--fail-level=WARNING"]
    assert "no issues" in run(check, tmp_path, TILLWATCH_ENV_FILE=example, DATABASE_URL="")


def test_behind_a_proxy_only_health_answers_without_tls(tmp_path):
    visit = """
from django.test import Client
get = Client(headers={"host": "localhost"}).get
secure = get("/static/portal/base.css", headers={"x-forwarded-proto": "https"})
print(get("/agents/").status_code, get("/healthz").status_code != 301, secure["Strict-Transport-Security"])
"""
    shown = run([*MANAGE, "shell", "--no-imports", "-c", visit], tmp_path, BEHIND_TLS_PROXY="on")
    assert shown.split() == ["301", "True", "max-age=31536000"]


def test_a_json_log_is_one_redacted_line():
    error = ValueError(f"sent\n{CARD}")
    record = logging.makeLogRecord({"msg": "Bad:\t%s", "args": (CARD,), "exc_info": (ValueError, error, None)})
    [line] = JsonFormatter().format(record).splitlines()
    assert json.loads(line)["message"] == f"Bad:\t{MASKED}\nValueError: sent\n{MASKED}"


def test_whatever_dies_of_an_error_leaves_one_redacted_json_entry(tmp_path):
    environment = {"TILLWATCH_HOME": str(tmp_path), "TILLWATCH_ENV_FILE": os.devnull, "LOG_FORMAT": "json"}
    command = [sys.executable, "-c", DEATHS, CARD]
    done = subprocess.run(command, env=environment, cwd=settings.BASE_DIR, capture_output=True, text=True)
    last_lines = [json.loads(line)["message"].splitlines()[-1] for line in done.stderr.splitlines()]
    assert last_lines == [
        f"ValueError: child {MASKED}",
        f"The child process worker ended: timeout {MASKED}",
        *(f"ValueError: {place} {MASKED}" for place in ("thread", "finalizer", "main")),
    ]
    assert (done.stdout.split(), done.returncode) == (["1", "1", "3"], 1)
