import os
import subprocess
import sys
from collections import Counter

from django.conf import settings

from tests.support.processes import MANAGE

PROCESSES = 4
SET_UP = """
from django.core.management import call_command
from apps.policy.models import Policy
call_command("migrate", "llm")
call_command("migrate", "auditlog")
call_command("migrate", "policy")
Policy.objects.create(agent="A2", mode="auto")
"""


def test_a_thousand_proposals_from_several_processes_fill_each_limit_and_pass_none(mariadb):
    env = os.environ | {
        "DATABASE_URL": mariadb.fresh_database("gate"),
        "DJANGO_SETTINGS_MODULE": "config.settings",
        "TMS_ACTIONS_URL": "http://gateway.invalid",
    }
    subprocess.run([*MANAGE, "shell", "--no-imports", "-c", SET_UP], env=env, check=True)
    options = {"env": env, "cwd": settings.BASE_DIR, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-m", "tests.policy.admit_many"]
    racers = [subprocess.Popen([*command, str(first), str(PROCESSES)], **options) for first in range(PROCESSES)]
    readiness = [racer.stdout.readline() for racer in racers]
    for racer in racers:
        racer.stdin.close()
    ran = [line.split() for racer in racers for line in racer.stdout]
    assert (readiness, [racer.wait() for racer in racers]) == (["ready\n"] * PROCESSES, [0] * PROCESSES)

    devices, incidents = (Counter(column) for column in zip(*ran, strict=True))
    assert (len(devices), devices["0"], incidents["INC-crowded"]) == (200, 5, 25)
    assert mariadb.run("SELECT COUNT(*) FROM gate.policy_reservation") == ((len(ran),),)
