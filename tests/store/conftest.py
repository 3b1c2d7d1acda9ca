import asyncio
import socket

import pytest

import zset


@pytest.fixture
def loop():
    """An event loop. It has a pair of sockets of its own, so it is made before they are barred."""
    loop = asyncio.new_event_loop()
    yield loop
    loop.run_until_complete(loop.shutdown_asyncgens())
    loop.close()


@pytest.fixture
def no_sockets(loop, monkeypatch):
    """Nothing in the test can reach a real server, as a library's default address would."""

    def refuse(*arguments, **options):
        pytest.fail("a socket was opened, or an address was looked up")

    monkeypatch.setattr(socket.socket, "__init__", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)


@pytest.fixture
def store(no_sockets):
    return zset.Store()
