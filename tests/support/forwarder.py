"""A TCP forwarder on loopback, which stands for a load balancer or a cable."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


class Forwarder(socketserver.ThreadingTCPServer):
    """New connections go to the port `target`. While `passing` is clear, every byte is held up."""

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.target = self.server_address[1], target
        self.passing = threading.Event()
        self.passing.set()

    def finish_request(self, near, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.target)) as far:
            threading.Thread(target=self._copy, args=(far, near), daemon=True).start()
            self._copy(near, far)

    def _copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                self.passing.wait()
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def forwarding(target):
    with Forwarder(target) as forwarder:
        threading.Thread(target=forwarder.serve_forever).start()
        try:
            yield forwarder
        finally:
            forwarder.passing.set()
            forwarder.shutdown()
