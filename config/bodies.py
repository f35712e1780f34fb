"""A limit on request bodies. daphne stores a whole body before the application hears of it, so the limit goes there."""

import json
from tempfile import SpooledTemporaryFile

from daphne import http_protocol
from django.conf import settings

LARGEST_BODY_MIB = 20  # above every view's own limit, so that those can explain themselves
LARGEST_BODY = LARGEST_BODY_MIB * 2**20

_problem = {"code": "too_large", "message": f"A request's body has {LARGEST_BODY_MIB} MiB at most."}
_body = json.dumps({"error": _problem}).encode()
_REFUSAL = (
    b"HTTP/1.1 413 Content Too Large\r\nConnection: close\r\nContent-Type: application/json\r\n"
    b"Content-Length: %d\r\n\r\n%b" % (len(_body), _body)
)


class BoundedRequest(http_protocol.WebRequest):  # type: ignore[misc]
    is_refused = False

    def gotLength(self, length: int | None) -> None:  # noqa: N802
        # In memory for as long as Django would keep it there, since an upload is not yet redacted.
        self.content = SpooledTemporaryFile(settings.FILE_UPLOAD_MAX_MEMORY_SIZE)  # noqa: SIM115
        self._refuse_past_limit(length or 0)

    def handleContentChunk(self, data: bytes) -> None:  # noqa: N802
        self._refuse_past_limit(self.content.tell() + len(data))
        if not self.is_refused:
            self.content.write(data)

    def requestReceived(self, *request_line: bytes) -> None:  # noqa: N802
        if not self.is_refused:
            super().requestReceived(*request_line)

    def _refuse_past_limit(self, size: int) -> None:
        if size > LARGEST_BODY and not self.is_refused:
            self.is_refused = True
            self.channel.write(_REFUSAL)
            self.channel.loseConnection()


def limit_bodies() -> None:
    http_protocol.WebRequest = BoundedRequest  # daphne has no hook for another class of request
