import contextlib
import itertools

import pytest
from proxy import Proxy

import zset
from redis_server import (
    connect,
    connect_cluster,
    running_cluster,
    running_server,
    stand_in_for_servers,
)


@pytest.fixture(scope="session")
def port():
    with running_server() as port:
        yield port


@pytest.fixture(scope="session")
def cluster_ports():
    with running_cluster() as ports:
        yield ports


@pytest.fixture
def client(port):
    """A default client of an empty server."""
    with connect(port) as client:
        client.flushall()
        yield client


@pytest.fixture
def cluster(cluster_ports):
    """A default client of an empty cluster."""
    with connect_cluster(cluster_ports) as client:
        client.flushall()
        yield client


@pytest.fixture
def proxy(client, port):
    with contextlib.closing(Proxy(port)) as proxy:
        yield proxy


@pytest.fixture
def proxied(proxy):
    """A client that goes through the proxy, and tries again at once when it loses a connection."""
    from redis.backoff import NoBackoff
    from redis.connection import Connection
    from redis.retry import Retry

    class Counted(Connection):
        """On the wire, a long pipeline whose first replies overtake it looks like several."""

        def send_packed_command(self, *arguments, **options):
            proxy.trips += 1
            return super().send_packed_command(*arguments, **options)

    with connect(proxy.port, retry=Retry(NoBackoff(), 3)) as client:
        client.connection_pool.connection_class = Counted
        yield client


class Place:
    """A client, the number of shards to use with it, and any Store that is its server."""

    def __init__(self, client, shards, store=None):
        self.store = store
        self.client, self.shards, self._numbers = client, shards, itertools.count()

    def index(self, cls, *arguments, **options):
        return self.pattern(cls, *arguments, shards=self.shards, **options)

    def pattern(self, cls, *arguments, **options):
        return cls.on(self.client, f"test {next(self._numbers)}", *arguments, **options)


@pytest.fixture(params=["server", "cluster"])
def place(request):
    """One shard on a server, and four on a cluster, whose client also decodes its replies.

    With no redis-server, each is a Store.
    """
    on_server, store = request.param == "server", None
    with contextlib.ExitStack() as stack:
        if stand_in_for_servers():
            pytest.importorskip("lupa")
            store = zset.Store()
            client = store.client(protocol=2 if on_server else 3, decode_responses=not on_server)
        elif on_server:
            client = connect(request.getfixturevalue("port"), protocol=2)
        else:
            ports = request.getfixturevalue("cluster_ports")
            client = connect_cluster(ports, decode_responses=True, protocol=3)
        stack.enter_context(client).flushall()
        yield Place(client, 1 if on_server else 4, store)
