"""A live estate over HTTP, on loopback: its action gateway, its Prometheus, and a way to inject faults."""

import hmac
import json
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from apps.simulator.live import prometheus
from apps.simulator.live.estate import LiveEstate
from apps.simulator.live.gateway import Reply, refusal
from apps.tools.gateway.contract import KEY_HEADER

LARGEST_BODY = 2**20
QUERIES = ("/api/v1/query", "/api/v1/query_range")


class EstateServer(ThreadingHTTPServer):
    """With a `clock`, the estate is brought up to it before each request. `delay_seconds` holds back each answer."""

    request_queue_size = 128

    def __init__(self, estate: LiveEstate, clock: Callable[[], datetime] | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Request)
        self.estate, self.clock, self.delay_seconds = estate, clock, 0.0
        self.url = f"http://127.0.0.1:{self.server_port}"
        # Two tokens, since whoever holds the gateway's must not be able to inject faults.
        self.token, self.injection_token = secrets.token_urlsafe(), secrets.token_urlsafe()

    @property
    def settings(self) -> dict[str, str]:
        return {"TMS_ACTIONS_URL": f"{self.url}/actions", "TMS_ACTIONS_TOKEN": self.token, "PROMETHEUS_URL": self.url}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()


class _Request(BaseHTTPRequestHandler):
    server: EstateServer
    timeout = 10

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        self._send(self._query(address.path, address.query))

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not (length.isdecimal() and len(length) < 9 and int(length) <= LARGEST_BODY):
            self._send(refusal(400, f"A body has {LARGEST_BODY:,} bytes at most."))
            return
        body = self.rfile.read(int(length)).decode(errors="replace")
        folder, _, name = self.path.rpartition("/")
        if folder == "/actions":
            reply = self._act(name, body)
            time.sleep(self.server.delay_seconds)
        else:
            reply = self._inject(name) if folder == "/faults" else self._query(self.path, body)
        self._send(reply)

    def log_message(self, *message: Any) -> None:
        pass

    def _act(self, tool: str, body: str) -> Reply:
        if not self._bears(self.server.token):
            return refusal(401, "The token is missing or wrong.")
        try:
            params = json.loads(body)
        except (ValueError, RecursionError):
            params = None
        if not isinstance(params, dict):
            return refusal(400, "The body is not a JSON object.")
        return self._estate().act(tool, params, self.headers.get(KEY_HEADER, ""))

    def _inject(self, kind: str) -> Reply:
        if not self._bears(self.server.injection_token):
            return refusal(401, "The token is missing or wrong.")
        try:
            fault = self._estate().inject(kind)
        except ValueError as error:
            return refusal(404, str(error))
        return 200, {"serials": fault.serials, "culprit": fault.culprit}

    def _query(self, path: str, form: str) -> Reply:
        if path not in QUERIES:
            return refusal(404, "There is nothing here.")
        estate = self._estate()
        with estate.lock:
            return prometheus.answer(estate.parts.gauges, path.rpartition("/")[2], dict(parse_qsl(form)))

    def _estate(self) -> LiveEstate:
        if self.server.clock:
            self.server.estate.step(self.server.clock())
        return self.server.estate

    def _bears(self, token: str) -> bool:
        return hmac.compare_digest(self.headers.get("Authorization", "").encode(), f"Bearer {token}".encode())

    def _send(self, reply: Reply) -> None:
        status, content = reply[0], json.dumps(reply[1], default=str).encode()
        with suppress(ConnectionError):  # the caller has given up
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)
