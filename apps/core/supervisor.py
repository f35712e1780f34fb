"""Keeps a list of child processes running, and takes them and their own children along when it ends."""

import logging
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime

from django.conf import settings
from django.utils import timezone

log = logging.getLogger(__name__)

SECONDS_TO_STOP = 5
LONGEST_PAUSE_SECONDS = 30

# Each child leads a process group, beside a shell that waits on a pipe from the supervisor. However the supervisor
# ends, even by SIGKILL, the pipe closes and the shell kills that group.
TETHER = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$@" </dev/null 3<&-'


class Child:
    """`is_stuck` is given the time that the process started."""

    def __init__(self, name: str, command: Sequence[str], is_stuck: Callable[[datetime], bool] | None = None) -> None:
        self.name, self._command, self._is_stuck = name, command, is_stuck
        self._process: subprocess.Popen[bytes] | None = None
        self._started_at = timezone.now()
        self._pause = self._next_start = 0.0

    def keep_running(self) -> None:
        if self._process is None:
            if time.monotonic() >= self._next_start:
                self._start()
        elif (status := self._process.poll()) is not None:
            self._replace(f"ended with status {status}")
        elif self._is_stuck and self._is_stuck(self._started_at):
            self._replace("stopped answering")

    def ask_to_stop(self) -> None:
        if self._process:
            self._process.terminate()

    def end(self, grace_seconds: float = 0) -> None:
        if self._process is None:
            return
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace_seconds)
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self._process = None

    def _start(self) -> None:
        self._started_at = timezone.now()
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", TETHER, self.name, *self._command],
            stdin=subprocess.PIPE,
            start_new_session=True,
            env=os.environ | {"PYTHONPATH": _import_path()},
        )

    def _replace(self, what_happened: str) -> None:
        log.error("The %s process %s, and will be started again.", self.name, what_happened)
        self.end()
        ran_well = (timezone.now() - self._started_at).total_seconds() > LONGEST_PAUSE_SECONDS
        self._pause = 0.5 if ran_well else min(2 * self._pause + 0.5, LONGEST_PAUSE_SECONDS)
        self._next_start = time.monotonic() + self._pause


def _import_path() -> str:
    """PYTHONPATH for another interpreter that must find this project from any folder."""
    return os.pathsep.join(filter(None, [str(settings.BASE_DIR), os.environ.get("PYTHONPATH")]))


def supervise(children: Sequence[Child], each_tick: Callable[[], None]) -> None:
    """Returns after SIGINT, SIGTERM or SIGHUP, once every child has gone."""
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, frame: received.append(number))
    try:
        while not received:
            for child in children:
                child.keep_running()
            each_tick()
            time.sleep(0.25)
    finally:
        for child in children:
            child.ask_to_stop()
        deadline = time.monotonic() + SECONDS_TO_STOP
        for child in children:
            child.end(max(0, deadline - time.monotonic()))
