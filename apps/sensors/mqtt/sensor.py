"""The sensor's loop: gather, commit, acknowledge; and whatever is away, wait for it and try again."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Event

from django.db import Error, connection
from paho.mqtt.client import MQTTMessage

from apps.core import clock
from apps.estate.errors import SourceUnavailable
from apps.sensors.mqtt.address import Address
from apps.sensors.mqtt.intake import Batch, Intake
from apps.sensors.mqtt.link import WINDOW, Link, LinkLost
from apps.sensors.mqtt.session import Session
from apps.sensors.mqtt.timing import Span

log = logging.getLogger(__name__)

BATCH_SECONDS = 0.2
BATCH_BYTES = 256 * 1024
LULL_SECONDS = 0.005
PROBE_SECONDS = 0.5
RETRY_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 5


class Sensor:
    def __init__(self, address: Address, client_id: str, group: str) -> None:
        self._new_link = partial(Link, address, client_id, group, self._take)
        self._session, self._intake, self._batch = Session(client_id), Intake(), Batch()
        self._problems: dict[str, str] = {}
        self._next_probe = 0.0

    def run(self, stop: Event) -> None:
        pause = 0.0
        while not stop.wait(pause):
            started, link = time.monotonic(), self._new_link()
            try:
                self._open(link)
                while not stop.is_set():
                    link.share(self._session.has_company)
                    self._step(link)
            except LinkLost as error:
                self._report("The MQTT broker", f"cannot be used: {str(error).rstrip('.')}.")
            finally:
                link.close()
            # What is not stored now comes again, unless it was sent at QoS 0.
            self._store()
            self._batch = Batch()
            self._session.interrupted()
            self._save(connected=False)
            lasted = time.monotonic() - started > 3 * LONGEST_PAUSE_SECONDS
            pause = min(0.1 if lasted else 2 * pause + 0.1, LONGEST_PAUSE_SECONDS)

    def retire(self) -> None:
        """Store what waits for this session, then end it, so that the others get its share. Raises LinkLost."""
        link = self._new_link()
        try:
            self._open(link)
            link.unsubscribe()
            began = clock.now()
            while self._session.caught_up_at < began:
                self._step(link)
        except LinkLost:
            link.close()
            raise
        link.close(end_session=True)
        self._session.forget()

    def _open(self, link: Link) -> None:
        link.open(shared=self._session.has_company)
        self._session.opened(resumed=link.resumed)
        self._save(connected=True)
        self._report("The MQTT broker", "")

    def _take(self, message: MQTTMessage) -> None:
        if not message.qos and self._batch.messages >= 2 * WINDOW:  # no window holds these back
            self._batch.refusals["overflow"] += 1
            return
        try:
            topic = message.topic
        except UnicodeDecodeError:
            topic = ""
        self._batch.add(topic, bytes(message.payload), retained=message.retain)

    def _step(self, link: Link) -> None:
        quiet = self._gather(link)
        stored = self._store()
        freed = link.acknowledge() if stored else 0
        probe = link.probe
        if probe and probe.answered:
            if stored and probe.found_queue_empty():
                self._session.caught_up(probe.sent_at)
            self._save(connected=True)
            link.probe = None
        elif probe and quiet and time.monotonic() > probe.deadline:
            raise LinkLost("it has stopped answering")
        elif not probe and time.monotonic() >= self._next_probe:
            link.send_probe(freed)
            self._next_probe = time.monotonic() + PROBE_SECONDS

    def _gather(self, link: Link) -> bool:
        """Until a lull, a full batch or its time is up; after a failure, until the next try. Says if nothing came."""
        batch, before = self._batch, self._batch.messages
        if before:
            deadline = time.monotonic() + RETRY_SECONDS
            while (left := deadline - time.monotonic()) > 0:
                link.read(left)
        elif link.read(BATCH_SECONDS):
            deadline = time.monotonic() + BATCH_SECONDS
            while batch.messages < WINDOW and batch.size < BATCH_BYTES and time.monotonic() < deadline:
                if not link.read(LULL_SECONDS):
                    break
        return batch.messages == before

    def _store(self) -> bool:
        def store() -> None:
            self._session.stored(self._intake.store(self._batch, Span(self._session.caught_up_at, clock.now())))
            self._batch = Batch()

        if not self._batch.messages or self._attempt("Storing messages", store):
            return True
        self._session.interrupted()
        return False

    def _save(self, *, connected: bool) -> None:
        self._attempt("Recording the sensor's state", lambda: self._session.save(connected=connected))

    def _attempt(self, what: str, write: Callable[[], None]) -> bool:
        try:
            write()
        except SourceUnavailable as error:
            self._report(what, f"must wait. {error}")
        except Error as error:
            self._report(what, f"must wait. The portal's database failed ({type(error).__name__}).")
            with suppress(Error):
                connection.close()  # the next query reconnects
        else:
            self._report(what, "")
            return True
        return False

    def _report(self, what: str, problem: str) -> None:
        """Once for each change, however often it is retried."""
        if self._problems.get(what, "") != problem:
            self._problems[what] = problem
            log.log(logging.ERROR if problem else logging.WARNING, "%s %s", what, problem or "works again.")
