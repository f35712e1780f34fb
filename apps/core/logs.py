import json
import logging
import sys
import threading
from datetime import UTC, datetime
from multiprocessing.process import BaseProcess
from types import TracebackType
from typing import Any

from apps.core.redaction import redact_text

log = logging.getLogger(__name__)

_run_process = BaseProcess.run


class RedactingFormatter(logging.Formatter):
    """Masks the whole line, since a traceback can quote what a user or a device sent."""

    def format(self, record: logging.LogRecord) -> str:
        return redact_text(super().format(record))


class JsonFormatter(RedactingFormatter):
    """One object a line. The message, with any traceback, is masked before escapes can disguise a number in it."""

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields = {"time": time, "level": record.levelname, "logger": record.name, "process": record.process}
        return json.dumps(fields | {"message": super().format(record)})


def log_what_python_would_print() -> None:
    """Warnings and uncaught exceptions, which would reach standard error unredacted and in no chosen format.

    A hook that something else has set, such as a debugger or an error tracker, stays.
    """
    logging.captureWarnings(True)
    if sys.excepthook is sys.__excepthook__:
        sys.excepthook = _log_end_of_program
    if threading.excepthook is threading.__excepthook__:
        threading.excepthook = _log_end_of_thread
    if sys.unraisablehook is sys.__unraisablehook__:
        sys.unraisablehook = _log_ignored
    BaseProcess.run = _run_and_log_end  # type: ignore[method-assign]  # a child of multiprocessing calls no hook


def _log_end_of_program(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    log.critical("The process ended with an error.", exc_info=error)


def _log_end_of_thread(ended: threading.ExceptHookArgs) -> None:
    if ended.exc_type is not SystemExit:
        log.critical("A thread ended with an error.", exc_info=ended.exc_value)


def _log_ignored(ignored: Any) -> None:
    log.error("An error in a finalizer or a callback was ignored.", exc_info=ignored.exc_value)


def _run_and_log_end(self: BaseProcess) -> None:
    try:
        _run_process(self)
    except (Exception, KeyboardInterrupt):
        log.critical("The child process %s ended with an error.", self.name, exc_info=True)
        sys.exit(1)
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            raise
        log.critical("The child process %s ended: %s", self.name, stop.code)  # as django-q's timeout does
        sys.exit(1)
