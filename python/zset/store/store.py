"""The Store: runs commands on a keyspace, one at a time."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from zset.files import FORMAT_VERSION, Clock, Saveable, State, revive
from zset.store.arguments import Value
from zset.store.client import Client
from zset.store.command import Command, Words
from zset.store.containers import size_of
from zset.store.errors import ResponseError, WatchError
from zset.store.keyspace import Keyspace
from zset.store.pipeline import Pipeline
from zset.store.replies import Shape, decoded
from zset.store.saved import describe, restore

_BUSY = (
    "this Store is within another command: it was used by a signal handler or a finalizer, "
    "or the process forked while another thread was using it"
)
_DESCRIBE = Command("SAVE", describe)
_MEASURE = Command(
    "MEMORY", lambda db: size_of(db.values) + size_of(db.field_alarms) + db.labels.nbytes
)


class Store(Client, Saveable, saved_as="Store"):
    """Redis's keys and data types in this process, with the methods of `redis.Redis`.

    Arguments, replies and errors are those of a default redis-py client. `clock` returns Unix
    seconds, and decides when keys expire. With `cluster`, a command or a transaction whose keys
    are in more than one slot is refused. Each command and each transaction is atomic.

    In a method's cost, n is the size of the collection at the key, and m the number of things given
    or returned. A name or a value counts as 1. Setting or dropping a deadline adds
    O(log deadlines), and overwriting a key frees what it held. In a method's example, `r` is a new
    `zset.Store(decode_responses=True, clock=lambda: 1000)`.

    >>> r = zset.Store(decode_responses=True)
    >>> r.zadd("racer_scores", {"Norem": 10, "Ford": 6})
    2
    >>> r.zrange("racer_scores", 0, -1, withscores=True)
    [('Ford', 6.0), ('Norem', 10.0)]
    """

    def __init__(
        self, decode_responses: bool = False, clock: Clock | None = None, *, cluster: bool = False
    ) -> None:
        if clock is not None and not callable(clock):
            raise TypeError(f"clock must be a function that returns Unix seconds, not {clock!r}")
        self._decode = bool(decode_responses)
        self._db = Keyspace(time.time if clock is None else clock, bool(cluster))

    def _run(self, command: Command, words: Words, shape: Shape | None = None) -> Any:
        # This is half the cost of most commands. `with lock` and `run(db, *words)` would each add
        # a tenth, so both are spelled out.
        db, count, run = self._db, len(words), command.run
        if count < command.least or db.cluster:
            command.admit(words, db.cluster)
        lock, clock = db.lock, db.clock
        try:
            lock.acquire()
            if db.busy:
                raise RuntimeError(_BUSY)
            try:
                db.busy = True
                db.instant = instant = clock()
                if instant >= db.alarm:
                    db.remove_expired()
                if count == 2:
                    reply = run(db, words[0], words[1])
                elif count == 3:
                    reply = run(db, words[0], words[1], words[2])
                elif count == 1:
                    reply = run(db, words[0])
                elif count == 4:
                    reply = run(db, words[0], words[1], words[2], words[3])
                else:
                    reply = run(db, *words)
            except (ResponseError, TypeError):
                command.admit(words, False)  # What it finds is found first with a server.
                raise
            except (KeyboardInterrupt, MemoryError):
                db.interrupted()
                raise
            finally:
                db.busy = False
        finally:
            try:  # noqa: SIM105
                lock.release()
            except RuntimeError:  # Ctrl-C ended the wait for it.
                pass
        if self._decode:
            reply = decoded(reply)
        return reply if shape is None else shape(reply)

    def pipeline(self, transaction: bool = True, shard_hint: object = None) -> Pipeline:
        """Return a queue of commands. As a transaction, nothing else runs between them. O(1).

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
        """Watch keys, call `func` with a pipeline and execute it, until no one has interfered.

        Each attempt takes O(the sum of its commands' costs).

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
        """Only warn, as redis-py does: keys are watched through a pipeline. O(1).

        >>> import warnings
        >>> with warnings.catch_warnings(record=True) as caught:
        ...     warnings.simplefilter("always")
        ...     print(r.watch("a"), caught[0].message)
        None Call WATCH from a Pipeline object
        """
        warnings.warn("Call WATCH from a Pipeline object", DeprecationWarning, stacklevel=2)

    def unwatch(self) -> None:
        """Only warn, as `watch` does. O(1).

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

    def copy(self, *args: Any, **kwargs: Any) -> Any:
        """`copy(source, destination, replace=False)` is Redis's COPY; `copy()` copies the store.

        Either takes O(what is copied).

        >>> r.set("a", 1), r.copy("a", "b"), r.copy().keys()
        (True, True, ['a', 'b'])
        """
        return Client.copy(self, *args, **kwargs) if args or kwargs else Saveable.copy(self)

    def __copy__(self) -> Any:
        twin = revive(type(self), FORMAT_VERSION, *self._state(), clock=self._db.clock)
        vars(twin).update(self._attributes())
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        twin = memo[id(self)] = self.__copy__()
        vars(twin).update(deepcopy(self._attributes(), memo))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__()[:2], self._attributes() or None

    def _attributes(self) -> dict[str, Any]:
        """Those that a user or a subclass added."""
        return {name: value for name, value in vars(self).items() if name not in ("_db", "_decode")}

    @property
    def nbytes(self) -> int:
        """The memory that the keys, the values and their indexes hold. O(n)."""
        size: int = self._run(_MEASURE, ())
        return size

    def __repr__(self) -> str:
        keys, expiring = self.dbsize(), len(self._db.deadlines)
        cluster = ", as a cluster" if self._db.cluster else ""
        return f"<{type(self).__name__} of {keys:,} keys, {expiring:,} with a deadline{cluster}>"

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
