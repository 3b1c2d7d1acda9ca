"""Runs the examples in the docs, the docstrings and examples/."""

import doctest
import importlib
import inspect
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

import zset
import zset.remote
from redis_server import redis_port, server  # noqa: F401
from zset.remote.base import Remote
from zset.store import missing

ROOT = Path(__file__).parent.parent
NAMES = {"zset": zset, "np": np, "Decimal": Decimal}
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
MODULES = [module.name for module in pkgutil.walk_packages(zset.__path__, "zset.")]


def python(*arguments, folder=None, **environment):
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_pages(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    names = {"client": request.getfixturevalue("server")} if page.name == "redis.md" else {}
    if page.name == "asyncio.md":
        request.getfixturevalue("server")
        names = {"url": f"redis://127.0.0.1:{request.getfixturevalue('redis_port')}"}
    text = page.read_text("utf-8")
    for library in re.findall(r">>> import (polars|geopandas)", text):
        pytest.importorskip(library)
    for program in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(program, dict(names))
    sessions = "\n".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL))
    test = doctest.DocTestParser().get_doctest(sessions, NAMES | names, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(test).failed == 0
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / link).exists()


def test_the_reference_has_every_public_name():
    pages = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/reference/*.md"))
    entry = r"^(?:::: |## `|\| `)zset\.(?:\w+\.)*(\w+)"  # From a docstring, a heading or a row.
    public = {*zset.__all__, *zset.store.__all__, *zset.remote.__all__}
    assert public - set(re.findall(entry, pages, re.MULTILINE)) == set()


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    for test in doctest.DocTestFinder().find(importlib.import_module(name), extraglobs=NAMES):
        if not test.examples:
            continue
        if name.startswith("zset.store"):
            test.globs["r"] = zset.Store(decode_responses=True, clock=lambda: 1000)
        if name.startswith("zset.remote") or test.name.endswith(".on"):
            if shutil.which("redis-server") is None:  # Other tests say so.
                continue
            test.globs["client"] = request.getfixturevalue("server")
            test.globs["client"].flushall()
        assert doctest.DocTestRunner(optionflags=FLAGS).run(test).failed == 0


UNSUPPORTED = missing.MissingCommands, missing.MissingJSONCommands, missing.MissingSeriesCommands


def returned_classes():
    """Those of `json()`, `ts()` and each `on`."""
    for name in MODULES:
        importlib.import_module(name)
    remote = [Remote]
    for cls in remote:
        remote += cls.__subclasses__()
    return [type(zset.Store().json()), type(zset.Store().ts()), *remote]


def public_calls():
    """Each exported function, and each method that zset gives a class that users meet."""
    homes = zset, zset.morton, zset.store, zset.remote
    exported = [getattr(home, name) for home in homes for name in home.__all__]
    calls = {thing for thing in exported if inspect.isroutine(thing)}
    for cls in exported + returned_classes():
        if inspect.isclass(cls):
            for base in cls.__mro__:
                if base.__module__.startswith("zset") and base not in UNSUPPORTED:
                    names = [name for name in vars(base) if not name.startswith("_")]
                    calls.update(filter(inspect.isroutine, (getattr(base, n) for n in names)))
    calls = {call for call in calls if callable(call)}  # Not properties.
    return sorted(calls, key=lambda call: call.__qualname__)


@pytest.mark.parametrize("call", public_calls(), ids=lambda call: call.__qualname__)
def test_a_public_call_gives_its_cost_and_an_example(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "O(" in call.__doc__
    assert ">>>" in call.__doc__
    home = getattr(call, "__objclass__", call).__module__
    if home == "zset._core":  # doctest does not find these by itself.
        test = doctest.DocTestParser().get_doctest(call.__doc__, dict(NAMES), "", "", 0)
        assert doctest.DocTestRunner(optionflags=FLAGS).run(test).failed == 0


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("demo.py --population 15000 --queries 2000", r"Gyeongbokgung Palace: Seoul \(KR\)"),
        (
            "dispatch.py --drivers 2000 --riders 50 --ticks 8",
            r" 35 s: 1,9\d\d drivers, [1-9]\d* gone",
        ),
        (
            "geofence.py --vehicles 300 --zones 2000 --ticks 3",
            r"vehicle \d+ entered zone \d+ on st",
        ),
        ("particles.py --particles 300 --steps 50", r"step 50: \d+ pairs, energy \d\.\d\n"),
        ("pings.py --count 3000 --stops 20", r"are in 20 stops"),
        ("shop.py choclate --count 3000", r"\[[Cc]hocolate\].*\n    In: \w"),
    ],
)
def test_examples(command, expected, tmp_path):
    script, *arguments = command.split()
    run = python(ROOT / "examples" / script, *arguments, folder=tmp_path)
    assert re.search(expected, run.stdout), run.stdout + run.stderr
    assert run.returncode == 0
    assert all((tmp_path / name).stat().st_size for name in re.findall(r"\w+\.png", run.stdout))


@pytest.mark.parametrize("name", [*zset._core.supported_simd(), "mmx"])
def test_the_environment_chooses_the_kernels(name):
    run = python("-c", "import zset; print(zset.simd())", ZSET_SIMD=name)
    assert "ZSET_SIMD is 'mmx'" in run.stderr if name == "mmx" else run.stdout.strip() == name


def test_numpy_is_the_only_package_that_it_imports():
    program = (
        "import sys, numpy; old = set(sys.modules); import zset; print(*set(sys.modules) - old)"
    )
    packages = {name.partition(".")[0] for name in python("-c", program).stdout.split()}
    assert {name for name in packages - sys.stdlib_module_names if "cython" not in name} == {"zset"}
