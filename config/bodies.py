"""A limit on request bodies. daphne stores a whole body before the application hears of it, so the limit goes there."""

import json
from tempfile import SpooledTemporaryFile

from daphne import http_protocol
from django.conf import settings
from django.utils.http import parse_header_parameters

LARGEST_BODY_MIB = 20  # above every view's own limit, so that those can explain themselves
LARGEST_BODY = LARGEST_BODY_MIB * 2**20
MOST_PARTS = 2000  # Django counts a form's fields and files, but not the parts that are neither


class BoundedRequest(http_protocol.WebRequest):  # type: ignore[misc]
    is_refused = False

    def gotLength(self, length: int | None) -> None:  # noqa: N802
        # In memory for as long as Django would keep it there, since an upload is not yet redacted.
        self.content = SpooledTemporaryFile(settings.FILE_UPLOAD_MAX_MEMORY_SIZE)  # noqa: SIM115
        # Twisted would parse every form for itself, with no limits and in the thread that serves all connections.
        self._parsePOSTFormSubmission = False
        self._refuse_past_limit(length or 0)

    def handleContentChunk(self, data: bytes) -> None:  # noqa: N802
        self._refuse_past_limit(self.content.tell() + len(data))
        if not self.is_refused:
            self.content.write(data)

    def requestReceived(self, *request_line: bytes) -> None:  # noqa: N802
        if not self.is_refused and self._parts() > MOST_PARTS:
            self._refuse(f"A form has {MOST_PARTS:,} parts at most.")
        if not self.is_refused:
            super().requestReceived(*request_line)

    def _parts(self) -> int:
        kind = b",".join(self.requestHeaders.getRawHeaders(b"content-type", [])).decode("latin-1")
        try:
            boundary = parse_header_parameters(kind)[1].get("boundary")
        except (ValueError, LookupError):
            return 0  # Django cannot read it either
        if not boundary:
            return 0
        self.content.seek(0)
        return int(self.content.read().count(f"--{boundary}".encode(errors="replace")))

    def _refuse_past_limit(self, size: int) -> None:
        if size > LARGEST_BODY and not self.is_refused:
            self._refuse(f"A request's body has {LARGEST_BODY_MIB} MiB at most.")

    def _refuse(self, message: str) -> None:
        self.is_refused = True
        body = json.dumps({"error": {"code": "too_large", "message": message}}).encode()
        self.channel.write(
            b"HTTP/1.1 413 Content Too Large\r\nConnection: close\r\nContent-Type: application/json\r\n"
            b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
        )
        self.channel.loseConnection()


def limit_bodies() -> None:
    http_protocol.WebRequest = BoundedRequest  # daphne has no hook for another class of request
