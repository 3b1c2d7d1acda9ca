"""The shape of the code: which way its parts depend, and what an editor or a type checker sees."""

import ast
import graphlib
import inspect
import re
from pathlib import Path

import pytest

import zset

PACKAGE = Path(zset.__file__).parent
EXTENSION = Path(__file__).parent.parent / "zset_ext"
LAYERS = ["interfaces", "remote", "indexes", "patterns", "search", "store"]
FOLDERS = ["port", "engine", "convert", "tables"]

MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imports_of(node):
    """The package's modules that some code imports when it runs, inside its functions too."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        node = ast.Module(node.orelse)
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        for name in (f"{node.module}.{alias.name}" for alias in node.names):
            yield name if name in MODULES or name.startswith("zset._") else node.module
    for child in ast.iter_child_nodes(node):
        yield from imports_of(child)


def test_imports_go_one_way():
    graph = {
        module: set(imports_of(ast.parse(path.read_text("utf-8")))) & set(MODULES)
        for module, path in MODULES.items()
    }
    assert list(graphlib.TopologicalSorter(graph).static_order())  # A circle raises.
    layer = {m: LAYERS.index(p) for m in MODULES for p in m.split(".")[1:2] if p in LAYERS}
    upward = [(m, used) for m in layer for used in graph[m] if layer.get(used, 0) > layer[m]]
    assert upward == []


def code_of(path):
    return re.sub(r'(?s:""".*?""")|#.*|(?<!f)"[^"\n]*"', "", path.read_text("utf-8"))


def names_defined(code):
    heads = re.findall(r"^(?:c?p?def|ctypedef) [^(=\n]*?(\w+)(?:\(|:$| = )", code, re.MULTILINE)
    return {*heads, *re.findall(r"^    ([A-Z_]{3,})(?: =|\s*$)", code, re.MULTILINE)} - {"enum"}


def names_used(code):
    """Those that are called or written with a capital, as no local variable is."""
    code = re.sub(r"^    c?p?def [^(\n]*?\w+\(", "(", code, flags=re.MULTILINE)
    return set(re.findall(r"(?<![.\w])(?:[A-Z]\w+|\w+(?=\())", code))


def included_by(path):
    names = re.findall(r'^include "(.*)"', path.read_text("utf-8"), re.MULTILINE)
    return [(path.parent / name).resolve() for name in names]


@pytest.mark.parametrize(
    "root",
    [
        *(f"zset/{module}.pyx" for module in ("_core", "_patterns", "_search", "_shapes")),
        "kernels/table.pxi",
    ],
)
def test_an_included_file_uses_only_those_above_it(root):
    """It may also use the classes that the .pxd of its own folder, or of a lower one, declares."""
    files = included_by(EXTENSION / root)
    folders = [path.relative_to(EXTENSION.resolve()).parts[0] for path in files]
    if root == "zset/_core.pyx":
        assert folders == sorted(folders, key=FOLDERS.index)
    upward = []
    for at, path in enumerate(files):
        headers = "".join(map(code_of, (EXTENSION / folders[at]).glob("*.pxd")))
        later = set().union(*(names_defined(code_of(other)) for other in files[at + 1 :]))
        later -= {
            *re.findall(r"cdef (?:class|struct) (\w+)", headers),
            *names_defined(code_of(path)),
        }
        upward += [(path.name, name) for name in names_used(code_of(path)) & later]
    assert upward == []


@pytest.mark.parametrize("name", [name for name in zset.__all__ if callable(getattr(zset, name))])
def test_every_public_call_has_a_signature(name):
    thing = getattr(zset, name)
    if not (inspect.isclass(thing) and issubclass(thing, Exception)):
        assert list(inspect.signature(thing).parameters) != ["args", "kwargs"]
    for attribute, member in inspect.getmembers(thing, inspect.isroutine):
        if not attribute.startswith("_") and "zset" in (getattr(member, "__module__", "") or ""):
            assert "args" not in inspect.signature(member).parameters or name == "Store"


TYPED = """
import numpy as np
import redis
import zset
from numpy.typing import NDArray
from typing_extensions import assert_type

def near(index: zset.AnySpatialIndex, point: NDArray[np.float64]) -> None:
    index.within(point, 1).tolist()
    index.within([0.5, 0.5], 1, workers=1).tolist()
    assert_type(index.within([[0.5, 0.5]], 1), zset.Hits)
    assert_type(index.count_box((0, None), (1, 1)), int)
    index.within([0.5, 0.5], 1, k=3)  # type: ignore[call-overload]

def places(index: zset.AnyGeoIndex, ages: zset.AnyNumericIndex) -> None:
    index.within(lon=1, lat=2, radius=3).tolist()
    assert_type(index.nearest_within(lon=[1], lat=[2], radius=3), zset.Hits)
    assert_type(ages.count(1, 2), int)
    assert_type(ages.range([1], [2]), zset.Hits)

def play(board: zset.AnyLeaderboard) -> None:
    assert_type(board.rank("ann"), int)

client = redis.Redis()
near(zset.SpatialIndex(dims=2), np.zeros(2))
near(zset.SpatialIndex.on(client, "a", ([0, 0], [1, 1])), np.zeros(2))
places(zset.GeoIndex(), zset.NumericIndex())
places(zset.GeoIndex.on(client, "b"), zset.NumericIndex.on(client, "c"))
play(zset.Leaderboard())
play(zset.Leaderboard.on(client, "d"))
"""


def test_a_type_checker_tells_one_query_from_a_batch(tmp_path, monkeypatch):
    mypy = pytest.importorskip("mypy.api")
    monkeypatch.chdir(tmp_path)
    report, errors, status = mypy.run(["--strict", "--follow-imports=silent", "-c", TYPED])
    assert status == 0, report + errors
