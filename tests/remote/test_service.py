"""examples/service.py under uvicorn, in process and with workers on a server that restarts."""

import contextlib
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import pytest

from redis_server import connect, free_port, running_server

pytest.importorskip("uvicorn")

EXAMPLES = Path(__file__).parents[2] / "examples"
NEAR_PARIS = "GET /stores?lon=2.35&lat=48.86&k=9"


@contextlib.contextmanager
def service(log, workers=1, url="", limit=1000):
    """Yield a function from a request to its status and its JSON."""

    def ask(request):
        with contextlib.closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request(*request.split())
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read() or "null")

    port, deadline = free_port(), time.monotonic() + 60
    command = f"-m uvicorn service:app --port {port} --workers {workers} --app-dir".split()
    settings = os.environ | {"REDIS_URL": url, "HITS_A_MINUTE": str(limit)}
    with (
        log.open("w") as file,
        subprocess.Popen([sys.executable, *command, EXAMPLES], env=settings, stderr=file) as server,
    ):
        try:
            while log.read_text().count("startup complete") < workers or not is_open(port):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield ask
        finally:
            server.terminate()


def is_open(port):
    with contextlib.suppress(OSError), contextlib.closing(HTTPConnection("127.0.0.1", port)) as c:
        return c.connect() is None


def at_once(ask, request, times):
    with ThreadPoolExecutor(12) as pool:
        return list(pool.map(ask, [request] * times))


def use(ask):
    for status, stores in at_once(ask, NEAR_PARIS, 12):
        assert (status, list(stores)) == (200, ["Paris", "London", "Lyon"])
    assert sorted(at_once(ask, "POST /scores/ann", 30)) == [(200, n + 1) for n in range(30)]
    assert ask("PUT /stores/Lille?lon=3.06&lat=50.63")[0] == ask("DELETE /stores/Lyon")[0] == 204
    assert ask("DELETE /stores/Lyon")[0] == 404
    assert ask("PUT /stores/Nowhere?lon=0&lat=91")[0] == 422
    require_used(ask)


def require_used(ask):
    assert list(ask(NEAR_PARIS)[1]) == ["Paris", "Lille", "London"]
    assert ask("GET /scores") == (200, [[1, "ann", 30]])


def require_limit(ask, left):
    statuses = sorted(status for status, _ in at_once(ask, "GET /scores", left + 5))
    assert statuses == [200] * left + [429] * 5


def test_in_process(tmp_path):
    with service(tmp_path / "log", limit=60) as ask:
        use(ask)  # It makes 48 requests.
        require_limit(ask, 12)


def test_workers_survive_a_restart_of_either_side(tmp_path):
    port = free_port()
    options = tmp_path / "log", 2, f"redis://127.0.0.1:{port}", 60
    with contextlib.ExitStack() as stack:
        with service(*options) as ask:
            assert ask(NEAR_PARIS)[0] == 503
            with running_server("--port", port):
                use(ask)
            assert ask(NEAR_PARIS)[0] == 503
            with running_server("--dir", tmp_path, "--port", port), connect(port) as client:
                use(ask)  # The server came back empty.
                client.save()
            stack.enter_context(running_server("--dir", tmp_path, "--port", port))
            require_used(ask)
        with service(*options) as ask:
            require_used(ask)  # Lyon has not been seeded again.
            require_limit(ask, 8)
