"""Real Redis servers for tests, each on a free loopback port.

A test module that imports the fixtures `redis_port` and `server` gets a server of its own.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

HINT = (
    "install redis-py, and redis-server (apt install redis-server, brew install redis, or "
    "conda-forge's redis-server); $ZSET_REDIS_SERVER names one that is not on PATH"
)


def _name():
    return os.environ.get("ZSET_REDIS_SERVER") or "redis-server"


def stand_in_for_servers():
    """Whether a Store takes a server's place, in the tests where it can. In CI it never does."""
    return shutil.which(_name()) is None and os.environ.get("CI") != "true"


def _program():
    try:
        import redis  # noqa: F401
    except ImportError:
        lacking = "redis-py"
    else:
        lacking = _name()
        if program := shutil.which(lacking):
            return program
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    give_up(f"{lacking} was not found: {HINT}")


def command_line_tool():
    """The redis-cli or valkey-cli that came with the server."""
    server = Path(_program())
    return server.with_name(server.name.replace("server", "cli"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def running_server(*options):
    """Start a server with more command-line options, yield its port, and stop it."""
    program, port = _program(), free_port()
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w+") as log:
        arguments = ["--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", folder, *options]
        with subprocess.Popen([program, *map(str, arguments)], stdout=log, stderr=log) as server:
            try:
                _await_ready(server, log.name)
                yield port
            finally:
                server.kill()


@contextlib.contextmanager
def running_cluster(nodes=3):
    """Start a cluster whose nodes share the slots equally, yield their ports, and stop it."""
    with contextlib.ExitStack() as stack:
        clients, ports, buses = [], [], []
        for number in range(nodes):
            buses.append(free_port())
            options = "--cluster-enabled", "yes", "--cluster-port", buses[-1]
            ports.append(stack.enter_context(running_server(*options)))
            clients.append(stack.enter_context(connect(ports[-1])))
            slots = 16384 * number // nodes, 16384 * (number + 1) // nodes - 1
            clients[-1].execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            clients[-1].execute_command("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
            for port, bus in zip(ports[:-1], buses):
                clients[-1].execute_command("CLUSTER", "MEET", "127.0.0.1", port, bus)
        deadline = time.monotonic() + 30
        while not all(_sees_all_slots(client) for client in clients):
            if time.monotonic() > deadline:
                pytest.fail("the cluster did not form")
            time.sleep(0.05)
        yield ports


def _sees_all_slots(client):
    info = client.execute_command("CLUSTER INFO")
    return info["cluster_state"] == "ok" and int(info["cluster_slots_ok"]) == 16384


def _await_ready(server, log):
    """Its own log is asked, since an answer on the port could be another program's."""
    deadline = time.monotonic() + 30
    while "ready to accept connections" not in (text := Path(log).read_text()).lower():
        if server.poll() is not None or time.monotonic() > deadline:
            pytest.fail(f"redis-server did not start:\n{text}")
        time.sleep(0.01)


def connect(port, **options):
    import redis

    return redis.Redis("127.0.0.1", port, socket_timeout=30, **options)


def connect_cluster(ports, **options):
    import redis

    return redis.RedisCluster("127.0.0.1", ports[0], socket_timeout=30, **options)


def version_of(client):
    return tuple(map(int, client.info("server")["redis_version"].split(".")))


@pytest.fixture(scope="module")
def redis_port():
    with running_server() as port:
        yield port


@pytest.fixture
def server(redis_port):
    """A default client of an empty server."""
    with connect(redis_port) as client:
        client.flushall()
        yield client
