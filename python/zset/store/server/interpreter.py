"""Running scripts in Lua 5.1, as Redis does, and converting what passes between the two.

A script sees only what `lua/sandbox.lua` gives it. Python's functions stay in that file's local
variables, and none of them raises into Lua, so no Python object reaches a script.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from importlib import resources
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from lupa.lua51 import LuaRuntime, lua_type

from zset.store.arguments import INT_MAX, INT_MIN
from zset.store.errors import ResponseError, UnsupportedCommandError
from zset.store.replies import score_text
from zset.store.server import lua_libraries
from zset.store.server.resp import CodedError, Pairs, Status, error_line
from zset.store.server.table import NOT_IN_SCRIPTS, READS

if TYPE_CHECKING:
    from zset.store.server.session import Session

GRACE_SECONDS = 1.0  # How long a script may go on after Ctrl-C.
MAX_MEMORY = 2**31  # Bytes that Lua may hold.
MAX_NESTING = 128  # Of a reply's tables.
MAX_CACHED = 500  # Scripts that EVAL has left behind. As in Redis, the oldest then go.
_FLAGS = {b"no-writes", b"allow-oom", b"allow-stale", b"no-cluster", b"allow-cross-slot-keys"}


class Script(NamedTuple):
    function: Any
    read_only: bool


def _no_attributes(*arguments: Any) -> Any:
    raise AttributeError("a script has no access to Python")


def _sha1(text: bytes) -> bytes:
    return hashlib.sha1(text, usedforsecurity=False).hexdigest().encode()


def _without_shebang(source: bytes) -> tuple[bytes, bool]:
    """The code, with its lines in their places, and whether it has promised not to write."""
    if not source.startswith(b"#!"):
        return source, False
    line, _, code = source.partition(b"\n")
    engine, *options = line.split()
    flags = {flag for option in options for flag in option.removeprefix(b"flags=").split(b",")}
    if engine != b"#!lua" or not flags <= {b"", *_FLAGS}:
        raise ResponseError(f"Unexpected script shebang: {line.decode(errors='replace')}")
    return b"\n" + code, b"no-writes" in flags


def _to_word(value: Any) -> bytes:
    if type(value) is bytes:
        return value
    if type(value) not in (int, float):
        raise ResponseError("Lua redis lib command arguments must be strings or integers")
    return score_text(float(value)).encode()


def _to_lua(reply: Any, resp3: bool) -> Any:
    """A command's reply, in dicts and lists that will become tables."""
    kind = type(reply)
    if kind is bytes or kind is int:
        return reply
    if reply is None:
        return None if resp3 else False
    if kind is bool:
        return int(reply)
    if kind is str:
        return reply.encode()
    if kind is Status:
        return {b"ok": bytes(reply)}
    if kind is float:
        return {b"double": reply} if resp3 else score_text(reply).encode()
    if isinstance(reply, Exception):
        return {b"err": error_line(reply).encode()}
    if resp3 and kind is dict:
        return {b"map": {_to_lua(name, True): _to_lua(item, True) for name, item in reply.items()}}
    if resp3 and kind is set:
        return {b"set": dict.fromkeys(reply, True)}
    if kind is dict or (kind is Pairs and not resp3):
        reply = chain.from_iterable(reply.items() if kind is dict else reply)
    return [item if type(item) is bytes else _to_lua(item, resp3) for item in reply]


def _one_line(text: bytes) -> bytes:
    return text.replace(b"\r", b" ").replace(b"\n", b" ")


