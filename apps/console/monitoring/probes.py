"""Asking things that may never answer, without waiting for them or piling up behind them."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import Generic, TypeVar

from django.db import Error, connections

from apps.estate.errors import SourceUnavailable

log = logging.getLogger(__name__)

T = TypeVar("T")


class Probes(Generic[T]):
    """Each question has one thread at most, and its answer serves every caller for `fresh_seconds`."""

    def __init__(self, patience_seconds: float, fresh_seconds: float) -> None:
        self.patience_seconds, self.fresh_seconds = patience_seconds, fresh_seconds
        self._asked: dict[str, tuple[float, Future[T | None]]] = {}
        self._lock = threading.Lock()

    def ask(self, questions: Mapping[str, Callable[[], T]]) -> dict[str, T | None]:
        """None for one that failed, or has taken too long."""
        with self._lock:
            asked = {name: self._current(name, question) for name, question in questions.items()}
        for started, answer in asked.values():
            wait([answer], max(0, started + self.patience_seconds - time.monotonic()))
        return {name: answer.result() if answer.done() else None for name, (_, answer) in asked.items()}

    def _current(self, name: str, question: Callable[[], T]) -> tuple[float, "Future[T | None]"]:
        last, now = self._asked.get(name), time.monotonic()
        if last is None or (last[1].done() and now - last[0] >= self.fresh_seconds):
            last = self._asked[name] = now, Future()
            threading.Thread(target=copy_context().run, args=(_answer, name, question, last[1]), daemon=True).start()
        return last


def _answer(name: str, question: Callable[[], T], future: "Future[T | None]") -> None:
    answer = None
    try:
        answer = question()
    except (Error, SourceUnavailable) as error:
        log.info("%s could not be read: %s", name, error)
    except Exception:
        log.exception("%s could not be read.", name)
    finally:
        future.set_result(answer)
        connections.close_all()
