"""One of several processes that ask the gate at once. It starts when its input is closed."""

import sys

import django

django.setup()

from apps.policy.admission import admit  # noqa: E402
from tests.support.proposals import proposal, serials  # noqa: E402

print("ready", flush=True)
sys.stdin.read()
for number in range(int(sys.argv[1]), 1000, int(sys.argv[2])):
    # One in five is for the same device, and one in five for the same incident. Each process has some of each.
    device = 0 if number % 5 == 0 else number
    incident = "INC-crowded" if number % 5 == 1 else f"INC-{number}"
    push = proposal(devices=serials(1, device), incident=incident, hourly_rate_limit=5)
    if admit(push, f"key-{number}").verdict == "execute":
        print(device, incident)
