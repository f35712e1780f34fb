"""A stretch of network between two loopback ports, which a test can stall or cut."""

import socket
import threading
from contextlib import contextmanager, suppress

from tests.support.servers import free_port


class Relay:
    def __init__(self, target_port):
        self.port, self._target = free_port(), ("127.0.0.1", target_port)
        self._flowing, self._open = threading.Event(), set()
        self._flowing.set()

    def __enter__(self):
        self._listener = socket.create_server(("127.0.0.1", self.port), backlog=128)
        threading.Thread(target=self._accept, args=[self._listener], daemon=True).start()
        return self

    def __exit__(self, *error):
        for end in [self._listener, *self._open]:
            self._close(end)

    @contextmanager
    def slow(self):
        """Requests arrive, and their answers are held back."""
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()

    @contextmanager
    def absent(self):
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                client, _ = listener.accept()
                try:
                    server = socket.create_connection(self._target)
                except OSError:
                    client.close()
                    continue
                self._open |= {client, server}
                threading.Thread(target=self._carry, args=[client, server, None], daemon=True).start()
                threading.Thread(target=self._carry, args=[server, client, self._flowing], daemon=True).start()

    def _carry(self, source, sink, gate):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while data := source.recv(65536):
                if gate:
                    gate.wait()
                sink.sendall(data)
        self._close(source)
        self._close(sink)

    def _close(self, end):
        self._open.discard(end)
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
        end.close()
