"""What scripts on a Store cannot do. Their replies are compared with a server's elsewhere."""

import gc
import signal
import threading
import weakref

import pytest
import redis

import zset
from zset.store import UnsupportedCommandError

interpreter = pytest.importorskip("zset.store.server.interpreter", exc_type=ImportError)


@pytest.fixture
def r(store):
    return store.client(decode_responses=True)


@pytest.mark.parametrize(
    "name",
    [
        "io",
        "os",
        "python",
        "debug",
        "require",
        "package",
        "dofile",
        "loadfile",
        "load",
        "loadstring",
        "getfenv",
        "print",
    ],
)
def test_there_is_no_way_to_files_the_system_or_python(r, name):
    with pytest.raises(redis.ResponseError, match=f"nonexistent global variable '{name}'"):
        r.eval(f"return _G.{name}", 0)


def test_no_python_object_reaches_a_script(r):
    script = """
        local kinds = {}
        for _, f in ipairs({redis.call, struct.pack, struct.unpack, bit.bor, cjson.decode}) do
          kinds[type(f)], kinds[type(select(2, pcall(f, f)))] = true, true
        end
        kinds[type(select(2, pcall(struct.unpack, ('B'):rep(20000), ('a'):rep(20000))))] = true
        return {kinds.userdata or false, string.dump or false, getmetatable(''), getmetatable(_G)}
    """
    assert r.eval(script, 0) == [None] * 4
    with pytest.raises(redis.ResponseError, match="bytecode"):
        r.eval(b"\x1bLuaQ", 0)


@pytest.mark.parametrize(
    "script",
    ["string.rep = nil", "rawset(_G, 'x', 1)", "rawset(redis, 'call', 1)", "setmetatable(_G, {})"],
)
def test_one_script_cannot_change_the_next(r, script):
    with pytest.raises(redis.ResponseError, match=r"readonly|protected"):
        r.eval(script, 0)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("local function f() return 1 + f() end return f()", "stack overflow"),
        ("local t = {} t[1] = t return t", "stack limit"),
        ("local t = {} t[1] = t return cjson.encode(t)", "nesting"),
        ("return cjson.decode(('['):rep(1e5))", "nested"),
        ("return ('x'):rep(1e8)", "memory"),
        ("error()", "unknown error"),
    ],
)
def test_a_script_that_goes_too_far_is_an_error(r, monkeypatch, script, message):
    monkeypatch.setattr(interpreter, "MAX_MEMORY", 2**24)
    with pytest.raises(redis.ResponseError, match=message):
        r.eval(script, 0)
    assert r.eval("return 1", 0) == 1


def test_a_command_that_is_not_supported_says_so(r):
    with pytest.raises(UnsupportedCommandError, match="no streams"):
        r.eval("redis.call('xinfo', 'a')", 0)


def test_a_long_script_runs_to_its_end(r):
    assert (
        r.eval("local sum = 0 for n = 1, 1e6 do sum = sum + n end return sum", 0) == 500_000_500_000
    )


def test_ctrl_c_ends_an_endless_script(r, monkeypatch):
    monkeypatch.setattr(interpreter, "GRACE_SECONDS", 0.01)
    script = "redis.call('ping') while true do pcall(function() while true do end end) end"
    call = interpreter.Interpreter._call
    timer = threading.Timer(0.01, signal.raise_signal, [signal.SIGINT])
    monkeypatch.setattr(interpreter.Interpreter, "_call", lambda *a: timer.start() or call(*a))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            r.eval(script, 0)
    finally:
        timer.join()
        signal.signal(signal.SIGINT, before)
    assert "stopped by a signal" in str(caught.value.__context__)
    assert r.eval("return 1", 0) == 1


def test_only_the_scripts_of_eval_are_evicted(r, monkeypatch):
    monkeypatch.setattr(interpreter, "MAX_CACHED", 3)
    kept = r.script_load("return 'kept'")
    digests = [r.eval(f"return redis.sha1hex('{n}')", 0) for n in range(9)]
    assert len(set(digests)) == 9 and r.evalsha(kept, 0) == "kept"
    assert len(r.connection_pool.connection_class.server.interpreter.scripts) == 4


def test_an_interpreter_is_freed_with_its_store(no_sockets):
    r = zset.Store().client()
    r.eval("return redis.call('ping')", 0)
    lua = weakref.ref(r.connection_pool.connection_class.server.interpreter)
    del r
    gc.collect(), gc.collect()
    assert lua() is None
