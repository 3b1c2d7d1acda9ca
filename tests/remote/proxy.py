"""A proxy on loopback, between a test's client and its server, that can lose what it carries."""

import contextlib
import socket
import threading
from types import SimpleNamespace


class Proxy:
    """Counts the bytes of replies. Its faults strike the next request that runs a script."""

    def __init__(self, target):
        self.trips = self.received = 0  # The fixture `proxied` counts the trips.
        self.held, self._closing = None, False
        self._target, self._fault, self._sockets = target, None, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._threads = [threading.Thread(target=self._accept)]
        self._threads[0].start()

    def lose_reply(self, containing=b"EVAL", meanwhile=lambda: None):
        """The server gets the request and answers; the client gets a closed connection."""
        self._fault = "lose", containing, meanwhile

    def cut_request(self, after):
        """The server gets only so many bytes, as if the client had been killed."""
        self._fault = "cut", b"put", after

    def hold_request(self):
        """The request is kept in `held`, and the client gets a closed connection."""
        self._fault = "hold", b"EVAL", None

    def before_request(self, containing, action):
        self._fault = "before", containing, action

    @property
    def struck(self):
        return self._fault is None

    def _accept(self):
        while True:
            near = self._listener.accept()[0]
            if self._closing:
                return near.close()
            with contextlib.suppress(OSError):
                far = socket.create_connection(("127.0.0.1", self._target))
                self._sockets += near, far
                for end in near, far:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                link = SimpleNamespace(muted=False, drained=threading.Event())
                for carry in self._requests, self._replies:
                    self._threads.append(threading.Thread(target=carry, args=(near, far, link)))
                    self._threads[-1].start()

    def _requests(self, near, far, link):
        allowed, meanwhile = None, lambda: None
        with contextlib.suppress(OSError):
            while (allowed is None or allowed > 0) and (data := near.recv(1 << 20)):
                if self._fault and self._fault[1] in data:
                    (kind, _, detail), self._fault = self._fault, None
                    link.muted = kind != "before"
                    if kind == "before":
                        detail()
                    elif kind == "hold":
                        self.held, allowed = data, 0
                    elif kind == "cut":
                        allowed = detail
                    else:
                        allowed, meanwhile = len(data), detail
                far.sendall(data[:allowed])
                allowed = allowed and allowed - len(data)
            far.shutdown(socket.SHUT_WR)  # The server runs what it has been sent, and then closes.
            link.drained.wait()
        meanwhile()
        _shut(near, far)

    def _replies(self, near, far, link):
        with contextlib.suppress(OSError):
            while data := far.recv(1 << 20):
                self.received += len(data)
                if not link.muted:
                    near.sendall(data)
        link.drained.set()

    def close(self):
        self._closing = True
        socket.create_connection(("127.0.0.1", self.port)).close()  # It wakes the listener.
        self._threads[0].join()
        _shut(*self._sockets)
        for thread in self._threads:
            thread.join()
        for end in self._listener, *self._sockets:
            end.close()


def _shut(*sockets):
    for end in sockets:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
