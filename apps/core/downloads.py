"""Files for a browser or a script to save."""

import csv
from collections.abc import AsyncIterator, Iterable, Iterator
from itertools import islice

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from apps.core.spreadsheets import csv_cell

LINES_AT_A_TIME = 500


def download(filename: str, kind: str, text: str = "") -> HttpResponse:
    mark = "\ufeff" if kind == "text/csv" else ""  # by which Excel knows UTF-8
    return HttpResponse(mark + text, headers=_headers(filename, kind))


def file_download(filename: str, kind: str, content: bytes) -> HttpResponse:
    return HttpResponse(content, headers=_headers(filename, kind) | {"Content-Type": kind})


def csv_download(filename: str, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> HttpResponse:
    response = download(filename, "text/csv")
    csv.writer(response).writerows(map(csv_cell, row) for row in (columns, *rows))
    return response


def streamed_download(request: HttpRequest, filename: str, kind: str, lines: Iterator[str]) -> StreamingHttpResponse:
    content = _in_batches(lines) if isinstance(request, ASGIRequest) else lines
    return StreamingHttpResponse(content, headers=_headers(filename, kind))


async def _in_batches(lines: Iterator[str]) -> AsyncIterator[str]:
    """Under ASGI, Django would gather a plain iterator whole before it sent a byte."""
    while batch := await sync_to_async(lambda: "".join(islice(lines, LINES_AT_A_TIME)))():
        yield batch


def _headers(filename: str, kind: str) -> dict[str, str]:
    disposition = content_disposition_header(as_attachment=True, filename=filename)
    return {"Content-Type": f"{kind}; charset=utf-8", "Content-Disposition": str(disposition)}
