"""What anybody can send before logging in, to a real server."""

import sys
from pathlib import Path

import pytest
import requests

from tests.support.processes import environment_of
from tests.support.servers import Server, free_port

FORM, PARTS = "application/x-www-form-urlencoded", "multipart/form-data; boundary=x"
BODIES = [
    (FORM, b"a=1&", 400),
    (PARTS, b'--x\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n', 413),
    (PARTS, b"--x\r\n\r\n\r\n", 413),
    (PARTS, b"a: b\r\n", 400),
]


def peak_mib(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


@pytest.mark.django_db(transaction=True)
def test_a_form_of_millions_of_fields_costs_little_more_than_its_size(estate, tmp_path):
    url = f"http://127.0.0.1:{(port := free_port())}/accounts/login/"
    daphne = [sys.executable, "-m", "daphne", "-p", port, "config.asgi:application"]
    with Server(daphne, port, tmp_path / "web.log", environment_of(estate)) as server, requests.Session() as visitor:
        visitor.get(url)
        before = peak_mib(server)
        for kind, unit, status in BODIES:
            answer = visitor.post(url, unit * (19_000_000 // len(unit)), headers={"Content-Type": kind}, timeout=120)
            assert answer.status_code == status, unit
        assert peak_mib(server) - before < 120
