"""A stand-in for Prometheus's range queries, and alerts as Alertmanager posts them."""

import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import pytest

from apps.sensors.prometheus.signals import DEFAULTS

GIB = 2**30
NO_END = "0001-01-01T00:00:00Z"


def alert(name="TmsHighMemory", start="2026-12-15T08:00:00Z", end=None, labels=None, **more):
    return {
        "status": "resolved" if end else "firing",
        "labels": {"alertname": name} | (labels or {}),
        "annotations": {},
        "startsAt": start,
        "endsAt": end or NO_END,
    } | more


def body(*alerts, **envelope):
    return json.dumps({"version": "4", "alerts": alerts} | envelope, default=datetime.isoformat).encode()


class StandIn(ThreadingHTTPServer):
    """`gauges[signal][instance]` gives a value for a moment, or None for no sample; `replies[signal]` overrides it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies = {}
        self.gauges = {
            "tms_memory": {"tms-1": lambda at: GIB},
            "tms_run_queue": {"tms-1": lambda at: 2},
            "reversal_backlog": {"switch-1": lambda at: 5},
            "acquirer_link": {"north": lambda at: 1},
            "target": {"tms-1": lambda at: 1},
        }

    def answer(self, form):
        signal = next((name for name, fields in DEFAULTS.items() if fields["query"] == form["query"]), form["query"])
        if signal in self.replies:
            return self.replies[signal]
        start, end, step = (float(form[name]) for name in ("start", "end", "step"))
        moments = [start + place * step for place in range(round((end - start) / step) + 1)]
        result = []
        for instance, gauge in self.gauges.get(signal, {}).items():
            samples = [(at, gauge(datetime.fromtimestamp(at, UTC))) for at in moments]
            if values := [[at, str(value)] for at, value in samples if value is not None]:
                result.append({"metric": {"instance": instance}, "values": values})
        return 200, {"status": "success", "data": {"resultType": "matrix", "result": result}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        status, answer = self.server.answer(
            dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        )
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *parts):
        pass


@pytest.fixture
def prometheus(settings):
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        settings.PROMETHEUS_URL = f"http://127.0.0.1:{server.server_port}"
        yield server
        server.shutdown()