class Interpreter:
    """One Lua state. The store's lock keeps it to one script at a time."""

    def __init__(self) -> None:
        self.scripts: dict[bytes, Script] = {}
        self._unpinned: dict[bytes, None] = {}  # Those from EVAL, oldest first.
        self._session: Any = None  # These three are for the script that is running.
        self._read_only = False
        self._failure: BaseException | None = None
        self._lua = lua = LuaRuntime(
            encoding=None,
            register_eval=False,
            register_builtins=False,
            unpack_returned_tuples=True,
            attribute_filter=_no_attributes,
            max_memory=MAX_MEMORY,
        )
        null = lua.eval("newproxy()")
        functions: dict[bytes, Callable[..., Any]] = {
            b"call": self._call,
            b"is_command": self._is_command,
            b"set_resp": self._set_resp,
            b"go_on": self._go_on,
            b"sha1": _sha1,
            b"decode_json": lambda text: self._to_value(lua_libraries.decode_json(text, null)),
            b"pack": lua_libraries.pack,
            b"unpack": lua_libraries.unpack,
            b"bit": lua_libraries.bit,
        }
        host = lua.table_from({name: self._guarded(one) for name, one in functions.items()})
        folder = resources.files(__package__) / "lua"
        sandbox, cjson, cmsgpack = (
            lua.compile((folder / f"{name}.lua").read_bytes())
            for name in ("sandbox", "cjson", "cmsgpack")
        )
        self._compile, self._run, self._classify = sandbox(host, null, cjson, cmsgpack)

    def load(self, source: bytes, pinned: bool) -> bytes:
        """Compile a script if it is new, and return its digest."""
        digest = _sha1(source)
        if digest not in self.scripts:
            code, read_only = _without_shebang(source)
            function, fault = self._compile(code)
            if function is None:
                text = fault.decode(errors="replace")
                raise ResponseError(f"Error compiling script (new function): {text}")
            self.scripts[digest], self._unpinned[digest] = Script(function, read_only), None
        if pinned:
            self._unpinned.pop(digest, None)
        elif len(self._unpinned) > MAX_CACHED:
            oldest = next(iter(self._unpinned))
            del self._unpinned[oldest], self.scripts[oldest]
        return digest

    def run(
        self,
        session: Session,
        digest: bytes,
        keys: Sequence[bytes],
        arguments: Sequence[bytes],
        read_only: bool,
    ) -> Any:
        script, table = self.scripts[digest], self._lua.table_from
        before = session.db, session.number, session.resp3
        self._session, self._read_only = session, read_only or script.read_only
        try:
            session.resp3 = False
            done, result, line = self._run(script.function, table(keys), table(arguments))
            if self._failure is not None:
                raise self._failure
            if done:
                return self._to_reply(result, session.resp3, 0)
        finally:
            session.db, session.number, session.resp3 = before
            self._session = self._failure = None
        text = _one_line(result).decode(errors="replace")
        text += f" script: {digest.decode()}" + (f", on @user_script:{line}." if line else "")
        if "not supported by zset.Store" in text:
            raise UnsupportedCommandError(text.removeprefix("ERR "))
        raise CodedError(text)

    def _to_reply(self, value: Any, resp3: bool, depth: int) -> Any:
        if type(value) is bytes:
            return value
        if type(value) is bool:
            return value if value or resp3 else None
        if type(value) is int or type(value) is float:
            return int(value) if INT_MIN <= value <= INT_MAX else INT_MIN
        if lua_type(value) != "table":
            return None
        if depth > MAX_NESTING:
            raise ResponseError("reached lua stack limit")
        kind, contents, size = self._classify(value)
        if kind == b"err":
            return CodedError(_one_line(contents).decode(errors="replace"))
        if kind == b"ok":
            return Status(_one_line(contents))
        if kind == b"double":
            return float(contents)
        items = [self._to_reply(contents[at + 1], resp3, depth + 1) for at in range(size)]
        if kind != b"map":
            return items
        if any(isinstance(name, (list, dict)) for name in items[::2]):
            raise ResponseError("a table cannot be a key of a map in a reply")
        return dict(zip(items[::2], items[1::2]))

    def _to_value(self, value: Any) -> Any:
        is_table = type(value) is list or type(value) is dict
        return self._lua.table_from(value, recursive=True) if is_table else value

    # What Lua calls.

    def _guarded(self, function: Callable[..., Any]) -> Callable[..., tuple[Any, ...]]:
        """It returns true and the results; false and why not; or nil, if the script must stop."""

        def guarded(*arguments: Any) -> tuple[Any, ...]:
            try:
                result = function(*arguments)
            except lua_libraries.BadArgumentError as error:
                return False, str(error).encode()
            except BaseException as error:
                self._failure = error
                return None, None
            return (True, *result) if type(result) is tuple else (True, result)

        return guarded

    def _call(self, *values: Any) -> tuple[Any, bool]:
        """A command's reply, and whether it is an error."""
        session = self._session
        try:
            if not values:
                raise ResponseError("Please specify at least one argument for this redis lib call")
            command, arguments = session.look_up([*map(_to_word, values)])
            if command.name in NOT_IN_SCRIPTS:
                raise ResponseError("This Redis command is not allowed from script")
            if self._read_only and command.name not in READS:
                raise ResponseError("Write commands are not allowed from read-only scripts.")
            reply = session.run(command, arguments)
        except ResponseError as error:
            reply = error.with_traceback(None)
        return self._to_value(_to_lua(reply, session.resp3)), isinstance(reply, Exception)

    def _is_command(self, name: bytes) -> bool:
        return bool(self._session.knows(name))

    def _set_resp(self, version: int) -> None:
        self._session.resp3 = version == 3

    def _go_on(self) -> None:
        """Called now and then, which also lets signal handlers run."""
        if self._session and self._session.db.shield.seconds_held() > GRACE_SECONDS:
            raise ResponseError("the script was stopped by a signal")
