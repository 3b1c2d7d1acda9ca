"""The Store: runs commands on a keyspace, one at a time."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from zset.extras import needing
from zset.files import FORMAT_VERSION, Clock, Saveable, State, revive
from zset.store.arguments import Value
from zset.store.client import Client
from zset.store.command import Command, Words
from zset.store.errors import ResponseError, WatchError
from zset.store.feed import Subscription
from zset.store.keyspace import Keyspace
from zset.store.pipeline import Pipeline
from zset.store.replies import Shape, decoded
from zset.store.saved import describe, restore

if TYPE_CHECKING:
    import redis
    import redis.asyncio

    from zset.store.server.server import Server

_OMITTED: Any = object()
_DESCRIBE = Command("SAVE", describe)
_MEASURE = Command("MEMORY", Keyspace.measure)
_OWN_ATTRIBUTES = {"_db", "_decode", "_server"}


def _execute(db: Keyspace, command: Command, words: Words) -> Any:
    """Run under the lock. Even a command that reads needs it alone, as it removes expired keys."""
    run, count, clock = command.run, len(words), db.clock
    try:
        db.instant = instant = time.time() if clock is None else clock()
        if instant >= db.alarm:
            db.remove_expired()
        if count == 2:  # `run(db, *words)` would add a tenth to most commands.
            return run(db, words[0], words[1])
        if count == 3:
            return run(db, words[0], words[1], words[2])
        if count == 1:
            return run(db, words[0])
        if count == 4:
            return run(db, words[0], words[1], words[2], words[3])
        return run(db, *words)
    except (ResponseError, TypeError):
        command.admit(words, False)  # A server would report a bad word or their number first.
        raise
    except (KeyboardInterrupt, MemoryError):
        db.interrupted()
        raise
    finally:
        if db.ready:
            db.serve()


class Store(Client, Saveable, saved_as="Store"):
    """Redis's keys and data types inside your process, with the methods of `redis.Redis`.

    Use it to run or test code that was written for redis-py without a server. Arguments, replies
    and errors are those of a default redis-py client. As there, keys and values are converted to
    bytes, so `1`, `"1"`, `b"1"` and any str subclass with that text are the same key. Each command
    and each transaction is atomic.

    In a method's cost, n is the size of the collection at the key, m is the number of items given
    or returned, and e is the number of keys that have an expiry time. Setting or removing an expiry
    time adds O(log e), and overwriting a key adds the time to free its old value. In a method's
    example, `r` is a new `zset.Store(decode_responses=True, clock=lambda: 1000)`.

    Parameters
    ----------
    decode_responses : bool, default False
        If True, replies hold str instead of bytes.
    clock : callable, optional
        A function that returns Unix seconds, which decides when keys expire. By default,
        `time.time`.
    cluster : bool, default False
        If True, refuse a command or transaction whose keys are in different hash slots, as Redis
        Cluster does.

    Examples
    --------
    >>> r = zset.Store(decode_responses=True)
    >>> r.zadd("racer_scores", {"Norem": 10, "Ford": 6})
    2
    >>> r.zrange("racer_scores", 0, -1, withscores=True)
    [('Ford', 6.0), ('Norem', 10.0)]
    """

    def __init__(
        self, decode_responses: bool = False, clock: Clock | None = None, *, cluster: bool = False
    ) -> None:
        if hasattr(self, "_db"):
            raise RuntimeError(f"this {type(self).__name__} has been initialised already")
        if clock is not None and not callable(clock):
            raise TypeError(f"clock must be a function that returns Unix seconds, not {clock!r}")
        self._decode = bool(decode_responses)
        self._db = Keyspace(clock, bool(cluster))

    def _run(self, command: Command, words: Words, shape: Shape | None = None) -> Any:
        db = self._db
        if len(words) < command.least or db.cluster:
            command.admit(words, db.cluster)
        reply = db.lock.call(_execute, (db, command, words))
        if self._decode:
            reply = decoded(reply)
        return reply if shape is None else shape(reply)

    def client(self, **options: Any) -> redis.Redis:
        """Return a real `redis.Redis` that talks to this store, without a socket. O(1).

        Use it for libraries that need a real client, and for scripts, blocking pops, publish and
        subscribe, and `ft()`. It takes redis-py's options, such as `decode_responses` and `db`, but
        no address.

        >>> client = r.client()
        >>> client.rpush("jobs", "a"), client.blpop("jobs"), r.exists("jobs")
        (1, (b'jobs', b'a'), 0)
        """
        with needing("redis-py", "Store.client()", "redis", "redis"):
            from zset.store.server.connection import client_of
        return client_of(self._as_server(), options)

    def async_client(self, **options: Any) -> redis.asyncio.Redis:
        """Return a real `redis.asyncio.Redis` that talks to this store. See `client`. O(1).

        >>> import asyncio
        >>> asyncio.run(r.async_client().incr("visits")), r.get("visits")
        (1, '1')
        """
        with needing("redis-py", "Store.async_client()", "redis", "redis"):
            from zset.store.server.async_connection import client_of
        return client_of(self._as_server(), options)

    @property
    def connection_pool(self) -> redis.ConnectionPool:
        """A `redis.ConnectionPool`, for libraries that need one. Replies are bytes."""
        with needing("redis-py", "Store.connection_pool", "redis", "redis"):
            from zset.store.server.connection import pool_of
        return pool_of(self._as_server())

    def _as_server(self) -> Server:
        from zset.store.server.server import Server

        server: Server = vars(self).setdefault("_server", Server(self._db))  # Atomic.
        return server

    def _subscribe(self, known: set[bytes]) -> Subscription:
        """For a `SearchIndex` that follows the store, and has the documents of some keys."""
        return Subscription(self._run, known)

    def pipeline(self, transaction: bool = True, shard_hint: object = None) -> Pipeline:
        """Return a `Pipeline`, which queues commands until its `execute` is called. O(1).

        With `transaction=True`, no other command runs between them. `shard_hint` is ignored.

        >>> r.pipeline().incr("visits").expire("visits", 60).execute()
        [1, True]
        """
        return Pipeline(self, transaction)

    def transaction(
        self,
        func: Callable[[Pipeline], Any],
        *watches: Value,
        value_from_callable: bool = False,
        watch_delay: float | None = None,
        shard_hint: object = None,
    ) -> Any:
        """Call `func(pipeline)` and execute the pipeline, retrying if a watched key changes.

        `watches` are the keys to watch. It returns the pipeline's replies or, with
        `value_from_callable`, what `func` returned. `watch_delay` is the seconds to wait before a
        retry. Each attempt takes O(the sum of its commands' costs).

        >>> def double(pipe):
        ...     number = int(pipe.get("a"))
        ...     pipe.multi()
        ...     pipe.set("a", 2 * number)
        >>> r.set("a", 21), r.transaction(double, "a"), r.get("a")
        (True, [True], '42')
        """
        while True:
            try:
                with self.pipeline() as pipe:
                    if watches:
                        pipe.watch(*watches)
                    value = func(pipe)
                    replies = pipe.execute()
                return value if value_from_callable else replies
            except WatchError:
                time.sleep(max(watch_delay or 0, 0))

    def watch(self, *names: Value) -> None:
        """Do nothing but warn, as redis-py does. Use `Pipeline.watch` instead. O(1).

        >>> import warnings
        >>> with warnings.catch_warnings(record=True) as caught:
        ...     warnings.simplefilter("always")
        ...     print(r.watch("a"), caught[0].message)
        None Call WATCH from a Pipeline object
        """
        warnings.warn("Call WATCH from a Pipeline object", DeprecationWarning, stacklevel=2)

    def unwatch(self) -> None:
        """Do nothing but warn, as redis-py does. Use `Pipeline.unwatch` instead. O(1).

        >>> import warnings
        >>> with warnings.catch_warnings(record=True) as caught:
        ...     warnings.simplefilter("always")
        ...     print(r.unwatch(), caught[0].message)
        None Call UNWATCH from a Pipeline object
        """
        warnings.warn("Call UNWATCH from a Pipeline object", DeprecationWarning, stacklevel=2)

    def close(self) -> None:
        """Do nothing: there is no connection, and the keys stay. O(1).

        >>> r.set("a", 1), r.close(), r.get("a")
        (True, None, '1')
        """

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def copy(
        self,
        source: Value = _OMITTED,
        destination: Value = _OMITTED,
        destination_db: Value | None = None,
        replace: bool = False,
    ) -> Any:
        """Copy one key, as Redis's COPY does, or with no arguments copy the whole store.

        `copy(source, destination)` copies a value and its expiry time, and returns True. It returns
        False if `source` is absent, or if `destination` exists and `replace` is false. `copy()`
        returns a new, independent Store. Either takes O(the size of what is copied).

        >>> r.set("a", 1), r.copy("a", "b"), r.copy().keys()
        (True, True, ['a', 'b'])
        """
        if source is _OMITTED and destination is _OMITTED:
            return Saveable.copy(self)
        if source is _OMITTED or destination is _OMITTED:
            raise TypeError("copy() takes both a source and a destination, or neither")
        return Client.copy(self, source, destination, destination_db, replace)

    def __copy__(self) -> Any:
        twin = revive(type(self), FORMAT_VERSION, *self._state(), clock=self._db.clock)
        return self._with_attributes(twin)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self._with_attributes(self.__copy__(), memo)

    def _subclass_state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        attributes, slots = super()._subclass_state()
        return {name: attributes[name] for name in attributes.keys() - _OWN_ATTRIBUTES}, slots

    @property
    def nbytes(self) -> int:
        """The memory that the keys, the values and their indexes use, in bytes. O(n)."""
        size: int = self._run(_MEASURE, ())
        return size

    def __repr__(self) -> str:
        keys, expiring = self.dbsize(), len(self._db.deadlines)
        cluster = ", as a cluster" if self._db.cluster else ""
        counts = f"{keys:,} keys, {expiring:,} with an expiry time"
        return f"<{type(self).__name__} of {counts}{cluster}>"

    def _state(self) -> State:
        state: State = self._run(_DESCRIBE, ())
        state.options["decode_responses"] = self._decode
        return state

    def _restore(self, state: State, clock: Clock | None) -> None:
        decode, cluster = state.options["decode_responses"], state.options["cluster"]
        if type(decode) is not bool or type(cluster) is not bool:
            raise ValueError("it is damaged: an option is neither true nor false")
        Store.__init__(self, decode, clock, cluster=cluster)
        restore(self._db, state)
