"""Run as a program on an empty database: eight threads report the same three alerts, triage, and resolve one."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

import django
from django.core.management import call_command

THREADS, ROUNDS = 8, 5


def race():
    from apps.agents.incidents import lifecycle
    from apps.agents.incidents.triage import triage
    from apps.agents.models import Incident, IncidentEvent, Turn
    from tests.support.incidents import Feed

    together = Barrier(THREADS, timeout=60)

    def write(thread):
        for number in range(ROUNDS):
            for name in "ABC":
                Feed(None).alert(name, instance=f"{thread}-{number}")
            together.wait()
            triage()
        first = Incident.objects.earliest("pk")
        together.wait()
        with suppress(lifecycle.ChangeRefused):
            lifecycle.resolve(first, "Done.")

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(write, range(THREADS)))
    return {
        "incidents": [incident.findings.count() for incident in Incident.objects.all()],
        "turns": Turn.objects.count(),
        "resolutions": IncidentEvent.objects.filter(kind="resolved").count(),
    }


if __name__ == "__main__":
    django.setup()
    call_command("migrate", verbosity=0)
    print(json.dumps(race()))
