"""The awaitable handle that `on_async` returns, over the blocking handle of any class."""

from __future__ import annotations

import operator
from collections.abc import AsyncIterator, Callable, Generator, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, Generic, NoReturn, ParamSpec, TypeVar

from zset.remote.bridge import BlockingClient, BlockingPipeline

Handle = TypeVar("Handle", covariant=True)
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

# These may have to ask the server. Every other property is known once an object is open.
AWAITED_PROPERTIES = frozenset({"aware", "dtype", "id_type", "key_type", "nbytes"})


class AsyncView:
    """Keys, values or items. `async for` reads them a page at a time, and `await` into a list."""

    def __init__(self, client: BlockingClient, make_items: Callable[[], Any]) -> None:
        self._client, self._make_items = client, make_items

    def __aiter__(self) -> AsyncIterator[Any]:
        return self._client.iterate(self._make_items)

    def __await__(self) -> Generator[Any, None, list[Any]]:
        return self._client.call(lambda: list(iter(self._make_items()))).__await__()

    def __reversed__(self) -> AsyncView:
        return AsyncView(self._client, lambda: reversed(self._make_items()))


class AsyncHandle(Generic[Handle]):
    """What `on_async` returns. It has the methods of what `on` returns, and each is awaited.

    The tasks of one event loop may share it. docs/asyncio.md has the rules.
    """

    __slots__ = ("__weakref__", "_blocking", "_client")

    def __init__(self, client: BlockingClient, blocking: Handle) -> None:
        self._client = client
        self._blocking: Any = blocking

    async def run(
        self,
        function: Callable[Concatenate[Handle, Arguments], Result],
        /,
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Result:
        """Call `function` with the blocking handle first, doing its I/O on the event loop.

        Any other handle among the arguments is passed in its blocking form too.
        """
        return await self._call(function, self, *arguments, **options)

    async def _call(
        self, function: Callable[..., Result], /, *arguments: Any, **options: Any
    ) -> Result:
        if options.get("pipeline") is not None:
            options["pipeline"] = BlockingPipeline.of(options["pipeline"])
        named = {name: _unwrapped(value) for name, value in options.items()}
        return await self._client.call(lambda: function(*map(_unwrapped, arguments), **named))

    async def set(self, key: Any, value: Any) -> None:
        """Do `handle[key] = value`."""
        await self._call(operator.setitem, self, key, value)

    async def delete(self, key: Any) -> None:
        """Do `del handle[key]`, which raises KeyError if it is absent."""
        await self._call(operator.delitem, self, key)

    async def contains(self, key: Any) -> bool:
        """Return `key in handle`."""
        return await self._call(operator.contains, self, key)

    async def size(self) -> int:
        """Return `len(handle)`."""
        return await self._call(len, self)

    def __aiter__(self) -> AsyncIterator[Any]:
        return self._client.iterate(lambda: self._blocking)

    def __reversed__(self) -> AsyncView:
        return AsyncView(self._client, lambda: reversed(self._blocking))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"'AsyncHandle' object has no attribute {name!r}")
        declared = getattr(type(self._blocking), name, None)
        if declared is not None and name in AWAITED_PROPERTIES:
            return self._call(getattr, self, name)
        found = getattr(self._blocking, name)
        if not callable(declared):
            return found
        if name in ("keys", "values", "items"):
            return lambda: AsyncView(self._client, found)

        @wraps(found)
        async def method(*arguments: Any, **options: Any) -> Any:
            return await self._call(found, *arguments, **options)

        return method

    def __dir__(self) -> Iterable[str]:
        return {*super().__dir__(), *(name for name in dir(self._blocking) if name[0] != "_")}

    def __repr__(self) -> str:
        return f"<AsyncHandle of {type(self._blocking).__name__} {self._blocking.name!r}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a connection cannot be pickled or copied: use `await handle.copy()`")

    def __bool__(self) -> bool:
        return True

    if not TYPE_CHECKING:  # So that a type checker refuses `handle[key]` too.

        def _refuse_operator(self, *_):
            raise TypeError(
                "[], in, len() and for cannot be awaited; on an async handle, use await with get, "
                "set, delete, contains or size, or use `async for`"
            )

        __getitem__ = __setitem__ = __delitem__ = _refuse_operator
        __contains__ = __len__ = __iter__ = _refuse_operator


def _unwrapped(value: Any) -> Any:
    return value._blocking if isinstance(value, AsyncHandle) else value
