import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import zset
from redis_server import stand_in_for_servers
from zset import _core

settings.register_profile(
    "zset", deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("zset")


def pytest_terminal_summary(terminalreporter):
    if stand_in_for_servers():
        terminalreporter.write_line(
            "No redis-server, so a Store stood in where it could. For the rest: "
            "apt install redis-server, or brew install redis"
        )


@pytest.fixture(params=_core.supported_simd())
def simd(request):
    """Runs a test on each instruction set that this machine has."""
    before = zset.simd()
    _core._use_simd(request.param)
    yield request.param
    _core._use_simd(before)


@pytest.fixture(params=[(4, 4), (64, 16)], ids=["tiny", "full"])
def blocks(request):
    """Runs a test with blocks that split and merge all the time, and with the real ones."""
    _core._set_block_limits(*request.param)
    yield
    _core._set_block_limits()


@pytest.fixture
def rng():
    return np.random.default_rng(20270101)
